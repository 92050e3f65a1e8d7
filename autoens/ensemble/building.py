"""From a kind and its parameters, as YAML gives them, to an estimator."""

from collections.abc import Mapping
from typing import Any

from autoens.learners import LEARNERS
from autoens.learners.engineered import engineer


def build(kind: str, params: Mapping[str, Any], classify: bool, seed: int) -> Any:
    """Any learner takes `features` and `target`, which wrap it in what is made inside each fold."""
    estimator = LEARNERS[kind].build(classify, params, seed)
    return engineer(estimator, params.get("features"), params.get("target"), seed)
