"""From scores for classes to probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.learners.descent import descend, softmax, softmax_loss
from autoens.storing import Stored

_SOFTNESS = 0.03  # of the floor under a score, before its logarithm is taken
# The prior: the slopes of a score and of its logarithm, and the ridge penalties that hold a fit near it.
_SLOPES = np.array([1.0, 0.7])
_SLOPE_PENALTIES, _INTERCEPT_PENALTY = (0.02, 0.5), 4.0
_MOST_CELLS, _FEWEST_ROWS = 150_000, 1000  # that a fit reads
_STEPS = 25


@dataclass(frozen=True, eq=False)
class Link(Stored):
    """A softmax of each score and its logarithm.

    Where classes overlap, a score is nearly a probability, and the logarithm keeps it so. Where they
    are apart, the margin between scores says more.
    """

    slopes: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def unfitted(cls, classes: int) -> Self:
        return cls(_SLOPES, np.zeros(classes))

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """From the scores of rows that were left out, in random order. Rows that score NaN are skipped."""
        classes = scores.shape[1]
        rows = np.flatnonzero(~np.isnan(scores[:, 0]))[: max(_FEWEST_ROWS, _MOST_CELLS // classes)]
        terms = np.array(_terms(scores[rows].T))
        y, weights = y[rows], weights[rows]
        prior = np.append(_SLOPES, np.zeros(classes))
        penalties = np.append(_SLOPE_PENALTIES, np.full(classes, _INTERCEPT_PENALTY))

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            losses, by_scores = softmax_loss(np.tensordot(point[:2], terms, 1) + point[2:, None], y)
            by_scores *= weights
            gradient = np.append(np.tensordot(terms, by_scores), by_scores.sum(axis=1))
            pull = penalties * (point - prior)
            return weights @ losses + pull @ (point - prior) / 2, gradient + pull

        bounds = [(0.0, None)] * 2 + [(None, None)] * classes
        return cls(*np.split(descend(objective, prior, None, bounds, _STEPS), [2]))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        plain, logarithm = _terms(scores)
        return softmax(self.slopes[0] * plain + self.slopes[1] * logarithm + self.intercepts)


def _terms(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return scores, np.arcsinh(scores / _SOFTNESS)  # the logarithm of a softly floored score
