"""Each library fitted with the same settings, through its quickest interface, binning included."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from autoens.booster import BoosterClassifier, BoosterRegressor
from experiments.booster.tables import Table

SETTINGS = {
    "default": {"n_estimators": 100, "learning_rate": 0.1, "num_leaves": 31, "min_child_samples": 20},
    "tuned": {
        "n_estimators": 1000,
        "learning_rate": 0.02,
        "num_leaves": 31,
        "min_child_samples": 5,
        "subsample": 0.8,
        "subsample_freq": 1,
        "colsample_bytree": 0.7,
        "extra_trees": True,
    },
}
LIGHTGBM_MODES = {
    "lightgbm_rows": {"force_row_wise": True},
    "lightgbm_columns": {"force_col_wise": True},
    "lightgbm_quantised": {"use_quantized_grad": True},
}


class Fitted(NamedTuple):
    predict: Callable[[np.ndarray], np.ndarray]
    model: Any


def fit_autoens(table: Table, settings: dict, threads: int) -> Fitted:
    model = (BoosterRegressor if table.n_classes == 1 else BoosterClassifier)(**settings, n_jobs=threads)
    model.fit(table.X, table.y, categorical_feature=table.categorical)
    return Fitted(model.predict if table.n_classes == 1 else model.predict_proba, model)


def fit_lightgbm(table: Table, settings: dict, threads: int, mode: str = "lightgbm_columns") -> Fitted:
    import lightgbm

    parameters = settings | LIGHTGBM_MODES[mode] | {"num_threads": threads, "verbose": -1}
    parameters.setdefault("objective", _by_task(table, "regression", "binary", "multiclass"))
    parameters["num_class"] = _by_task(table, 1, 1, table.n_classes)
    rounds = parameters.pop("n_estimators")
    model = lightgbm.train(
        parameters, lightgbm.Dataset(table.X, table.y, categorical_feature=table.categorical), rounds
    )
    return Fitted(partial(model.predict, num_threads=threads), model)


def fit_xgboost(table: Table, settings: dict, threads: int) -> Fitted:
    """XGBoost has no random thresholds, and limits a leaf's hessian rather than its rows."""
    import xgboost

    parameters = {
        "objective": _by_task(table, "reg:squarederror", "binary:logistic", "multi:softprob"),
        "num_class": _by_task(table, 0, 0, table.n_classes),
        "grow_policy": "lossguide",
        "max_depth": 0,
        "max_leaves": settings["num_leaves"],
        "min_child_weight": _by_task(table, settings["min_child_samples"], 1, 1),
        "nthread": threads,
    } | {
        name: settings[name]
        for name in ("learning_rate", "subsample", "colsample_bytree")
        if name in settings
    }
    types = ["c" if column in table.categorical else "q" for column in range(table.X.shape[1])]
    data = xgboost.QuantileDMatrix(
        table.X, table.y, feature_types=types, enable_categorical=True, nthread=threads
    )
    model = xgboost.train(parameters, data, settings["n_estimators"])
    return Fitted(model.inplace_predict, model)


def fit_catboost(table: Table, settings: dict, threads: int) -> Fitted:
    """Symmetric trees with as many leaves. Categories go in as numbers, which is by far its quickest way."""
    import catboost

    parameters = {
        "loss_function": _by_task(table, "RMSE", "Logloss", "MultiClass"),
        "iterations": settings["n_estimators"],
        "learning_rate": settings["learning_rate"],
        "depth": settings["num_leaves"].bit_length(),
        "rsm": settings.get("colsample_bytree", 1),
        "thread_count": threads,
        "allow_writing_files": False,
        "verbose": 0,
    }
    sampling = {"bootstrap_type": "Bernoulli", "subsample": settings.get("subsample", 1)}
    model = catboost.CatBoost(parameters | sampling).fit(table.X, table.y)
    kind = _by_task(table, "RawFormulaVal", "Probability", "Probability")
    return Fitted(partial(model.predict, prediction_type=kind, thread_count=threads), model)


LIBRARIES = {
    "autoens": fit_autoens,
    **{mode: partial(fit_lightgbm, mode=mode) for mode in LIGHTGBM_MODES},
    "xgboost": fit_xgboost,
    "catboost": fit_catboost,
}


def _by_task(table: Table, regression: Any, binary: Any, multiclass: Any) -> Any:
    return (regression, binary, multiclass)[min(table.n_classes, 3) - 1]


def best_time(call: Callable[[], Any], seconds: float = 0.4) -> tuple[float, Any]:
    """The quickest of as many calls as begin within `seconds`, and the last result."""
    times: list[float] = []
    while sum(times) < seconds:
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return min(times), result
