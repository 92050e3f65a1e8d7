"""A quick blend of the finalists so far, by which the search sees what helps the ensemble."""

import math

import numpy as np

from autoens.deadline import Deadline
from autoens.ensemble.blend import Blend
from autoens.ensemble.dataset import Dataset
from autoens.metrics import Loss
from autoens.search.record import Record

_MOST_ROWS = 12_000
_ROUNDS = 14
_REAL_GAIN = 5e-4  # of the loss
_FEWEST_JUDGED = 1500  # rows of a first fold; fewer would drop good candidates by chance
_TRIED_WEIGHT = 0.1


class Standing:
    def __init__(self, data: Dataset, loss: Loss) -> None:
        self._loss, self._rows = loss, slice(None, None, len(data.validated) // _MOST_ROWS + 1)
        self._truth, self._first_fold = data.validated_truth[self._rows], data.split(0)[1].truth
        self._lowest = math.inf
        self._first_fold_blend: np.ndarray | None = None

    def update(self, record: Record) -> bool:
        """Weigh the finalists anew. Gives whether the blend is really better than ever."""
        sampled = [finalist.predictions[self._rows] for finalist in record.finalists]
        blend = Blend.fit(sampled, self._truth, self._loss, Deadline(), rounds=_ROUNDS)
        record.weights = {
            each: weight for each, weight in zip(record.finalists, blend.weights, strict=True) if weight
        }
        count = len(self._first_fold)
        if count >= _FEWEST_JUDGED and len(record.finalists) > 1:
            self._first_fold_blend = np.sum(
                [w * each.predictions[:count] for each, w in record.weights.items()], 0
            )
        loss = self._loss(self._truth.y, blend(sampled), self._truth.weight)
        if gained := loss < self._lowest * (1 - _REAL_GAIN):
            self._lowest = loss
        return gained

    def would_help(self, predictions: np.ndarray) -> bool | None:
        """Whether a little of a newcomer lowers the first fold's loss; None where that cannot be told."""
        if (blend := self._first_fold_blend) is None:
            return None
        truth, mixed = self._first_fold, blend + _TRIED_WEIGHT * (predictions - blend)
        return self._loss(truth.y, mixed, truth.weight) < self._loss(truth.y, blend, truth.weight)
