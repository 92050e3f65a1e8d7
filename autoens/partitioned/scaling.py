"""What a candidate that did well on the sample becomes on a partition, and what it will cost there."""

import math
from dataclasses import dataclass

from autoens.config.learners import LearnerSettings, Params
from autoens.features.made import BASIC_FEATURES
from autoens.learners.members import was_hurried
from autoens.search import Finalist
from autoens.search.space import confine
from autoens.search.tuner import FASTEST_RATE, pace

_MOST_LEAVES = 255
_DECENT_RATE = 0.1  # below which a booster gains little


@dataclass(frozen=True)
class Scaled:
    finalist: Finalist
    learner: LearnerSettings
    growth: float  # a partition's rows over those that the finalist learned from

    @property
    def ample_seconds(self) -> float:
        """For one partition."""
        if self._pace is None:
            return self.finalist.trial.seconds * self.growth
        return self._pace / self.learner.fixed.get("learning_rate", _DECENT_RATE)

    def is_worth(self, seconds: float, first: bool) -> bool:
        """A fit can hurry. A booster does so best, and is always tried if it would be the first."""
        if self._pace is None:
            return seconds > self.ample_seconds / 2
        return seconds > (0 if first else self._pace / FASTEST_RATE / 2)

    def params(self, seconds: float) -> Params:
        """More rows bear larger trees, and the rate is the lowest that converges in its time and rounds."""
        params = dict(self._found)
        if leaves := params.get("num_leaves"):
            searched = self.learner.ranges.get("num_leaves")
            most = searched.high if searched and not self.learner.portfolio else _MOST_LEAVES
            params["num_leaves"] = max(leaves, min(round(leaves * math.sqrt(self.growth)), most))
        if self._pace is not None:
            slowest = min(params["learning_rate"], _DECENT_RATE)
            steps = params["learning_rate"] * (self.finalist.trial.rounds or 0) * math.sqrt(self.growth)
            needed = max(self._pace / seconds, steps / params.get("n_estimators", math.inf))
            params["learning_rate"] = max(slowest, round(min(needed, FASTEST_RATE), 3))
        if seconds < self.ample_seconds and isinstance(features := params.get("features"), list):
            params["features"] = [name for name in features if name in BASIC_FEATURES]
        return confine(self.learner, params)

    @property
    def _found(self) -> Params:
        return self.finalist.member.candidate.params

    @property
    def _pace(self) -> float | None:
        """Of a booster. A round's time grows as the rows, and the work of converging as their root."""
        trial = self.finalist.trial
        if not (
            trial.rounds and self._found.get("learning_rate") and self._found.get("early_stopping_rounds")
        ):
            return None
        hurried = was_hurried(self.finalist.member.estimators[0])
        return pace(trial.seconds, trial.rounds, self._found, hurried) * self.growth**1.5
