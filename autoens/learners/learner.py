"""What the rest of the package needs to know about a learner."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

_SET_BY_THE_RUN = {"random_state", "n_jobs"}


@dataclass(frozen=True)
class Learner:
    """Two scikit-learn estimators with `fit(view, y, sample_weight, deadline)`, `to_state` and `from_state`.

    A `boosted` learner has a `learning_rate`, takes `eval_set` and `eval_sample_weight`, and offers
    `validation_losses_`, `stopped_by_deadline_` and `keep_rounds`.
    """

    classifier: Any
    regressor: Any
    view: str
    boosted: bool = False

    def estimator_type(self, classify: bool) -> Any:
        return self.classifier if classify else self.regressor

    def parameter_names(self) -> set[str]:
        return {*self.classifier().get_params(), *self.regressor().get_params()} - _SET_BY_THE_RUN

    def check(self, params: Mapping[str, Any]) -> None:
        """Raise a `ValueError` for a value out of range, without fitting."""
        for classify in (True, False):
            self.build(classify, params, seed=0)._validate_params()

    def build(self, classify: bool, params: Mapping[str, Any], seed: int) -> Any:
        """An estimator for one thread. Parameters that only the other task has are left out."""
        estimator = self.estimator_type(classify)()
        wanted = {**params, "random_state": seed, "n_jobs": 1}
        return estimator.set_params(
            **{name: wanted[name] for name in estimator.get_params() if name in wanted}
        )


class StoredEstimator(BaseEstimator):
    """An estimator whose parameters and fitted attributes are all JSON values or arrays."""

    def to_state(self) -> dict[str, Any]:
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return {"params": self.get_params(), "fitted": fitted}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        estimator = cls(**state["params"])
        estimator.__dict__.update(
            {name: value for name, value in state["fitted"].items() if name.endswith("_")}
        )
        return estimator


class ProbabilityClassifier(ClassifierMixin):
    """A classifier that predicts its most probable class."""

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
