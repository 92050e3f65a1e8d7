"""Row-wise losses, in two steps.

`residual` is linear in the prediction, so a blend's residual is the blend of its members' residuals.
A blend can then be chosen from one number per row and candidate, however many classes there are.
"""

from collections.abc import Callable
from dataclasses import dataclass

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


LOG = Loss(_probability_of_truth, _surprise)
SQUARED = Loss(np.subtract, np.square)
ABSOLUTE = Loss(np.subtract, np.abs)
