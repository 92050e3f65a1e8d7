"""Refit the chosen members on all rows, where the folds left rows out or the user wants a quicker model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from autoens.automl.problem import Problem
from autoens.config.settings import Settings
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFitter, Limits
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.member import Member
from autoens.ensemble.refit import Refit, refit
from autoens.events import Listener, Note
from autoens.search import Cache, Finalist, Plan

_MARGIN = 1.8  # as a booster gets more rounds on more rows, and features are made afresh
_FITTING_PART = 0.9  # of the time left, as a fit stops a little after its deadline
_LEAST_EFFORT = 0.5  # of its expected time, below which a hurried refit is worse than the fold models
_SMALL_HOLDOUT = 0.11  # of a large table


def refit_seconds(problem: Problem, settings: Settings, likely: Sequence[Finalist], workers: int) -> float:
    if not _wanted(problem, settings) or not likely:
        return 0.0
    costs = [_cost(finalist, problem.data) for finalist in likely]
    return _MARGIN * _span([*costs, max(costs)], workers)  # a trial that is under way may yet join them


@dataclass(frozen=True)
class Collapsing:
    problem: Problem
    settings: Settings
    fitter: CrossFitter
    listener: Listener
    cache: Cache | None = None

    def __call__(
        self, chosen: Sequence[Finalist], deadline: Deadline, plan: Plan | None
    ) -> tuple[list[Member], dict[str, Sequence[int]]]:
        """The members to serve, and the clock's readings for each that was refitted."""
        if not _wanted(self.problem, self.settings):
            if _is_due(self.problem, self.settings):
                self.listener(
                    Note("The table is large, so the members are not refitted on the held-out rows.")
                )
            return [finalist.member for finalist in chosen], {}
        results = self._replay(chosen, plan) if plan else self._refit(chosen, deadline)
        done = {result.member.candidate.name: result for result in results if result}
        if kept := ", ".join(each.trial.name for each in chosen if each.trial.name not in done):
            self.listener(Note(f"Could not refit {kept} on all rows in time: their fold models stay."))
        else:
            self.listener(Note("Refitted each member on all rows."))
        members = [done.get(finalist.trial.name, finalist).member for finalist in chosen]
        return members, {name: result.readings for name, result in done.items()}

    def _refit(self, chosen: Sequence[Finalist], deadline: Deadline) -> list[Refit | None]:
        """The longest begin first. Each has its share of the time, so that none can starve the others."""
        workers, costs = self.fitter.workers, {each: _cost(each, self.fitter.data) for each in chosen}
        stretch = _FITTING_PART * deadline.remaining() / _span(list(costs.values()), workers.count)

        def attempt(finalist: Finalist) -> Refit | None:
            if self.fitter.data.table.is_large and finalist.member.candidate.most_rows:
                return None  # all rows are more than its time or its memory allowed
            limits = Limits(deadline, max(stretch, 1) * costs[finalist])
            run = partial(refit, finalist.member, self.fitter, limits, _LEAST_EFFORT * costs[finalist])
            return self.cache.refit(finalist.member, run, deadline) if self.cache else run()

        return list(workers.pool.map(attempt, sorted(chosen, key=costs.__getitem__, reverse=True)))

    def _replay(self, chosen: Sequence[Finalist], plan: Plan) -> list[Refit | None]:
        def repeat(finalist: Finalist) -> Refit | None:
            readings = plan.refits.get(finalist.trial.name)
            return (
                None if readings is None else refit(finalist.member, self.fitter, Limits(replay=[readings]))
            )

        return list(self.fitter.workers.pool.map(repeat, chosen))


def _wanted(problem: Problem, settings: Settings) -> bool:
    return _is_due(problem, settings) and not _is_needless(problem.data)


def _is_due(problem: Problem, settings: Settings) -> bool:
    """A holdout that the run chose, for lack of time, is too small to be worth a second fit."""
    asked = settings.validation
    return settings.collapse or (problem.needs_refit and any([asked.holdout, asked.time, asked.column]))


def _is_needless(data: Dataset) -> bool:
    """On a large table one fit takes most of the budget, and a second would add few rows."""
    return data.table.is_large and len(data.validated) <= _SMALL_HOLDOUT * len(data.truth)


def _cost(finalist: Finalist, data: Dataset) -> float:
    """The seconds of one fit on all rows."""
    return finalist.trial.seconds * len(data.truth) / sum(len(fold.train) for fold in data.folds)


def _span(costs: Sequence[float], workers: int) -> float:
    """The seconds in which the workers get through these fits."""
    longest = max(costs)
    return longest if len(costs) <= workers else (sum(costs) + (workers - 1) * longest) / workers
