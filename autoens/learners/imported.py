"""Any scikit-learn estimator of the user's, named by its import path."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils._param_validation import StrOptions

from autoens.data import select
from autoens.deadline import Deadline
from autoens.errors import ConfigError
from autoens.features import Examples, Scaler, Table
from autoens.learners.classes import widened
from autoens.learners.constraints import SEED
from autoens.learners.estimator import Classifier, Regressor, TableEstimator
from autoens.learners.link import Link
from autoens.learners.members import fit_foreign
from autoens.learners.registry import register
from autoens.learners.sampling import draw_seed, hold_out
from autoens.storing import stored_bytes

_CALIBRATION_FOLDS = 4  # of which one is held out
_FEWEST_TO_CALIBRATE = 20


@dataclass(kw_only=True, repr=False, eq=False)
class _Imported(TableEstimator):
    estimator: str | None = None  # the path of a class, or of an estimator such as a pipeline, to be cloned
    params: dict[str, Any] | None = None
    input: str = "scaled"
    columns: list[str] | None = None  # of the frame; a run sets them, as its rows also hold the target
    holds_rows: bool = True  # only the user can know that it does not
    random_state: int | None = 0

    isolated = True
    _parameter_constraints: ClassVar = {
        "estimator": [str, None],
        "params": [dict, None],
        "input": [StrOptions({"scaled", "numbers", "frame"})],
        "columns": [list, None],
        "holds_rows": ["boolean"],
        "random_state": SEED,
    }

    @property
    def _reads_numbers(self) -> bool:
        return self.input != "frame"

    def _validate_params(self) -> None:
        super()._validate_params()
        estimator = self._make(seed=0)
        is_for_other_task = is_regressor if is_classifier(self) else is_classifier
        if is_for_other_task(estimator):
            wanted = "classifier" if is_classifier(self) else "regressor"
            raise ConfigError(f"The target needs a {wanted}, and estimator={self.estimator} is not one.")
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()

    def _make(self, seed: int) -> Any:
        if self.estimator is None:
            raise ConfigError("kind=sklearn needs estimator=<import path>, such as sklearn.svm.SVC.")
        try:
            found = resolve_name(self.estimator)
        except (ImportError, AttributeError, ValueError) as error:
            raise ConfigError(f"estimator={self.estimator} cannot be imported: {error}.") from error
        if not (hasattr(found, "fit") and hasattr(found, "get_params")):
            raise ConfigError(f"estimator={self.estimator} is not a scikit-learn estimator or its class.")
        params = self.params or {}
        own = {name: value for name, value in params.items() if "__" not in name}
        try:
            estimator = (found(**own) if isinstance(found, type) else clone(found)).set_params(**params)
        except (TypeError, ValueError) as error:
            raise ConfigError(f"params do not suit {self.estimator}: {error}") from error
        unset = [name for name, value in estimator.get_params().items() if value is None]
        seeds = {name: seed for name in unset if name.split("__")[-1] == "random_state"}
        return estimator.set_params(**seeds)

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self.scaler_ = train.table.encoder(Scaler) if self.input == "scaled" else None
        self.estimator_ = self._fit_one(train)
        stored_bytes(self.estimator_)  # what cannot be saved must fail now, and not with the whole model

    def _fit_one(self, train: Examples) -> Any:
        seed = draw_seed(self.random_state)
        return fit_foreign(self._make(seed), self._rows(train.table), train.truth, seed)

    def _rows(self, table: Table) -> Any:
        """A copy, since the estimator may write to it and other learners share it."""
        if self.input == "frame":
            rows = table.source
            if self.columns is not None and hasattr(rows, "columns"):
                rows = select(rows, self.columns).set_axis(self.columns, axis=1)
            return rows.copy() if hasattr(rows, "copy") else rows
        return np.array(table.matrix.values if self.scaler_ is None else table.view(self.scaler_), np.float64)


class ImportedClassifier(Classifier, _Imported):
    """Without `predict_proba`, scores or votes become probabilities by a link fitted on held-out rows."""

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        super()._fit(train, held, deadline)
        self.link_ = None if hasattr(self.estimator_, "predict_proba") else self._calibrate(train)

    def _calibrate(self, train: Examples) -> Link:
        if len(train) >= _FEWEST_TO_CALIBRATE:
            rest, held = hold_out(train, _CALIBRATION_FOLDS)
            if len(np.unique(rest.truth.y)) > 1:
                held = held[np.random.default_rng(0).permutation(len(held))]
                weights = held.truth.weight_or_ones / train.truth.weight_or_ones.mean()
                return Link.fit(self._scores(self._fit_one(rest), held.table), held.truth.y, weights)
        return Link.unfitted(len(self.classes_))

    def _predict(self, table: Table) -> np.ndarray:
        if self.link_ is not None:
            return self.link_(self._scores(self.estimator_, table))
        return self._for_all_classes(self.estimator_, self.estimator_.predict_proba(self._rows(table)), 0.0)

    def _scores(self, estimator: Any, table: Table) -> np.ndarray:
        rows = self._rows(table)
        if not hasattr(estimator, "decision_function"):
            return np.equal.outer(np.ravel(estimator.predict(rows)), np.arange(len(self.classes_))) * 1.0
        scores = estimator.decision_function(rows)
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return self._for_all_classes(estimator, scores, scores.min(axis=1, keepdims=True))

    def _for_all_classes(self, estimator: Any, columns: np.ndarray, filler: Any) -> np.ndarray:
        count = len(self.classes_)
        return widened(columns, getattr(estimator, "classes_", np.arange(count)), count, filler)


class ImportedRegressor(Regressor, _Imported):
    def _predict(self, table: Table) -> np.ndarray:
        return np.asarray(self.estimator_.predict(self._rows(table)), np.float64).reshape(len(table))


register("sklearn", ImportedClassifier, ImportedRegressor)
