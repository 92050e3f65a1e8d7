"""The scikit-learn face of every learner and ensemble, so that each writes only `_fit` and `_predict`."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.validation import check_is_fitted

from autoens.booster.estimators.base import (
    checked_deadline,
    checked_width,
    forget_fit,
    row_weights,
    target_column,
)
from autoens.booster.estimators.classes import learn_classes, places_among
from autoens.booster.estimators.features import Features
from autoens.data.frames import with_named_columns
from autoens.data.matrix import Matrix
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.errors import ConfigError
from autoens.features import Examples, Table
from autoens.sketch import Sketch
from autoens.storing import Stored


class TableEstimator(Stored, BaseEstimator):
    """Subclasses are dataclasses, whose fields are their parameters.

    A fit whose result depended on the clock sets `stopped_by_deadline_`. Any other must give what it
    would give with no clock.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {}

    # A boosted learner scores `held` after each round, in `validation_losses_`, and has `keep_rounds`.
    boosted = False
    holds_rows = False  # whether a saved model gives away training rows
    isolated = False  # whether it runs others' code, and so is fitted in a process that can be killed

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        """Classes arrive as codes from zero, one for each of `classes_`."""
        raise NotImplementedError

    def _predict(self, table: Table) -> np.ndarray:
        """A column of probabilities for each class, or a vector of amounts."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        eval_sample_weight: Sequence[Any] | None = None,
        deadline: Deadline | None = None,
    ) -> Self:
        """`X` is an array, a data frame or a `Table`. The last of `eval_set` decides when to stop early."""
        self._validate_params()
        if eval_set and not self.boosted:
            raise ConfigError(f"{type(self).__name__} has no use for an eval_set.")
        forget_fit(self)
        table = self._learn_table(with_named_columns(X))
        y = target_column(y, len(table))
        self._learn_target(y)
        held = None
        if eval_set:
            held_X, held_y = eval_set[-1]
            held = self._examples(self._table(held_X), held_y, (eval_sample_weight or [None])[-1])
        self.stopped_by_deadline_ = False
        self._fit(self._examples(table, y, sample_weight), held, checked_deadline(deadline))
        return self

    def was_fitted_on(self, X: Any) -> bool:
        """Whether these rows are recognised as training rows."""
        if self.sketch_ is None or self.features_ is None:
            return False
        return self.sketch_.overlaps(self.features_.to_matrix(X))

    @property
    def _reads_numbers(self) -> bool:
        """False for an ensemble that only hands the user's rows to estimators of other libraries."""
        return True

    def _learn_table(self, X: Any) -> Table:
        self.features_ = self.categorical_ = self.sketch_ = None
        if isinstance(X, Table):
            return X
        if not self._reads_numbers:
            return Table(None, X)
        self.features_, values, self.categorical_ = Features.learn(X)
        self.n_features_in_ = values.shape[1]
        self.sketch_ = Sketch.of(values)
        if (names := self.features_.text_names()) is not None:
            self.feature_names_in_ = names
        return self._numeric_table(values, X)

    def _table(self, X: Any) -> Table:
        if isinstance(X, Table):
            return X
        if self.features_ is None:
            return Table(None, X)
        return self._numeric_table(checked_width(self.features_.to_matrix(X), self), X)

    def _numeric_table(self, values: np.ndarray, X: Any) -> Table:
        source = X if hasattr(X, "columns") or (self.features_ and self.features_.levels) else values
        return Table(Matrix(values, np.asarray(self.categorical_)), source)

    def _examples(self, table: Table, y: Any, weight: Any) -> Examples:
        weight = None if weight is None else row_weights(weight, len(table))
        return Examples(table, Truth(self._encode_target(target_column(y, len(table))), weight))

    def _learn_target(self, y: np.ndarray) -> None:
        pass

    def _encode_target(self, y: np.ndarray) -> np.ndarray:
        amounts = y.astype(np.float64, copy=False)
        assert_all_finite(amounts, input_name="y")
        return amounts

    def _checked_predict(self, X: Any) -> np.ndarray:
        if "stopped_by_deadline_" not in vars(self):  # scikit-learn's check takes longer than a row does
            check_is_fitted(self)
        return self._predict(self._table(with_named_columns(X)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Classifier(ClassifierMixin, TableEstimator):
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._checked_predict(X)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class; of equally likely ones, the first of `classes_`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _learn_target(self, y: np.ndarray) -> None:
        self.classes_ = learn_classes(y)[0]

    def _encode_target(self, y: np.ndarray) -> np.ndarray:
        return places_among(self.classes_, y)


class Regressor(RegressorMixin, TableEstimator):
    def predict(self, X: Any) -> np.ndarray:
        return self._checked_predict(X)


class Standardising:
    """For a regressor that learns amounts as spreads from their centre, and so suits a target in any unit."""

    def _learn_scale(self, truth: Truth) -> None:
        self.centre_ = float(truth.shares @ truth.y)
        self.spread_ = float(np.sqrt(truth.shares @ np.square(truth.y - self.centre_))) or 1.0

    def _standardised(self, amounts: np.ndarray) -> np.ndarray:
        return (amounts - self.centre_) / self.spread_

    def _amounts(self, standardised: np.ndarray) -> np.ndarray:
        return standardised * self.spread_ + self.centre_
