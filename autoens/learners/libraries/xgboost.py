"""XGBoost, from the extra `autoens[xgboost]`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from autoens.learners.constraints import COUNT, FRACTION, NOT_NEGATIVE
from autoens.learners.estimator import Classifier, Regressor
from autoens.learners.libraries.base import Rounds, Rows, _LibraryBooster

_FIXED = {"nthread": 1, "verbosity": 0}
_OBJECTIVES = {
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
    "l2": "reg:squarederror",
    "l1": "reg:absoluteerror",
    "quantile": "reg:quantileerror",
}


@dataclass(kw_only=True, repr=False, eq=False)
class _XGBoost(_LibraryBooster):
    max_depth: int = 6
    min_child_weight: float = 1.0
    reg_alpha: float = 0.0
    reg_lambda: float = 1.0
    subsample: float = 1.0
    colsample_bytree: float = 1.0

    isolated = True
    _package = "xgboost"
    _parameter_constraints: ClassVar = (
        _LibraryBooster._parameter_constraints
        | {"max_depth": [COUNT], "subsample": [FRACTION], "colsample_bytree": [FRACTION]}
        | {name: [NOT_NEGATIVE] for name in ("min_child_weight", "reg_alpha", "reg_lambda")}
    )

    def _grow(self, library: Any, train: Rows, held: Rows | None, rounds: Rounds) -> Any:
        params = self._native_params() | _FIXED | {"objective": _OBJECTIVES[self._loss]}
        if self._loss == "multiclass":
            params["num_class"] = len(self.classes_)
        if self._loss == "quantile":
            params["quantile_alpha"] = self.alpha
        kinds = np.where(np.isin(range(train.X.shape[1]), self.levels_.columns), "c", "q").tolist()
        matrices = [
            library.DMatrix(X, y, weight=weight, feature_types=kinds, enable_categorical=True, nthread=1)
            for X, y, weight in filter(None, [train, held])
        ]
        booster = library.Booster(params, matrices)

        def held_loss() -> float:
            return float(booster.eval(matrices[1]).rpartition(":")[2])

        booster.update(matrices[0], 0)
        while rounds.go_on(None if held is None else held_loss()):
            booster.update(matrices[0], rounds.grown)
        return booster.reset()

    def _ask(self, X: np.ndarray) -> np.ndarray:
        return self._booster.inplace_predict(X, iteration_range=(0, self.n_iter_))

    def _write(self) -> bytes:
        return bytes(self._booster[: self.n_iter_].save_raw("ubj"))

    def _read(self, library: Any, stored: bytes) -> Any:
        return library.Booster(_FIXED, model_file=bytearray(stored))


class XGBoostClassifier(Classifier, _XGBoost):
    pass


class XGBoostRegressor(Regressor, _XGBoost):
    pass
