"""Test loss over LightGBM's with the same settings, averaged over seeds that also deal the rows afresh."""

import numpy as np

from experiments.booster.command import run
from experiments.booster.libraries import SETTINGS, fit_autoens, fit_lightgbm
from experiments.booster.tables import Table


def compare(table: Table, style: str) -> dict:
    n_seeds, losses = 10 if len(table.y) < 5_000 else 3, np.zeros(2)
    for seed in range(n_seeds):
        dealt, settings = table.reshuffled(seed), SETTINGS[style] | {"random_state": seed}
        losses += [
            dealt.loss(fit(dealt, settings, 1).predict(dealt.X_test)) for fit in (fit_autoens, fit_lightgbm)
        ]
    return {"loss": losses[0] / losses[1]}


if __name__ == "__main__":
    run(__doc__, compare, {"styles": list(SETTINGS)}, max_cells=1e5)
