"""A member of an ensemble: one learner with one setting, fitted once per fold."""

from dataclasses import dataclass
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

    def to_state(self) -> dict[str, Any]:
        return vars(self.candidate) | {"estimators": [estimator.to_state() for estimator in self.estimators]}

    @classmethod
    def from_state(cls, state: dict[str, Any], classify: bool) -> Self:
        candidate = Candidate(state["name"], state["kind"], state["params"], state["seed"])
        estimator_type = LEARNERS[candidate.kind].estimator_type(classify)
        return cls(candidate, tuple(map(estimator_type.from_state, state["estimators"])))


def predict(estimator: Any, view: Any) -> np.ndarray:
    """Probabilities from a classifier, numbers from a regressor."""
    return estimator.predict_proba(view) if is_classifier(estimator) else estimator.predict(view)
