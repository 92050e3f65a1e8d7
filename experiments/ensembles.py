"""Bagging, AdaBoost, voting and stacking beside scikit-learn's, with the same settings and one thread."""

import time
from dataclasses import replace

import numpy as np
from sklearn import ensemble as theirs
from sklearn import linear_model, naive_bayes, neighbors, tree
from sklearn.preprocessing import StandardScaler

from autoens import booster
from autoens import ensemble as ours
from experiments.booster.report import show_row, summarise
from experiments.booster.tables import Table, argument_parser, tables

# The method, its number of members, and their depth. Each library grows its own trees.
WITH_TREES = {
    "bagging": ("Bagging", 20, None),
    "adaboost_stumps": ("AdaBoost", 50, 1),
    "adaboost_depth_5": ("AdaBoost", 30, 5),
}
# Here both libraries are given the same scikit-learn members.
WITH_OTHERS = ["bagging_others", "adaboost_others", "voting", "stacking"]
_LONG_ENOUGH_SECONDS = 0.3


def build(library, style: str, classify: bool):
    task = "Classifier" if classify else "Regressor"
    if style in WITH_TREES:
        method, count, depth = WITH_TREES[style]
        member = getattr(booster if library is ours else tree, f"DecisionTree{task}")(max_depth=depth)
        return getattr(library, method + task)(member, n_estimators=count, random_state=0)
    linear = linear_model.LogisticRegression(max_iter=300) if classify else linear_model.Ridge()
    cart = getattr(tree, f"DecisionTree{task}")(max_depth=4, random_state=0)
    third = naive_bayes.GaussianNB() if classify else neighbors.KNeighborsRegressor()
    members = [("linear", linear), ("tree", cart), ("third", third)]
    if style == "voting":
        return getattr(library, f"Voting{task}")(members)
    if style == "stacking":
        return getattr(library, f"Stacking{task}")(members)
    method, member = ("Bagging", linear) if style == "bagging_others" else ("AdaBoost", cart)
    return getattr(library, method + task)(member, n_estimators=10, random_state=0)


def cpu_seconds(call) -> float:
    """The best of up to five calls."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < _LONG_ENOUGH_SECONDS:
        started = time.process_time()
        call()
        times.append(time.process_time() - started)
    return min(times)


def measure(model, table: Table) -> np.ndarray:
    """Seconds to fit, seconds to predict, and the error rate or RMSE."""
    fit = cpu_seconds(lambda: model.fit(table.X, table.y))
    predict, predicted = cpu_seconds(lambda: model.predict(table.X_test)), model.predict(table.X_test)
    error = np.mean(predicted != table.y_test) if table.n_classes > 1 else table.loss(predicted)
    return np.array([fit, predict, error])


def for_both(table: Table, most_rows: int) -> Table:
    """As scaled numbers with no blanks, which all of scikit-learn's members take."""
    scale = StandardScaler().fit(table.X[:most_rows]).transform
    X, X_test = (np.nan_to_num(scale(rows[:most_rows])) for rows in (table.X, table.X_test))
    return replace(table, X=X, y=table.y[:most_rows], X_test=X_test, y_test=table.y_test[:most_rows])


def compare(table: Table, style: str) -> dict:
    own, rival = (measure(build(library, style, table.n_classes > 1), table) for library in (ours, theirs))
    fit, predict, error = rival / own
    return {"table": table.name, "style": style, "fit": fit, "predict": predict, "error": 1 / error}


if __name__ == "__main__":
    parser = argument_parser(__doc__, [*WITH_TREES, *WITH_OTHERS])
    parser.add_argument("--rows", type=int, default=100_000, help="at most")
    arguments = parser.parse_args()
    booster.compile_kernels()
    rows = [
        show_row(compare(for_both(table, arguments.rows), style))
        for table in tables(arguments, max_cells=1e6)
        for style in arguments.styles
    ]
    summarise(rows, ["style"], ["fit", "predict", "error"])
