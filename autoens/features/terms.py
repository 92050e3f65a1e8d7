"""What an additive model adds to the scaled columns: bends in numbers, and the levels of large categories."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from autoens.data.matrix import Matrix
from autoens.features.scaler import count_levels, quantiles, sample_rows
from autoens.storing import Stored

_MOST_RAMPS = 512  # over all columns: a fit's time grows with the square
_MOST_CELLS = 40_000_000


@dataclass(frozen=True, eq=False)
class Ramps(Stored):
    """Each rises from 0 to 1 between two quantiles of a column; sums of them are linear splines.

    Their coefficients are the steps of the curve, so that a ridge penalty on them is one on roughness.
    """

    sources: np.ndarray  # column indices
    starts: np.ndarray
    widths: np.ndarray
    at_median: np.ndarray  # what a blank is read as

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        X, numbers = sample_rows(matrix), np.flatnonzero(~matrix.categorical)
        values = np.where(np.isfinite(X[:, numbers]), X[:, numbers], np.nan)
        affordable = min(_MOST_RAMPS, _MOST_CELLS // len(matrix))
        count = int(np.clip(len(X) ** (1 / 3), 4, 32))
        while len(ramps := _ramps(values, count)) > affordable:
            count = count * 3 // 4
        places, starts, widths, medians = ramps.T
        return cls(numbers[places.astype(np.intp)], starts, widths, ((medians - starts) / widths).clip(0, 1))

    def transform(self, matrix: Matrix) -> np.ndarray:
        risen = matrix.values[:, self.sources] - self.starts
        risen /= self.widths
        np.copyto(risen, self.at_median, where=np.isnan(risen))
        return risen.clip(0, 1, out=risen).astype(np.float32)


def _ramps(values: np.ndarray, count: int) -> np.ndarray:
    """For each: its column's place, its start, its width and its column's median."""
    ranks = np.append(np.linspace(0, 1, count + 1).clip(0.002, 0.998), 0.5)
    ramps = []
    for place, (*knots, median) in enumerate(quantiles(values, ranks).T):
        if len(distinct := np.unique(knots)) > 2:  # else the scaled column says it all
            ramps += [(place, *ramp, median) for ramp in zip(distinct, np.diff(distinct), strict=False)]
    return np.array(ramps).reshape(-1, 4)


@dataclass(frozen=True, eq=False)
class Levels(Stored):
    """Numbers the levels of all categories in one run. A blank or unseen one comes after the last."""

    columns: np.ndarray
    keys: np.ndarray  # column + code * 1j, which sort by column and then code; the last matches nothing

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        columns, codes, _ = count_levels(matrix.values, matrix.categorical)
        return cls(np.flatnonzero(matrix.categorical), np.append(columns + codes * 1j, np.inf))

    @property
    def sources(self) -> np.ndarray:
        return self.keys[:-1].real.astype(np.intp)

    def transform(self, matrix: Matrix) -> np.ndarray:
        keys = np.empty((len(matrix), len(self.columns)), complex)
        keys.real, keys.imag = self.columns, matrix.values[:, self.columns]
        return self.places(keys)

    def one_hot(self, places: np.ndarray) -> sparse.csr_array:
        ones, starts = np.ones(places.size, np.float32), np.arange(len(places) + 1) * places.shape[1]
        return sparse.csr_array((ones, places.flatten(), starts), (len(places), len(self.keys)))

    def places(self, keys: np.ndarray) -> np.ndarray:
        unknown = len(self.keys) - 1
        places = self.keys[:-1].searchsorted(keys)
        return np.where(self.keys[places] == keys, places, unknown).astype(np.int32)
