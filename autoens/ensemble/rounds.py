"""One stopping round for the folds of a boosted learner."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def pool_rounds(estimators: Sequence[Any]) -> int:
    """Stop all folds at the round that is best for them together, and return it.

    Each fold's own best round would flatter the very rows that it was chosen on.
    """
    curves = [np.asarray(estimator.validation_losses_) for estimator in estimators]
    longest = max(map(len, curves))
    pooled = sum(np.pad(curve, (0, longest - len(curve)), mode="edge") for curve in curves)
    rounds = int(np.argmin(pooled)) + 1 if estimators[0].early_stopping_rounds else longest
    for estimator, curve in zip(estimators, curves, strict=True):
        estimator.keep_rounds(min(rounds, len(curve)))
    return rounds
