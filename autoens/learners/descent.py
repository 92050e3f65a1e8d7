"""What linear models are fitted with: L-BFGS that keeps a deadline, and losses with their slopes.

A loss takes scores as outputs by rows, which vectorises best. It gives each row's loss, and its slope by
each score.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from autoens.deadline import Deadline

_LOWEST_SCORE = -40.0  # below which probabilities would underflow in float32, and slow every product
_LEAST_GAIN = 1e-7  # of the objective, in a step: about float32's rounding


def descend(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    deadline: Deadline | None,
    bounds: Sequence[tuple[float | None, float | None]] | None = None,
    steps: int = 200,
) -> np.ndarray:
    """The minimum of a function that returns its value and gradient, or the best point reached in time."""

    def check_clock(_: np.ndarray) -> None:
        if deadline is not None and deadline.expired():
            raise StopIteration

    options = {"maxiter": steps, "ftol": _LEAST_GAIN}
    return minimize(
        objective, start, method="L-BFGS-B", jac=True, bounds=bounds, callback=check_clock, options=options
    ).x


def squared_loss(scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    misses = scores - y
    return np.square(misses[0]) / 2, misses


def logistic_loss(scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    softplus = np.log1p(np.exp(-np.abs(scores[0]))) + np.maximum(scores[0], 0)  # quicker than `logaddexp`
    return softplus - y * scores[0], expit(scores) - y


def softmax_loss(scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shifted, rows = scores - scores.max(axis=0), np.arange(len(y))
    slopes = np.exp(np.maximum(shifted, _LOWEST_SCORE))
    totals = slopes.sum(axis=0)
    slopes /= totals
    slopes[y, rows] -= 1
    return np.log(totals) - shifted[y, rows], slopes


def softmax(scores: np.ndarray) -> np.ndarray:
    """Along each row. SciPy's takes several times as long for one row."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
