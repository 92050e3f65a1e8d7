"""The candidates that a run tries first: an order learned on other tables, chosen by what this one is like."""

import numpy as np

from autoens.features import Examples

_SKEWED = 1.0


def traits(examples: Examples) -> set[str]:
    """What a portfolio's entry can ask of a table."""
    truth = examples.truth
    if truth.classify:
        return {"classes"}
    centred = truth.y - truth.y.mean()
    skewed = truth.y.min() >= 0 and np.mean(centred**3) > _SKEWED * centred.std() ** 3
    return {"amounts", "skewed"} if skewed else {"amounts"}
