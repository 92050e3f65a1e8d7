"""Each cell as a position in its column's embedding.

    position   0        1        2        3
    number     blank    knot     knot     knot     a value between two knots gets a fraction
    category   other    level    level    level    other: blank, rare or unseen

All columns are searched in one call, which is what makes a single row quick.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.data.matrix import Matrix
from autoens.storing import Stored

_FEWEST_KNOTS, _MOST_KNOTS, _ROWS_A_KNOT = 32, 512, 64
_BLOCK_CELLS = 2**18  # transformed at a time
_MOST_LEVELS = 4096  # of one column
_FEWEST_ROWS = 2  # of a level with an embedding of its own
_SAMPLE_ROWS = 50_000  # from which knots are taken
_LINEAR_SPREADS = 3.0  # beyond about this many from the median, a number counts by its logarithm
_LARGEST = 1e150  # so that a square is finite
_FARTHEST = 800.0  # above the arcsinh of any float


@dataclass(frozen=True, eq=False)
class NetEncoder(Stored):
    """The view has the numbers that vary, then the categories."""

    numbers: np.ndarray  # column indices
    medians: np.ndarray
    spreads: np.ndarray
    keys: np.ndarray  # the squashed knots of all numbers, each column shifted to a stretch of its own
    key_positions: np.ndarray
    blank_positions: np.ndarray  # 0, or the median's where the column had no blanks
    categories: np.ndarray  # column indices
    levels: np.ndarray  # place in `categories` + code * 1j, since complex numbers sort as pairs do
    level_positions: np.ndarray
    sizes: np.ndarray  # the number of positions of each column of the view

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        X = matrix.values
        rows = np.random.default_rng(0).permutation(len(X))[:_SAMPLE_ROWS]
        most_knots = min(max(len(X) // _ROWS_A_KNOT, _FEWEST_KNOTS), _MOST_KNOTS)
        numbers: list[int] = []
        keys, key_positions = [np.array([-_FARTHEST])], [np.zeros(1)]  # so that neither is ever empty
        scalings, sizes = [], []
        for column in np.flatnonzero(~matrix.categorical).tolist():
            sample, has_blanks = X[rows, column].astype(np.float64), np.isnan(X[:, column]).any()
            values = sample[np.isfinite(sample)].clip(-_LARGEST, _LARGEST)
            if len(values) == 0 or (np.ptp(values) == 0 and not has_blanks):
                continue
            median, spread = np.median(values), _spread(values)
            knots = _squash(_knots(values, most_knots), median, spread)
            positions = np.arange(1.0, len(knots) + 1)
            keys.append(np.r_[-_FARTHEST, knots, _FARTHEST] + _shifts(len(numbers)))
            key_positions.append(np.pad(positions, 1, mode="edge"))
            scalings.append((median, spread, 0 if has_blanks else np.interp(0, knots, positions)))
            numbers.append(column)
            sizes.append(len(knots) + 1)
        medians, spreads, blank_positions = np.reshape(scalings, (-1, 3)).T.copy()
        categories = np.flatnonzero(matrix.categorical)
        codes = [_common_codes(X[:, column]) for column in categories]
        return cls(
            np.array(numbers, np.intp),
            medians,
            spreads,
            np.concatenate(keys),
            np.concatenate(key_positions),
            blank_positions,
            categories,
            np.concatenate([[-1 + 0j], *(place + each * 1j for place, each in enumerate(codes))]),
            np.concatenate([[0], *(np.arange(1, len(each) + 1) for each in codes)], dtype=np.float32),
            np.array(sizes + [len(each) + 1 for each in codes], np.intp),
        )

    def transform(self, matrix: Matrix) -> np.ndarray:
        positions = np.empty((len(matrix), len(self.sizes)), np.float32)
        block = _BLOCK_CELLS // (1 + len(self.sizes)) + 1
        for start in range(0, len(matrix), block):
            self._locate(matrix.values[start : start + block], positions[start : start + block])
        return positions

    def _locate(self, X: np.ndarray, positions: np.ndarray) -> None:
        count = len(self.numbers)
        with np.errstate(over="ignore", invalid="ignore"):
            if count:
                squashed = _squash(X[:, self.numbers], self.medians, self.spreads)
                keys = np.minimum(np.maximum(squashed, -_FARTHEST), _FARTHEST) + _shifts(np.arange(count))
                found = np.interp(keys.T, self.keys, self.key_positions).T
                positions[:, :count] = np.where(np.isnan(keys), self.blank_positions, found)
            if len(self.categories):
                cells = np.arange(len(self.categories)) + X[:, self.categories] * np.complex128(1j)
                found = self.levels.searchsorted(cells.T, side="right").T - 1
                positions[:, count:] = np.where(self.levels[found] == cells, self.level_positions[found], 0)

    def scaled_knots(self, place: int) -> np.ndarray:
        """A number's knots, in spreads from its median and smoothly clipped."""
        first = 2 + self.sizes[:place].sum() + place
        return _LINEAR_SPREADS * np.tanh(self.keys[first : first + self.sizes[place] - 1] - _shifts(place))


def _shifts(places: np.ndarray | int) -> np.ndarray | float:
    return (places + 1) * 3 * _FARTHEST


def _squash(values: np.ndarray, median: np.ndarray | float, spread: np.ndarray | float) -> np.ndarray:
    return np.arcsinh((values - median) / (_LINEAR_SPREADS * spread))


def _spread(values: np.ndarray) -> float:
    """A standard deviation that ignores the tails, unless only they vary."""
    inner = values.clip(*np.quantile(values, [0.02, 0.98]))
    return float((inner if np.ptp(inner) else values).std()) or 1.0


def _knots(values: np.ndarray, most: int) -> np.ndarray:
    """Quantiles, closer together in the tails. A value that fills most rows does not use them all up."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= most:
        return distinct
    mass = np.sqrt(counts).cumsum()
    shares = (1 - np.cos(np.linspace(0, np.pi, most))) / 2
    return np.unique(distinct[mass.searchsorted(shares * mass[-1])])


def _common_codes(column: np.ndarray) -> np.ndarray:
    codes, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
    return np.sort(codes[commonest[counts[commonest] >= _FEWEST_ROWS]]).astype(np.float64)
