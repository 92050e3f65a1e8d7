"""A learner together with what is made for it inside each fold: features, and a transformed target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.errors import ConfigError, DataError, did_you_mean
from autoens.features import Examples, Table
from autoens.features.made import FEATURES, Recipe
from autoens.learners.estimator import Classifier, Regressor, TableEstimator
from autoens.learners.members import fit_member, is_boosted, predict_member, was_hurried
from autoens.learners.sampling import in_proportion

_TARGETS = ("log", "sqrt", "log1p")
_BY_RANK = ("l1", "regression_l1", "mae", "quantile")  # objectives that any rising transform keeps
_SHIFT = 0.1  # of the mean amount
_SAMPLE_ROWS = 1000  # on which the correction is measured


@dataclass(kw_only=True, repr=False, eq=False)
class Engineered(TableEstimator):
    """Passes on what is asked of a learner, such as its rounds, so that callers need not unwrap it."""

    estimator: Any = None
    features: Sequence[str] = ()

    def _validate_params(self) -> None:
        self.estimator._validate_params()

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self.recipe_, table = Recipe.fit(train, self.features)
        held = held and Examples(self.recipe_.apply(held.table), held.truth)
        self.estimator_ = fit_member(clone(self.estimator), Examples(table, train.truth), deadline, held)
        self.stopped_by_deadline_ = was_hurried(self.estimator_)

    def _predict(self, table: Table) -> np.ndarray:
        return predict_member(self.estimator_, self.recipe_.apply(table))

    @property
    def boosted(self) -> bool:  # type: ignore[override]
        return is_boosted(self.estimator)

    @property
    def holds_rows(self) -> bool:  # type: ignore[override]
        return self.estimator.holds_rows

    @property
    def isolated(self) -> bool:  # type: ignore[override]
        return self.estimator.isolated

    @property
    def early_stopping_rounds(self) -> int | None:
        return self.estimator.early_stopping_rounds

    @property
    def validation_losses_(self) -> np.ndarray:
        return self.estimator_.validation_losses_

    def keep_rounds(self, count: int) -> None:
        self.estimator_.keep_rounds(count)


class EngineeredClassifier(Classifier, Engineered):
    pass


@dataclass(kw_only=True, repr=False, eq=False)
class EngineeredRegressor(Regressor, Engineered):
    """`log` and `sqrt` still aim at the mean amount. `log1p` aims at the mean logarithm, as RMSLE asks."""

    target: str | None = None

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        if self.target is None:
            return super()._fit(train, held, deadline)
        y = train.truth.y
        if y.min() < 0:
            raise DataError(f"target={self.target} needs amounts of zero or more, got {y.min():g}.")
        self.shift_ = self._shift(y)
        self.limits_ = y.min() / 2, 2 * y.max()
        self.correction_ = 1.0
        super()._fit(self._transformed(train), held and self._transformed(held), deadline)
        if self.target != "log1p" and getattr(self.estimator, "objective", None) not in _BY_RANK:
            # Undoing the transform of a mean gives less than the mean.
            sample = _favouring_large(train)
            predicted = sample.truth.shares @ self._predict(sample.table)
            self.correction_ = sample.truth.shares @ sample.truth.y / predicted if predicted else 1.0
        return None

    def _shift(self, y: np.ndarray) -> float:
        """What is added to amounts, so that zeros have a logarithm."""
        if self.target == "log1p" or not y.any():
            return 1.0
        return 0.0 if y.all() else _SHIFT * y.mean()

    def _predict(self, table: Table) -> np.ndarray:
        predicted = super()._predict(table)
        if self.target is None:
            return predicted
        # An exponential would turn a small overshoot into an absurd amount.
        predicted = predicted.clip(*self._forward(np.array(self.limits_)))
        backward: Callable[[np.ndarray], np.ndarray] = np.square if self.target == "sqrt" else np.exp
        return self.correction_ * np.maximum(backward(predicted) - self.shift_, 0)

    def _forward(self, amounts: np.ndarray) -> np.ndarray:
        shifted = np.maximum(amounts, self.limits_[0]) + self.shift_
        return np.sqrt(shifted) if self.target == "sqrt" else np.log(shifted)

    def _transformed(self, examples: Examples) -> Examples:
        return Examples(examples.table, replace(examples.truth, y=self._forward(examples.truth.y)))


def _favouring_large(examples: Examples) -> Examples:
    """A sample, weighted to stand for all rows. An even one may miss the few that make up most of a sum."""
    if len(examples) <= _SAMPLE_ROWS:
        return examples
    y, shares = examples.truth.y, examples.truth.shares
    favour = y + (shares @ y or 1.0)
    order = np.argsort(y, kind="stable")
    rows = order[in_proportion((shares * favour)[order], _SAMPLE_ROWS)]
    return Examples(examples.table[rows], Truth(y[rows], 1 / favour[rows]))


def make_features(estimator: Any, train: Examples, held: Examples) -> None:
    """Fill the tables' caches, so that a first candidate's allowance does not pay for what all share."""
    if isinstance(estimator, Engineered):
        transformed = isinstance(estimator, EngineeredRegressor) and estimator.target
        recipe, _ = Recipe.fit(train, () if transformed else estimator.features)
        if len(held):
            recipe.apply(held.table)


def engineer(estimator: Any, features: Any, target: Any) -> Any:
    """Classes have no transform, so `target` applies only to a regressor."""
    if not isinstance(features, list | tuple):
        features = [features] if features else []
    for name in features:
        _require_known("features", name, FEATURES)
    if target:
        _require_known("target", target, _TARGETS)
    if is_classifier(estimator):
        return EngineeredClassifier(estimator=estimator, features=features) if features else estimator
    if features or target:
        return EngineeredRegressor(estimator=estimator, features=features, target=target)
    return estimator


def _require_known(key: str, name: Any, known: Sequence[str]) -> None:
    if name not in known:
        raise ConfigError(f"{key} takes {', '.join(known)}, not {name!r}.{did_you_mean(name, known)}")
