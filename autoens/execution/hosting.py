"""A run's share of one Dask worker: its data, with all that fits have made of it, and a sandbox."""

import weakref
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from distributed import Worker, get_worker
from distributed.protocol.pickle import dumps, loads
from threadpoolctl import threadpool_limits

from autoens.deadline import Deadline
from autoens.execution.memory import memory_in_use, release_memory
from autoens.execution.sandbox import Sandbox

_TIGHT = 0.6  # of a worker's memory limit; Dask pauses it at 0.8


class Unhosted(Exception):
    """The worker has restarted since it was given the data."""


@dataclass(frozen=True)
class _Host:
    data: Any
    sandbox: Sandbox = field(default_factory=Sandbox)
    run: Deadline = field(default_factory=Deadline)
    stops: dict[str, Deadline] = field(default_factory=dict)  # by ticket

    def stop_of(self, ticket: str) -> Deadline:
        """The word to stop may arrive before the task does."""
        return self.stops.setdefault(ticket, Deadline(within=self.run))


_HOSTS: dict[str, _Host] = {}


class Lease:
    """Keeps a run on this worker for as long as Dask keeps the lease.

    It is an actor, which Dask neither moves nor spills, and drops when the client leaves or dies.
    """

    def __init__(self, run: str, pickled: bytes) -> None:
        data, warm_up = loads(pickled)
        warm_up()
        _HOSTS[run] = _Host(data)
        weakref.finalize(self, _evict, run, threadpool_limits(1).restore_original_limits)


def serve(run: str, ticket: str, pickled: bytes, seconds: float) -> bytes:
    """Bytes pass through Dask untouched, and are unpickled off its event loop, into aligned arrays."""
    if (host := _HOSTS.get(run)) is None:
        raise Unhosted
    try:
        result = loads(pickled)(host.data, host.sandbox, Deadline(seconds, host.stop_of(ticket)))
        return dumps(result)
    finally:
        host.stops.pop(ticket, None)
        if (limit := get_worker().memory_manager.memory_limit) and memory_in_use() > _TIGHT * limit:
            host.data.forget_features()
            release_memory()


def hurry(run: str, tickets: Collection[str]) -> None:
    if host := _HOSTS.get(run):
        for ticket in tickets:
            host.stop_of(ticket).cancel()


def count_tasks(dask_worker: Worker) -> int:
    return dask_worker.state.executing_count


def _evict(run: str, restore_thread_limits: Callable[[], None]) -> None:
    restore_thread_limits()
    if host := _HOSTS.pop(run, None):
        host.run.cancel()
        host.sandbox.close()
        del host
        release_memory()
