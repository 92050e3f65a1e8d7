"""Processes for others' code, which may hang or crash, and can then be killed."""

import signal
import threading
from collections.abc import Callable
from concurrent.futures import wait
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from typing import Any, TypeVar

from joblib.externals.loky import ProcessPoolExecutor

from autoens.deadline import Deadline

Result = TypeVar("Result")

_POLL_SECONDS = 0.02
_IDLE_SECONDS = 30  # after which a process ends, so that none outlives a run that was killed
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class Sandbox:
    """Starts a process for each call that is under way at once, and keeps it for later calls."""

    def __init__(self) -> None:
        self._idle: list[ProcessPoolExecutor] = []
        self._all: list[ProcessPoolExecutor] = []
        self._lock = threading.Lock()

    def call(
        self, function: Callable[..., Result], arguments: tuple[Any, ...], seconds: float, within: Deadline
    ) -> Result:
        """Raises `TimeoutError` once the call has taken `seconds`, not counting the start of its process."""
        with self._lock:
            process = self._idle.pop() if self._idle else self._start()
        _await(process, _prepare, (function.__module__,), within)
        result = _await(process, function, arguments, Deadline(seconds, within))
        self._idle.append(process)
        return result

    def close(self) -> None:
        for process in self._all:
            process.shutdown(wait=False, kill_workers=True)

    def _start(self) -> ProcessPoolExecutor:
        self._all.append(ProcessPoolExecutor(max_workers=1, timeout=_IDLE_SECONDS, env=_ONE_THREAD))
        return self._all[-1]


def _await(
    process: ProcessPoolExecutor, function: Any, arguments: tuple[Any, ...], deadline: Deadline
) -> Any:
    try:
        future = process.submit(function, *arguments)
        while not wait([future], _POLL_SECONDS).done:
            if deadline.expired():
                raise TimeoutError
        return future.result()
    except BaseException as error:
        process.shutdown(wait=False, kill_workers=True)
        if isinstance(error, BrokenProcessPool | SystemExit):
            raise ChildProcessError("its process crashed") from error
        raise


def _prepare(module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run to act on
    import_module(module)
