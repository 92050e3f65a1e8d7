"""How long each candidate may take, and the learning rate at which it converges in that time."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from autoens.config.learners import Params
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import Limits
from autoens.search.costs import preparing_seconds
from autoens.search.tuner import FASTEST_RATE, Proposal, Tuner

FIRST_MODEL_SECONDS = 0.4  # granted to the first candidate, even where the budget is spent
SHORTEST_SECONDS = 0.05  # that are worth starting a candidate for
USUAL_PARTS = 6  # into which the work that is left is cut, while there is plenty to try
_SMALLEST_SHARE = 0.07  # of all work: below it, candidates get too weak to be worth their number
_LARGEST_SHARE = 0.45  # of the work that is left, for a booster that needs more than its part
_DECENT_RATE = 0.12
USUAL_WEIGHT = 0.2  # in the ensemble; assumed until learners have been compared
_FIRST_SHARE = 0.08  # of all work, for a first model that only has to be usable and to show the pace
_OWN_PART = 0.8  # a candidate's claim beside 1 for each that waits; its learner's weight is added to it
_STILL_TO_SPEND = 0.5  # of the work that was promised to the candidates under way
_CROWDING = 1.5  # a candidate's later folds share the workers with another's
_UNNOTICED_SHARE = 0.06  # of all work, that preparing a table may take however short the fit
_FEWEST_SAMPLED = 50_000
_HEADROOM = 1.3  # between the predicted time of a fit and its allowance


@dataclass(frozen=True)
class Allowance:
    limits: Limits
    params: Params
    expected_seconds: float  # of work, over all folds
    most_rows: int | None = None
    threads: int = 1


@dataclass(frozen=True)
class Purse:
    """Work is seconds times workers."""

    deadline: Deadline
    seconds_left: Callable[[], float]
    total_work: float
    workers: int
    folds: int

    def grant(
        self, tuner: Tuner, proposal: Proposal, weight: float, waiting: float, promised: Sequence[float]
    ) -> Allowance:
        """`weight` is the learner's in the ensemble, and `waiting` counts the candidates after this one."""
        left = max(self.seconds_left() * self.workers - _STILL_TO_SPEND * sum(promised), 0.0)
        part = left * (_OWN_PART + weight) / min(waiting + _OWN_PART, USUAL_PARTS)
        work = max(part, _SMALLEST_SHARE * self.total_work)
        params, pace = proposal.params, tuner.expected_pace(proposal)
        if pace and weight > USUAL_WEIGHT:
            work = max(work, min(_HEADROOM * self.folds * pace / _DECENT_RATE, _LARGEST_SHARE * left))
        limits = self.limits(work)
        expected = min(tuner.costs[-1] if tuner.costs else math.inf, limits.fold_seconds * self.folds)
        if pace:
            needed = round(min(_HEADROOM * pace / limits.fold_seconds, FASTEST_RATE), 3)
            params = params | {"learning_rate": max(params["learning_rate"], needed)}
            expected = self.folds * min(pace / params["learning_rate"], limits.fold_seconds)
        return Allowance(limits, params, expected)

    def grant_first(self, proposal: Proposal) -> Allowance:
        work = max(_FIRST_SHARE * self.total_work, FIRST_MODEL_SECONDS)
        return Allowance(self.limits(work), proposal.params, work)

    def grant_baseline(self, proposal: Proposal, share: float) -> Allowance:
        work = share * self.total_work
        return Allowance(replace(self.limits(work), fewer_folds=True), proposal.params, work)

    def most_rows(self, kind: str, allowance: Allowance, rows: int, columns: int) -> int | None:
        """Making features and views cannot be hurried, so on a tight budget it is done for a sample.

        Sizes halve, so that candidates can share a sample.
        """
        seconds = preparing_seconds(kind, allowance.params, rows, columns)
        affordable = max(allowance.limits.fold_seconds / 2, _UNNOTICED_SHARE * self.total_work)
        if seconds <= affordable or rows <= _FEWEST_SAMPLED:
            return None
        return max(rows >> math.ceil(math.log2(seconds / affordable)), _FEWEST_SAMPLED)

    def is_dear(self, tuner: Tuner) -> bool:
        """Whether a booster's next fit may be unable to converge in a usual part of the work."""
        if not tuner.openings or "learning_rate" not in tuner.openings[0].params:
            return False
        pace = tuner.expected_pace(tuner.openings[0])
        return pace is None or self.folds * pace / _DECENT_RATE > self.total_work / USUAL_PARTS

    def limits(self, work: float) -> Limits:
        seconds = max(self.seconds_left(), SHORTEST_SECONDS)
        # A candidate's first fold runs alone.
        waves = 1 + math.ceil(_CROWDING * (self.folds - 1) / self.workers) if self.workers > 1 else self.folds
        return Limits(Deadline(seconds, self.deadline), min(work / self.folds, seconds / waves))

    def can_afford(self, tuner: Tuner) -> bool:
        """A fit can hurry, so half of what a usual one took is enough."""
        usual = statistics.median_high(tuner.fold_costs or [0]) * self.folds
        return usual / 2 < self.seconds_left() * min(self.workers, self.folds)
