"""LightGBM, with the same deadline, stopping and storage as the package's own booster."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import lightgbm
import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils._param_validation import Interval

from autoens.deadline import Deadline
from autoens.errors import ModelError
from autoens.features import Matrix
from autoens.learners.learner import ProbabilityClassifier, StoredEstimator

_COUNT = Interval(Integral, 1, None, closed="left")
_PENALTY = Interval(Real, 0, None, closed="left")
_FRACTION = Interval(Real, 0, 1, closed="right")


class _LightGBM(StoredEstimator):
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

    def __init__(
        self,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        max_depth: int = -1,
        min_child_samples: int = 20,
        reg_alpha: float = 0.0,
        reg_lambda: float = 0.0,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        extra_trees: bool = False,
        early_stopping_rounds: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.max_depth = max_depth
        self.min_child_samples = min_child_samples
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.extra_trees = extra_trees
        self.early_stopping_rounds = early_stopping_rounds
        self.random_state = random_state

    def fit(
        self,
        X: Matrix,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        eval_set: Sequence[tuple[Matrix, np.ndarray]] = (),
        eval_sample_weight: Sequence[np.ndarray] | None = None,
        deadline: Deadline | None = None,
    ) -> Self:
        params = self._native_params() | self._objective(y)
        categories = np.flatnonzero(X.categorical).tolist()
        train = lightgbm.Dataset(
            X.values, self._encode(y), weight=sample_weight, categorical_feature=categories, params=params
        )
        booster = lightgbm.Booster(params, train)
        for X_valid, y_valid in eval_set:
            weight = eval_sample_weight[0] if eval_sample_weight else None
            # Any call without `num_threads` puts the whole process back on every core.
            valid = train.create_valid(X_valid.values, self._encode(y_valid), weight, params=params)
            booster.add_valid(valid, "valid")
        self._grow(booster, deadline or Deadline())
        self._booster = booster.free_dataset()
        return self

    def _grow(self, booster: lightgbm.Booster, deadline: Deadline) -> None:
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

    def _objective(self, y: np.ndarray) -> dict[str, Any]:
        return {"objective": "regression"}

    def _encode(self, y: np.ndarray) -> np.ndarray:
        return y

    def _predict(self, X: Matrix) -> np.ndarray:
        return np.asarray(self._booster.predict(X.values, num_iteration=self.n_iter_, num_threads=1))

    def to_state(self) -> dict[str, Any]:
        text = self._booster.model_to_string(num_iteration=self.n_iter_)
        return super().to_state() | {"trees": np.frombuffer(text.encode(), dtype=np.uint8)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        estimator = super().from_state(state)
        try:
            estimator._booster = lightgbm.Booster(model_str=state["trees"].tobytes().decode())
        except lightgbm.basic.LightGBMError as error:
            raise ModelError(f"A LightGBM member cannot be read: {error}") from error
        return estimator


class LightGBMClassifier(ProbabilityClassifier, _LightGBM):
    def _objective(self, y: np.ndarray) -> dict[str, Any]:
        self.classes_ = np.unique(y)
        count = len(self.classes_)
        return {"objective": "binary"} if count == 2 else {"objective": "multiclass", "num_class": count}

    def _encode(self, y: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.classes_, y)

    def predict_proba(self, X: Matrix) -> np.ndarray:
        proba = self._predict(X)
        return np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba


class LightGBMRegressor(RegressorMixin, _LightGBM):
    def predict(self, X: Matrix) -> np.ndarray:
        return self._predict(X)
