"""Whose turn it is: openings in the portfolio's order, then learners by what they add to the blend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autoens.search.allowance import Purse
from autoens.search.record import Record
from autoens.search.tuner import Tuner

_SMALLEST_CHARGE = 0.005  # of all work, for any trial, or a cheap learner would flood the search
_FIRST_CHARGE = 0.05  # of all work, expected of a learner's first trial
_BENEFIT_OF_DOUBT = 0.15  # of its share, for a learner that has no weight in the ensemble


@dataclass(frozen=True)
class Turns:
    tuners: Sequence[Tuner]
    record: Record
    purse: Purse | None  # with no clock, learners share trials rather than seconds
    training_rows: int

    def first_untried(self) -> Tuner | None:
        untried = (tuner for tuner in self.tuners if tuner.has_more and tuner.proposed == 0)
        return min(untried, key=lambda tuner: tuner.openings[0].rank, default=None)

    def next(self) -> Tuner | None:
        able = [
            each for each in self.tuners if each.has_more and (not self.purse or self.purse.can_afford(each))
        ]
        owed = [tuner for tuner in able if tuner.openings and self._is_owed(tuner)]
        if not owed:
            return min(able, key=lambda tuner: self._spent(tuner) / self._share(tuner), default=None)
        if self.purse and any(tuner.proposed == 0 for tuner in owed):
            # An unlike learner is worth more than a second booster that has no time to converge.
            owed = [tuner for tuner in owed if tuner.proposed == 0 or not self.purse.is_dear(tuner)]
        return min(owed, key=lambda tuner: tuner.openings[0].rank)

    def waiting(self) -> float:
        """How many candidates are still to be tried."""
        return sum(math.inf if each.searches else len(each.openings) for each in self.tuners if each.has_more)

    def _is_owed(self, tuner: Tuner) -> bool:
        """The portfolio goes on with the learners that earn weight. The user's own all get their turn."""
        if not tuner.follows_portfolio:
            return tuner.proposed == 0 or bool(tuner.learner.each)
        sees_all_rows = self.training_rows <= (tuner.learner.fixed.get("max_rows") or math.inf)
        return (tuner.proposed == 0 and sees_all_rows) or self.record.weight_of(tuner.name) > 0

    def _share(self, tuner: Tuner) -> float:
        usual = tuner.learner.share / sum(each.learner.share for each in self.tuners)
        return _BENEFIT_OF_DOUBT * usual + math.sqrt(usual * self.record.weight_of(tuner.name))

    def _spent(self, tuner: Tuner) -> float:
        """Counting the trials under way and the one in question, each as dear as the last."""
        if self.purse is None:
            return tuner.proposed
        usual = tuner.costs[-1] if tuner.costs else _FIRST_CHARGE * self.purse.total_work
        costs = [*tuner.costs, *[usual] * (tuner.proposed - len(tuner.costs) + 1)]
        return sum(max(cost, _SMALLEST_CHARGE * self.purse.total_work) for cost in costs)
