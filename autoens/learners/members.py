"""Fit and ask any estimator in one way: ours, the tree engine's, or another library's."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from autoens.booster import Binner
from autoens.booster.binning import MAX_BINS
from autoens.booster.estimators.base import TreeEstimator
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.features import Examples, Table
from autoens.learners.estimator import TableEstimator
from autoens.learners.sampling import hold_out, in_proportion


def is_ours(estimator: Any) -> bool:
    return isinstance(estimator, TableEstimator | TreeEstimator)


def is_boosted(estimator: Any) -> bool:
    return is_ours(estimator) and estimator.boosted


def was_hurried(estimator: Any) -> bool:
    return getattr(estimator, "stopped_by_deadline_", False)


def was_fitted_on(model: Any, rows: Any) -> bool:
    if isinstance(model, FrozenEstimator):
        return was_fitted_on(model.estimator, rows)
    if isinstance(model, Pipeline) and hasattr(model[-1], "was_fitted_on"):
        return was_fitted_on(model[-1], model[:-1].transform(rows) if len(model) > 1 else rows)
    model = getattr(model, "model_", model)
    return hasattr(model, "was_fitted_on") and model.was_fitted_on(rows)


def takes_weights(estimator: Any) -> bool:
    return _weight_argument(estimator) is not None


def _weight_argument(estimator: Any) -> str | None:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{argument}" if (argument := _weight_argument(last)) else None
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def fit_foreign(estimator: Any, X: Any, truth: Truth, seed: int = 0) -> Any:
    """An estimator that takes no weights gets each row as often as its weight asks, rounded at random."""
    y, weights = truth.y.copy(), {}
    if truth.weight is not None and (argument := _weight_argument(estimator)):
        weights[argument] = truth.weight.copy()
    elif truth.weight is not None:
        rows = in_proportion(truth.weight, len(y), np.random.default_rng(seed).uniform(0.001, 0.999))
        X, y = _safe_indexing(X, rows), y[rows]
    estimator.fit(X, y, **weights)
    return estimator


def fit_member(estimator: Any, train: Examples, deadline: Deadline, held: Examples | None = None) -> Any:
    """Only a boosted estimator looks at `held`. If it stops early and gets none, some rows are held out."""
    if not is_ours(estimator):
        return fit_foreign(estimator, train.table.source, train.truth)
    if estimator.boosted and held is None and estimator.early_stopping_rounds:
        train, held = hold_out(train)
    binner = _binner_for(estimator, train.table) if isinstance(estimator, TreeEstimator) else None

    def rows(examples: Examples) -> Any:
        return examples.table.view(binner) if binner else examples.table

    watched = {}
    if estimator.boosted and held is not None:
        watched = {"eval_set": [(rows(held), held.truth.y)], "eval_sample_weight": [held.truth.weight]}
    return estimator.fit(rows(train), train.truth.y, train.truth.weight, deadline=deadline, **watched)


def _binner_for(estimator: TreeEstimator, table: Table) -> Binner:
    """The one that all share, unless the estimator wants fewer bins."""
    shared, most = table.encoder(Binner), getattr(estimator, "max_bin", MAX_BINS)
    if shared.most_bins <= most:
        return shared
    return table.once((Binner, most), lambda: Binner.fit(table.matrix.values, table.matrix.categorical, most))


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
