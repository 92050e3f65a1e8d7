"""Refit the chosen members on all rows, where the folds left rows out or the user wants a quicker model."""

import math
from collections.abc import Sequence

from autoens.automl.problem import Problem
from autoens.config.settings import Settings
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFitter, Limits
from autoens.ensemble.member import Member
from autoens.ensemble.refit import refit
from autoens.events import Listener, Note
from autoens.search import Finalist, Plan

_MARGIN = 1.3


def _wanted(problem: Problem, settings: Settings) -> bool:
    """A holdout that the run chose, for lack of time, is too small to be worth a second fit."""
    asked = settings.validation
    return settings.collapse or (problem.needs_refit and any([asked.holdout, asked.time, asked.column]))


def refit_seconds(problem: Problem, settings: Settings, likely: Sequence[Finalist], workers: int) -> float:
    if not _wanted(problem, settings) or not likely:
        return 0.0
    share = sum(len(fold.train) for fold in problem.data.folds) / len(problem.data.truth)
    costs = [_MARGIN * finalist.trial.seconds / share for finalist in likely]
    return max(max(costs), (sum(costs) + max(costs)) / workers if len(costs) > workers else 0)


def final_members(
    problem: Problem,
    members: Sequence[Member],
    settings: Settings,
    fitter: CrossFitter,
    deadline: Deadline,
    listener: Listener,
    plan: Plan | None,
) -> tuple[list[Member], dict[str, Sequence[int]]]:
    """The members to serve, and the clock's readings for each that was refitted."""
    if not _wanted(problem, settings):
        return list(members), {}

    def attempt(member: Member) -> tuple[Member, Sequence[int]] | None:
        if plan is None:
            return refit(member, fitter, Limits(deadline, math.inf))
        readings = plan.refits.get(member.candidate.name)
        return None if readings is None else refit(member, fitter, Limits(replay=[readings]))

    results = list(zip(members, fitter.workers.pool.map(attempt, members), strict=True))
    if kept := [member.candidate.name for member, result in results if result is None]:
        listener(Note(f"Could not refit {', '.join(kept)} on all rows in time: their fold models stay."))
    else:
        listener(Note("Refitted each member on all rows."))
    served = [result[0] if result else member for member, result in results]
    return served, {member.candidate.name: result[1] for member, result in results if result}
