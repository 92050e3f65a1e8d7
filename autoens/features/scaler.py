"""Dense, standardised columns, for learners that measure distances or fit coefficients."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from autoens.data.matrix import Matrix
from autoens.storing import Stored

_CLIP = 5.0  # standard deviations: one wild value must not decide a prediction
_WILD = 20  # times the range of all but a column's extremes, from which a value does not count for its scale
_LARGEST = 1e150  # whose square is still a float
_SAMPLE_ROWS = 100_000
_RANKS = (np.arange(200) + 0.5) / 200  # at which a column's shape is judged
_LOPSIDED = 0.06  # the distance from the normal shape, as 1 - correlation, at which a column is tamed
_REAL_GAIN = 0.8  # of that distance, below which taming must bring it


@dataclass(frozen=True, eq=False)
class Scaler(Stored):
    """Lays out the numbers, then a flag for each number that had blanks, then the commonest levels."""

    numbers: np.ndarray  # column indices
    medians: np.ndarray
    anchors: np.ndarray  # the last numbers are copies, read as asinh((value - anchor) / unit)
    units: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    flagged: np.ndarray  # column indices
    level_columns: np.ndarray
    level_codes: np.ndarray

    most_levels: ClassVar[int] = 512  # one-hot columns, over all categories
    tames: ClassVar[bool] = False

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        X, categorical = sample_rows(matrix), matrix.categorical
        numbers = np.flatnonzero(~categorical & np.isfinite(X).any(axis=0))
        values = np.where(np.isfinite(X[:, numbers]), X[:, numbers].clip(-_LARGEST, _LARGEST), np.nan)
        shapes = quantiles(values, _RANKS)
        lopsided, anchors, units = _tame(shapes if cls.tames else shapes[:, :0])
        medians = quantiles(values, np.array([0.5]))[0]
        values = _without_wild(values, shapes[0], shapes[-1])
        values = np.hstack([values, np.arcsinh((values[:, lopsided] - anchors) / units)])
        varies = np.nanmax(values, axis=0) > np.nanmin(values, axis=0)
        spreads = np.nanstd(values, axis=0)
        columns, codes, counts = count_levels(X, categorical)
        common = np.argsort(-counts, kind="stable")[: min(cls.most_levels, np.count_nonzero(counts > 1))]
        return cls(
            np.append(numbers, numbers[lopsided]),
            np.append(medians, medians[lopsided]),
            anchors,
            units,
            np.nanmean(values, axis=0),
            np.where(varies & (spreads > 0), spreads, np.inf),
            np.flatnonzero(~categorical & np.isnan(X).any(axis=0)),
            columns[common],
            codes[common],
        )

    @property
    def sources(self) -> np.ndarray:
        """The column of the table from which each of ours is made."""
        return np.concatenate([self.numbers, self.flagged, self.level_columns])

    def transform(self, matrix: Matrix) -> np.ndarray:
        X = matrix.values
        values = X[:, self.numbers]
        values = np.where(np.isnan(values), self.medians, values).clip(-_LARGEST, _LARGEST)
        if copies := len(self.anchors):
            values[:, -copies:] = np.arcsinh((values[:, -copies:] - self.anchors) / self.units)
        scaled = ((values - self.means) / self.scales).clip(-_CLIP, _CLIP)
        levels = X[:, self.level_columns] == self.level_codes
        return np.concatenate([scaled, np.isnan(X[:, self.flagged]), levels], axis=1, dtype=np.float32)


class TamingScaler(Scaler):
    """Adds a logarithm-like copy of each skewed or heavy-tailed column, for learners that weigh columns."""

    most_levels = 256
    tames = True


def sample_rows(matrix: Matrix) -> np.ndarray:
    X = matrix.values
    if len(X) > _SAMPLE_ROWS:
        X = X[np.random.default_rng(0).choice(len(X), _SAMPLE_ROWS, replace=False)]
    return X.astype(np.float64, copy=False)


def quantiles(values: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Ranks by columns, of values that occur. Blanks are skipped, far faster than by `np.nanquantile`."""
    last = np.maximum(np.count_nonzero(~np.isnan(values), axis=0) - 1, 0)
    return np.take_along_axis(np.sort(values, axis=0), np.rint(np.outer(ranks, last)).astype(np.intp), 0)


def count_levels(X: np.ndarray, categorical: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each level's column, code and count, in the order of columns and then codes."""
    found = [np.empty((3, 0))]
    for column in np.flatnonzero(categorical):
        codes, counts = np.unique(X[np.isfinite(X[:, column]), column], return_counts=True)
        found.append(np.array([np.full(len(codes), column), codes, counts]))
    columns, codes, counts = np.hstack(found)
    return columns.astype(np.intp), codes, counts


def _without_wild(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """One cell such as 99999999 would swell the spread, and so scale all the others to nothing."""
    reach = np.where(high > low, _WILD * (high - low), np.inf)
    return np.where((values < low - reach) | (values > high + reach), np.nan, values)


def _tame(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns that an asinh brings much nearer to the normal shape, and the best anchor and unit."""
    anchors = np.repeat(shapes[[0, len(shapes) // 2, -1]], 2, axis=0)  # [try, column]
    gaps = shapes - anchors[:, None]  # [try, rank, column]
    typical = np.ma.median(np.ma.masked_equal(np.abs(gaps), 0), axis=1).filled(1) if gaps.size else anchors
    units = typical * np.tile([1.0, 0.25], 3)[:, None]
    before, after = _misshape(shapes), _misshape(np.arcsinh(gaps / units[:, None]))
    lopsided = np.flatnonzero((before > _LOPSIDED) & (after.min(axis=0) < _REAL_GAIN * before))
    best = after.argmin(axis=0)[lopsided]
    return lopsided, anchors[best, lopsided], units[best, lopsided]


def _misshape(shapes: np.ndarray) -> np.ndarray:
    normal, spreads = ndtri(_RANKS), shapes.std(axis=-2)
    centred = shapes - shapes.mean(axis=-2, keepdims=True)
    return 1 - normal @ centred / len(normal) / np.where(spreads > 0, spreads, np.inf)
