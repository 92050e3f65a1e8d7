"""The little that partitioned work asks of a Dask cluster."""

import math
import operator
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import dask
from distributed import Client, Future, KilledWorker, wait

from autoens.config.settings import Settings
from autoens.cores import count_workers
from autoens.deadline import Deadline
from autoens.errors import AutoensError
from autoens.execution import ClusterLost
from autoens.execution.cluster import open_client
from autoens.partitioned.pieces import Piece

Result = TypeVar("Result")

_POLL_SECONDS = 0.1
_STUCK_SECONDS = 15  # between two looks at the workers
_PIECES_AHEAD = 2  # for each thread
_CONFIG = {
    "dataframe.convert-string": False,
    "distributed.admin.large-graph-warning-threshold": "1TB",  # see `share`
}


@dataclass(frozen=True)
class Cluster:
    client: Client
    threads: int  # of all workers

    def worker_sizes(self) -> list[tuple[float, int]]:
        """Each worker's memory limit and threads."""
        return [(each["memory_limit"] or math.inf, each["nthreads"]) for each in self._workers()]

    def share(self, value: object) -> Future:
        """As a task's result, which the scheduler can make again. What is scattered dies with its worker."""
        return self.client.submit(partial(_same, value), pure=False)

    def map(self, function: Callable[[Piece], Result], pieces: Sequence[Piece]) -> Iterator[Result]:
        """Results in order, and only a few ahead of the reader, so that they do not pile up anywhere."""
        shared, running = self.share(function), deque[Future]()
        for piece in pieces:
            running.append(self.client.submit(operator.call, shared, piece, pure=False))
            if len(running) > _PIECES_AHEAD * self.threads:
                yield self._await(running.popleft())
        while running:
            yield self._await(running.popleft())

    def wait(self, futures: Sequence[Future], deadline: Deadline) -> None:
        """Until all have ended, or the deadline has passed or been cancelled."""
        look, was_stuck = Deadline(_STUCK_SECONDS), False
        while not (all(future.done() for future in futures) or deadline.expired()):
            with suppress(TimeoutError, CancelledError), self.client.as_current():
                wait(futures, _POLL_SECONDS)
            if self.client.status != "running":
                raise ClusterLost("Lost the Dask scheduler.")
            if look.expired():
                if (stuck := self._is_stuck()) and was_stuck:
                    raise ClusterLost("The Dask workers are gone, or have paused for lack of memory.")
                look, was_stuck = Deadline(_STUCK_SECONDS), stuck

    def _is_stuck(self) -> bool:
        """Dask would wait for ever."""
        workers = self._workers()
        busy = any(each["metrics"]["task_counts"].get("executing") for each in workers)
        return not workers or (not busy and any(each["status"] == "paused" for each in workers))

    def _workers(self) -> list[dict[str, Any]]:
        return list(self.client.scheduler_info(n_workers=-1)["workers"].values())

    def _await(self, future: Future) -> Any:
        self.wait([future], Deadline())
        return result_of(future)


@contextmanager
def open_cluster(settings: Settings) -> Iterator[Cluster]:
    executor, count = settings.executor, count_workers(settings.n_jobs)
    with dask.config.set(_CONFIG), open_client(executor.address, count, executor.worker_memory) as client:
        yield Cluster(client, sum(client.nthreads().values()))


def result_of(future: Future) -> Any:
    """Dask runs a lost worker's tasks again by itself. It gives up only on one that kills several."""
    try:
        return future.result()
    except KilledWorker as error:
        raise AutoensError(
            "Workers died on the same rows again and again, most likely for lack of memory. "
            "Give them more, raise executor.partitions, or write the table in smaller row groups."
        ) from error
    except CancelledError as error:
        raise ClusterLost("Lost the Dask scheduler.") from error


def _same(value: object) -> object:
    return value
