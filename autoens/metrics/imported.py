"""A user's own metric, by import path: a function in scikit-learn's style."""

import inspect
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autoens.errors import ConfigError

Score = Callable[[np.ndarray, np.ndarray, np.ndarray | None], float]


def import_score(path: str, classes: Sequence[Any], positive: int | None) -> tuple[Score, bool]:
    """The score, and whether higher is better: which is found by scoring right and wrong answers."""
    try:
        score = _adapt(pkgutil.resolve_name(path), classes, positive)
        y, right = _example(len(classes))
        best, worse = score(y, right, None), score(y, np.roll(right, 1, axis=0), None)
    except Exception as error:  # the user's code may raise anything
        raise ConfigError(f"metric={path} cannot be used: {type(error).__name__}: {error}") from error
    if not (best < worse or best > worse):
        raise ConfigError(f"metric={path} must tell right answers from wrong: it gave {best} and {worse}.")
    return score, best > worse


def _example(classes: int) -> tuple[np.ndarray, np.ndarray]:
    """A few targets, of which neighbours differ, and good predictions for them."""
    if not classes:
        return np.arange(1.0, 9.0), np.arange(1.0, 9.0)
    y = np.tile(np.arange(classes), 4)
    return y, 0.9 * np.eye(classes)[y] + 0.1 / classes


def _adapt(function: Callable[..., float], classes: Sequence[Any], positive: int | None) -> Score:
    parameters = list(inspect.signature(function).parameters)
    wants_probabilities = any(word in parameters[1] for word in ("prob", "score"))
    # Two classes are 0 and 1, and 1 is the positive one, as scikit-learn's metrics assume.
    labels = np.array(classes) if positive is None else (np.arange(2) == positive).astype(int)

    def score(y: np.ndarray, predicted: np.ndarray, weight: np.ndarray | None) -> float:
        if classes and wants_probabilities:
            y, predicted = labels[y], predicted if positive is None else predicted[:, positive]
        elif classes:
            y, predicted = labels[y], labels[predicted.argmax(axis=1)]
        if weight is None or not np.ptp(weight):
            return float(function(y, predicted))
        if "sample_weight" not in parameters:
            raise ConfigError("The rows have weights, so your metric needs a parameter sample_weight.")
        return float(function(y, predicted, sample_weight=weight))

    return score
