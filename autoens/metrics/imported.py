"""A user's own metric, by import path: a function in scikit-learn's style."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from autoens.errors import ConfigError, one_line

Score = Callable[[np.ndarray, np.ndarray, np.ndarray | None], float]


def import_score(path: str, classes: Sequence[Any], positive: int | None) -> tuple[Score, bool, bool]:
    """The score; whether higher is better, as right and wrong answers show; and whether it takes labels."""
    with _plain_errors(path):
        function = pkgutil.resolve_name(path)
        second = list(inspect.signature(function).parameters)[1]
    takes_labels = bool(classes) and not any(word in second for word in ("prob", "score"))
    score = _plain_errors(path)(_adapt(function, classes, positive, takes_labels))
    y, right = _example(len(classes))
    best, worse = score(y, right, None), score(y, np.roll(right, 1, axis=0), None)
    if not (best < worse or best > worse):
        raise ConfigError(f"metric={path} must tell right answers from wrong: it gave {best} and {worse}.")
    return score, best > worse, takes_labels


@contextmanager
def _plain_errors(path: str) -> Iterator[None]:
    try:
        yield
    except ConfigError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise ConfigError(f"metric={path} cannot be used: {one_line(error)}") from error


def _example(classes: int) -> tuple[np.ndarray, np.ndarray]:
    """A few targets, of which neighbours differ, and good predictions for them."""
    if not classes:
        return np.arange(1.0, 9.0), np.arange(1.0, 9.0)
    y = np.tile(np.arange(classes), 4)
    return y, 0.9 * np.eye(classes)[y] + 0.1 / classes


def _adapt(
    function: Callable[..., float], classes: Sequence[Any], positive: int | None, takes_labels: bool
) -> Score:
    parameters = inspect.signature(function).parameters
    # Two classes are 0 and 1, and 1 is the positive one, as scikit-learn's metrics assume.
    labels = np.array(classes) if positive is None else (np.arange(2) == positive).astype(int)
    if classes and not takes_labels and "labels" in parameters:  # as some rows may lack a class
        function = partial(function, labels=np.sort(labels))

    def score(y: np.ndarray, predicted: np.ndarray, weight: np.ndarray | None) -> float:
        if takes_labels:
            y, predicted = labels[y], labels[predicted.argmax(axis=1)]
        elif classes:
            y, predicted = labels[y], predicted if positive is None else predicted[:, positive]
        if weight is None or not np.ptp(weight):
            return float(function(y, predicted))
        if "sample_weight" not in parameters:
            raise ConfigError("The rows have weights, so your metric needs a parameter sample_weight.")
        return float(function(y, predicted, sample_weight=weight))

    return score
