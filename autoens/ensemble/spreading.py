"""One fold of a bagged candidate, with its copies fitted on several workers at once.

A copy follows from the seed and its number alone, so the result is that of one worker.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from autoens.deadline import Deadline
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.folding import FoldFit, FoldTask
from autoens.ensemble.methods.bagging import BaggingClassifier, BaggingRegressor, Share
from autoens.execution.sandbox import Sandbox
from autoens.learners.engineered import Engineered

Work = Callable[[Dataset, Sandbox, Deadline], FoldFit]
Caller = Callable[[Work], FoldFit]

_NEXT_PART = -1  # stands between the parts' readings of the clock, none of which is negative


def count_parts(task: FoldTask, idle_workers: int) -> int:
    """A fit that the clock shaped is replayed in the parts that it had."""
    if not isinstance(bagging := _unwrapped(task.estimator), BaggingClassifier | BaggingRegressor):
        return 1
    if task.limits.replay:
        return len(_parted(task.limits.replay))
    return max(min(idle_workers, bagging.n_estimators), 1)


def fit_in_parts(task: FoldTask, count: int, on_worker: Caller, here: Caller) -> FoldFit:
    """The workers fit the copies. What needs them all, such as weighing and predicting, is done here."""
    numbers, replay = range(_unwrapped(task.estimator).n_estimators), task.limits.replay
    tapes = _parted(replay) if replay else [replay] * count
    parts = [_Part(_with_share(task, Share(numbers[at::count], {}), tape)) for at, tape in enumerate(tapes)]
    with ThreadPoolExecutor(count) as waiting:
        fits = list(waiting.map(on_worker, parts))
    copies = {number: copy for fit in fits for number, copy in fit.estimator.items()}
    whole = here(_with_share(task, Share(range(0), copies), replay=()))
    for each in _unwrapped(whole.estimator), _unwrapped(whole.estimator, fitted=True):
        each._share = None
    readings = [reading for fit in fits for reading in (_NEXT_PART, *fit.readings)][1:]
    return replace(
        whole,
        readings=readings if any(fit.readings for fit in fits) else [],
        seconds=sum(fit.seconds for fit in (whole, *fits)),
        whole_seconds=sum(fit.whole_seconds for fit in (whole, *fits)),
    )


@dataclass(frozen=True)
class _Part:
    """Gives its copies, by number, in the estimator's place."""

    task: FoldTask

    def __call__(self, data: Dataset, sandbox: Sandbox, deadline: Deadline) -> FoldFit:
        fit = replace(self.task, predicts=False)(data, sandbox, deadline)
        return replace(fit, estimator=_unwrapped(fit.estimator, fitted=True)._share.copies)


def _with_share(task: FoldTask, share: Share, replay: Sequence[int] | None) -> FoldTask:
    estimator = deepcopy(task.estimator)
    _unwrapped(estimator)._share = share
    return replace(task, estimator=estimator, limits=replace(task.limits, replay=replay))


def _unwrapped(estimator: Any, fitted: bool = False) -> Any:
    if not isinstance(estimator, Engineered):
        return estimator
    return estimator.estimator_ if fitted else estimator.estimator


def _parted(readings: Sequence[int]) -> list[list[int]]:
    parts: list[list[int]] = [[]]
    for reading in readings:
        if reading == _NEXT_PART:
            parts.append([])
        else:
            parts[-1].append(reading)
    return parts
