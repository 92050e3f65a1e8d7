"""Stacking with a linear meta-learner whose coefficients cannot be negative (Breiman, 1996)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.features import Table
from autoens.learners.descent import descend, softmax, softmax_loss
from autoens.metrics.losses import SQUARED_LOG, Loss
from autoens.storing import Stored

_FLOOR = 1e-6  # a member that is sure and wrong must not have a veto
_STEP = 1e-4  # of the best member's error


@dataclass(frozen=True)
class Stack(Stored):
    """One coefficient per member, and one intercept per class.

    Classes are combined as log-probabilities, so the coefficients can also sharpen or soften them.
    For two classes this is logistic regression on the members' logits.
    """

    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(
        cls, predictions: Sequence[np.ndarray], truth: Truth, loss: Loss, deadline: Deadline, *, l2: float
    ) -> Self:
        """Minimises `loss` for amounts, and always the log loss for classes."""
        inputs, y, shares = _inputs(predictions), truth.y, truth.shares
        centre, scale, sloped = 0.0, 1.0, softmax_loss
        if not truth.classify:  # in units of the best member's error, `l2` means the same on any table
            if loss is not SQUARED_LOG:  # whose errors are relative already
                centre = shares @ y
                scale = np.sqrt((np.square(inputs[:, 0] - y) @ shares).min()) or 1.0
            unit = 2 * min(loss(y, each, truth.weight) for each in predictions) or 1.0
            inputs, sloped = (inputs - centre) / scale, partial(_sloped, loss, centre, scale, unit)
        count, outputs, rows = inputs.shape
        prior = np.concatenate([np.full(count, 1 / count), np.zeros(outputs)])
        flat = inputs.reshape(count, -1)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            scores = (point[:count].astype(flat.dtype) @ flat).reshape(outputs, rows) + point[count:, None]
            penalties, slopes = sloped(scores, y)
            slopes *= shares
            gradient = np.concatenate([flat @ slopes.astype(flat.dtype).ravel(), slopes.sum(axis=1)])
            pull = l2 / rows * (point - prior)
            return shares @ penalties + pull @ (point - prior) / 2, gradient + pull

        bounds = [(0.0, None)] * count + [(None, None)] * outputs
        weights, intercept = np.split(descend(objective, prior, deadline, bounds), [count])
        return cls(weights, scale * intercept + centre * (1 - weights.sum()))

    def __call__(self, predictions: Sequence[np.ndarray], table: Table | None = None) -> np.ndarray:
        scores = np.tensordot(self.weights, _inputs(predictions), axes=1).T + self.intercept
        return softmax(scores) if len(self.intercept) > 1 else scores[:, 0]


def _sloped(
    loss: Loss, centre: float, scale: float, unit: float, scores: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's loss and its slope by the score, from a step to either side."""
    below, above = (
        loss.penalty(loss.residual(y, centre + scale * (scores + step))) / unit for step in (-_STEP, _STEP)
    )
    return (below[0] + above[0]) / 2, (above - below) / (2 * _STEP)


def _inputs(predictions: Sequence[np.ndarray]) -> np.ndarray:
    """Members by outputs by rows."""
    return np.array(
        [np.log(np.maximum(each.T, _FLOOR)) if each.ndim == 2 else [each] for each in predictions]
    )
