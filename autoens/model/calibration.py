"""Probabilities that mean what they say: temperature scaling, which with an intercept is Platt's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import entr

from autoens.data.truth import Truth
from autoens.learners.descent import descend, softmax_loss
from autoens.metrics.losses import LOG, SMALLEST_PROBABILITY
from autoens.storing import Stored

_POWERS = 0.05, 3.0  # above zero, so that rows keep their order; sharper still would round them to ties
_PRIOR_ROWS = 4.0  # the pull towards no change, which keeps a small table that is never wrong modest
_SHARPENING, _LOW_NOISE = 0.15, 0.5  # see "Measured" in docs/serving.md
_SAMPLE_CELLS = 150_000  # ample for two numbers


@dataclass(frozen=True)
class Calibration(Stored):
    """Raises each probability to a power, and rescales. Above 1 sharpens, and below 1 softens."""

    power: float = 1.0
    shift: float = 0.0  # of the log odds of the second of two classes

    @classmethod
    def fit(cls, proba: np.ndarray, truth: Truth) -> Self:
        classes = proba.shape[1]
        rows, shares = _sample(truth, _SAMPLE_CELLS // classes**2 + 1)
        logs = np.log(np.maximum(proba[rows].T, SMALLEST_PROBABILITY), dtype=np.float64, order="C")
        y, pull = truth.y[rows], _PRIOR_ROWS / len(truth)

        def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
            scores = (1 + change[0]) * logs
            scores[1] += change[1]
            losses, slopes = softmax_loss(scores, y)
            gradient = np.array([(slopes * logs).sum(axis=0) @ shares, slopes[1] @ shares])
            return losses @ shares + pull * change @ change / 2, gradient + pull * change

        bounds = [(_POWERS[0] - 1, _POWERS[1] - 1), (None, None) if classes == 2 else (0.0, 0.0)]
        extra_power, shift = descend(objective, np.zeros(2), None, bounds).tolist()
        return cls(1 + extra_power, shift)

    def for_mean_of_folds(self, proba: np.ndarray, truth: Truth) -> Self:
        """Sharper, for the mean of the fold models that gave these calibrated probabilities one by one.

        Where noise is low, most of a model's error is its own luck. The mean has less of that, and yet
        keeps the doubt of all. No row is new to every fold, so this cannot be fitted to the table at hand.
        """
        explained = 1 - LOG(truth.y, proba, truth.weight) / entr(np.bincount(truth.y, truth.shares)).sum()
        factor = 1 + _SHARPENING * explained**2 if explained > _LOW_NOISE else 1.0
        return type(self)(factor * self.power, factor * self.shift)

    def __call__(self, proba: np.ndarray) -> np.ndarray:
        raised = np.power(proba, self.power, dtype=np.float64)
        raised[:, 1] *= np.exp(self.shift)
        return raised / raised.sum(axis=1, keepdims=True)


def _sample(truth: Truth, per_class: int) -> tuple[np.ndarray, np.ndarray]:
    """About `per_class` rows of each class, or all that it has, and the share of weight that each carries."""
    chance = np.minimum(1, per_class / np.bincount(truth.y)[truth.y])
    rows = np.flatnonzero(np.random.default_rng(0).random(len(truth)) < chance)
    weights = truth.weight_or_ones[rows] / chance[rows]
    return rows, weights / weights.sum()
