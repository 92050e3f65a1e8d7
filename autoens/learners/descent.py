"""What linear models are fitted with: L-BFGS that keeps a deadline, and the softmax loss."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from autoens.deadline import Deadline


def descend(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    deadline: Deadline | None,
    bounds: Sequence[tuple[float | None, float | None]] | None = None,
) -> np.ndarray:
    """The minimum of a function that returns its value and gradient, or the best point reached in time."""

    def check_clock(_: np.ndarray) -> None:
        if deadline is not None and deadline.expired():
            raise StopIteration

    options = {"maxiter": 200, "ftol": 1e-7}
    return minimize(
        objective, start, method="L-BFGS-B", jac=True, bounds=bounds, callback=check_clock, options=options
    ).x


def softmax_loss(scores: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's loss, and its slope by each score. Scores are classes by rows, which vectorises best."""
    log_proba, rows = log_softmax(scores, axis=0), np.arange(len(y))
    slopes = np.exp(log_proba)
    slopes[y, rows] -= 1
    return -log_proba[y, rows], slopes
