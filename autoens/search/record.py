"""What a search leaves behind: a line for every trial, and the models and predictions of the best."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from autoens.ensemble.member import Member
from autoens.events import TrialFinished
from autoens.storing import stored_bytes


@dataclass(frozen=True, eq=False)
class Finalist:
    trial: TrialFinished
    member: Member
    predictions: np.ndarray  # out of fold
    error: float
    predict_seconds: float  # for each fold's model to predict its own validation rows
    is_start: bool
    readings: Sequence[Sequence[int]] = ()  # of the clock, by fold

    @cached_property
    def stored_bytes(self) -> int:
        """Others' estimators are not counted, as measuring them means storing them."""
        return 0 if self.member.estimators[0].isolated else stored_bytes(self.member)


@dataclass
class Record:
    keep: int
    trials: list[TrialFinished] = field(default_factory=list)
    finalists: list[Finalist] = field(default_factory=list)
    baseline: Finalist | None = None
    weights: dict[Finalist, float] = field(default_factory=dict)  # in a quick blend of the finalists so far

    @property
    def best(self) -> Finalist | None:
        return min(self.finalists, key=lambda finalist: finalist.error, default=None)

    def admit(self, newcomer: Finalist) -> None:
        """Keep each learner's starts and its best few trials.

        That bounds memory, and leaves the combiner fewer near-copies to overfit among.
        """
        self.finalists.append(newcomer)
        learner = newcomer.trial.learner
        tuned = [each for each in self.finalists if each.trial.learner == learner and not each.is_start]
        if len(tuned) > self.keep:
            self.finalists.remove(max(tuned, key=lambda finalist: finalist.error))

    def shed(self, most_bytes: float) -> bool:
        """Drop the least useful finalists until the rest fit, but never the best. Gives whether any went."""
        sizes = {each: each.stored_bytes + each.predictions.nbytes for each in self.finalists}
        spare = sorted(
            set(self.finalists) - {self.best}, key=lambda each: (-self.weights.get(each, 0), sizes[each])
        )
        while spare and sum(sizes[each] for each in self.finalists) > most_bytes:
            self.finalists.remove(spare.pop())
        return len(self.finalists) < len(sizes)

    def weight_of(self, learner: str) -> float:
        return sum(weight for finalist, weight in self.weights.items() if finalist.trial.learner == learner)
