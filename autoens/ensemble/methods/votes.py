"""The rules by which members' predictions become one.

A member's prediction is a column of probabilities for each class, or a vector of amounts.
Wherever classes tie, the first of them wins.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from autoens.data.truth import Truth

_ROUNDING = 1e-12  # in a running sum of weights
_LEAST_ERROR = 1e-200  # so that a flawless member has a finite weight


def mean(predictions: Iterable[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The soft vote of probabilities, or the mean of amounts."""
    total = sum(weight * each for weight, each in zip(weights, predictions, strict=True))
    return np.asarray(total) / weights.sum()


def majority(predictions: Iterable[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Each class's share of the votes, where a member votes for its likeliest class."""
    return mean(map(ballots, predictions), weights)


def median(predictions: Iterable[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The amount with half of the weight on either side; midway between two amounts, if both have."""
    amounts = np.column_stack(list(predictions))
    order, rows = amounts.argsort(axis=1), np.arange(len(amounts))
    below, half, rounding = weights[order].cumsum(axis=1), weights.sum() / 2, weights.sum() * _ROUNDING
    low, high = (below >= half - rounding).argmax(axis=1), (below > half + rounding).argmax(axis=1)
    return amounts[rows, order[rows, low]] / 2 + amounts[rows, order[rows, high]] / 2


RULES = {"soft": mean, "mean": mean, "hard": majority, "majority": majority, "median": median}


def ballots(probabilities: np.ndarray) -> np.ndarray:
    """For each row, 1 for its likeliest class and 0 for the others."""
    return one_hot(probabilities.argmax(axis=1), probabilities.shape[1])


def one_hot(codes: np.ndarray, n_classes: int) -> np.ndarray:
    marked = np.zeros((len(codes), n_classes))
    marked[np.arange(len(codes)), codes] = 1
    return marked


def say(error: float, n_classes: int) -> float:
    """The weight that is best for an independent voter with this error rate; 0 for one that guesses."""
    return float(np.log((1 - error) / error * max(n_classes - 1, 1)))


def merit(predicted: np.ndarray, truth: Truth) -> float:
    """A member's weight, from rows that it was not fitted on: its `say`, or one over its squared error."""
    if not truth.weight_or_ones.any():
        return 0.0
    if not truth.classify:
        return 1 / max(float(np.square(predicted - truth.y) @ truth.shares), _LEAST_ERROR)
    mistakes = len(truth) * float((predicted.argmax(axis=1) != truth.y) @ truth.shares)
    # Half a mistake more, so that a flawless member has a finite say.
    return max(say((mistakes + 0.5) / (len(truth) + 1), predicted.shape[1]), 0.0)


def shares(merits: Sequence[float]) -> np.ndarray:
    """Weights that add up to 1; equal ones, if no member has any merit."""
    weights = np.array(merits, np.float64) if any(merits) else np.ones(len(merits))
    return weights / weights.sum()
