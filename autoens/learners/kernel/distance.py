"""Learn the distance and the noise, by descending the leave-one-out loss of small batches of rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from autoens.deadline import Deadline
from autoens.learners.kernel.left_out import LossSlopes, left_out_slopes
from autoens.learners.kernel.similarity import Sample, Shape

BATCH_ROWS = 320
_POOL_ROWS = 20_000  # among which a batch of neighbours is sought
_FIRST_RIDGE, _RIDGES = np.log(0.1), np.log([1e-7, 30.0])
_MOST_MIXED = 160  # columns: a full matrix over more costs much, and cannot be learned from a batch
_MEMORIES = np.array([0.7, 0.9])  # Adam's, short because the steps are few


class Distance(NamedTuple):
    projection: np.ndarray  # a scale for each column, or a matrix
    ridge: float
    steps: int  # that there was time for


class _Point(NamedTuple):
    """What is learned; all but `mixing` are logarithms."""

    scale: np.ndarray
    ridge: np.ndarray
    relevances: np.ndarray
    mixing: np.ndarray  # added to the identity; empty if the columns are not mixed


def project(X: np.ndarray, projection: np.ndarray) -> np.ndarray:
    return X @ projection if projection.ndim == 2 else X * projection


@dataclass
class DistanceSearch:
    sample: Sample
    groups: np.ndarray  # columns of one group share their relevance
    shape: Shape
    loss: LossSlopes
    relevance: float  # the prior's spread of log relevances
    mixing: float  # the prior's spread of what a column takes from all the others
    rng: np.random.Generator

    def run(self, steps: int, deadline: Deadline) -> Distance:
        """Adam, with a rate that falls to zero over the second half."""
        point, rates = self._start(), self._rates()
        moments = [np.zeros((*part.shape, 2)) for part in point]  # means of the slope and of its square
        done = 0
        while done < steps and not deadline.expired():
            slopes = self._slopes(point, self._batch(point, local=done % 2 == 1))
            fading = min(1, 2 * (1 - done / steps))
            done += 1
            for part, slope, moment, rate in zip(point, slopes, moments, rates, strict=True):
                moment += (1 - _MEMORIES) * (np.stack([slope, slope**2], axis=-1) - moment)
                unbiased = moment / (1 - _MEMORIES**done)
                part -= rate * fading * unbiased[..., 0] / (np.sqrt(unbiased[..., 1]) + 1e-4)
            point.ridge.clip(*_RIDGES, out=point.ridge)
        return Distance(self._projection(point), float(np.exp(point.ridge)), done)

    def _rates(self) -> _Point:
        """How far a step may move each part. A tight prior wants short steps."""
        return _Point(
            scale=np.array(0.2),
            ridge=np.array(0.45),
            relevances=np.array(0.3 * min(self.relevance, 1)),
            mixing=0.4 * min(self.mixing, 0.3) / np.sqrt(len(self.groups) + 1),
        )

    def _start(self) -> _Point:
        """Two rows are about one unit apart."""
        mixed = len(self.groups) if self.mixing and len(self.groups) <= _MOST_MIXED else 0
        scale = -0.5 * np.log(2 * self.sample.X[:_POOL_ROWS].var(axis=0).sum(dtype=np.float64) + 1e-3)
        relevances = np.zeros(self.groups.max(initial=0) + 1)
        return _Point(np.array(scale), np.array(_FIRST_RIDGE), relevances, np.zeros((mixed, mixed)))

    def _scales(self, point: _Point) -> np.ndarray:
        return np.exp(point.scale + point.relevances[self.groups])

    def _projection(self, point: _Point) -> np.ndarray:
        scales = self._scales(point)
        return scales[:, None] * (np.eye(len(scales)) + point.mixing) if point.mixing.size else scales

    def _batch(self, point: _Point, local: bool) -> Sample:
        """Scattered rows show the trends. Neighbours show the noise, at the density of the whole table."""
        count = len(self.sample.X)
        if not local or count <= BATCH_ROWS:
            return self.sample.take(self.rng.choice(count, min(count, BATCH_ROWS), replace=False))
        X, centre = self.sample.X[:_POOL_ROWS], self.sample.X[self.rng.integers(count)]
        offsets = project(X - centre, self._projection(point).astype(np.float32))
        return self.sample.take(np.argpartition(np.vecdot(offsets, offsets), BATCH_ROWS)[:BATCH_ROWS])

    def _slopes(self, point: _Point, batch: Sample) -> _Point:
        """Of the loss and the priors, with the batch standing for the whole sample."""
        mixes = point.mixing.size > 0
        scaled = batch.X * self._scales(point)
        batch = batch._replace(X=scaled + scaled @ point.mixing if mixes else scaled)
        by_points, by_ridge = left_out_slopes(batch, np.exp(point.ridge), self.shape, self.loss)
        by_scaled = by_points + by_points @ point.mixing.T if mixes else by_points
        by_scales = (by_scaled * scaled).sum(axis=0)
        share = len(batch.X) / len(self.sample.X)
        by_relevances = share * point.relevances / max(self.relevance, 1e-3) ** 2
        np.add.at(by_relevances, self.groups, by_scales)
        by_mixing = point.mixing
        if mixes:
            by_mixing = scaled.T @ by_points + share * point.mixing * len(point.mixing) / self.mixing**2
        return _Point(by_scales.sum(), np.array(by_ridge), by_relevances, by_mixing)
