"""Dense, standardised columns, for learners that measure distances or fit coefficients."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.data.matrix import Matrix
from autoens.storing import Stored

_CLIP = 5.0  # standard deviations: one wild value must not decide a prediction
_MOST_LEVELS = 512  # one-hot columns, over all categories
_SAMPLE_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Scaler(Stored):
    """Lays out the numbers, then a flag for each number that had blanks, then the commonest levels."""

    numbers: np.ndarray  # column indices
    medians: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    flagged: np.ndarray  # column indices
    level_columns: np.ndarray
    level_codes: np.ndarray

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        X, categorical = matrix.values, matrix.categorical
        if len(X) > _SAMPLE_ROWS:
            X = X[np.random.default_rng(0).choice(len(X), _SAMPLE_ROWS, replace=False)]
        blank = np.isnan(X)
        numbers = np.flatnonzero(~categorical & np.isfinite(X).any(axis=0))
        values = np.where(np.isfinite(X[:, numbers]), X[:, numbers], np.nan)
        spread = np.nanstd(values, axis=0)
        return cls(
            numbers,
            np.nanmedian(values, axis=0),
            np.nanmean(values, axis=0),
            np.where(np.nanmax(values, axis=0) > np.nanmin(values, axis=0), spread, np.inf),
            np.flatnonzero(~categorical & blank.any(axis=0)),
            *_commonest_levels(X, categorical),
        )

    def transform(self, matrix: Matrix) -> np.ndarray:
        X = matrix.values
        values = X[:, self.numbers]
        values = np.where(np.isnan(values), self.medians, values)
        with np.errstate(invalid="ignore"):  # an infinite value in a constant column
            scaled = np.nan_to_num(np.clip((values - self.means) / self.scales, -_CLIP, _CLIP))
        levels = X[:, self.level_columns] == self.level_codes
        return np.hstack([scaled, np.isnan(X[:, self.flagged]), levels], dtype=np.float32)


def _commonest_levels(X: np.ndarray, categorical: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels = [
        (-count, column, code)
        for column in np.flatnonzero(categorical)
        for code, count in zip(*np.unique_counts(X[~np.isnan(X[:, column]), column]), strict=True)
        if count > 1
    ]
    _, columns, codes = np.array(sorted(levels)[:_MOST_LEVELS]).reshape(-1, 3).T
    return columns.astype(np.intp), codes
