"""A model's members keep only what they need to predict."""

from copy import copy
from dataclasses import replace
from typing import Any

from autoens.booster.estimators.base import TreeEstimator
from autoens.ensemble.member import Member
from autoens.learners.engineered import Engineered


def slimmed(member: Member) -> Member:
    return replace(member, estimators=tuple(map(_slimmed, member.estimators)))


def _slimmed(estimator: Any) -> Any:
    if isinstance(estimator, Engineered):
        estimator = copy(estimator)
        estimator.estimator_ = _slimmed(estimator.estimator_)
    return estimator.slimmed() if isinstance(estimator, TreeEstimator) else estimator
