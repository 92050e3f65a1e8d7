"""Fit a combiner on stored predictions, and find out how well it does on rows that it has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from autoens.data.truth import Truth
from autoens.ensemble.blend import Blend
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.stack import Stack
from autoens.execution import Workers

Combiner = Blend | Stack
COMBINERS: dict[str, type[Combiner]] = {"blend": Blend, "stack": Stack}


@dataclass(frozen=True)
class Combined:
    combiner: Combiner  # over the used candidates only
    used: np.ndarray  # their indices, heaviest first
    predictions: np.ndarray  # out of fold for the members and for the combiner alike


def combine(
    fit: Callable[[Sequence[np.ndarray], Truth], Combiner],
    predictions: Sequence[np.ndarray],
    data: Dataset,
    workers: Workers,
) -> Combined:
    """A combiner flatters the rows that chose it, so each fold is predicted by one fitted without it."""

    def predict_fold(index: int) -> np.ndarray:
        held = data.validated_fold == index
        combiner = fit([each[~held] for each in predictions], data.validated_truth[~held])
        return combiner([each[held] for each in predictions])

    final = workers.pool.submit(fit, predictions, data.validated_truth)
    nested = np.concatenate(list(workers.pool.map(predict_fold, np.unique(data.validated_fold))))
    combiner = final.result()
    # A stack that trusts no member still needs one, to give its output a shape.
    used = np.argsort(-combiner.weights, kind="stable")[: max(1, np.count_nonzero(combiner.weights))]
    return Combined(replace(combiner, weights=combiner.weights[used]), used, nested)
