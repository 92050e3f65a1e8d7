"""A vote among a run's finalists."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.data.truth import Truth
from autoens.ensemble.methods.votes import RULES, merit, shares
from autoens.features import Table
from autoens.metrics import Loss
from autoens.storing import Stored


@dataclass(frozen=True)
class Vote(Stored):
    weights: np.ndarray
    rule: str

    @classmethod
    def fit(
        cls,
        predictions: Sequence[np.ndarray],
        truth: Truth,
        loss: Loss,
        *,
        rule: str,
        seats: Sequence[Hashable],
        given: Sequence[float] | None,
    ) -> Self:
        """Of the candidates that share a seat, the best votes. Weights that are not given are learned."""
        losses = [loss(truth.y, each, truth.weight) for each in predictions]
        voters = list({seats[at]: at for at in np.argsort(losses, kind="stable")[::-1]}.values())
        weights = np.zeros(len(predictions))
        weights[voters] = shares([given[at] if given else merit(predictions[at], truth) for at in voters])
        return cls(weights, rule)

    def __call__(self, predictions: Sequence[np.ndarray], table: Table | None = None) -> np.ndarray:
        return RULES[self.rule](predictions, self.weights)
