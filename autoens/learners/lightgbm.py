"""LightGBM, with the same deadline, stopping and storage as the package's own booster."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import Interval

from autoens.deadline import Deadline
from autoens.errors import ModelError
from autoens.features import Examples, Table
from autoens.learners.estimator import Classifier, Regressor, TableEstimator
from autoens.learners.registry import register

_COUNT = Interval(Integral, 1, None, closed="left")
_PENALTY = Interval(Real, 0, None, closed="left")
_FRACTION = Interval(Real, 0, 1, closed="right")


@dataclass(kw_only=True, repr=False, eq=False)
class _LightGBM(TableEstimator):
    n_estimators: int = 100
    learning_rate: float = 0.1
    num_leaves: int = 31
    max_depth: int = -1
    min_child_samples: int = 20
    reg_alpha: float = 0.0
    reg_lambda: float = 0.0
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    extra_trees: bool = False
    early_stopping_rounds: int | None = None
    random_state: int = 0

    boosted = True
    _parameter_constraints: ClassVar = {
        "n_estimators": [_COUNT],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "num_leaves": [Interval(Integral, 2, 131072, closed="both")],
        "max_depth": [Integral],
        "min_child_samples": [_COUNT],
        "reg_alpha": [_PENALTY],
        "reg_lambda": [_PENALTY],
        "subsample": [_FRACTION],
        "colsample_bytree": [_FRACTION],
        "extra_trees": ["boolean"],
        "early_stopping_rounds": [_COUNT, None],
    }

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        import lightgbm

        params, matrix = self._native_params() | self._objective(), train.table.matrix
        categories = np.flatnonzero(matrix.categorical).tolist()
        rows = lightgbm.Dataset(
            matrix.values,
            train.truth.y,
            weight=train.truth.weight,
            categorical_feature=categories,
            params=params,
        )
        booster = lightgbm.Booster(params, rows)
        if held is not None:
            # Any call without `num_threads` puts the whole process back on every core.
            valid = rows.create_valid(
                held.table.matrix.values, held.truth.y, held.truth.weight, params=params
            )
            booster.add_valid(valid, "valid")
        self._grow(booster, deadline)
        self._booster = booster.free_dataset()

    def _grow(self, booster: Any, deadline: Deadline) -> None:
        losses: list[float] = []
        best, self.stopped_by_deadline_ = 0, False
        for grown in range(1, self.n_estimators + 1):
            booster.update()
            losses += [result[2] for result in booster.eval_valid()[:1]]
            if not (losses and self.early_stopping_rounds) or best == 0 or losses[-1] < losses[best - 1]:
                best = grown
            elif grown - best >= self.early_stopping_rounds:
                break
            if deadline.expired():
                self.stopped_by_deadline_ = True
                break
        self.validation_losses_, self.n_iter_ = np.array(losses), best

    def keep_rounds(self, count: int) -> None:
        self.n_iter_ = count

    def _native_params(self) -> dict[str, Any]:
        params = self.get_params()
        del params["n_estimators"], params["early_stopping_rounds"]
        # Left to itself, LightGBM picks a histogram layout by timing both, and results vary.
        fixed = {"deterministic": True, "force_row_wise": True, "num_threads": 1, "verbosity": -1}
        return params | fixed | {"subsample_freq": 1}

    def _objective(self) -> dict[str, Any]:
        return {"objective": "regression"}

    def _predict(self, table: Table) -> np.ndarray:
        return np.asarray(
            self._booster.predict(table.matrix.values, num_iteration=self.n_iter_, num_threads=1)
        )

    def to_state(self) -> dict[str, Any]:
        if not hasattr(self, "_booster"):
            return super().to_state()
        text = self._booster.model_to_string(num_iteration=self.n_iter_)
        return super().to_state() | {"_trees": np.frombuffer(text.encode(), dtype=np.uint8)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        import lightgbm

        estimator = super().from_state(state)
        try:
            if "_trees" in state:
                estimator._booster = lightgbm.Booster(model_str=state["_trees"].tobytes().decode())
        except lightgbm.basic.LightGBMError as error:
            raise ModelError(f"A LightGBM member cannot be read: {error}") from error
        return estimator


class LightGBMClassifier(Classifier, _LightGBM):
    def _objective(self) -> dict[str, Any]:
        count = len(self.classes_)
        return {"objective": "binary"} if count == 2 else {"objective": "multiclass", "num_class": count}

    def _predict(self, table: Table) -> np.ndarray:
        proba = super()._predict(table)
        return np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba


class LightGBMRegressor(Regressor, _LightGBM):
    pass


register("lightgbm", LightGBMClassifier, LightGBMRegressor)
