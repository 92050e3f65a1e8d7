"""Scores of decided labels. Each takes weighted counts `[..., true, decided]`, over any leading axes."""

import numpy as np

_ROUNDING = 1e-14  # the spread that is left where all rows are of one class


def tally(y: np.ndarray, decided: np.ndarray, weight: np.ndarray | None, classes: int) -> np.ndarray:
    cells = np.ravel_multi_index((y, decided), (classes, classes))
    return np.bincount(cells, weight, classes**2).reshape(classes, classes).astype(float)


def accuracy(counts: np.ndarray) -> np.ndarray:
    return _hits(counts).sum(axis=-1) / counts.sum(axis=(-2, -1))


def balanced_accuracy(counts: np.ndarray) -> np.ndarray:
    true = counts.sum(axis=-1)
    return _ratio(_hits(counts), true).sum(axis=-1) / np.count_nonzero(true, axis=-1)


def f1(counts: np.ndarray, positive: int | None) -> np.ndarray:
    """Of the positive class; with none, the mean over the classes that occur."""
    occurrences = counts.sum(axis=-1) + counts.sum(axis=-2)
    by_class = _ratio(2 * _hits(counts), occurrences)
    if positive is not None:
        return by_class[..., positive]
    return by_class.sum(axis=-1) / np.count_nonzero(occurrences, axis=-1)


def mcc(counts: np.ndarray) -> np.ndarray:
    shares = counts / counts.sum(axis=(-2, -1), keepdims=True)
    true, decided = shares.sum(axis=-1), shares.sum(axis=-2)
    spread = (1 - np.square(true).sum(axis=-1)) * (1 - np.square(decided).sum(axis=-1))
    above_chance = accuracy(shares) - (true * decided).sum(axis=-1)
    return _ratio(above_chance, np.sqrt(np.where(spread > _ROUNDING, spread, 0)))


def _hits(counts: np.ndarray) -> np.ndarray:
    return np.diagonal(counts, axis1=-2, axis2=-1)


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.inf)
