"""Many classes: the time that vector leaves and one tree per class take to reach the same test loss."""

from functools import partial

import numpy as np

from experiments.booster.command import run
from experiments.booster.libraries import best_time, fit_autoens
from experiments.booster.tables import Table

_STRATEGIES = {"one_output_per_tree": 100, "multi_output_tree": 300}  # rounds enough to pass the best


def compare(table: Table) -> dict | None:
    """The goal is the worse of the two best losses. Ratios are vector leaves over one tree per class."""
    if table.n_classes <= 2:
        return None
    curves = {}
    for strategy, rounds in _STRATEGIES.items():
        model = fit_autoens(table, {"multi_strategy": strategy, "n_estimators": rounds}, 1).model
        curves[strategy] = np.array([table.loss(stage) for stage in model.staged_predict_proba(table.X_test)])
    goal, seconds = max(curve.min() for curve in curves.values()), []
    for strategy, curve in curves.items():
        settings = {"multi_strategy": strategy, "n_estimators": int(np.argmax(curve <= goal)) + 1}
        seconds.append(best_time(partial(fit_autoens, table, settings, 1))[0])
    per_class, vector = (curve.min() for curve in curves.values())
    return {"time": seconds[1] / seconds[0], "best_loss": vector / per_class}


if __name__ == "__main__":
    run(__doc__, compare, {}, max_cells=2e6)
