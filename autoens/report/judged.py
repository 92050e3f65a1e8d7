"""The rows by which the page judges a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from autoens.automl.outcome import Outcome
from autoens.data.truth import Truth
from autoens.model import Model


@dataclass(frozen=True, eq=False)
class Judged:
    """Rows with their out-of-fold predictions."""

    model: Model
    rows: np.ndarray  # in the dataset
    truth: Truth
    predictions: np.ndarray

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        data = outcome.problem.data
        return cls(outcome.model, data.validated, data.validated_truth, outcome.predictions)

    def sample(self, most: int) -> "Judged":
        if len(self.rows) <= most:
            return self
        kept = np.sort(np.random.default_rng(0).choice(len(self.rows), most, replace=False))
        return Judged(self.model, self.rows[kept], self.truth[kept], self.predictions[kept])

    @cached_property
    def decided(self) -> np.ndarray:
        return self.model.decide(self.predictions)

    @cached_property
    def errors(self) -> np.ndarray:
        """1 for a wrong decision and 0 for a right one, or the distance from the true amount."""
        y = self.truth.y
        return (self.decided != y).astype(float) if self.truth.classify else np.abs(self.decided - y)

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """What happened and what was predicted, as one number each.

        That is the amount, the positive class, or else whether the decided class was the true one.
        """
        y, positive = self.truth.y, self.model.target.positive
        if not self.truth.classify:
            return y, self.predictions
        chosen = self.decided if positive is None else positive
        return (y == chosen).astype(float), self.predictions[np.arange(len(y)), chosen].astype(float)

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.truth.weight))

    def means(self, codes: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each code from 0; NaN for one that no row has."""
        weight = self.truth.weight_or_ones
        mass = np.bincount(codes, weight)
        return np.bincount(codes, weight * values) / np.where(mass > 0, mass, np.nan)

    def sizes(self, codes: np.ndarray) -> np.ndarray:
        """For each code, how many rows of equal weight would say as much as its rows do."""
        return np.bincount(codes, self.truth.weight) / self.means(codes, self.truth.weight_or_ones)
