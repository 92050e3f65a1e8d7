"""Conformal intervals, from the errors that a model made on rows that it had not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.data.truth import Truth
from autoens.storing import Stored

_MOST_BANDS, _BAND_ROWS = 16, 100
_NARROWEST = 0.02  # of the mean error, so that a band with no errors divides nothing by zero
_KEPT_SCORES = 1000


@dataclass(frozen=True, eq=False)
class Intervals(Stored):
    """Each error is measured against the usual error at its level of prediction, which sets the width."""

    levels: np.ndarray  # of prediction, rising
    scales: np.ndarray  # the mean error at each
    scores: np.ndarray  # errors over their scales, rising
    covered: np.ndarray  # the share of new rows whose score will be no higher
    floor: float | None  # zero, for a target that was never negative
    coverage: float  # of the intervals in a scored table

    @classmethod
    def fit(cls, predicted: np.ndarray, truth: Truth, coverage: float) -> Self:
        errors, shares, count = np.abs(truth.y - predicted), truth.shares, len(truth)
        cuts = np.linspace(0, 1, int(np.clip(count // _BAND_ROWS, 1, _MOST_BANDS)) + 1)[1:-1]
        band = np.searchsorted(np.quantile(predicted, cuts), predicted)
        mass = np.bincount(band, shares)
        levels, scales = (
            np.bincount(band, shares * values)[mass > 0] / mass[mass > 0] for values in (predicted, errors)
        )
        scales = np.maximum(scales, _NARROWEST * (shares @ errors) or 1.0)
        scores = errors / np.interp(predicted, levels, scales)
        order = np.argsort(scores)
        covered = shares[order].cumsum() / (1 + shares @ shares)  # the new row counts as one more
        kept = np.unique(count - np.geomspace(1, count, _KEPT_SCORES).round().astype(int))  # all of the tail
        floor = 0.0 if truth.y.min() >= 0 else None
        return cls(levels, scales, scores[order[kept]], covered[kept], floor, coverage)

    def __call__(self, predicted: np.ndarray, coverage: float | None = None) -> np.ndarray:
        """[row, lower and upper]. Past the coverage that the rows can vouch for, the widest that is known."""
        place = np.searchsorted(self.covered[:-1], coverage or self.coverage)
        margin = self.scores[place] * np.interp(predicted, self.levels, self.scales)
        lower = predicted - margin
        if self.floor is not None:
            lower = np.maximum(lower, np.minimum(predicted, self.floor))
        return np.column_stack([lower, predicted + margin])

    def shortfall(self, coverage: float) -> str:
        """A sentence for the user where there were too few rows for this coverage; else nothing."""
        if coverage <= self.covered[-1]:
            return ""
        return (
            f"There were too few rows for {100 * coverage:g}% intervals: "
            f"these cover about {100 * self.covered[-1]:.4g}%."
        )
