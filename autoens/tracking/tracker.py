"""The run's side of tracking: it sends messages, and never waits until the model is saved."""

import re
import shlex
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from autoens.config.settings import TrackingSettings
from autoens.events import Event, Note, SearchStarted, TrialFinished
from autoens.tracking.process import SHARED_LOGGER, LoggerProcess
from autoens.tracking.view import view_address

_SQLITE = "sqlite:///"
_LOCAL_UI = "http://127.0.0.1:5000"
_SERVING_PORT = 5001  # the UI has the usual one
_MESSAGE_SECONDS = 0.025
_FINISH_SECONDS = 0.3
_OPENING_SECONDS = 0.4  # while the store is not yet open; more would end a 5 s search at its first trial


@dataclass(frozen=True)
class Logged:
    experiment_id: str
    run_id: str
    model_uri: str | None


class Tracker:
    def __init__(
        self,
        settings: TrackingSettings,
        config: dict[str, Any],
        name: str,
        folder: Path,
        in_sweep: bool = False,
    ) -> None:
        self._settings, self.config, self._name, self._folder = settings, config, name, folder
        self._uri = absolute_uri(settings.uri)
        self._notes: list[str] = []
        self._logger = SHARED_LOGGER.take() if in_sweep else LoggerProcess()
        self._in_sweep, self._started, self._finished = in_sweep, False, False

    def directions(self, logged: Logged) -> list[str]:
        """How to serve the model, and how to see the run."""
        uri = _without_password(self._settings.uri if "://" in self._settings.uri else self._uri)
        serve = f"mlflow models serve -m {logged.model_uri} --env-manager local -p {_SERVING_PORT}"
        lines = [f"Serve it with: MLFLOW_TRACKING_URI={shlex.quote(uri)} {serve}"] if logged.model_uri else []
        if uri.startswith(("http:", "https:")):
            return [*lines, f"See the runs at {view_address(uri, logged.experiment_id)}"]
        return [
            *lines,
            f"See the runs with: mlflow ui --backend-store-uri {shlex.quote(uri)}",
            f"Then open {view_address(_LOCAL_UI, logged.experiment_id)}",
        ]

    def __call__(self, event: Event) -> None:
        match event:
            case Note():
                self._notes.append(event.text)
            case SearchStarted():
                self._start(asdict(event))
            case TrialFinished():
                self._logger.send("trial", trial=asdict(event), at=time.time())

    def finish(
        self, metrics: dict[str, Any], weights: dict[str, float], model: Path | None, files: list[Path]
    ) -> Logged:
        """Log the results, and wait for the store to have it all."""
        self._start({})
        members = [f"  {weight:.3f}  {name}" for name, weight in weights.items()]
        self._logger.send(
            "finish",
            metrics=metrics,
            weights=weights,
            notes=[*self._notes, "Members:", *members] if members else self._notes,
            files=list(map(str, files)),
            model=model and str(model),
            at=time.time(),
        )
        logged = Logged(**self._logger.last_answer(self._settings.timeout))
        self._finished = True
        return logged

    def backlog_seconds(self) -> float:
        """About how long the logger would need to finish, were the run to end now."""
        opening = _OPENING_SECONDS if self._logger.starting else 0.0
        return opening + _FINISH_SECONDS + _MESSAGE_SECONDS * self._logger.unanswered

    def close(self) -> None:
        if self._in_sweep and self._finished:
            SHARED_LOGGER.hand_on(self._logger)
        else:
            self._logger.close()

    def _start(self, facts: dict[str, Any]) -> None:
        if not self._started:
            self._started = True
            self._logger.send(
                "start",
                uri=self._uri,
                experiment=self._settings.experiment,
                name=self._name,
                params=dict(_parameters(self.config)) | facts,
                tags={"folder": str(self._folder), "command": self.config.get("command", "fit")},
                at=time.time(),
            )


def absolute_uri(uri: str) -> str:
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
        if (
            isinstance(value, dict)
            and key not in ("data.types", "decision.costs")
            and not key.endswith(".search")
        ):
            yield from _parameters(value, f"{key}.")
        elif key not in ("command", "model", "output") and prefix != "tracking.":
            yield key, value
