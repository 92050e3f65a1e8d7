"""Call a task on whichever worker Dask picks, and see it through that worker's death."""

import asyncio
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from typing import Any, Literal, TypeVar
from uuid import uuid4

from distributed import Future, KilledWorker
from distributed.protocol.pickle import dumps, loads

from autoens.deadline import Deadline
from autoens.execution.hosting import Unhosted, serve
from autoens.execution.leasing import Leases
from autoens.execution.sandbox import Sandbox

Result = TypeVar("Result")
Task = Callable[[Any, Sandbox, Deadline], Result]
Place = Literal["here", "there"]

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 0.4  # for a task that was told to stop to come back
_ATTEMPTS = 3
_SETTLING_SECONDS = 1.0  # in which a roll call finds out what went wrong


class _Interrupted(Exception):
    """The cluster failed the task, which may do better elsewhere."""


class Cluster:
    """The workers that hold `data`. Under a clock, `spare` threads here stand in until the first is ready."""

    def __init__(self, leases: Leases, data: Any, spare: int) -> None:
        self.data = data
        self.finished: list[Place] = []  # for each task
        self._leases, self._spare, self._starting = leases, spare, True
        self._busy, self._freed = Counter[Place](), threading.Condition()

    @property
    def busy(self) -> int:
        """The tasks that are under way."""
        with self._freed:
            return self._busy.total()

    def call(self, task: Task[Result], sandbox: Sandbox, deadline: Deadline, patient: bool) -> Result:
        """Unless `patient`, raises `TimeoutError` for a task that is not back soon after the deadline."""
        for _ in range(_ATTEMPTS):
            place = self._take_place(deadline)
            try:
                with suppress(_Interrupted):
                    if place == "here":
                        result = task(self.data, sandbox, deadline)
                    else:
                        result = self._call_there(task, deadline, patient)
                    self.finished.append(place)
                    return result
            finally:
                with self._freed:
                    self._busy[place] -= 1
                    self._freed.notify()
        self._leases.check()
        raise ChildProcessError(f"it lost its Dask worker {_ATTEMPTS} times")

    def _take_place(self, deadline: Deadline) -> Place:
        """No more are sent than can begin at once: a task's time runs from when it is sent."""
        with self._freed:
            while not (place := self._free_place(deadline)):
                self._freed.wait(_POLL_SECONDS)
            self._busy[place] += 1
            self._starting &= place == "here"
            return place

    def _free_place(self, deadline: Deadline) -> Place | None:
        if not deadline.cancelled:  # Ctrl-C ends workers that are still starting, and must leave a model
            self._leases.check()
        if deadline.expired():
            return "here"
        if self._busy["there"] < sum(self._leases.ready().values()):
            return "there"
        stands_in = self._starting and deadline.remaining() < math.inf
        return "here" if stands_in and self._busy["here"] < self._spare else None

    def _call_there(self, task: Task[Result], deadline: Deadline, patient: bool) -> Result:
        leases, ticket, grace = self._leases, f"autoens_fit-{uuid4().hex}", None
        client, workers = leases.client, set(leases.ready())
        if not workers or client.status != "running":
            raise _Interrupted
        arguments = leases.run, ticket, dumps(task), deadline.remaining()
        future = client.submit(serve, *arguments, key=ticket, workers=list(workers))
        loop = client.loop.asyncio_loop  # type: ignore[union-attr]
        arrival = asyncio.run_coroutine_threadsafe(_fetched(future), loop)
        try:
            while not wait([arrival], _POLL_SECONDS).done:
                leases.check()
                if workers.isdisjoint(leases.threads):  # Dask would wait for one of them to come back
                    raise _Interrupted
                if grace is None and deadline.expired():
                    leases.hurry(ticket)
                    grace = Deadline(None if patient else _GRACE_SECONDS)
                if grace and grace.expired():
                    raise TimeoutError
            if (error := arrival.exception()) is None:
                return loads(arrival.result())
            if future.status == "error" and not isinstance(error, Unhosted | KilledWorker):
                raise error
            time.sleep(min(_SETTLING_SECONDS, deadline.remaining()))
            raise _Interrupted
        finally:
            future.release()


async def _fetched(future: Future) -> bytes:
    return await future
