"""Spreading independent calls over threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from autoens.booster.native.memory import round_up
from autoens.cores import count_workers

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache  # counting reads the affinity mask and the container's quota
def count_threads(n_jobs: int) -> int:
    """Never more than there are cores, since a fit's helper threads spin while they wait."""
    return min(count_workers(n_jobs), count_workers(-1))


def spans(count: int, n_parts: int, multiple: int) -> list[tuple[int, int]]:
    """`range(count)` cut into at most `n_parts` (start, stop) pairs, at multiples of `multiple`."""
    if n_parts <= 1:
        return [(0, count)]
    step = round_up(-(-count // n_parts), multiple)
    return [(start, min(start + step, count)) for start in range(0, count, step)]


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item], n_threads: int) -> list[Result]:
    if n_threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))
