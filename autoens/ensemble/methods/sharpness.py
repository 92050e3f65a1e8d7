"""From AdaBoost's shares of the vote to probabilities: `softmax(sharpness * shares)`."""

import numpy as np

from autoens.data.truth import Truth

# Deep trees get every training row right, which would make the sharpness infinite.
_DOUBT = 0.02
_MOST_STEPS = 30
_TOLERANCE = 0.01  # of a step, relative to the sharpness
_LEAST_SHARPNESS = 1e-3  # above 0, so that the likeliest class is the one with most votes
_LEAST_SPREAD = 1e-12


def fit_sharpness(shares: np.ndarray, truth: Truth) -> float:
    """The likeliest, if a small part of the labels count as wrong. Newton's steps rise to it from 0."""
    behind = np.ascontiguousarray((shares - shares.max(axis=1, keepdims=True)).T)  # [class, row]
    weights, rows = truth.shares, np.arange(len(truth))
    doubt = _DOUBT + 1 / (len(truth) + 2)  # more on few rows, by Laplace's rule
    rivals = behind.copy()
    rivals[truth.y, rows] = -np.inf
    rival = rivals.max(axis=0) if len(behind) > 1 else 0
    wanted, sharpness = ((1 - doubt) * behind[truth.y, rows] + doubt * rival) @ weights, 0.0
    for _ in range(_MOST_STEPS):
        chances = np.exp(sharpness * behind)
        weighted = chances * behind / chances.sum(axis=0)
        expected = weighted.sum(axis=0)
        spread = ((weighted * behind).sum(axis=0) - expected**2) @ weights
        step = (wanted - expected @ weights) / max(spread, _LEAST_SPREAD)
        # A step may at most halve or about double it, or a flat stretch would throw it far off.
        sharpness = min(max(sharpness + step, sharpness / 2), 2 * sharpness + len(behind))
        if abs(step) < _TOLERANCE * sharpness:
            break
    return max(float(sharpness), _LEAST_SHARPNESS)
