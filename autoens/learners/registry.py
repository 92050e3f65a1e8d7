"""The learners, by the `kind` that names them in YAML."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_SET_BY_THE_RUN = {"random_state", "n_jobs"}


@dataclass(frozen=True)
class Learner:
    classifier: Any
    regressor: Any

    def parameter_names(self) -> set[str]:
        estimators = self.classifier(), self.regressor()
        return {name for each in estimators for name in each.get_params(deep=False)} - _SET_BY_THE_RUN

    @property
    def takes_objective(self) -> bool:
        return "objective" in self.parameter_names()

    def build(self, classify: bool, params: Mapping[str, Any], seed: int) -> Any:
        """An estimator for one thread. Parameters that only the other task has are left out."""
        estimator = (self.classifier if classify else self.regressor)()
        wanted = {**params, "random_state": seed, "n_jobs": 1}
        known = estimator.get_params(deep=False)
        return estimator.set_params(**{name: wanted[name] for name in known if name in wanted})


LEARNERS: dict[str, Learner] = {}


def register(kind: str, classifier: Any, regressor: Any) -> None:
    """`conf/learners/kind/` has a file for each kind, with its defaults and search space."""
    LEARNERS[kind] = Learner(classifier, regressor)
