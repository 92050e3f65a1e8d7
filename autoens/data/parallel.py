"""Arrow's work on blocks and columns, spread over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], most_threads: int = _MOST_THREADS
) -> Iterator[Result]:
    """As `map`, on threads. Unlike a pool's own, it takes only a few items ahead of its reader."""
    threads = min(pa.cpu_count(), most_threads)
    with ThreadPoolExecutor(threads, thread_name_prefix="autoens-reader") as pool:
        waiting = deque[Future[Result]]()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
