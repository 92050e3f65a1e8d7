"""How far a score of out-of-fold predictions may be off: by chance, and by the choice among candidates."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from autoens.data.folds import deal
from autoens.deadline import Deadline
from autoens.ensemble.blend import Blend
from autoens.ensemble.combine import combiner_folds
from autoens.ensemble.dataset import Dataset
from autoens.metrics import Estimate, Metric
from autoens.metrics.interval import Replicates, Statistic, batch_means, jackknife

_PARTS = 20
_LARGE = 50_000  # predictions, from which each part can be scored alone
_FEWEST_POSITIVES = 10 * _PARTS
_BLEND_ROUNDS = 10
_LASTING_SHARE = 0.5  # of a blend's flattery; up to all of it lasts on noise, and none on a clear signal


@dataclass(frozen=True)
class Scorer:
    """Predictions are those of the first folds, in the order of `data.validated`."""

    data: Dataset
    metric: Metric
    seed: int

    def estimate(self, predictions: np.ndarray) -> Estimate:
        return self.replicates(predictions).estimate(self.metric.bounds)

    def replicates(self, predictions: np.ndarray) -> Replicates:
        return self._replicate(partial(self._score, predictions), predictions)

    def pairing_key(self, positive: int | None) -> str:
        """Equal for two runs whose replicates can be subtracted."""
        data, truth = self.data, self.data.validated_truth
        digest = hashlib.sha256(repr((self.metric.name, positive)).encode())
        parts = self._parts(data.validated)
        for array in (data.validated, data.validated_fold, parts, truth.y, truth.weight_or_ones):
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    def gain(self, predictions: np.ndarray, baseline: np.ndarray) -> Estimate:
        """Row for row, on the rows that the baseline had time for. Above zero is better for any metric."""

        def difference(mask: np.ndarray) -> float:
            return self.metric.error(self._score(baseline, mask) - self._score(predictions, mask))

        return self._replicate(difference, baseline).estimate()

    def flattery(self, candidates: Sequence[np.ndarray]) -> float:
        """How much a choice among candidates still flatters, though no fold had a say in its own.

        A chance pattern in the table shows in every fold, so the other folds favour whichever candidate
        found it; and all validated rows have helped to choose the finalists and their stopping rounds.
        That part cannot be seen, but it goes with the part that can: what a blend loses when each fold is
        taken out of its choice. It fades as one over the rows, so a large table is spared the work.
        """
        truth = self.data.validated_truth
        if len(candidates) < 2 or candidates[0].size >= _LARGE:
            return 0.0

        def blend(fitted: np.ndarray, scored: np.ndarray) -> np.ndarray:
            given = [each[fitted] for each in candidates]
            chosen = Blend.fit(given, truth[fitted], self.metric.loss, Deadline(), rounds=_BLEND_ROUNDS)
            return chosen([each[scored] for each in candidates])

        every, nested = np.ones(len(truth), dtype=bool), np.empty(candidates[0].shape)
        for fold in combiner_folds(self.data):
            nested[fold.valid] = blend(fold.train, fold.valid)
        lost = self.metric.error(self._score(nested, every) - self._score(blend(every, every), every))
        return _LASTING_SHARE * lost if lost > 0 else 0.0

    def _score(self, predictions: np.ndarray, mask: np.ndarray) -> float:
        rows = np.flatnonzero(mask)
        truth = self.data.validated_truth[rows]
        return self.metric.score(truth.y, predictions[rows], truth.weight)

    def _parts(self, rows: np.ndarray) -> np.ndarray:
        structure = self.data.table.structure[rows]
        if structure.times is None:
            return deal(self.data.truth.strata[rows], structure.groups, _PARTS, self.seed)
        # Neighbours in time err alike, so a part is a stretch of time.
        return np.argsort(np.argsort(structure.times, kind="stable")) * _PARTS // len(rows)

    def _replicate(self, statistic: Statistic, predictions: np.ndarray) -> Replicates:
        rows = self.data.validated[: len(predictions)]
        parts, counts = self._parts(rows), np.bincount(self.data.truth.strata[rows])
        # Where row A trains B's model and B trains A's, a chance likeness of the two counts twice. That can
        # double the variance, and does where there is nothing to learn.
        inflation = 2.0 if self.data.table.structure.times is None and len(self.data.folds) > 1 else 1.0
        even = np.bincount(parts).min() > len(rows) / _PARTS / 2
        large = predictions.size >= _LARGE and even and (len(counts) > 2 or counts.min() >= _FEWEST_POSITIVES)
        return (batch_means if large else jackknife)(statistic, parts, inflation)
