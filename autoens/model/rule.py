"""From probabilities to a decision."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.storing import Stored


@dataclass(frozen=True, eq=False)
class Rule(Stored):
    """A threshold for two classes, else gains, else the likeliest class."""

    threshold: float | None = None  # the `positive` class is chosen from this probability up
    positive: int = 1
    gains: np.ndarray | None = None  # [true, decided]; the choice with the highest expected gain is made
    costs: np.ndarray | None = None  # the user's, likewise, by which decisions are also priced

    @classmethod
    def of_costs(cls, costs: np.ndarray, positive: int | None) -> Self:
        """The choice with the least expected cost, which for calibrated probabilities is the best."""
        if positive is None:
            return cls(gains=-costs, costs=costs)
        regrets = costs - costs.diagonal()[:, None]
        false_alarm, miss = regrets[1 - positive, positive], regrets[positive, 1 - positive]
        return cls(float(false_alarm / (false_alarm + miss)), positive, costs=costs)

    def __call__(self, proba: np.ndarray) -> np.ndarray:
        """A class code for each row."""
        if self.threshold is not None:
            reached = proba[:, self.positive] >= np.float64(self.threshold)
            return np.where(reached, self.positive, 1 - self.positive)
        return (proba if self.gains is None else proba @ self.gains).argmax(axis=1)
