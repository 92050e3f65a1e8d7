"""Processes for others' code, which may hang or crash, and can then be killed."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import psutil
from joblib.externals.loky import ProcessPoolExecutor

from autoens.deadline import Deadline
from autoens.execution.memory import memory_in_use

Result = TypeVar("Result")

_POLL_SECONDS = 0.02
_ORPHAN_SECONDS = 0.2  # for which a process may outlive a run that was killed
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class Sandbox:
    """Starts a process for each call that is under way at once, and keeps it for later calls."""

    def __init__(self) -> None:
        self._idle: SimpleQueue[_Process] = SimpleQueue()
        self._started: list[_Process] = []

    def call(
        self, function: Callable[..., Result], arguments: tuple[Any, ...], seconds: float, within: Deadline
    ) -> Result:
        """Raises `TimeoutError` once the call has taken `seconds`, not counting the start of its process."""
        try:
            process = self._idle.get_nowait()
        except Empty:
            self._started.append(process := _Process())
        try:
            process.pid = process.call(_prepare, (function.__module__,), within)
            return process.call(function, arguments, Deadline(seconds, within))
        finally:
            if process.alive:
                self._idle.put(process)

    def memory_in_use(self) -> int:
        return sum(memory_in_use(each.pid) for each in self._started if each.alive and each.pid)

    def close(self) -> None:
        for process in self._started:
            process.kill()


class _Process:
    def __init__(self) -> None:
        # A Dask worker is a daemon, which may have no children lest they be orphaned. Ours end with it.
        multiprocessing.current_process().daemon = False
        self._executor = ProcessPoolExecutor(1, initializer=_detach, initargs=(os.getpid(),), env=ONE_THREAD)
        self.alive, self.pid = True, 0

    def call(self, function: Callable[..., Result], arguments: tuple[Any, ...], deadline: Deadline) -> Result:
        try:
            future = self._executor.submit(function, *arguments)
            while not wait([future], _POLL_SECONDS).done:
                if deadline.expired():
                    raise TimeoutError
            return future.result()
        except TimeoutError:
            self.kill()
            raise
        except (BrokenProcessPool, SystemExit, KeyboardInterrupt) as error:  # none is the run's own
            self.kill()
            raise ChildProcessError("its process crashed or exited") from error

    def kill(self) -> None:
        self.alive = False
        self._executor.shutdown(wait=False, kill_workers=True)


def leave_signals_to_parent() -> None:
    """Ctrl-C and a wrapper's SIGTERM go to a whole group of processes, but are for the run to act on."""
    os.setsid()


def _detach(parent: int) -> None:
    """End with the run however it ends, and take along whatever the learner has started."""

    def end_with(run: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            while run.is_running() and run.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_ORPHAN_SECONDS)
        os.killpg(os.getpid(), signal.SIGKILL)

    leave_signals_to_parent()
    threading.Thread(target=end_with, args=(psutil.Process(parent),), daemon=True).start()


def _prepare(module: str) -> int:
    import_module(module)
    return os.getpid()
