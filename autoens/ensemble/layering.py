"""Fit the layers of a stack, each on out-of-fold predictions of the one below."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from autoens.data.folds import Fold
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.ensemble.combine import HOLDOUT_PARTS, Combined, Readings
from autoens.ensemble.crossfit import CrossFit, CrossFitter, Limits
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.layers import Layers
from autoens.ensemble.member import Candidate
from autoens.events import Listener, Note
from autoens.execution import Workers
from autoens.features import Examples
from autoens.metrics import Loss


@dataclass(frozen=True)
class Layering:
    layers: Sequence[Sequence[Candidate]]
    passthrough: bool
    loss: Loss
    workers: Workers
    deadline: Deadline
    listener: Listener
    replay: Readings | None = None
    _readings: dict[str, Sequence[int]] = field(default_factory=dict, init=False)

    def __call__(self, predictions: Sequence[np.ndarray], data: Dataset, blend: Combined) -> Combined | None:
        """None where a layer has no member.

        Under time folds, the earliest validated rows have none before them to fit a layer on. There the
        blend's predictions stand in for the layer's.
        """
        truth, classes = data.validated_truth, None
        if truth.classify:
            classes, codes = np.unique(truth.y, return_inverse=True)
            truth = Truth(codes, truth.weight)
        rows = Examples(data.table[data.validated], truth)
        stack = Layers(np.full(len(predictions), 1 / len(predictions)), (), self.passthrough, classes)
        folds, below = _folds(data, rows), [stack.narrow(each) for each in predictions]
        for number in range(len(self.layers)):
            layer = Dataset(stack.columns(below, rows.table), truth, folds)
            if not (fits := self._fit_layer(number, layer)):
                return None
            stack = replace(stack, layers=(*stack.layers, [fit.member for fit in fits if fit.member]))
            below = [stack.narrow(blend.predictions).astype(np.float64) for _ in fits]
            for column, fit in zip(below, fits, strict=True):
                column[layer.validated] = fit.predictions
        top = stack.widen(np.mean(below, axis=0), predictions)
        return Combined(stack, np.arange(len(predictions)), top, readings=self._readings)

    def _fit_layer(self, number: int, data: Dataset) -> list[CrossFit]:
        """The members that could be fitted."""
        waves = math.ceil(len(data.folds) * sum(map(len, self.layers[number:])) / self.workers.count) + 1
        limits = Limits(self.deadline, self.deadline.remaining() / waves)
        fitter = CrossFitter(data, self.loss, self.workers)

        def fit(candidate: Candidate) -> CrossFit:
            keys = [f"{candidate.name} {fold}" for fold in range(len(data.folds))]
            if self.replay is None:
                result = fitter(candidate, limits)
            elif keys[0] in self.replay:
                result = fitter(candidate, Limits(replay=[self.replay[key] for key in keys]))
            else:
                result = CrossFit("failed", "it has no part in the plan")
            self._readings.update(zip(keys, result.readings, strict=False))
            return result

        with ThreadPoolExecutor(self.workers.count) as drivers:  # which only wait for the workers
            results = list(drivers.map(fit, self.layers[number]))
        for candidate, result in zip(self.layers[number], results, strict=True):
            if result.member is None:
                cause = result.detail or "see ensemble.share"
                self.listener(Note(f"{candidate.name} {result.status}: {cause}."))
        return [result for result in results if result.member]


def _folds(data: Dataset, rows: Examples) -> list[Fold]:
    """The run's own folds, among the validated rows. A holdout has to be split afresh."""
    place = np.full(len(data.truth), -1)
    place[data.validated] = np.arange(len(rows))
    strata = rows.truth.strata
    folds = [Fold(place[fold.train][place[fold.train] >= 0], place[fold.valid]) for fold in data.folds]
    complete = [fold for fold in folds if len(np.unique(strata[fold.train])) > strata.max()]
    return complete or rows.folds(HOLDOUT_PARTS, seed=0)
