"""Fit a combiner on stored predictions, and find out how well it does on rows that it has not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from autoens.data.folds import Fold, deal
from autoens.data.truth import Truth
from autoens.deadline import Deadline, Tape
from autoens.ensemble.blend import Blend
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.layers import Layers
from autoens.ensemble.stack import Stack
from autoens.ensemble.vote import Vote
from autoens.execution import Workers

Combiner = Blend | Vote | Stack | Layers
Fit = Callable[[Sequence[np.ndarray], Truth, Deadline], Combiner]
Readings = Mapping[str, Sequence[int]]  # of the clock, by fit

HOLDOUT_PARTS = 5  # into which a single set of validated rows is split


@dataclass(frozen=True)
class Combined:
    combiner: Combiner  # over the used candidates only
    used: np.ndarray  # their indices, heaviest first
    predictions: np.ndarray  # out of fold for the members and for the combiner alike
    rivals: Mapping[str, np.ndarray] = field(default_factory=dict)  # the same, of combiners to show beside it
    readings: Readings = field(default_factory=dict)


def combine(
    fit: Fit,
    predictions: Sequence[np.ndarray],
    data: Dataset,
    workers: Workers,
    deadline: Deadline,
    name: str = "",
    replay: Readings | None = None,
) -> Combined:
    """A combiner flatters the rows that chose it, so each part is predicted by one fitted without it.

    Given the readings of an earlier call under this `name`, every fit stops where it did then.
    """
    truth, parts = data.validated_truth, combiner_folds(data)
    readings: dict[str, list[int]] = {}

    def clock(part: object) -> Deadline:
        key = f"{name} {part}"
        readings[key] = list(replay.get(key, ())) if replay is not None else []
        return Tape(readings[key]).record(deadline) if replay is None else Tape.replay(readings[key])

    def predict_part(number: int, part: Fold) -> np.ndarray:
        combiner = fit([each[part.train] for each in predictions], truth[part.train], clock(number))
        return combiner([each[part.valid] for each in predictions])

    final = workers.pool.submit(fit, predictions, truth, clock("all"))
    by_part = np.concatenate(list(workers.pool.map(predict_part, range(len(parts)), parts)))
    nested = by_part[np.argsort(np.concatenate([part.valid for part in parts]))]
    combiner = final.result()
    # A stack that trusts no member still needs one, to give its output a shape.
    used = np.argsort(-combiner.weights, kind="stable")[: max(1, np.count_nonzero(combiner.weights))]
    return Combined(replace(combiner, weights=combiner.weights[used]), used, nested, readings=readings)


def combiner_folds(data: Dataset) -> list[Fold]:
    """Folds among the validated rows that validate each of them once, for what learns from predictions.

    They are the run's own. One with no validated rows to learn from, as a holdout and the earliest period
    have none, is split within itself.
    """
    folds = []
    for number in np.unique(data.validated_fold):
        valid = np.flatnonzero(data.validated_fold == number)
        if data.table.structure.times is None:
            train = np.flatnonzero(data.validated_fold != number)
        else:
            train = np.flatnonzero(np.isin(data.validated, data.folds[number].train))
        folds += [Fold(train, valid)] if len(train) else _split_within(data, valid)
    return folds


def _split_within(data: Dataset, rows: np.ndarray) -> list[Fold]:
    strata = data.validated_truth.strata[rows]
    for groups in (data.table.structure[data.validated[rows]].groups, None):
        if (parts := deal(strata, groups, HOLDOUT_PARTS, seed=0)).any():
            return [Fold(rows[parts != part], rows[parts == part]) for part in np.unique(parts)]
    return [Fold(rows, rows)]  # a single row
