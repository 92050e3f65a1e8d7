"""What every tree estimator shares: reading its input, adding up its trees, and storing itself."""

from collections.abc import Mapping
from copy import copy
from dataclasses import fields
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, column_or_1d

from autoens.booster.binning import MAX_BINS, Binner, Bins
from autoens.booster.estimators.features import Features, declares_categories
from autoens.booster.predictor import add_trees, add_trees_to_floats
from autoens.booster.state import State, require
from autoens.booster.trees import Trees
from autoens.deadline import Deadline
from autoens.errors import ConfigError, DataError, ModelError
from autoens.sketch import Sketch
from autoens.storing import Stored


class TreeEstimator(Stored, BaseEstimator):
    """Subclasses are dataclasses, whose fields are their parameters."""

    trees_: Trees
    classes_: np.ndarray
    sketch_: Sketch | None  # of the training rows, unless they came binned

    boosted = holds_rows = isolated = False  # see `TableEstimator`
    _leaf_bits = 20  # see `Trees.slimmed`

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "trees_")

    @property
    def _n_threads(self) -> int:
        raise NotImplementedError

    @property
    def n_features_in_(self) -> int:
        return self.binner_.n_features

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (names := self.features_.text_names()) is None:
            raise AttributeError("feature_names_in_ needs a fit on a data frame whose names are text.")
        return names

    def was_fitted_on(self, X: Any) -> bool:
        """Whether a substantial part of these rows were among the training rows."""
        return self.sketch_ is not None and self.sketch_.overlaps(self._matrix(X))

    def slimmed(self) -> Self:
        """A copy that predicts the same but for rounding, can do nothing else, and stores far smaller."""
        slim = copy(self)
        slim.trees_ = self._trees_in_use().slimmed(self._leaf_bits)
        return slim

    def _trees_in_use(self) -> Trees:
        return self._fitted_trees()

    def _parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _seed(self, default: int) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        return default if self.random_state is None else int(self.random_state)

    def _learn_bins(self, X: Any, categorical_feature: Any, max_bins: int = MAX_BINS) -> Bins:
        forget_fit(self)
        if isinstance(X, Bins):
            if X.binner.most_bins > max_bins or declares_categories(categorical_feature):
                raise ConfigError(
                    "max_bin and categorical_feature cannot change a table that is already binned."
                )
            self.features_, self.binner_, self.sketch_ = Features(), X.binner, None
            return X
        self.features_, matrix, categorical = Features.learn(X, categorical_feature)
        self.sketch_ = Sketch.of(matrix)
        self.binner_ = Binner.fit(matrix, categorical, max_bins, self._n_threads)
        return self.binner_.transform(matrix, self._n_threads)

    def _bins(self, X: Any) -> Bins:
        if not isinstance(X, Bins):
            return self.binner_.transform(self._matrix(X), self._n_threads)
        if X.binner is not self.binner_ and X.binner.fingerprint != self.binner_.fingerprint:
            raise DataError("These rows were binned by another Binner than the model's.")
        return X

    def _matrix(self, X: Any) -> np.ndarray:
        return checked_width(self.features_.to_matrix(X), self)

    def _fitted_trees(self) -> Trees:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self.trees_

    def _sum_of_trees(self, X: Any, n_trees: int, start: Any = 0.0) -> np.ndarray:
        rows = self._bins(X) if isinstance(X, Bins) else self._matrix(X)
        scores = np.empty((len(rows), self.trees_.n_outputs))
        scores[:] = start
        if isinstance(rows, Bins):
            add_trees(self.trees_, rows, scores, range(n_trees), self._n_threads)
        else:
            add_trees_to_floats(self.trees_, self.binner_, rows, scores, n_trees, self._n_threads)
        return scores

    def _sum_by_feature(self, trees: Trees, per_split: np.ndarray | None) -> np.ndarray:
        trees.require_statistics()
        return np.bincount(self.binner_.feature[trees.column], per_split, self.n_features_in_)

    def to_state(self) -> State:
        """The model as JSON values and arrays. An ensemble also stores its unfitted template."""
        parameters = {"parameters": {name: _to_json(value) for name, value in self._parameters().items()}}
        return parameters | self._fitted_state() if self.__sklearn_is_fitted__() else parameters

    def _fitted_state(self) -> State:
        state: State = {
            "trees": self._trees_in_use().to_state(),
            "binner": self.binner_.to_state(),
            "features": self.features_.to_state(),
            "sketch": self.sketch_ and self.sketch_.to_state(),
        }
        if hasattr(self, "classes_"):
            state["classes"] = {"labels": self.classes_.tolist(), "dtype": self.classes_.dtype.str}
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        try:
            model = cls(**{name: _from_json(value) for name, value in state["parameters"].items()})
            if len(state) > 1:
                model._restore(state)
        except ModelError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ModelError(f"The stored trees are damaged: {type(error).__name__}: {error}") from error
        return model

    def _restore(self, state: State) -> None:
        self.features_ = Features.from_state(state["features"])
        self.binner_ = Binner.from_state(state["binner"])
        self.trees_ = Trees.from_state(state["trees"], len(self.binner_.feature))
        self.sketch_ = state["sketch"] and Sketch(**state["sketch"])
        if "classes" in state:
            self.classes_ = np.array(state["classes"]["labels"], state["classes"]["dtype"])
        require(self.trees_.n_outputs == self._n_outputs, "they do not fit the classes")

    @property
    def _n_outputs(self) -> int:
        """Two classes need only one."""
        n_classes = len(getattr(self, "classes_", ()))
        return n_classes if n_classes > 2 else 1


def forget_fit(estimator: Any) -> None:
    """Nothing of an earlier fit may outlive the next, even if that fails."""
    for name in [name for name in vars(estimator) if name.endswith("_") and not name.startswith("_")]:
        delattr(estimator, name)


def checked_width(matrix: np.ndarray, estimator: Any) -> np.ndarray:
    if matrix.shape[1] != estimator.n_features_in_:
        raise DataError(
            f"X has {matrix.shape[1]} features, but {type(estimator).__name__} "
            f"is expecting {estimator.n_features_in_} features as input."
        )
    return matrix


def target_column(y: Any, n_rows: int) -> np.ndarray:
    if y is None:
        raise DataError("This estimator requires y to be passed, but the target y is None.")
    is_text = isinstance(y, list) and any(isinstance(label, str) for label in y)  # NumPy would spell NaN out
    if np.ma.is_masked(y) or (is_text and pd.isna(np.array(y, object)).any()):
        raise DataError("The target must have no blanks (NaN).")
    if isinstance(y, pd.Series) or type(y) is np.ndarray:
        y = np.asarray(y)
    if type(y) is not np.ndarray or y.ndim != 1 or y.dtype.kind == "c":
        y = column_or_1d(y, warn=True)
    if y.dtype.kind in "Mm":
        raise DataError(f"The target holds {y.dtype} values; convert them to numbers or text.")
    if len(y) != n_rows or n_rows == 0:
        raise DataError(f"X and y must have the same number of rows, and some; got {n_rows} and {len(y)}.")
    return y


def row_weights(weights: Any, n_rows: int) -> np.ndarray:
    if weights is None:
        return np.broadcast_to(1.0, n_rows)
    weights = np.asarray(weights, np.float64)
    if weights.shape != (n_rows,):
        raise DataError(
            f"There must be one weight for each of the {n_rows} rows; got the shape {weights.shape}."
        )
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        raise DataError(
            f"Weights must be finite and not negative; row {valid.argmin()} has {weights[valid.argmin()]}."
        )
    if not weights.sum() < np.inf:
        raise DataError("The weights must have a finite sum.")
    if not weights.any():
        raise DataError("The weights must not all be zero.")
    return weights


def checked_deadline(deadline: Any) -> Deadline:
    if not isinstance(deadline, Deadline | None):
        raise ConfigError(f"deadline must be an autoens.deadline.Deadline(seconds); got {deadline!r}.")
    return deadline or Deadline()


def _to_json(value: Any) -> Any:
    if isinstance(value, Mapping):  # as pairs, since JSON's keys are only text
        return {"pairs": [_to_json(pair) for pair in value.items()]}
    if isinstance(value, list | tuple | np.ndarray):
        return [_to_json(item) for item in value]
    if isinstance(value, np.random.RandomState):
        return None
    return value.item() if isinstance(value, np.generic) else value


def _from_json(value: Any) -> Any:
    return dict(value["pairs"]) if isinstance(value, Mapping) else value
