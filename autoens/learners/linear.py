"""Logistic and ridge regression, on straight lines or on splines, with every level of every category."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils._param_validation import StrOptions

from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.features import Examples, Table
from autoens.features.scaler import TamingScaler
from autoens.features.terms import Levels, Ramps
from autoens.learners.constraints import POSITIVE
from autoens.learners.descent import softmax
from autoens.learners.estimator import Classifier, Regressor, Standardising, TableEstimator
from autoens.learners.penalised import Design, PenalisedFit
from autoens.learners.registry import register

_SOLIDARITY = {"per_column": 4.0, "shared": 1e6, "fixed": None}  # see `PenalisedFit`
_MOST_DENSE = 1024  # columns whose correlations the fit takes into account: that costs the cube
_INTERCEPT, _NUMBER, _LEVEL, _RAMP = range(4)  # the families of penalties


@dataclass(kw_only=True, repr=False, eq=False)
class _Linear(TableEstimator):
    """`l2` multiplies the penalties that the fit chooses. With `penalty="fixed"`, it is the penalty."""

    l2: float = 1.0
    penalty: str = "per_column"

    _bends = False
    _parameter_constraints: ClassVar = {"l2": [POSITIVE], "penalty": [StrOptions(set(_SOLIDARITY))]}

    def _fit_scores(self, table: Table, truth: Truth, outputs: int, deadline: Deadline) -> None:
        kinds = [TamingScaler, Ramps] if self._bends else [TamingScaler]
        self.encoders_: list[Any] = [table.encoder(kind) for kind in kinds]
        levels, scaler = table.encoder(Levels), self.encoders_[0]
        # The scaler has a dense column for each common level. The others are kept sparse.
        common = levels.places(scaler.level_columns + 1j * scaler.level_codes)
        rare = np.setdiff1d(np.arange(len(levels.sources)), common)
        design, centres = self._design(table, truth.shares, levels, rare)
        solidarity = _SOLIDARITY[self.penalty]
        if solidarity is not None and truth.weight is not None:  # the evidence must not depend on their unit
            truth = Truth(truth.y, truth.shares / np.square(truth.shares).sum())
        fit = PenalisedFit(design, truth, outputs, self.l2, solidarity)
        solution, self.stopped_by_deadline_ = fit.run(deadline)
        coefficients, by_level = np.split(solution.T, [len(centres)])
        self.coef_ = coefficients[1:]
        self.intercept_ = coefficients[0] - centres @ coefficients
        self.levels_ = levels if len(rare) else None
        self.level_coef_ = np.zeros((len(levels.keys), outputs), np.float32)
        self.level_coef_[rare] = by_level

    def _design(
        self, table: Table, shares: np.ndarray, levels: Levels, rare: np.ndarray
    ) -> tuple[Design, np.ndarray]:
        """The intercept, the encoders' columns less their means, and the `rare` levels; and those means."""
        dense = np.hstack([np.ones((len(table), 1), np.float32), *map(table.view, self.encoders_)])
        centres = np.append(np.float32(0), shares.astype(np.float32) @ dense[:, 1:])
        dense -= centres
        rest = levels.one_hot(table.view(levels))[:, rare]
        if dense.shape[1] > _MOST_DENSE:
            dense, wide = np.hsplit(dense, [_MOST_DENSE])
            rest = sparse.hstack([sparse.csr_array(wide), rest], format="csr") if len(rare) else wide
        return Design(dense, rest, *self._groups(levels.sources[rare])), centres

    def _groups(self, rare_sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The group of each of the design's columns, and the family of each group."""
        scaler, *ramps = self.encoders_
        members = [
            (_INTERCEPT, np.zeros(1, np.intp)),
            (_NUMBER, np.arange(len(scaler.numbers))),
            (_LEVEL, np.append(scaler.flagged, scaler.level_columns)),
            *((_RAMP, each.sources) for each in ramps),
            (_LEVEL, rare_sources),
        ]
        keys = np.concatenate([family + 1j * sources for family, sources in members])  # sort as pairs
        distinct, groups = np.unique(keys, return_inverse=True)
        return groups, distinct.real.astype(np.intp)

    def _scores(self, table: Table) -> np.ndarray:
        columns = np.concatenate([table.view(each) for each in self.encoders_], axis=1, dtype=np.float64)
        scores = columns @ self.coef_ + self.intercept_
        if self.levels_ is not None:
            scores += self.level_coef_[table.view(self.levels_)].sum(axis=1, dtype=np.float64)
        return scores


class LinearClassifier(Classifier, _Linear):
    """A fixed `l2` is scikit-learn's `1 / C`."""

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        outputs = len(self.classes_) if len(self.classes_) > 2 else 1
        self._fit_scores(train.table, train.truth, outputs, deadline)

    def _predict(self, table: Table) -> np.ndarray:
        scores = self._scores(table)
        if len(self.classes_) == 2:
            scores = scores * [0, 1]  # the first class scores zero
        return softmax(scores)


class LinearRegressor(Standardising, Regressor, _Linear):
    """A fixed `l2` is scikit-learn's `alpha`."""

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        self._learn_scale(train.truth)
        standard = Truth(self._standardised(train.truth.y), train.truth.weight)
        self._fit_scores(train.table, standard, 1, deadline)

    def _predict(self, table: Table) -> np.ndarray:
        return self._amounts(self._scores(table)[:, 0])


class SplineClassifier(LinearClassifier):
    _bends = True


class SplineRegressor(LinearRegressor):
    _bends = True


register("linear", LinearClassifier, LinearRegressor)
register("spline", SplineClassifier, SplineRegressor)
