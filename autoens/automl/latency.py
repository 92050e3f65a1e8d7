"""Keep the time to predict one row within `budget.latency`."""

import statistics
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from autoens.automl.problem import Problem
from autoens.config.settings import Settings
from autoens.ensemble.combine import Combined
from autoens.ensemble.member import Member
from autoens.events import Listener, Note
from autoens.features import Table
from autoens.search import Record

_TIMED_ROWS = 5
_MARGIN = 1.3  # members that take turns push each other out of the cache


def combine_within_latency(
    problem: Problem,
    record: Record,
    settings: Settings,
    combine: Callable[[Record], Combined],
    listener: Listener,
) -> Combined:
    """What `combine` makes of the record's finalists, or of those that the limit leaves room for."""
    unlimited = combine(record)
    if (limit := settings.budget.latency) is None:
        return unlimited
    shared = _shared_seconds(problem, unlimited)
    costs = np.array([_member_seconds(problem, each.member, settings.collapse) for each in record.finalists])
    combined = unlimited
    if shared + costs[unlimited.used].sum() > limit:
        named = getattr(settings.ensemble, "weights", None)
        silent = [isinstance(named, dict) and named.get(each.trial.learner) == 0 for each in record.finalists]
        kept = _affordable(record, unlimited, np.where(silent, np.inf, costs), limit - shared)
        combined = combine(replace(record, finalists=[record.finalists[index] for index in kept]))
        combined = replace(combined, used=kept[combined.used])
    listener(Note(_describe(shared + costs[combined.used].sum(), limit, combined is unlimited, settings)))
    return combined


def _affordable(record: Record, unlimited: Combined, costs: np.ndarray, room: float) -> np.ndarray:
    """The best finalist that fits; then others, by weight for their time. If none fits, the fastest."""
    errors, weights = np.array([each.error for each in record.finalists]), np.zeros(len(costs))
    weights[unlimited.used] = unlimited.combiner.weights
    kept = [int(np.argmin(np.where(costs <= room, errors, np.inf) if costs.min() <= room else costs))]
    for index in np.lexsort((errors, -weights / costs)).tolist():
        if index not in kept and costs[kept].sum() + costs[index] <= room:
            kept.append(index)
    return np.sort(kept)


def _shared_seconds(problem: Problem, combined: Combined) -> float:
    """Reading a row, and combining its members' predictions."""
    predictions = [combined.predictions[:1]] * len(combined.used)
    return _row_seconds(
        problem, lambda row: combined.combiner(predictions, Table(problem.schema.encode(row).matrix, row))
    )


def _member_seconds(problem: Problem, member: Member, collapse: bool) -> float:
    served = replace(member, estimators=member.estimators[:1]) if collapse else member
    matrix = problem.data.table.matrix[:1]
    return _row_seconds(problem, lambda row: served.predict(Table(matrix, row)))


def _row_seconds(problem: Problem, work: Callable[[object], object]) -> float:
    """The median, as a first call pays for caches."""
    row, spent = problem.data.table[:1].source, []
    for _ in range(_TIMED_ROWS):
        started = time.perf_counter()
        work(row)
        spent.append(time.perf_counter() - started)
    return _MARGIN * statistics.median(spent)


def _describe(seconds: float, limit: float, whole: bool, settings: Settings) -> str:
    takes = f"One row takes about {1000 * seconds:.2g} ms to predict"
    if seconds <= limit:
        return f"{takes}{'' if whole else ', with slower members left out'} (budget.latency)."
    hint = "" if settings.collapse else " Try collapse=true."
    return f"{takes} with the fastest candidate alone, which misses budget.latency={limit:g}.{hint}"
