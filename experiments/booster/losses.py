"""Test loss over LightGBM's with the same settings, averaged over seeds that also deal the rows afresh."""

import numpy as np

from experiments.booster.libraries import SETTINGS, fit_autoens, fit_lightgbm
from experiments.booster.report import show_row, summarise
from experiments.booster.tables import Table, argument_parser, tables


def compare(table: Table, style: str) -> dict:
    n_seeds, losses = 10 if len(table.y) < 5_000 else 3, np.zeros(2)
    for seed in range(n_seeds):
        dealt, settings = table.reshuffled(seed), SETTINGS[style] | {"random_state": seed}
        losses += [
            dealt.loss(fit(dealt, settings, 1).predict(dealt.X_test)) for fit in (fit_autoens, fit_lightgbm)
        ]
    return {"table": table.name, "style": style, "loss": losses[0] / losses[1]}


if __name__ == "__main__":
    arguments = argument_parser(__doc__, SETTINGS).parse_args()
    rows = [
        show_row(compare(table, style))
        for table in tables(arguments, max_cells=1e5)
        for style in arguments.styles
    ]
    summarise(rows, ["style"], ["loss"])
