"""Which columns a run's ensemble relies on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from autoens.automl.outcome import Outcome
from autoens.deadline import Deadline
from autoens.explain.importance import Holdout, measure_importance
from autoens.explain.mixing import one_fold
from autoens.metrics.losses import ABSOLUTE, LOG, SQUARED
from autoens.report.charts import Axis

_SHOWN = 12
_LOSS_NAMES = {LOG: "log loss", SQUARED: "squared error", ABSOLUTE: "absolute error"}


@dataclass(frozen=True, eq=False)
class Drivers:
    table: pd.DataFrame  # as `measure_importance` gives it
    loss: float  # with nothing shuffled
    loss_name: str

    @classmethod
    def measure(cls, outcome: Outcome, deadline: Deadline) -> Self:
        loss, truth = outcome.problem.metric.loss, outcome.problem.data.validated_truth
        table = measure_importance(list(_holdouts(outcome)), loss, deadline)
        return cls(table, loss(truth.y, outcome.predictions, truth.weight), _LOSS_NAMES.get(loss, "loss"))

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


def _holdouts(outcome: Outcome) -> Iterator[Holdout]:
    """Each fold's rows, with the search's models of that fold: the final members may have seen all rows."""
    model, data = outcome.model, outcome.problem.data
    searched = {each.member.candidate.name: each.member for each in outcome.record.finalists}
    model = replace(model, members=tuple(searched[member.candidate.name] for member in model.members))
    for fold in range(data.validated_fold.max() + 1):  # not the repeats, which would count rows twice
        yield Holdout(one_fold(model, fold), data.split(fold)[1])
