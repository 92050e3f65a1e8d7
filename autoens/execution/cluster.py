"""A checked client of a Dask cluster: the user's own, or one that lives and dies with this process.

This module needs the extra, so call `require_extra` before importing it.
"""

import logging
import os
import warnings
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pkgutil import resolve_name
from typing import Any

import dask
import psutil
from distributed import Client, LocalCluster, Worker
from distributed.system import MEMORY_LIMIT
from distributed.versions import VersionMismatchWarning

from autoens import __version__
from autoens.errors import ConfigError, one_line
from autoens.execution.sandbox import ONE_THREAD, leave_signals_to_parent

_CONNECT_SECONDS = 4
ANSWER_SECONDS = 20  # after which a silent scheduler counts as lost
START_SECONDS = 90  # for a local cluster
_LOOPBACK = "127.0.0.1"
_LOCAL_CONFIG = {
    "distributed.worker.multiprocessing-method": "loky",  # "spawn" would run the user's script again
    "distributed.nanny.pre-spawn-environ": ONE_THREAD,  # without Dask's eager trimming, which slows NumPy
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def open_client(address: str | None, count: int, worker_memory: int | None = None) -> Iterator[Client]:
    """With no address, of `count` local workers that have one thread each. All are up on entry."""
    opened = _join(address) if address else _start(count, worker_memory)
    with _unlogged(), opened as client:
        yield client


def local_worker_memory(count: int, worker_memory: int | None = None) -> int:
    return worker_memory or MEMORY_LIMIT // count


def check_workers(client: Client, workers: Collection[str]) -> None:
    """The question needs only the standard library, so that a worker without autoens can answer it."""
    versions = client.run(
        resolve_name,
        "autoens:__version__",
        workers=list(workers),
        on_error="return",
        callback_timeout=ANSWER_SECONDS,
    )
    for worker, version in versions.items():
        if version != __version__ and not isinstance(
            version, OSError
        ):  # which is a worker that has just left
            found = f"has autoens {version}" if isinstance(version, str) else "cannot import autoens"
            raise ConfigError(
                f"The worker {worker} {found}. Install autoens {__version__} on every worker "
                "of executor.address."
            )


class _Impatient(Client):
    """Dask's own would wait for ever on a port where something else listens in silence."""

    def start(self, **options: Any) -> None:
        super().start(callback_timeout=_CONNECT_SECONDS + 1, **options)


@contextmanager
def _join(address: str) -> Iterator[Client]:
    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            client = _Impatient(address, timeout=_CONNECT_SECONDS, set_as_default=False, name="autoens")
    except Exception as error:  # whatever listens there may answer anything
        cause = "" if isinstance(error, OSError) else f" ({one_line(error)})"
        raise ConfigError(f"No Dask scheduler answers at executor.address={address}{cause}.") from error
    try:
        if not (workers := client.nthreads()):
            raise ConfigError(f"The cluster at executor.address={address} has no workers. Start some first.")
        check_workers(client, workers)
        yield client
    finally:
        with suppress(OSError):  # the scheduler may be gone
            client.close(timeout=_CONNECT_SECONDS)


@contextmanager
def _start(count: int, worker_memory: int | None) -> Iterator[Client]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_LOCAL_CONFIG))
        stack.enter_context(_environment_restored())
        cluster = LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            memory_limit=local_worker_memory(count, worker_memory),
            host=_LOOPBACK,
            security=True,  # throwaway keys, or any user of this machine could run code on the workers
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},  # or it takes the usual port
            silence_logs=logging.CRITICAL,
            death_timeout=START_SECONDS,
            preload=[__name__],
        )
        stack.enter_context(cluster)
        stack.callback(_kill_workers, cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))


def dask_setup(worker: Worker) -> None:
    """Dask calls this in each local worker, as it starts."""
    leave_signals_to_parent()


def _kill_workers(cluster: LocalCluster) -> None:
    """They hold nothing worth keeping, and asking them to close takes seconds of the budget."""
    for nanny in cluster.workers.values():
        nanny.close_gracefully()  # which only tells it not to start another
        if pid := nanny.pid:
            with suppress(psutil.NoSuchProcess):
                psutil.Process(pid).kill()


@contextmanager
def _unlogged() -> Iterator[None]:
    """Dask logs pages of tracebacks for what the run survives, or raises as one line."""
    log = logging.getLogger("distributed")
    usual = log.handlers, log.propagate
    log.handlers, log.propagate = [logging.NullHandler()], False
    try:
        yield
    finally:
        log.handlers, log.propagate = usual


@contextmanager
def _environment_restored() -> Iterator[None]:
    """Dask sets its workers' variables in this process, for them to inherit."""
    usual = {name: os.environ.get(name) for name in (*ONE_THREAD, "PYTHONHASHSEED", "__DASK_PARENT_PID")}
    try:
        yield
    finally:
        for name, value in usual.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
