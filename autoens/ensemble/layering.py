"""Fit the layers of a stack, each on out-of-fold predictions of the one below."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from autoens.data.folds import Fold
from autoens.data.truth import Truth
from autoens.ensemble.combine import HOLDOUT_PARTS, Combined
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.layers import Layers
from autoens.ensemble.member import Member
from autoens.features import Examples

# Given a layer's number and its rows: each of its members, with its out-of-fold predictions.
FitLayer = Callable[[int, Dataset], Sequence[tuple[Member, np.ndarray]]]


def stack_layers(
    fit_layer: FitLayer,
    depth: int,
    passthrough: bool,
    predictions: Sequence[np.ndarray],
    data: Dataset,
    blend: Combined,
) -> Combined | None:
    """None where a layer has no member.

    Under time folds, the earliest validated rows have none before them to fit a layer on. There the
    blend's predictions stand in for the layer's.
    """
    truth, classes = data.validated_truth, None
    if truth.classify:
        classes, codes = np.unique(truth.y, return_inverse=True)
        truth = Truth(codes, truth.weight)
    rows = Examples(data.table[data.validated], truth)
    stack = Layers(np.full(len(predictions), 1 / len(predictions)), (), passthrough, classes)
    folds, below = _folds(data, rows), [stack.narrow(each) for each in predictions]
    stand_in = stack.narrow(blend.predictions)
    for number in range(depth):
        layer = Dataset(stack.columns(below, rows.table), truth, folds)
        if not (fitted := fit_layer(number, layer)):
            return None
        stack = replace(stack, layers=(*stack.layers, [member for member, _ in fitted]))
        below = [stand_in.astype(np.float64) for _ in fitted]
        for column, (_, predicted) in zip(below, fitted, strict=True):
            column[layer.validated] = predicted
    return Combined(stack, np.arange(len(predictions)), stack.widen(np.mean(below, axis=0), predictions))


def _folds(data: Dataset, rows: Examples) -> list[Fold]:
    """The run's own folds, among the validated rows. A holdout has to be split afresh."""
    place = np.full(len(data.truth), -1)
    place[data.validated] = np.arange(len(rows))
    strata = rows.truth.strata
    folds = [Fold(place[fold.train][place[fold.train] >= 0], place[fold.valid]) for fold in data.folds]
    complete = [fold for fold in folds if len(np.unique(strata[fold.train])) > strata.max()]
    return complete or rows.folds(HOLDOUT_PARTS, seed=0)
