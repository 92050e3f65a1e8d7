"""What linear models are fitted with: L-BFGS that keeps a deadline, and the softmax loss."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize

from autoens.deadline import Deadline

_LOWEST_SCORE = -40.0  # below which probabilities would underflow in float32, and slow every product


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

    options = {"maxiter": steps, "ftol": 1e-7}
    return minimize(
        objective, start, method="L-BFGS-B", jac=True, bounds=bounds, callback=check_clock, options=options
    ).x


def softmax_loss(scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's loss, and its slope by each score. Scores are classes by rows, which vectorises best."""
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
