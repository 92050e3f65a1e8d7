"""What can reach a fit from outside, and must not cost its model: a signal, or a console that goes away."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from rich.console import Console

from autoens.deadline import Deadline

_ECHO_SECONDS = 0.5  # `timeout` and other wrappers pass on a signal that their child has had already


@contextmanager
def cancelled_by_signals(deadline: Deadline) -> Iterator[None]:
    """A first Ctrl-C or SIGTERM ends the search and keeps its work. A second ends the process."""
    heard: list[float] = []

    def hear(number: int, _: object) -> None:
        heard.append(time.monotonic())
        deadline.cancel()
        if heard[-1] - heard[0] > _ECHO_SECONDS:
            Console().show_cursor()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.signal(number, hear) for number in numbers}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


@contextmanager
def forgiving_output() -> Iterator[None]:
    """Ctrl-C also ends the `tee` that a run prints to, and a log file can fill its disk."""
    out: Any = _Forgiving(sys.stdout)
    err: Any = _Forgiving(sys.stderr)
    with redirect_stdout(out), redirect_stderr(err):
        yield


class _Forgiving:
    """A stream that falls silent once it cannot be written."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError:
            with suppress(OSError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())  # or Python's last flush would fail too
