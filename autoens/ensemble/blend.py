"""Greedy ensemble selection (Caruana et al., 2004)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.features import Table
from autoens.metrics import Loss
from autoens.storing import Stored

_CELLS_IN_CACHE = 16_000


@dataclass(frozen=True)
class Blend(Stored):
    """A weighted mean of the members' predictions."""

    weights: np.ndarray

    @classmethod
    def fit(
        cls, predictions: Sequence[np.ndarray], truth: Truth, loss: Loss, deadline: Deadline, *, rounds: int
    ) -> Self:
        """Add the candidate that lowers the loss most, `rounds` times over; keep the best blend seen."""
        residuals = np.stack([loss.residual(truth.y, predicted) for predicted in predictions])
        shares = truth.shares
        groups = np.array_split(residuals, min(residuals.size // _CELLS_IN_CACHE + 1, len(residuals)))
        total, picks, losses = np.zeros_like(residuals[0]), [], []
        for size in range(1, rounds + 1):
            tried = np.concatenate([loss.penalty((total + group) / size) @ shares for group in groups])
            picks.append(np.argmin(tried))
            losses.append(tried.min())
            total += residuals[picks[-1]]
            if deadline.expired():
                break
        size = int(np.argmin(losses)) + 1
        return cls(np.bincount(picks[:size], minlength=len(predictions)) / size)

    def __call__(self, predictions: Sequence[np.ndarray], table: Table | None = None) -> np.ndarray:
        blended = np.tensordot(self.weights, predictions, axes=1)
        return blended / blended.sum(axis=1, keepdims=True) if blended.ndim == 2 else blended
