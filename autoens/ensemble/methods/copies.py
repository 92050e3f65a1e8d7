"""What bagging and AdaBoost share: their members are copies of one `estimator`."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from autoens.booster.estimators.base import TreeEstimator
from autoens.ensemble.methods.base import Ensemble
from autoens.ensemble.methods.grove import Grove, Trainer, trainer_for
from autoens.ensemble.methods.panel import Panel, Seat
from autoens.ensemble.methods.voters import template_for
from autoens.features import Examples, Table
from autoens.learners.constraints import COUNT
from autoens.learners.members import was_hurried


class Copies(Ensemble):
    estimator: Any
    n_estimators: int
    panel_: Panel | Grove

    _parameter_constraints: ClassVar = Ensemble._parameter_constraints | {
        "estimator": "no_validation",
        "n_estimators": [COUNT],
    }

    def _default_estimator(self) -> Any:
        raise NotImplementedError

    @property
    def _templates(self) -> list[Any]:
        return [self._default_estimator() if self.estimator is None else self.estimator]

    @property
    def estimator_(self) -> Any:
        if "panel_" not in vars(self):
            raise AttributeError("estimator_ needs a fit.")
        return self._templates[0]

    @property
    def estimators_(self) -> Sequence[Any]:
        """The fitted members. A classifier's classes are places in `classes_`."""
        return self.panel_.members

    @property
    def estimator_weights_(self) -> np.ndarray:
        return self.panel_.weights

    def _predict(self, table: Table) -> np.ndarray:
        return self.panel_.vote(table, self._n_threads)

    def _validate_params(self) -> None:
        super()._validate_params()
        self._check_member(self._templates[0])

    def _trainer(self, train: Examples, rule: str) -> Trainer:
        return trainer_for(template_for(self, self._templates[0]), train, self._n_classes, rule)

    def _seat(self, trainer: Trainer, seats: Sequence[Seat], weights: np.ndarray) -> None:
        self.panel_ = trainer.gather(seats, weights)
        self.stopped_by_deadline_ |= any(was_hurried(seat.member) for seat in seats)
        if isinstance(self.panel_, Grove):
            self._adopt([self.panel_.cart])
        else:
            self._adopt(seat.member for seat in seats if seat.columns is None)
            for member, columns in seats:
                if columns is not None and self.features_ and isinstance(member, TreeEstimator):
                    member.features_ = self.features_.among(columns.tolist())
