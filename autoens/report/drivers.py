"""Which columns a run's ensemble relies on."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from autoens.automl.outcome import Outcome
from autoens.deadline import Deadline
from autoens.explain.importance import Holdout, measure_importance
from autoens.metrics.losses import ABSOLUTE, LOG, SQUARED
from autoens.report.charts import Axis

_SHOWN = 12
_LOSS_NAMES = {LOG: "log loss", SQUARED: "squared error", ABSOLUTE: "absolute error"}


@dataclass(frozen=True, eq=False)
class Drivers:
    table: pd.DataFrame  # as `measure_importance` gives it
    measured_on: str
    loss: float  # with nothing shuffled
    loss_name: str

    @classmethod
    def measure(cls, outcome: Outcome, deadline: Deadline) -> Self:
        holdouts, measured_on = _holdouts(outcome)
        loss, truth = outcome.problem.metric.loss, outcome.problem.data.validated_truth
        table = measure_importance(holdouts, loss, deadline)
        return cls(
            table,
            measured_on,
            loss(truth.y, outcome.predictions, truth.weight),
            _LOSS_NAMES.get(loss, "loss"),
        )

    @property
    def measured(self) -> pd.DataFrame:
        return self.table[self.table.rows > 0]

    @property
    def shown(self) -> pd.DataFrame:
        return self.measured[:_SHOWN]

    @property
    def clear(self) -> list[str]:
        """The columns whose importance is above zero beyond doubt."""
        return self.table.column[self.table.low > 0].tolist()

    @property
    def axis(self) -> Axis:
        return Axis.tight([0, *self.shown.high.clip(lower=0)])


def _holdouts(outcome: Outcome) -> tuple[list[Holdout], str]:
    """Each fold's rows with that fold's part of every member, where the run has kept those parts."""
    model, data = outcome.model, outcome.problem.data
    searched = {each.member.candidate.name: each.member for each in outcome.record.finalists}
    members = [searched.get(member.candidate.name, member) for member in model.members]
    if all(len(member.estimators) == len(data.folds) for member in members):
        holdouts = [
            Holdout(
                replace(
                    model,
                    members=tuple(replace(each, estimators=[each.estimators[fold]]) for each in members),
                ),
                data.split(fold)[1],
            )
            for fold in range(len(data.folds))
        ]
        return holdouts, "held-out"
    return [Holdout(model, data.examples)], "training"
