"""Kernels: how alike two points are, as a function of their distance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from autoens.learners.cholesky import inverse_root

_BLOCK_CELLS = 1 << 15  # keeps the passes over a block in cache
_FEWEST_BLOCK_ROWS = 32
_SMALL_NOISE = 3e-4  # below which float32's rounding would rival it
_FARTHEST = 30.0  # beyond which similarities would underflow, and slow every product


class Sample(NamedTuple):
    X: np.ndarray
    targets: np.ndarray  # [row, output]
    weights: np.ndarray  # with a mean of one

    def take(self, rows: np.ndarray | slice) -> "Sample":
        return Sample(self.X[rows], self.targets[rows], self.weights[rows])


class Shape(NamedTuple):
    value: Callable[[np.ndarray], np.ndarray]
    pull: Callable[[np.ndarray, np.ndarray], np.ndarray]  # minus the slope over the distance, given the value


# `r` is a distance, and `k` the value there.
SHAPES = {
    "laplace": Shape(lambda r: np.exp(-r), lambda r, k: k * (r > 1e-4) / (r + 1e-9)),
    "matern": Shape(lambda r: (1 + r) * np.exp(-r), lambda r, k: k / (1 + r)),
    "rbf": Shape(lambda r: np.exp(-0.5 * np.minimum(r * r, 2 * _FARTHEST)), lambda r, k: k.copy()),
}


def precision_for(noise: np.ndarray) -> type:
    return np.float64 if noise.min() < _SMALL_NOISE else np.float32


def as_queries(points: np.ndarray) -> np.ndarray:
    """Rows of `[|x|², 1, x]`. One product with keys, `[1, |y|², -2y]`, then gives squared distances."""
    queries = np.ones((len(points), points.shape[1] + 2))
    queries[:, 2:] = points
    queries[:, 0] = np.vecdot(queries[:, 2:], queries[:, 2:])
    return queries


def as_keys(points: np.ndarray) -> np.ndarray:
    queries = as_queries(points).T
    return np.vstack([queries[1], queries[0], -2 * queries[2:]])


def distances(queries: np.ndarray, keys: np.ndarray, precision: type) -> np.ndarray:
    """The product is in float64, as near points' distances are lost in float32."""
    squared = (queries @ keys).astype(precision, copy=False)
    return np.sqrt(squared.clip(0, _FARTHEST**2, out=squared), out=squared)


def blocks(rows: int, columns: int) -> list[slice]:
    step = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // columns)
    return [slice(start, start + step) for start in range(0, rows, step)]


def factorise(points: np.ndarray, shape: Shape, noise: np.ndarray) -> np.ndarray:
    """The `inverse_root` of the points' similarities, with `noise` added to the diagonal."""
    queries, keys = as_queries(points), as_keys(points)
    precision = precision_for(noise)
    gram: np.ndarray = np.zeros((len(points), len(points)), precision)
    for rows in blocks(len(points), len(points)):  # only the lower triangle is read
        gram[rows, : rows.stop] = shape.value(distances(queries[rows], keys[:, : rows.stop], precision))
    np.fill_diagonal(gram, 1 + noise)
    return inverse_root(gram)
