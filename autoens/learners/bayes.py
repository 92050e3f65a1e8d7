"""Naive Bayes: Gaussian numbers and counted levels. A blank or an unseen level is no evidence."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from autoens.deadline import Deadline
from autoens.features import Examples, Table
from autoens.features.terms import Levels
from autoens.learners.constraints import COUNT, POSITIVE
from autoens.learners.descent import softmax
from autoens.learners.estimator import Classifier, Regressor, TableEstimator
from autoens.learners.registry import register

_FARTHEST = 1e3  # standard deviations
_ROUNDING = 1e-12  # of a column's mean: with a smaller spread, the column is constant
_TINY = 1e-12  # a weight, by which a class with no values takes the whole column's mean and variance


@dataclass(kw_only=True, repr=False, eq=False)
class _NaiveBayes(TableEstimator):
    var_smoothing: float = 1e-3  # of a column's variance, added to each class's
    alpha: float = 1.0  # rows added to each level
    temperature: float = 1.0  # divides the evidence, of which correlated columns count too much

    _parameter_constraints: ClassVar = {
        name: [POSITIVE] for name in ("var_smoothing", "alpha", "temperature")
    }

    def _fit_classes(self, train: Examples, codes: np.ndarray, count: int) -> None:
        rows = len(train)
        members = sparse.csr_array((train.truth.weight_or_ones, (codes, np.arange(rows))), (count, rows))
        self.log_priors_ = np.log(members.sum(axis=1) + _TINY)
        self._fit_numbers(train, members)
        self._fit_levels(train.table, members)

    def _fit_numbers(self, train: Examples, members: sparse.csr_array) -> None:
        """`members` has each row's weight under its class, as [class, row]."""
        matrix, shares = train.table.matrix, train.truth.shares
        known = np.isfinite(matrix.values) & ~matrix.categorical
        X = np.where(known, matrix.values, 0.0)
        present = shares @ known + _TINY**2
        centres = shares @ X / present
        spreads = np.sqrt(shares @ np.square((X - centres) * known) / present)
        self.numbers_ = np.flatnonzero(spreads > _ROUNDING * np.abs(centres))
        self.centres_, self.spreads_ = centres[self.numbers_], spreads[self.numbers_]

        known, X = self._standardise(matrix.values)
        weights = members @ known + _TINY
        means = members @ X / weights
        variances = ((members @ np.square(X) + _TINY) / weights - means**2).clip(0) + self.var_smoothing
        # The log density, as a polynomial in the standardised value.
        terms = [-(means**2 / variances + np.log(variances)) / 2, means / variances, -0.5 / variances]
        self.coef_ = np.hstack(terms).T

    def _fit_levels(self, table: Table, members: sparse.csr_array) -> None:
        """Counts and shares are [level, class]. The last level stands for the blank and the unseen."""
        self.levels_ = levels = table.encoder(Levels)
        counts = (members @ levels.one_hot(table.view(levels))).toarray().T[:-1]
        seen = counts.any(axis=1, keepdims=True)
        categories = levels.columns.searchsorted(levels.sources)
        totals = np.zeros((len(levels.columns), counts.shape[1]))
        np.add.at(totals, categories, (counts + self.alpha) * seen)
        log_shares = seen * np.log((counts + self.alpha) / (totals[categories] + _TINY))
        self.log_shares_ = np.pad(log_shares, ((0, 1), (0, 0)))

    def _standardise(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        X = (values[:, self.numbers_] - self.centres_) / self.spreads_
        known = np.isfinite(X)
        return known, np.where(known, X.clip(-_FARTHEST, _FARTHEST), 0)

    def _posterior(self, table: Table) -> np.ndarray:
        known, X = self._standardise(table.matrix.values)
        evidence = np.concatenate([known, X, X * X], axis=1) @ self.coef_
        evidence += self.log_shares_[table.view(self.levels_)].sum(axis=1)
        return softmax(self.log_priors_ + evidence / self.temperature)


class NaiveBayesClassifier(Classifier, _NaiveBayes):
    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self._fit_classes(train, train.truth.y, len(self.classes_))

    def _predict(self, table: Table) -> np.ndarray:
        return self._posterior(table)


@dataclass(kw_only=True, repr=False, eq=False)
class NaiveBayesRegressor(Regressor, _NaiveBayes):
    """Cuts the target into `bins` classes of equal weight, and averages their means by the posterior."""

    bins: int = 8

    _parameter_constraints: ClassVar = _NaiveBayes._parameter_constraints | {"bins": [COUNT]}

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        y, weights = train.truth.y, train.truth.weight_or_ones
        ranks = np.arange(1, self.bins + 1) / self.bins
        tops = np.unique(np.quantile(y, ranks, method="inverted_cdf", weights=weights))
        codes = tops[:-1].searchsorted(y)
        self.bin_means_ = np.bincount(codes, weights * y) / np.bincount(codes, weights)
        self._fit_classes(train, codes, len(tops))

    def _predict(self, table: Table) -> np.ndarray:
        return self._posterior(table) @ self.bin_means_


register("naive_bayes", NaiveBayesClassifier, NaiveBayesRegressor)
