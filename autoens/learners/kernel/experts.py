"""Exact Gaussian processes, each for one region of the table, so that time grows linearly with rows.

A region is the points nearest to a centre. Its expert also learns from the rows just beyond its border.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from autoens.deadline import Deadline
from autoens.learners.kernel.distance import Distance, project
from autoens.learners.kernel.similarity import (
    SHAPES,
    Sample,
    as_keys,
    as_queries,
    blocks,
    distances,
    factorise,
)
from autoens.storing import Stored

FEWEST_ROWS = 128  # of an expert that has no time
_OVERLAP = 2.0  # experts that learn from a row, on average
_SLACK = 1.5  # times the size of an expert, up to which one is no dearer than several
_ROWS_A_CENTRE, _CENTRING_ROUNDS = 400, 5  # of k-means
_WIDE = 1000  # columns
_MANY_QUERIES = 32


@dataclass(frozen=True, eq=False)
class Experts(Stored):
    kernel: str
    projection: np.ndarray
    X: np.ndarray  # not yet projected: that compresses well, and folds can share it
    centres: np.ndarray
    rows: list[np.ndarray]  # of `X`, for each expert
    coefficients: list[np.ndarray]  # [row, output]
    means: np.ndarray  # [expert, output]

    @classmethod
    def fit(
        cls, sample: Sample, kernel: str, distance: Distance, size: int, deadline: Deadline
    ) -> tuple[Self, np.ndarray, bool]:
        """Also gives each row's prediction from the others (NaN if unknown), and whether it hurried."""
        count, size = plan_experts(len(sample.X), size)
        projected = sample._replace(X=_points(sample.X, distance.projection))
        regions = _Regions(projected.X, count)
        left_out = np.full(sample.targets.shape, np.nan)
        fits, hurried = [], False
        for region in range(len(regions.centres)):
            hurried = hurried or (size > FEWEST_ROWS and deadline.expired())
            rows = regions.rows(region, FEWEST_ROWS if hurried else size)
            coefficients, mean, predicted = _solve(projected.take(rows), kernel, distance.ridge)
            own = regions.homes[rows] == region
            left_out[rows[own]] = predicted[own]
            fits.append((rows, coefficients, mean))
        all_rows, all_coefficients, means = map(list, zip(*fits, strict=True))
        experts = cls(
            kernel,
            distance.projection,
            sample.X,
            regions.centres,
            all_rows,
            all_coefficients,
            np.array(means),
        )
        return experts, left_out, hurried

    def sharing(self, whole: np.ndarray, places: np.ndarray) -> Self:
        """The same experts, reading their rows from `whole`, of which `X` is these `places`."""
        return replace(self, X=whole, rows=[places[rows] for rows in self.rows])

    def predict(self, X: np.ndarray) -> np.ndarray:
        queries = as_queries(project(X, self.projection))
        if len(self.rows) == 1:
            return self._ask(0, queries)
        homes = _nearest(queries, self._centre_keys)
        predicted = np.empty((len(X), self.means.shape[1]))
        for expert in set(homes.tolist()):
            own = homes == expert
            predicted[own] = self._ask(expert, queries[own])
        return predicted

    def _ask(self, expert: int, queries: np.ndarray) -> np.ndarray:
        """In float64: large coefficients cancel, so in float32 a row would depend on the rows beside it."""
        keys, coefficients = self._ready.get(expert) or self._prepare(expert, len(queries))
        similarity = SHAPES[self.kernel].value
        parts = [
            similarity(distances(queries[rows], keys, np.float64)) @ coefficients
            for rows in blocks(len(queries), len(coefficients))
        ]
        return np.concatenate(parts) + self.means[expert]

    def _prepare(self, expert: int, queries: int) -> tuple[np.ndarray, np.ndarray]:
        keys = as_keys(_points(self.X[self.rows[expert]], self.projection))
        ready = keys, self.coefficients[expert].astype(np.float64, copy=False)
        # A wide table's keys are too large to keep for every fold that is validated in one batch.
        if len(keys) < _WIDE or queries < _MANY_QUERIES:
            self._ready[expert] = ready
        return ready

    def __getstate__(self) -> dict[str, Any]:
        """What is kept for predicting is several times the model's size, and need not travel."""
        return self.to_state()

    @cached_property
    def _ready(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        return {}

    @cached_property
    def _centre_keys(self) -> np.ndarray:
        return as_keys(self.centres)


class _Regions:
    """Points, each at home in the region of its nearest centre."""

    def __init__(self, points: np.ndarray, count: int) -> None:
        self.centres = _centres(points, count)
        self._queries, self._keys = as_queries(points), as_keys(self.centres)
        self.homes = _nearest(self._queries, self._keys)
        self._to_home = np.sqrt(np.vecdot(self._queries, self._keys.T[self.homes]).clip(0))

    def rows(self, region: int, count: int) -> np.ndarray:
        """Its own, and then those least far beyond its border. Of too many own, the first are a sample."""
        beyond = np.sqrt((self._queries @ self._keys[:, region]).clip(0)) - self._to_home
        turns = np.where(self.homes == region, np.arange(-len(beyond), 0), beyond)
        return np.sort(np.argpartition(turns, count - 1)[:count]).astype(np.int32)


def plan_experts(rows: int, size: int) -> tuple[int, int]:
    """Their number, and the rows of each."""
    return (1, rows) if rows <= _SLACK * size else (math.ceil(_OVERLAP * rows / size), size)


def _points(X: np.ndarray, projection: np.ndarray) -> np.ndarray:
    return project(X, projection).astype(np.float32)


def _solve(sample: Sample, kernel: str, ridge: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coefficients, the constant that they add to, and leave-one-out predictions."""
    noise = ridge / sample.weights
    root = factorise(sample.X, SHAPES[kernel], noise)
    whitened_ones, whitened = root.sum(axis=1), root @ sample.targets.astype(root.dtype)
    mean = whitened_ones @ whitened / (whitened_ones @ whitened_ones)
    coefficients = root.T @ (whitened - np.outer(whitened_ones, mean))
    diagonal = np.einsum("ij,ij->j", root, root)
    return coefficients, mean, sample.targets - coefficients / diagonal[:, None]


def _nearest(queries: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [(queries[rows] @ keys).argmin(axis=1) for rows in blocks(len(queries), keys.shape[1])]
    )


def _centres(points: np.ndarray, count: int) -> np.ndarray:
    """A few rounds of k-means, from the first points, which are in random order."""
    points = points[: _ROWS_A_CENTRE * count]
    queries = as_queries(points)
    centres = np.unique(points[:count], axis=0).astype(np.float64)
    for _ in range(_CENTRING_ROUNDS if count > 1 else 0):
        homes = _nearest(queries, as_keys(centres))
        centres = np.array([points[homes == home].mean(axis=0) for home in np.unique(homes)], np.float64)
    return centres
