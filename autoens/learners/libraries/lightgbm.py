"""LightGBM."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from autoens.learners.constraints import COUNT, FRACTION, NOT_NEGATIVE
from autoens.learners.estimator import Classifier, Regressor
from autoens.learners.libraries.base import Rounds, Rows, _LibraryBooster

_FIXED = {
    "deterministic": True,
    "force_row_wise": True,  # left to itself, it picks a layout by timing both, and results vary
    "histogram_pool_size": 256,  # megabytes; with no cap, 10,000 columns take 40 for each leaf
    "num_threads": 1,
    "verbosity": -1,
    "subsample_freq": 1,
}


@dataclass(kw_only=True, repr=False, eq=False)
class _LightGBM(_LibraryBooster):
    num_leaves: int = 31
    max_depth: int = -1
    min_child_samples: int = 20
    reg_alpha: float = 0.0
    reg_lambda: float = 0.0
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    extra_trees: bool = False

    _package = "lightgbm"
    _is_extra = _reports_rmse = False
    _parameter_constraints: ClassVar = _LibraryBooster._parameter_constraints | {
        "num_leaves": [Interval(Integral, 2, 131072, closed="both")],
        "max_depth": [Integral],
        "min_child_samples": [COUNT],
        "reg_alpha": [NOT_NEGATIVE],
        "reg_lambda": [NOT_NEGATIVE],
        "subsample": [FRACTION],
        "colsample_bytree": [FRACTION],
        "extra_trees": ["boolean"],
    }

    def _grow(self, library: Any, train: Rows, held: Rows | None, rounds: Rounds) -> Any:
        params = self._native_params() | _FIXED | {"objective": self._loss, "alpha": self.alpha}
        if self._loss == "multiclass":
            params["num_class"] = len(self.classes_)
        categories = self.levels_.columns.tolist()
        rows = library.Dataset(
            train.X, train.y, weight=train.weight, categorical_feature=categories, params=params
        )
        booster = library.Booster(params, rows)
        if held is not None:
            # Any call without `num_threads` puts the whole process back on every core.
            booster.add_valid(rows.create_valid(*held, params=params), "held")
        booster.update()
        while rounds.go_on(None if held is None else booster.eval_valid()[0][2]):
            booster.update()
        return booster.free_dataset()

    def _ask(self, X: np.ndarray) -> np.ndarray:
        return self._booster.predict(X, num_iteration=self.n_iter_, num_threads=1)

    def _write(self) -> bytes:
        return self._booster.model_to_string(num_iteration=self.n_iter_).encode()

    def _read(self, library: Any, stored: bytes) -> Any:
        return library.Booster(model_str=stored.decode())


class LightGBMClassifier(Classifier, _LightGBM):
    pass


class LightGBMRegressor(Regressor, _LightGBM):
    pass
