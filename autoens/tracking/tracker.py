"""The run's side of tracking: it sends messages, and never waits until the model is saved.

MLflow lives in another process (`autoens.tracking.logger`). Its seconds of importing and of creating
a store then overlap with training instead of holding the GIL, and a store that hangs can be abandoned.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from autoens.config.settings import TrackingSettings
from autoens.events import Event, Note, SearchStarted, TrialFinished

_SQLITE = "sqlite:///"


class TrackingError(Exception):
    """The run could not be logged. Its model is not affected."""


@dataclass(frozen=True)
class Logged:
    run_id: str
    model_uri: str


class Tracker:
    def __init__(self, settings: TrackingSettings, config: dict[str, Any], name: str, folder: Path) -> None:
        self._settings, self._config, self._name, self._folder = settings, config, name, folder
        self._uri = _absolute(settings.uri)
        self._notes: list[str] = []
        self._started = False
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "autoens.tracking.logger"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={"MLFLOW_DISABLE_TELEMETRY": "true", **os.environ},
            start_new_session=True,  # Ctrl-C is for the run, which then has something to log
        )
        self._outbox = ThreadPoolExecutor(1)  # a full pipe must not hold up the search

    @property
    def viewer(self) -> str:
        """The command, or for a server the address, that shows the run."""
        if self._uri.startswith(("http:", "https:")):
            return _without_password(self._uri)
        uri = self._settings.uri if "://" in self._settings.uri else self._uri
        return f"mlflow ui --backend-store-uri {shlex.quote(_without_password(uri))}"

    def __call__(self, event: Event) -> None:
        match event:
            case Note():
                self._notes.append(event.text)
            case SearchStarted():
                self._started = True
                self._send(
                    "start",
                    uri=self._uri,
                    experiment=self._settings.experiment,
                    name=self._name,
                    params=dict(_parameters(self._config)) | asdict(event),
                    tags={"folder": str(self._folder)},
                    at=time.time(),
                )
            case TrialFinished():
                self._send("trial", trial=asdict(event), at=time.time())

    def finish(self, metrics: dict[str, Any], weights: dict[str, float], files: list[Path]) -> Logged:
        """Log the results, and wait for the store to have it all."""
        self._send(
            "finish",
            metrics=metrics,
            weights=weights,
            notes=self._notes,
            files=list(map(str, files)),
            model=str(self._folder / "model"),
            at=time.time(),
        )
        self._hang_up()
        try:
            self._process.wait(self._settings.timeout)
        except subprocess.TimeoutExpired:
            self._process.kill()
            raise TrackingError(f"no answer in {self._settings.timeout:g} s (tracking.timeout)") from None
        assert self._process.stdout
        if self._process.returncode:
            self._errors.seek(0)
            lines = self._errors.read().decode(errors="replace").splitlines()
            raise TrackingError(lines[-1] if lines else f"exit status {self._process.returncode}")
        return Logged(**json.loads(self._process.stdout.readlines()[-1]))

    def close(self) -> None:
        """Let go of the logger. It marks a run that it has begun and not finished as failed."""
        self._hang_up()
        if not self._started:
            self._process.kill()
        try:
            self._process.wait(self._settings.timeout)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._outbox.shutdown()
        for file in filter(None, [self._process.stdout, self._errors]):
            file.close()

    def _send(self, kind: str, **content: Any) -> None:
        self._outbox.submit(self._write, json.dumps([kind, content]).encode() + b"\n")

    def _write(self, line: bytes) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # the logger has died, and `finish` will say why
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def _hang_up(self) -> None:
        assert self._process.stdin
        self._outbox.submit(self._process.stdin.close)


def _absolute(uri: str) -> str:
    """A plain path is a SQLite file. MLflow needs that file's path to be absolute."""
    if uri.startswith(_SQLITE) or ("://" not in uri and not uri.startswith(("databricks", "file:"))):
        return f"{_SQLITE}{Path(uri.removeprefix(_SQLITE)).expanduser().absolute()}"
    return uri


def _without_password(uri: str) -> str:
    return re.sub(r"(://[^/:@]*):[^/]*@", r"\1:***@", uri)


def _parameters(config: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The config by dotted keys. A search space or a mapping of column names is one value, not hundreds."""
    for name, value in config.items():
        key = f"{prefix}{name}"
        if isinstance(value, dict) and key != "data.types" and not key.endswith(".search"):
            yield from _parameters(value, f"{key}.")
        elif key not in ("command", "model", "output") and prefix != "tracking.":
            yield key, value
