"""From a column for each of a member's classes to a column for each of its owner's."""

import numpy as np
from numpy.typing import ArrayLike


def widened(columns: np.ndarray, codes: np.ndarray, n_classes: int, filler: ArrayLike = 0.0) -> np.ndarray:
    """For a member whose sample of the rows held only the classes of these `codes`."""
    if len(codes) == n_classes:
        return np.asarray(columns, np.float64)
    wide = np.full((len(columns), n_classes), filler, np.float64)
    wide[:, np.asarray(codes, np.intp)] = columns
    return wide


def among_classes(proba: np.ndarray, codes: ArrayLike, classes: np.ndarray) -> np.ndarray:
    """Probabilities, given that a row is of one of `classes`; all alike where the member rules those out."""
    shared = proba @ np.equal.outer(codes, classes)
    shared[~shared.any(axis=1)] = 1
    return shared / shared.sum(axis=1, keepdims=True)
