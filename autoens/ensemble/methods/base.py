"""What all four methods share: checking their members, and reading rows on their behalf."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, _safe_indexing, check_array, get_tags
from sklearn.utils.validation import validate_data

from autoens.booster.estimators.features import positions_of
from autoens.booster.threads import count_threads, in_parallel
from autoens.data.frames import with_named_columns
from autoens.deadline import Deadline
from autoens.errors import ConfigError
from autoens.features import Table
from autoens.learners.estimator import Classifier, TableEstimator
from autoens.learners.members import is_ours, was_hurried
from autoens.sketch import Sketch

Result = TypeVar("Result")


def reads_numbers(estimator: Any) -> bool:
    return is_ours(estimator) and getattr(estimator, "_reads_numbers", True)


class Ensemble(TableEstimator):
    random_state: int | np.random.RandomState | None
    n_jobs: int | None
    columns_: list[str] | None  # of the frame that it was fitted on
    _coded_labels: np.ndarray | None = None  # inside another ensemble, the label that each code stands for

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "random_state": ["random_state"],
        "n_jobs": [Integral, None],
    }

    @property
    def _templates(self) -> list[Any]:
        """Every estimator that it fits or consults."""
        raise NotImplementedError

    @property
    def holds_rows(self) -> bool:  # type: ignore[override]
        """Nothing is known of what another library's estimator keeps."""
        return any(getattr(getattr(each, "model_", each), "holds_rows", True) for each in self._templates)

    @property
    def isolated(self) -> bool:  # type: ignore[override]
        return any(getattr(each, "isolated", True) for each in self._templates)

    @property
    def _reads_numbers(self) -> bool:
        return any(map(reads_numbers, self._templates))

    @property
    def _classifies(self) -> bool:
        return isinstance(self, Classifier)

    @property
    def _n_classes(self) -> int:
        """0 for a regressor."""
        return len(getattr(self, "classes_", ()))

    @property
    def _labels(self) -> np.ndarray | None:
        """`classes_` as the user spells them."""
        if not self._classifies:
            return None
        return self.classes_ if self._coded_labels is None else self._coded_labels[self.classes_]

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if self._coded_labels is not None:
            twin._coded_labels = self._coded_labels
        return twin

    @property
    def _n_threads(self) -> int:
        return count_threads(self.n_jobs or 1)

    def _check_member(self, member: Any) -> None:
        kind, suits = ("classifier", is_classifier) if self._classifies else ("regressor", is_regressor)
        if isinstance(member, FrozenEstimator):
            raise ConfigError(
                "To combine fitted estimators, give them to Stacking or Voting with cv='prefit'."
            )
        if isinstance(member, type) or not hasattr(member, "__sklearn_tags__") or not suits(member):
            raise ConfigError(f"Each member of {type(self).__name__} must be a {kind}; got {member!r}.")

    def _while_time_lasts(
        self, task: Callable[[int], Result], count: int, deadline: Deadline
    ) -> dict[int, Result]:
        """The results of the numbered tasks that were begun before the deadline, and always of the first."""

        def attempt(number: int) -> list[tuple[int, Result]]:
            return [] if number and deadline.expired() else [(number, task(number))]

        done = dict(pair for pairs in in_parallel(attempt, range(count), self._n_threads) for pair in pairs)
        self.stopped_by_deadline_ |= len(done) < count
        return done

    def _adopt(self, members: Iterable[Any]) -> None:
        """Note whether these fitted members were hurried, and let each read a user's rows by itself."""
        for member in members:
            self.stopped_by_deadline_ |= was_hurried(member)
            if is_ours(member) and self.features_ is not None:
                member.features_ = self.features_
                if isinstance(member, TableEstimator):
                    member.categorical_, member.n_features_in_ = self.categorical_, self.n_features_in_

    def _learn_table(self, X: Any) -> Table:
        self.columns_ = list(map(str, X.columns)) if hasattr(X, "columns") else None
        if isinstance(X, Table) or self._reads_numbers:
            return super()._learn_table(X)
        return self._learn_source(X)

    def _learn_source(self, X: Any) -> Table:
        """The rows as they are, for members that each read them in their own way."""
        rows = validate_data(self, _indexable(X), skip_check_array=True)
        self.features_ = self.categorical_ = None
        self.sketch_ = None if (numbers := _numbers_in(rows)) is None else Sketch.of(numbers)
        return Table(None, rows)

    def _table(self, X: Any) -> Table:
        """Other libraries' members get a frame's columns in the order in which they learned them."""
        X = with_named_columns(X)
        names = getattr(self, "columns_", None) or list(getattr(self, "feature_names_in_", ()))
        if names and hasattr(X, "columns") and list(map(str, X.columns)) != names:
            X = _safe_indexing(X, positions_of(names, list(X.columns)), axis=1)
        if self.features_ is None and not isinstance(X, Table):
            X = _indexable(X)
            if getattr(X, "ndim", 0) == 2 and X.shape[1] != vars(self).get("n_features_in_"):
                validate_data(self, X, skip_check_array=True, reset=False)
        return super()._table(X)

    def was_fitted_on(self, X: Any) -> bool:
        if self.features_ is not None or self.sketch_ is None:
            return super().was_fitted_on(X)
        numbers = _numbers_in(self._table(X).source)
        return numbers is not None and self.sketch_.overlaps(numbers)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        try:
            theirs = [get_tags(each).input_tags for each in self._templates]
        except (AttributeError, TypeError, ValueError):  # `fit` says what is wrong with them
            return tags
        tags.input_tags.allow_nan = all(each.allow_nan for each in theirs)
        tags.input_tags.sparse = all(each.sparse for each in theirs)
        return tags


def _indexable(X: Any) -> Any:
    """The user's rows, in a form from which some rows and columns can be taken."""
    if hasattr(X, "tocsr"):
        return X.tocsr()
    is_nested = isinstance(X, list | tuple) and len(X) and isinstance(X[0], list | tuple | np.ndarray)
    if is_nested and len({len(row) for row in X}) == 1:
        return cells if (cells := np.asarray(X)).dtype.kind in "fiub" else np.array(X, object)
    X = np.asarray(X) if hasattr(X, "__array__") and not hasattr(X, "shape") else X
    if isinstance(X, np.ndarray) and X.dtype.kind in "fiub" and (X.ndim < 2 or not X.size):
        check_array(X)  # which says what is wrong
    return X


def _numbers_in(X: Any) -> np.ndarray | None:
    """The columns that are plain numbers, if there are any."""
    values = X.select_dtypes("number").to_numpy(np.float32) if hasattr(X, "select_dtypes") else X
    usable = isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind in "fiub"
    return values if usable and values.size else None
