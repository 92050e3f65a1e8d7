"""The line to the process in which MLflow lives.

In a process of its own, MLflow's seconds of importing and of creating a store overlap with training
instead of holding the GIL, and a store that hangs can be abandoned.
"""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

ANSWER = "\x1e"  # begins an answer, among whatever MLflow prints
_CLOSING_SECONDS = 15  # enough to create a store, which must not be cut off halfway
# Collecting garbage would take a fifth of the time of importing MLflow.
_PROGRAM = "import gc; gc.disable(); from autoens.tracking.logger import main; main()"
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # MLflow would try a server that is down for minutes
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "OPENBLAS_NUM_THREADS": "1",  # a pool that would only spin
}


class TrackingError(Exception):
    """The run could not be logged. Its model is not affected."""


class LoggerProcess:
    """Runs `autoens.tracking.logger`, which answers each line of JSON with one of its own."""

    def __init__(self) -> None:
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=_ENVIRONMENT | dict(os.environ),
            start_new_session=True,  # Ctrl-C is for the run, which then has something to log
        )
        self._sent = 0
        self._answers: list[bytes] = []
        self._ended = False
        self._changed = threading.Condition()
        self._outbox = ThreadPoolExecutor(1)  # a full pipe must not hold up the search
        self._complaint = "the logger was stopped"  # or the last line that it printed
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def unanswered(self) -> int:
        return 0 if self._ended else self._sent - len(self._answers)

    @property
    def starting(self) -> bool:
        return not (self._answers or self._ended)

    def send(self, kind: str, **content: Any) -> None:
        self._sent += 1
        self._outbox.submit(self._write, json.dumps([kind, content]).encode() + b"\n")

    def last_answer(self, timeout: float) -> Any:
        if not self._catch_up(timeout):
            self._process.kill()
            raise TrackingError(f"no answer in {timeout:g} s (tracking.timeout)")
        if len(self._answers) < self._sent:
            raise TrackingError(self._complaint)
        return json.loads(self._answers[-1])

    def close(self) -> None:
        """Hang up. The logger marks a run that it has begun and not finished as failed, and exits."""
        if self._sent == 0 or not self._catch_up(_CLOSING_SECONDS):
            self._process.kill()
        self._outbox.submit(self._process.stdin.close)
        self._outbox.shutdown()

    def _catch_up(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self.unanswered == 0, timeout)

    def _write(self, line: bytes) -> None:
        with suppress(BrokenPipeError):  # the logger has died, and `last_answer` will say why
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def _listen(self) -> None:
        with self._process.stdout as lines:
            for line in lines:
                _, is_answer, answer = line.partition(ANSWER.encode())
                with self._changed:
                    if is_answer:
                        self._answers.append(answer)
                    elif line.strip():
                        self._complaint = line.decode(errors="replace").strip()
                    self._changed.notify()
        self._process.wait()
        with self._changed:
            self._ended = True
            self._changed.notify()


class _SharedLogger:
    """Passes from each job of a sweep to the next in its process, so that MLflow starts once."""

    def __init__(self) -> None:
        self._idle: list[LoggerProcess] = []

    def take(self) -> LoggerProcess:
        return self._idle.pop() if self._idle else LoggerProcess()

    def hand_on(self, logger: LoggerProcess) -> None:
        self._idle.append(logger)

    def close(self) -> None:
        """A launcher's own processes need not call this: a logger ends when its pipe closes."""
        while self._idle:
            self._idle.pop().close()


SHARED_LOGGER = _SharedLogger()
