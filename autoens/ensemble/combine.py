"""Fit a combiner on stored predictions, and find out how well it does on rows that it has not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from autoens.data.folds import deal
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
    """A combiner flatters the rows that chose it, so each fold is predicted by one fitted without it.

    Given the readings of an earlier call under this `name`, every fit stops where it did then.
    """
    truth, parts = data.validated_truth, _parts(data)
    readings: dict[str, list[int]] = {}

    def clock(part: object) -> Deadline:
        key = f"{name} {part}"
        readings[key] = list(replay.get(key, ())) if replay is not None else []
        return Tape(readings[key]).record(deadline) if replay is None else Tape.replay(readings[key])

    def predict_part(part: int) -> np.ndarray:
        held = parts == part
        combiner = fit([each[~held] for each in predictions], truth[~held], clock(part))
        return combiner([each[held] for each in predictions])

    final = workers.pool.submit(fit, predictions, truth, clock("all"))
    by_part = np.concatenate(list(workers.pool.map(predict_part, np.unique(parts))))
    nested = by_part[np.argsort(np.argsort(parts, kind="stable"))]
    combiner = final.result()
    # A stack that trusts no member still needs one, to give its output a shape.
    used = np.argsort(-combiner.weights, kind="stable")[: max(1, np.count_nonzero(combiner.weights))]
    return Combined(replace(combiner, weights=combiner.weights[used]), used, nested, readings=readings)


def _parts(data: Dataset) -> np.ndarray:
    if data.validated_fold.any():
        return data.validated_fold
    strata, groups = data.validated_truth.strata, data.table.structure[data.validated].groups
    parts = deal(strata, groups, HOLDOUT_PARTS, seed=0)
    return parts if parts.any() else deal(strata, None, HOLDOUT_PARTS, seed=0)
