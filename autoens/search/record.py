"""What a search leaves behind: a line for every trial, and the models and predictions of the best."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from autoens.ensemble.member import Member
from autoens.events import TrialFinished
from autoens.storing import stored_bytes


@dataclass(frozen=True)
class Finalist:
    trial: TrialFinished
    member: Member
    predictions: np.ndarray  # out of fold
    error: float
    predict_seconds: float  # for each fold's model to predict its own validation rows
    is_start: bool

    @cached_property
    def stored_bytes(self) -> int:
        return stored_bytes(self.member)


@dataclass
class Record:
    keep: int
    trials: list[TrialFinished] = field(default_factory=list)
    finalists: list[Finalist] = field(default_factory=list)
    baseline: Finalist | None = None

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
            worst = max(tuned, key=lambda finalist: finalist.error)
            self.finalists = [each for each in self.finalists if each is not worst]
