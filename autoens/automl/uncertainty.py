"""Intervals for scores of out-of-fold predictions."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from autoens.data.folds import deal
from autoens.ensemble.dataset import Dataset
from autoens.metrics import Estimate, Metric
from autoens.metrics.interval import Bounds, Statistic, batch_means, jackknife

_PARTS = 20
_LARGE = 50_000  # predictions, from which each part can be scored alone
_FEWEST_POSITIVES = 10 * _PARTS


@dataclass(frozen=True)
class Scorer:
    """Predictions are those of the first folds, in the order of `data.validated`."""

    data: Dataset
    metric: Metric
    seed: int

    def estimate(self, predictions: np.ndarray) -> Estimate:
        return self._interval(partial(self._score, predictions), predictions, self.metric.bounds)

    def gain(self, predictions: np.ndarray, baseline: np.ndarray) -> Estimate:
        """Row for row, on the rows that the baseline had time for. Above zero is better for any metric."""

        def difference(mask: np.ndarray) -> float:
            return self.metric.error(self._score(baseline, mask) - self._score(predictions, mask))

        return self._interval(difference, baseline, (-math.inf, math.inf))

    def _score(self, predictions: np.ndarray, mask: np.ndarray) -> float:
        rows = np.flatnonzero(mask)
        truth = self.data.validated_truth[rows]
        return self.metric.score(truth.y, predictions[rows], truth.weight)

    def _interval(self, statistic: Statistic, predictions: np.ndarray, bounds: Bounds) -> Estimate:
        rows = self.data.validated[: len(predictions)]
        structure, strata = self.data.table.structure[rows], self.data.truth.strata[rows]
        if structure.times is None:
            parts = deal(strata, structure.groups, _PARTS, self.seed)
        else:  # neighbours in time err alike, so a part is a stretch of time
            ranks = np.argsort(np.argsort(structure.times, kind="stable"))
            parts = ranks * _PARTS // len(rows)
        # Where row A trains B's model and B trains A's, a chance likeness of the two counts twice. That can
        # double the variance, and does where there is nothing to learn (Bengio and Grandvalet, 2004).
        mutual = structure.times is None and len(self.data.folds) > 1
        counts = np.bincount(strata)
        even = np.bincount(parts).min() > len(rows) / _PARTS / 2
        large = predictions.size >= _LARGE and even and (len(counts) > 2 or counts.min() >= _FEWEST_POSITIVES)
        return (batch_means if large else jackknife)(statistic, parts, bounds, 2.0 if mutual else 1.0)
