"""Keep a run's data on each of a cluster's workers, as they come and go."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from queue import SimpleQueue
from typing import Any
from uuid import uuid4

from distributed import Client, Future
from distributed.protocol.pickle import dumps

from autoens.deadline import Deadline
from autoens.errors import AutoensError, one_line
from autoens.execution.cluster import ANSWER_SECONDS, START_SECONDS, check_workers
from autoens.execution.hosting import Lease, count_tasks, hurry
from autoens.execution.threads import ClusterLost

_TICK_SECONDS = 0.05
_ROLL_CALL_SECONDS = 0.5
_EMPTY_SECONDS = 30  # for which a cluster may have no workers, as when all restart
_MOST_DEATHS = 2  # for each worker, in a row, before it held the table
_MORE_MEMORY = "Give the workers more memory (executor.worker_memory, or a lower n_jobs)."


class Leases:
    """All that waits for the scheduler happens on one thread, so that no caller outstays its deadline."""

    client: Client  # once any worker is ready

    def __init__(self, connect: Callable[[], AbstractContextManager[Client]], cargo: tuple[Any, ...]) -> None:
        self.run, self._connected = uuid4().hex, threading.Event()
        self.threads: dict[str, int] = {}  # of each worker in the cluster
        self._cargo, self._leases = cargo, dict[str, Future]()
        self._served, self._deaths = set[str](), 0
        self._to_hurry: SimpleQueue[str] = SimpleQueue()
        self._failure: AutoensError | None = None
        self._closed, self._starting = threading.Event(), Deadline(START_SECONDS)
        self._keeper = threading.Thread(target=self._keep, args=(connect,), name="autoens-dask", daemon=True)
        self._keeper.start()

    def count_threads(self) -> int:
        """Waits for the connection, and raises what kept it from being made."""
        self._connected.wait(self._starting.remaining())
        if self._failure:
            raise self._failure
        self.check()
        return max(sum(self.threads.values()), 1)

    def ready(self) -> dict[str, int]:
        """The threads of each worker that holds the data and has loaded the kernels."""
        threads, leases = self.threads, self._leases
        return {at: threads[at] for at in threads if at in leases and leases[at].status == "finished"}

    def check(self) -> None:
        """Whatever went wrong, it must not pass for the fault of the fit that asks."""
        if self._failure:
            raise ClusterLost(str(self._failure)) from self._failure
        if not self._connected.is_set():
            if self._starting.expired():
                raise ClusterLost(f"The Dask cluster did not start within {START_SECONDS} seconds.")
        elif self.client.status != "running":
            raise ClusterLost("Lost the Dask scheduler.")

    def hurry(self, ticket: str) -> None:
        self._to_hurry.put(ticket)

    def close(self, seconds: float) -> None:
        """What is not done within `seconds` goes on behind, or ends with this process."""
        self._closed.set()
        self._keeper.join(seconds)

    def _keep(self, connect: Callable[[], AbstractContextManager[Client]]) -> None:
        try:
            with connect() as self.client:
                self.threads = self.client.nthreads()
                self._connected.set()
                try:
                    self._attend()
                except Exception as error:  # told now, as closing a client that has no scheduler is slow
                    cause = "" if isinstance(error, OSError) else f" ({one_line(error)})"
                    lost = ClusterLost(f"Lost the Dask scheduler{cause}.")
                    self._failure = error if isinstance(error, AutoensError) else lost
        except Exception as error:
            failed = AutoensError(f"The Dask cluster did not start ({one_line(error)}).")
            self._failure = self._failure or (error if isinstance(error, AutoensError) else failed)
        finally:
            self._cargo, self._leases = (), {}
            self._connected.set()

    def _attend(self) -> None:
        roll_call, patience = Deadline(0), Deadline(_EMPTY_SECONDS)
        while not self._closed.wait(_TICK_SECONDS):
            if tickets := [self._to_hurry.get() for _ in range(self._to_hurry.qsize())]:
                ready = list(self.ready())
                self.client.run(
                    hurry,
                    self.run,
                    tickets,
                    workers=ready,
                    on_error="ignore",
                    callback_timeout=ANSWER_SECONDS,
                )
            if not roll_call.expired():
                continue
            self._call_roll()
            roll_call = Deadline(_ROLL_CALL_SECONDS)
            if self.threads and not self._are_all_stalled():
                patience = Deadline(_EMPTY_SECONDS)
            elif patience.expired() and self.threads:
                raise ClusterLost(f"Every Dask worker has paused for lack of memory. {_MORE_MEMORY}")
            elif patience.expired():
                raise ClusterLost(f"The Dask cluster has had no workers for {_EMPTY_SECONDS} seconds.")

    def _are_all_stalled(self) -> bool:
        """A worker that is short of memory pauses. Once its last fit has ended, nothing will free more."""
        client = self.client
        if client.sync(client.scheduler.ncores_running, callback_timeout=ANSWER_SECONDS):  # type: ignore[union-attr]
            return False
        busy = client.run(count_tasks, on_error="ignore", callback_timeout=ANSWER_SECONDS)
        return not any(busy.values())

    def _count_deaths(self, earlier: dict[str, int]) -> None:
        """A worker that the table does not fit in is restarted, and would be sent it without end."""
        self._deaths = (
            0 if self.ready() else self._deaths + len(earlier.keys() - self.threads.keys() - self._served)
        )
        if earlier and self._deaths > _MOST_DEATHS * len(earlier):
            raise ClusterLost(f"The Dask workers keep dying as they load the table. {_MORE_MEMORY}")
        self._served.update(self.ready())

    def _call_roll(self) -> None:
        earlier, self.threads = self.threads, self.client.nthreads(callback_timeout=ANSWER_SECONDS)
        self._count_deaths(earlier)
        self._leases = {
            at: lease
            for at, lease in self._leases.items()
            if at in self.threads and lease.status not in ("lost", "cancelled")
        }
        if new := [at for at in self.threads if at not in self._leases]:
            with suppress(OSError):  # a worker left meanwhile, and the next roll call tries again
                self._supply(new)
        elif self._leases and all(lease.status == "error" for lease in self._leases.values()):
            worker, lease = next(iter(self._leases.items()))
            if worker in self.client.nthreads(callback_timeout=ANSWER_SECONDS):  # and has not just died
                raise ClusterLost(f"No Dask worker could take the table ({one_line(lease.exception())}).")

    def _supply(self, workers: list[str]) -> None:
        """One copy leaves this process, and Dask passes it on among the workers."""
        check_workers(self.client, workers)
        pickled = dumps(self._cargo)
        sent = self.client.scatter(pickled, workers=workers, hash=False)
        self._leases = self._leases | {
            at: self.client.submit(Lease, self.run, sent, workers=[at], actor=True, pure=False)
            for at in workers
        }
