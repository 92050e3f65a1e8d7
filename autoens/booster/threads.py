"""Spreading independent calls over threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib

from autoens.booster.native.memory import round_up

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache  # counting reads the affinity mask and the container's quota
def count_threads(n_jobs: int) -> int:
    """`n_jobs` as joblib reads it (-1 is every core), but never more threads than cores."""
    cores = joblib.cpu_count()
    return max(1, min(n_jobs, cores) if n_jobs > 0 else cores + 1 + n_jobs)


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
