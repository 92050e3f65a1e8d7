"""Fit and ask any estimator in one way: ours, the tree engine's, or another library's."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from autoens.booster import Binner
from autoens.booster.estimators.base import TreeEstimator
from autoens.deadline import Deadline
from autoens.features import Examples, Table
from autoens.learners.estimator import TableEstimator

_STOPPING_FOLDS = 8  # of which one is held out, where an estimator stops early and is given no rows for it


def is_ours(estimator: Any) -> bool:
    return isinstance(estimator, TableEstimator | TreeEstimator)


def is_boosted(estimator: Any) -> bool:
    return is_ours(estimator) and estimator.boosted


def was_hurried(estimator: Any) -> bool:
    return getattr(estimator, "stopped_by_deadline_", False)


def fit_member(estimator: Any, train: Examples, deadline: Deadline, held: Examples | None = None) -> Any:
    """Only a boosted estimator looks at `held`."""
    if not is_ours(estimator):
        weights = {} if train.truth.weight is None else {"sample_weight": train.truth.weight}
        return estimator.fit(train.table.source, train.truth.y, **weights)
    if estimator.boosted and held is None and estimator.early_stopping_rounds:
        fold = train.folds(_STOPPING_FOLDS, seed=0)[-1]
        train, held = train[fold.train], train[fold.valid]
    binner = train.table.encoder(Binner) if isinstance(estimator, TreeEstimator) else None

    def rows(examples: Examples) -> Any:
        return examples.table.view(binner) if binner else examples.table

    watched = {}
    if estimator.boosted and held is not None:
        watched = {"eval_set": [(rows(held), held.truth.y)], "eval_sample_weight": [held.truth.weight]}
    return estimator.fit(rows(train), train.truth.y, train.truth.weight, deadline=deadline, **watched)


def feed(estimator: Any, table: Table) -> Any:
    """The rows in the form in which `fit_member` gave them to this estimator."""
    if isinstance(estimator, TreeEstimator):
        return table.view(estimator.binner_)
    return table if isinstance(estimator, TableEstimator) else table.source


def predict_member(estimator: Any, table: Table) -> np.ndarray:
    """A column of probabilities for each of a classifier's own `classes_`, or a regressor's amounts."""
    classifies = hasattr(estimator, "classes_") if is_ours(estimator) else is_classifier(estimator)
    rows = feed(estimator, table)
    return estimator.predict_proba(rows) if classifies else estimator.predict(rows)
