"""CatBoost, from the extra `autoens[catboost]`."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils._param_validation import Interval

from autoens.learners.constraints import COUNT, FRACTION, NOT_NEGATIVE, WHOLE
from autoens.learners.estimator import Classifier, Regressor
from autoens.learners.libraries.base import Rounds, Rows, _LibraryBooster

_FIXED = {"thread_count": 1, "logging_level": "Silent", "allow_writing_files": False, "use_best_model": False}
_LOSSES = {
    "binary": "Logloss",
    "multiclass": "MultiClass",
    "l2": "RMSE",
    "l1": "MAE",
    "quantile": "Quantile:alpha={}",
}


@dataclass
class _Callback:
    rounds: Rounds

    def after_iteration(self, info: Any) -> bool:
        curves = list(info.metrics.get("validation", {}).values())
        return self.rounds.go_on(curves[0][-1] if curves else None)


@dataclass(kw_only=True, repr=False, eq=False)
class _CatBoost(_LibraryBooster):
    depth: int = 6
    l2_leaf_reg: float = 3.0
    random_strength: float = 1.0
    colsample_bylevel: float = 1.0
    one_hot_max_size: int = 2
    max_ctr_complexity: int = 4

    isolated = True
    _package = "catboost"
    _parameter_constraints: ClassVar = _LibraryBooster._parameter_constraints | {
        "depth": [Interval(Integral, 1, 16, closed="both")],
        "l2_leaf_reg": [NOT_NEGATIVE],
        "random_strength": [NOT_NEGATIVE],
        "colsample_bylevel": [FRACTION],
        "one_hot_max_size": [WHOLE],
        "max_ctr_complexity": [COUNT],
    }

    def _grow(self, library: Any, train: Rows, held: Rows | None, rounds: Rounds) -> Any:
        loss = {"loss_function": _LOSSES[self._loss].format(self.alpha), "n_estimators": self.n_estimators}
        model = library.CatBoost(self._native_params() | _FIXED | loss)
        pools = [
            library.Pool(self._coded(X), y, self.levels_.columns.tolist(), weight=weight, thread_count=1)
            for X, y, weight in filter(None, [train, held])
        ]
        model.fit(pools[0], eval_set=pools[1:] or None, callbacks=[_Callback(rounds)])
        return self._read(library, model._serialize_model())  # without the callback and the learning curves

    def _coded(self, X: np.ndarray) -> Any:
        """CatBoost takes categories only as integers or text."""
        if not (categories := self.levels_.columns.tolist()):
            return X
        codes = {column: np.nan_to_num(X[:, column], nan=-1).astype(int) for column in categories}
        return pd.DataFrame(dict(enumerate(X.T)) | codes)

    def _ask(self, X: np.ndarray) -> np.ndarray:
        kind = "Probability" if hasattr(self, "classes_") else "RawFormulaVal"
        return self._booster.predict(self._coded(X), kind, ntree_end=self.n_iter_, thread_count=1)

    def _write(self) -> bytes:
        kept = self._booster.copy()
        kept.shrink(self.n_iter_)
        return kept._serialize_model()  # the public way writes a file

    def _read(self, library: Any, stored: bytes) -> Any:
        return library.CatBoost().load_model(blob=stored)


class CatBoostClassifier(Classifier, _CatBoost):
    pass


class CatBoostRegressor(Regressor, _CatBoost):
    pass
