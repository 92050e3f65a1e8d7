"""Exact Gaussian processes, each for one region of the table, so that time grows linearly with rows.

A region is the points nearest to a centre. Its expert also learns from the rows just beyond its border.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from autoens.deadline import Deadline
from autoens.learners.kernel.metric import Metric, project
from autoens.learners.kernel.similarity import (
    SHAPES,
    Sample,
    as_keys,
    as_queries,
    blocks,
    distances,
    factorise,
    precision_for,
)
from autoens.storing import Stored

_OVERLAP = 2.0  # experts that learn from a row, on average
FEWEST_ROWS = 128  # of an expert that has no time
_SLACK = 1.5  # times the size of an expert, up to which one is no dearer than several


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
        cls, sample: Sample, kernel: str, metric: Metric, size: int, deadline: Deadline
    ) -> tuple[Self, np.ndarray, bool]:
        """Also gives each row's prediction from the others (NaN if unknown), and whether it hurried."""
        points, (count, size) = _points(sample.X, metric.projection), plan_experts(len(sample.X), size)
        projected = sample._replace(X=points)
        centres = _centres(points, count)
        queries, keys = as_queries(points), as_keys(centres)
        homes = _nearest(queries, keys)
        to_home = np.vecdot(queries, keys.T[homes])
        own_first = np.arange(-len(points), 0)  # where a region is too large, its first rows are a sample
        left_out, fits, hurried = np.full(sample.targets.shape, np.nan), [], False
        for expert, key in enumerate(keys.T):
            hurried = hurried or (size > FEWEST_ROWS and deadline.expired())
            to_centre = queries @ key
            outside = np.sqrt(to_centre.clip(0)) - np.sqrt(to_home.clip(0))
            taken = FEWEST_ROWS if hurried else size
            rows = np.argpartition(np.where(homes == expert, own_first, outside), taken - 1)
            rows = np.sort(rows[:taken]).astype(np.int32)
            coefficients, mean, predicted = _solve(projected.take(rows), kernel, metric.ridge)
            own = homes[rows] == expert
            left_out[rows[own]] = predicted[own]
            fits.append((rows, coefficients, mean))
        all_rows, all_coefficients, means = map(list, zip(*fits, strict=True))
        experts = cls(
            kernel, metric.projection, sample.X, centres, all_rows, all_coefficients, np.array(means)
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
        (keys, coefficients), similarity = self._prepared[expert], SHAPES[self.kernel].value
        parts = [
            similarity(distances(queries[rows], keys, np.float64)) @ coefficients
            for rows in blocks(len(queries), len(coefficients))
        ]
        return np.concatenate(parts) + self.means[expert]

    @cached_property
    def _prepared(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [
            (as_keys(_points(self.X[rows], self.projection)), coefficients.astype(np.float64, copy=False))
            for rows, coefficients in zip(self.rows, self.coefficients, strict=True)
        ]

    @cached_property
    def _centre_keys(self) -> np.ndarray:
        return as_keys(self.centres)


def plan_experts(rows: int, size: int) -> tuple[int, int]:
    """Their number, and the rows of each."""
    return (1, rows) if rows <= _SLACK * size else (math.ceil(_OVERLAP * rows / size), size)


def _points(X: np.ndarray, projection: np.ndarray) -> np.ndarray:
    return project(X, projection).astype(np.float32)


def _solve(sample: Sample, kernel: str, ridge: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Coefficients, the constant that they add to, and leave-one-out predictions."""
    noise = ridge / sample.weights
    root = factorise(sample.X, SHAPES[kernel], noise, precision_for(noise.min()))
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
    points = points[: 400 * count]
    centres, queries = np.unique(points[:count], axis=0).astype(np.float64), as_queries(points)
    for _ in range(5 if count > 1 else 0):
        homes = _nearest(queries, as_keys(centres))
        centres = np.array([points[homes == home].mean(axis=0) for home in np.unique(homes)], np.float64)
    return centres
