"""One fit on all rows, in place of a member's fold models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from autoens.ensemble.building import build
from autoens.ensemble.crossfit import CrossFitter, Limits
from autoens.ensemble.folding import FoldTask
from autoens.ensemble.member import Member
from autoens.execution import ClusterLost
from autoens.learners.engineered import Engineered
from autoens.learners.members import was_hurried

_GROWTH = 0.5  # the best number of rounds grows about as the root of the rows


class Refit(NamedTuple):
    member: Member
    readings: Sequence[int]  # of the clock


def refit(member: Member, fitter: CrossFitter, limits: Limits, least_seconds: float = 0.0) -> Refit | None:
    """None where the fold models had better stay, as when the clock stops it before `least_seconds`."""
    candidate, data = member.candidate, fitter.data
    stopping = _stopping_params(member, len(data.truth) / np.mean([len(fold.train) for fold in data.folds]))
    estimator = build(candidate.kind, candidate.params | stopping, data.truth.classify, candidate.seed >> 1)
    try:
        fit = fitter.run(candidate, FoldTask(estimator, None, limits.of_fold(0, part=1.0)), limits.deadline)
    except ClusterLost:
        raise
    except Exception:  # a learner that fails now has still left good fold models
        return None
    if was_hurried(fit.estimator) and ("n_estimators" in stopping or fit.seconds < least_seconds):
        return None
    return Refit(replace(member, estimators=(fit.estimator,)), fit.readings)


def _stopping_params(member: Member, more_rows: float) -> dict[str, Any]:
    if member.rounds is None:
        return {}
    first = member.estimators[0]
    fitted = first.estimator_ if isinstance(first, Engineered) else first
    if hasattr(fitted, "refit_params"):
        return fitted.refit_params(member.rounds)
    rounds = member.rounds * (more_rows**_GROWTH if fitted.early_stopping_rounds else 1)
    return {"n_estimators": round(rounds), "early_stopping_rounds": None}
