"""From scores for classes to probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.learners.descent import descend, softmax, softmax_loss
from autoens.storing import Stored

_SOFTNESS = 0.03  # of the floor under a score, before its logarithm is taken
_START = np.array([1.0, 0.7])
_MOST_CELLS = 150_000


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
        return cls(_START, np.zeros(classes))

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """The scores must be those of rows that were left out."""
        rows = np.flatnonzero(~np.isnan(scores[:, 0]))[: max(1000, _MOST_CELLS // scores.shape[1])]
        terms, y, weights = np.array(_terms(scores[rows].T)), y[rows], weights[rows]
        start = np.append(_START, np.zeros(scores.shape[1]))
        firmness = np.append([0.02, 0.5], np.full(scores.shape[1], 4.0))

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            losses, slopes = softmax_loss(np.tensordot(point[:2], terms, 1) + point[2:, None], y)
            slopes *= weights
            gradient, pull = (
                np.append(np.tensordot(terms, slopes), slopes.sum(axis=1)),
                firmness * (point - start),
            )
            return weights @ losses + pull @ (point - start) / 2, gradient + pull

        bounds = [(0.0, None)] * 2 + [(None, None)] * scores.shape[1]
        return cls(*np.split(descend(objective, start, None, bounds, steps=25), [2]))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        plain, logarithm = _terms(scores)
        return softmax(self.slopes[0] * plain + self.slopes[1] * logarithm + self.intercepts)


def _terms(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return scores, np.arcsinh(scores / _SOFTNESS)  # the logarithm of a softly floored score
