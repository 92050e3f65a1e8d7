"""A learner together with the features that are made for it inside each fold."""

from typing import Any


def engineer(estimator: Any, features: Any, target: Any, seed: int) -> Any:
    return estimator
