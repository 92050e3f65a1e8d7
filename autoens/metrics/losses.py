"""Row-wise losses, in two steps.

`residual` is linear in the prediction, so a blend's residual is the blend of its members' residuals.
A blend can then be chosen from one number per row and candidate, however many classes there are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Loss:
    residual: Callable[[np.ndarray, np.ndarray], np.ndarray]
    penalty: Callable[[np.ndarray], np.ndarray]

    def __call__(self, y: np.ndarray, predicted: np.ndarray, weight: np.ndarray | None = None) -> float:
        residual = self.residual(y, predicted).astype(np.float64)
        return float(np.average(self.penalty(residual), weights=weight))


def _probability_of_truth(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return predicted[np.arange(len(y)), y]


def _surprise(probability: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(probability, SMALLEST_PROBABILITY))


def _misses(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return predicted - (y[:, None] == np.arange(predicted.shape[1]))


def _squared_length(misses: np.ndarray) -> np.ndarray:
    """Two classes miss by the same amount, which counts once, as in scikit-learn."""
    return np.square(misses).sum(axis=-1) / (2 if misses.shape[-1] == 2 else 1)


def _ratio(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (1 + predicted) / (1 + y)


def _squared_log(ratio: np.ndarray) -> np.ndarray:
    return _surprise(ratio) ** 2


LOG = Loss(_probability_of_truth, _surprise)
SQUARED = Loss(np.subtract, np.square)
ABSOLUTE = Loss(np.subtract, np.abs)
BRIER = Loss(_misses, _squared_length)
SQUARED_LOG = Loss(_ratio, _squared_log)


def pinball(quantile: float) -> Loss:
    return Loss(np.subtract, partial(_tilted, quantile))


def _tilted(quantile: float, excess: np.ndarray) -> np.ndarray:
    return np.maximum(quantile * excess, (quantile - 1) * excess)
