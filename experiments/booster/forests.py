"""Forest training beside scikit-learn's: the same trees, features per split and threads."""

from functools import partial

import numpy as np
from sklearn import ensemble

from autoens import booster
from experiments.booster.command import run
from experiments.booster.libraries import best_time
from experiments.booster.tables import Table


def error(table: Table, model) -> float:
    """RMSE or the root of the Brier score: a forest's zero probabilities make log loss erratic."""
    if table.n_classes == 1:
        return table.loss(model.predict(table.X_test))
    truth = table.y_test[:, None] == model.classes_
    return float(np.sqrt(np.mean((model.predict_proba(table.X_test) - truth) ** 2)))


def compare(table: Table, kind: str, n_trees: int, threads: int) -> dict:
    name = kind + ("Regressor" if table.n_classes == 1 else "Classifier")
    ours = getattr(booster, name)(n_estimators=n_trees, n_jobs=threads, random_state=0)
    theirs = getattr(ensemble, name)(
        n_estimators=n_trees, n_jobs=threads, random_state=0, max_features=ours.max_features
    )
    seconds = best_time(partial(ours.fit, table.X, table.y, categorical_feature=table.categorical))[0]
    speed = best_time(partial(theirs.fit, table.X, table.y))[0] / seconds
    error_ratio = error(table, ours) / error(table, theirs)
    return {"seconds": seconds, "speed": speed, "error": error_ratio}


if __name__ == "__main__":
    run(
        __doc__,
        compare,
        {"kinds": ["RandomForest", "ExtraTrees"], "trees": [50], "threads": [1]},
        max_cells=2e6,
    )
