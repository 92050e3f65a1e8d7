"""Whether a table needs partitions, how many, and how large a sample."""

import math
from collections.abc import Sequence

from autoens.config.settings import Settings
from autoens.data.limits import LIMITS
from autoens.execution.memory import memory_free
from autoens.partitioned.pieces import ParquetTable

_USABLE = 0.8  # of its memory limit, past which Dask pauses a worker
_PROGRAM_BYTES = 450e6  # that a worker takes before it has any rows
_LEAST_ROOM = 100e6
# Times their own size that rows take: in an ordinary run, and as a partition comes out of the shuffle.
_RUN_COPIES, _SHUFFLE_COPIES = 4, 5
_SAMPLE_CELLS = 6_000_000
_SAMPLE_ROWS = 20_000, 300_000
_LARGEST_SAMPLE = 0.5  # of the table

WorkerSizes = Sequence[tuple[float, int]]  # each worker's memory limit and threads


def fits_in_memory(table: ParquetTable, settings: Settings, workers: WorkerSizes) -> bool:
    """An ordinary run has all of the table on the client, and on every worker."""
    limits = [settings.budget.memory or memory_free(), *(limit for limit, _ in workers)]
    small = table.rows <= LIMITS["rows"] and table.bytes <= LIMITS["bytes"]
    return small and _RUN_COPIES * table.bytes <= _room(min(limits))


def count_sampled(table: ParquetTable, settings: Settings) -> int:
    fewest, most = _SAMPLE_ROWS
    usual = min(max(_SAMPLE_CELLS // len(table.names), fewest), most, math.ceil(_LARGEST_SAMPLE * table.rows))
    return min(settings.executor.sample_rows or usual, table.rows)


def count_partitions(rows: int, row_bytes: float, sampled: int, workers: WorkerSizes) -> int:
    """As few as fit in memory. More keep all threads busy, while each is larger than the sample."""
    room = min(_room(limit) / count for limit, count in workers)
    needed = math.ceil(_SHUFFLE_COPIES * rows * row_bytes / room)
    threads = sum(count for _, count in workers)
    if needed > threads:
        return threads * math.ceil(needed / threads)
    return max(needed, min(threads, rows // sampled), 1)


def _room(limit: float) -> float:
    return max(_USABLE * limit - _PROGRAM_BYTES, _LEAST_ROOM)
