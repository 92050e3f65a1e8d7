"""A member of an ensemble: one learner with one setting, fitted once per fold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from autoens.learners import LEARNERS


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: str
    params: dict[str, Any]
    seed: int


@dataclass(frozen=True)
class Member:
    candidate: Candidate
    estimators: tuple[Any, ...]

    @property
    def view(self) -> str:
        return LEARNERS[self.candidate.kind].view

    def predict(self, view: Any) -> np.ndarray:
        """The mean over folds, which errs less than any one of them and needs no refit."""
        return np.array([predict(each, view) for each in self.estimators], dtype=np.float64).mean(axis=0)

    @cached_property
    def stored_bytes(self) -> int:
        return _array_bytes([estimator.to_state() for estimator in self.estimators])

    def to_state(self) -> dict[str, Any]:
        return vars(self.candidate) | {"estimators": [estimator.to_state() for estimator in self.estimators]}

    @classmethod
    def from_state(cls, state: dict[str, Any], classify: bool) -> Self:
        candidate = Candidate(state["name"], state["kind"], state["params"], state["seed"])
        estimator_type = LEARNERS[candidate.kind].estimator_type(classify)
        return cls(candidate, tuple(map(estimator_type.from_state, state["estimators"])))


def _array_bytes(state: Any) -> int:
    if isinstance(state, dict | list):
        return sum(map(_array_bytes, state.values() if isinstance(state, dict) else state))
    return state.nbytes if isinstance(state, np.ndarray) else 0


def predict(estimator: Any, view: Any) -> np.ndarray:
    """Probabilities from a classifier, numbers from a regressor."""
    return estimator.predict_proba(view) if is_classifier(estimator) else estimator.predict(view)
