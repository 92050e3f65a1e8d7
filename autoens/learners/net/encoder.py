"""Each cell as a position in its column's embedding.

    position   0        1        2        3
    number     blank    knot     knot     knot     a value between two knots gets a fraction
    category   other    level    level    level    other: blank, rare or unseen

All columns are searched in one call, which is what makes a single row quick.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from autoens.data.matrix import Matrix
from autoens.storing import Stored

_FEWEST_KNOTS, _MOST_KNOTS, _ROWS_A_KNOT = 32, 512, 64
_BLOCK_CELLS = 2**18  # transformed at a time
_MOST_LEVELS = 4096  # of one column
_FEWEST_ROWS = 2  # of a level with an embedding of its own
_SAMPLE_ROWS = 50_000  # from which knots are taken
_LINEAR_SPREADS = 3.0  # beyond about this many from the median, a number counts by its logarithm
_TAIL = 0.02  # of the rows at either end, which a spread ignores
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

    blockwise = True

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        X = matrix.values
        rows = np.random.default_rng(0).permutation(len(X))[:_SAMPLE_ROWS]
        most_knots = min(max(len(X) // _ROWS_A_KNOT, _FEWEST_KNOTS), _MOST_KNOTS)
        axes = {
            column: axis
            for column in np.flatnonzero(~matrix.categorical).tolist()
            if (axis := _Axis.fit(X[rows, column], np.isnan(X[:, column]).any(), most_knots))
        }
        keys = [axis.keys + _shifts(place) for place, axis in enumerate(axes.values())]
        categories = np.flatnonzero(matrix.categorical)
        codes = [_common_codes(X[:, column]) for column in categories]
        levels = [place + each * 1j for place, each in enumerate(codes)]
        # Keys and levels begin with one that no cell has, so that there is always something to search.
        return cls(
            numbers=np.array(list(axes), np.intp),
            medians=np.array([axis.median for axis in axes.values()]),
            spreads=np.array([axis.spread for axis in axes.values()]),
            keys=np.concatenate([[-_FARTHEST], *keys]),
            key_positions=np.concatenate([[0.0], *(axis.positions for axis in axes.values())]),
            blank_positions=np.array([axis.blank_position for axis in axes.values()]),
            categories=categories,
            levels=np.concatenate([[-1 + 0j], *levels]),
            level_positions=np.concatenate([[0], *(np.arange(len(each)) + 1 for each in codes)], dtype="f4"),
            sizes=np.array([len(each) - 1 for each in keys] + [len(each) + 1 for each in codes], np.intp),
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

    def scaled_knots(self) -> list[np.ndarray]:
        """Each number's knots, in spreads from its median and smoothly clipped."""
        stretches = np.split(self.keys[1:], np.cumsum(self.sizes[: len(self.numbers)] + 1))[:-1]
        return [_LINEAR_SPREADS * np.tanh(keys[1:-1] - _shifts(at)) for at, keys in enumerate(stretches)]


class _Axis(NamedTuple):
    """One number's part of the encoder."""

    median: float
    spread: float
    keys: np.ndarray  # its squashed knots, and one beyond any value at either end
    positions: np.ndarray  # of the keys
    blank_position: float

    @classmethod
    def fit(cls, sample: np.ndarray, has_blanks: np.bool_, most_knots: int) -> Self | None:
        """None for a column that says nothing."""
        values = sample[np.isfinite(sample)].astype(np.float64).clip(-_LARGEST, _LARGEST)
        if len(values) == 0 or (np.ptp(values) == 0 and not has_blanks):
            return None
        median, spread = np.median(values), _spread(values)
        knots = _squash(_knots(values, most_knots), median, spread)
        keys = np.concatenate([[-_FARTHEST], knots, [_FARTHEST]])
        positions = np.arange(len(keys), dtype=float).clip(1, len(knots))
        blank_position = 0.0 if has_blanks else np.interp(0, knots, positions[1:-1])
        return cls(median, spread, keys, positions, blank_position)


def _shifts(places: np.ndarray | int) -> np.ndarray | float:
    return (places + 1) * 3 * _FARTHEST


def _squash(values: np.ndarray, median: np.ndarray | float, spread: np.ndarray | float) -> np.ndarray:
    return np.arcsinh((values - median) / (_LINEAR_SPREADS * spread))


def _spread(values: np.ndarray) -> float:
    """A standard deviation that ignores the tails, unless only they vary."""
    inner = values.clip(*np.quantile(values, [_TAIL, 1 - _TAIL]))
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
