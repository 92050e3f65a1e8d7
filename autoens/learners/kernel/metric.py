"""Learn the distance and the noise, by ascending the marginal likelihood of small batches of rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from autoens.deadline import Deadline
from autoens.learners.cholesky import inverse_root
from autoens.learners.kernel.similarity import Shape, as_keys, as_queries, distances, precision_for

BATCH_ROWS = 320
_POOL_ROWS = 20_000  # among which a batch of neighbours is sought
_RIDGES = np.log([1e-7, 30.0])
_MOST_MIXED = 160  # columns: a full matrix over more costs much, and cannot be learned from a batch
_RATE = 0.3
_LOCAL = 2
_MIX_RATE = 0.15


class Sample(NamedTuple):
    X: np.ndarray
    targets: np.ndarray  # [row, output]
    weights: np.ndarray  # with a mean of one


class Metric(NamedTuple):
    projection: np.ndarray  # a scale for each column, or a matrix
    ridge: float
    steps: int  # that there was time for


class _Point(NamedTuple):
    """What is learned; all but `mixing` are logarithms."""

    scale: np.ndarray
    ridge: np.ndarray
    relevances: np.ndarray
    mixing: np.ndarray  # added to the identity


def project(X: np.ndarray, projection: np.ndarray) -> np.ndarray:
    return X @ projection if projection.ndim == 2 else X * projection


@dataclass
class MetricSearch:
    sample: Sample
    groups: np.ndarray  # columns of one group share their relevance
    shape: Shape
    relevance: float  # the prior's spread of log relevances
    mixing: float  # the prior's spread of what a column takes from all the others
    rng: np.random.Generator

    def __post_init__(self) -> None:
        """Light rows are thinned out. As noise levels, weights would teach that heavy rows are exact."""
        kept = self.rng.random(len(self.sample.X)) < 2 * self.sample.weights
        self.sample = Sample(*(part[kept] for part in self.sample))

    def run(self, steps: int, deadline: Deadline) -> Metric:
        """Adam, with a rate that falls to zero."""
        X, width = self.sample.X, self.sample.X.shape[1]
        mixed = width if self.mixing and width <= _MOST_MIXED else 0
        scale = -0.5 * np.log(2 * X[:_POOL_ROWS].var(axis=0).sum(dtype=np.float64) + 1e-3)
        relevances = np.zeros(self.groups.max(initial=0) + 1)
        point = _Point(np.array(scale), np.array(np.log(0.1)), relevances, np.zeros((mixed, mixed)))
        rates = _RATE * np.array(
            [0.7, 1.5, min(self.relevance, 1), _MIX_RATE * min(1, 4 * self.mixing) / np.sqrt(width + 1) * 2]
        )
        moments = [np.zeros((2, *part.shape)) for part in point]
        done = 0
        while done < steps and not deadline.expired():
            slopes = self._slopes(point, self._batch(point, local=done % _LOCAL == _LOCAL - 1))
            fading, done = min(1, 2 * (1 - done / steps)), done + 1
            for part, slope, moment, rate in zip(point, slopes, moments, rates, strict=True):
                moment[0] += 0.3 * (slope - moment[0])
                moment[1] += 0.1 * (slope**2 - moment[1])
                mean, square = moment[0] / (1 - 0.7**done), moment[1] / (1 - 0.9**done)
                part -= rate * fading * mean / (np.sqrt(square) + 1e-4)
            point.ridge.clip(*_RIDGES, out=point.ridge)
        return Metric(self._projection(point), float(np.exp(point.ridge)), done)

    def _scales(self, point: _Point) -> np.ndarray:
        return np.exp(point.scale + point.relevances[self.groups])

    def _projection(self, point: _Point) -> np.ndarray:
        scales = self._scales(point)
        return scales[:, None] * (np.eye(len(scales)) + point.mixing) if point.mixing.size else scales

    def _batch(self, point: _Point, local: bool) -> Sample:
        """Scattered rows show the trends. Neighbours show the noise, at the density of the whole table."""
        count = len(self.sample.X)
        rows = self.rng.choice(count, min(count, _POOL_ROWS if local else BATCH_ROWS), replace=False)
        if len(rows) > BATCH_ROWS:
            points = project(self.sample.X[rows], self._projection(point).astype(np.float32))
            points -= points[0]
            rows = rows[np.argpartition(np.vecdot(points, points), BATCH_ROWS)[:BATCH_ROWS]]
        return Sample(*(part[rows] for part in self.sample))

    def _slopes(self, point: _Point, batch: Sample) -> _Point:
        """Of minus the log posterior, with the batch standing for the whole sample."""
        ridge, scaled = np.exp(point.ridge), batch.X * self._scales(point)
        points = scaled + scaled @ point.mixing if point.mixing.size else scaled
        by_points, by_ridge = likelihood_slopes(points, batch.targets, ridge, self.shape)
        by_scaled = by_points + by_points @ point.mixing.T if point.mixing.size else by_points
        by_scales = np.vecdot(by_scaled, scaled, axis=0)
        prior = len(batch.X) / len(self.sample.X) / np.sqrt(batch.targets.shape[1])
        by_relevances = np.bincount(self.groups, by_scales, len(point.relevances))
        by_relevances = by_relevances + prior * point.relevances / max(self.relevance, 1e-3) ** 2
        by_mixing = point.mixing
        if point.mixing.size:
            by_mixing = scaled.T @ by_points + prior * point.mixing * len(point.mixing) / self.mixing**2
        return _Point(by_scales.sum(), by_ridge, by_relevances, by_mixing)


def likelihood_slopes(
    points: np.ndarray, targets: np.ndarray, noise: float, shape: Shape
) -> tuple[np.ndarray, np.ndarray]:
    """Of minus the log marginal likelihood per output, at its best amplitude: by points, and by log noise."""
    precision = precision_for(noise)
    points = points - points.mean(axis=0)
    apart = distances(as_queries(points), as_keys(points), precision)
    gram = shape.value(apart)
    pulls = shape.pull(apart, gram)
    np.fill_diagonal(gram, 1 + noise)
    root = inverse_root(gram)
    whitened = root @ (targets - targets.mean(axis=0)).astype(precision)
    if not (misfit := np.square(whitened).sum()) > 1e-12:  # rows that all agree say nothing of distances
        return np.zeros_like(points), np.zeros(())
    solution = root.T @ whitened
    by_gram = root.T @ root
    by_gram -= np.dot(solution * (len(points) / misfit), solution.T)
    pulls *= by_gram
    np.fill_diagonal(pulls, 0)
    points = points.astype(precision)
    return pulls @ points - pulls.sum(axis=1)[:, None] * points, by_gram.trace() * noise / 2
