"""The process that talks to MLflow. It reads `[kind, content]` lines of JSON from a `Tracker`."""

import gc
import json
import re
import sqlite3
import sys
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
import mlflow.pyfunc
from filelock import FileLock
from mlflow.entities import Experiment, Metric, Param, RunTag
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NOTE
from mlflow.utils.validation import MAX_ENTITY_KEY_LENGTH, MAX_EXPERIMENT_TAG_VAL_LENGTH, MAX_PARAM_VAL_LENGTH
from sqlalchemy import Engine, event

from autoens.errors import one_line
from autoens.tracking.process import ANSWER
from autoens.tracking.requirement import own_requirement
from autoens.tracking.view import EXPERIMENT_TAGS

_STATUSES = {"complete": "FINISHED", "pruned": "KILLED", "timed out": "KILLED", "failed": "FAILED"}


class RunLog:
    """One parent run, with a child for each trial."""

    def __init__(
        self, uri: str, experiment: str, name: str, params: dict[str, Any], tags: dict[str, str], at: float
    ) -> None:
        mlflow.set_tracking_uri(uri)
        opened = _open_experiment(uri, experiment)
        self._experiment, self._client = opened.experiment_id, mlflow.MlflowClient()
        for key in EXPERIMENT_TAGS.keys() - opened.tags:
            self._client.set_experiment_tag(self._experiment, key, EXPERIMENT_TAGS[key])
        self._children: dict[str, str] = {}
        self._progress: list[Metric] = []
        self._id = self._create_run(name, at, tags | {"level": "ensemble"})
        self._client.log_batch(self._id, params=_params(params))

    def trial(self, trial: dict[str, Any], at: float) -> None:
        tags = {key: trial[key] for key in ("learner", "status", "detail") if trial[key]}
        tags |= {"level": "candidate", MLFLOW_PARENT_RUN_ID: self._id}
        child = self._children[trial["name"]] = self._create_run(trial["name"], at - trial["seconds"], tags)
        metrics = _metrics({key: trial[key] for key in ("score", "seconds", "rounds")}, at)
        self._client.log_batch(child, metrics, _params(trial["params"]))
        self._client.set_terminated(child, _STATUSES[trial["status"]], _milliseconds(at))
        self._progress += _metrics({"best_candidate_score": trial["best_score"]}, at, len(self._children))

    def finish(
        self,
        metrics: dict[str, float],
        weights: dict[str, float],
        notes: list[str],
        files: list[str],
        model: str | None,
        at: float,
    ) -> dict[str, str | None]:
        # The UI renders a description as Markdown; indented, users' text stays text.
        description = "\n".join(f"    {line}" for note in notes for line in note.splitlines())
        tags = [RunTag(MLFLOW_RUN_NOTE, description[:MAX_EXPERIMENT_TAG_VAL_LENGTH])]
        self._client.log_batch(self._id, _metrics(metrics, at), tags=tags)
        # After the score, since the UI plots the first metric that was logged.
        self._client.log_batch(self._id, self._progress)
        for name, weight in weights.items():
            if name in self._children:
                self._client.log_batch(self._children[name], _metrics({"weight": weight}, at))
        self._client.log_text(self._id, "".join(f"{note}\n" for note in notes), "notes.txt")
        for file in files:
            self._client.log_artifact(self._id, file)
        with mlflow.start_run(self._id):
            uri = model and _log_model(Path(model))
        return {"experiment_id": self._experiment, "run_id": self._id, "model_uri": uri}

    def fail(self) -> None:
        self._client.set_terminated(self._id, "FAILED")

    def _create_run(self, name: str, at: float, tags: dict[str, str]) -> str:
        tags = {key: value[:MAX_EXPERIMENT_TAG_VAL_LENGTH] for key, value in tags.items()}
        run = self._client.create_run(self._experiment, _milliseconds(at), tags, name[:MAX_ENTITY_KEY_LENGTH])
        return run.info.run_id


def _log_model(folder: Path) -> str:
    summary = json.loads((folder / "model.json").read_text(encoding="utf-8"))["summary"]
    signature = _signature(summary["columns"], summary["verbatim"])
    return mlflow.pyfunc.log_model(
        name="model", data_path=folder, signature=signature, **_flavour()
    ).model_uri


def _flavour() -> dict[str, Any]:
    return {"loader_module": "autoens.tracking.pyfunc", "pip_requirements": [own_requirement()]}


def _signature(columns: list[str], verbatim: list[str]) -> Any:
    """The model's own schema checks the input, and a signature would only refuse what it can read.

    But without one, MLflow's server reads the 007 of a CSV request as 7.
    """
    specs = [ColSpec("string" if name in verbatim else AnyType(), name, required=False) for name in columns]
    return ModelSignature(Schema([*specs])) if verbatim else None


def _open_experiment(uri: str, name: str) -> Experiment:
    if not uri.startswith("sqlite:///"):
        return mlflow.set_experiment(name)
    store = Path(uri.removeprefix("sqlite:///"))
    store.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{store}.lock"):  # jobs that create one store at once crash in its migrations
        with closing(sqlite3.connect(store)) as probe:  # MLflow would retry a broken file for minutes
            _write_ahead(probe, None)
        if mlflow.get_experiment_by_name(name) is None:
            # Left to MLflow, artifacts would land in whichever folder the first run started from.
            mlflow.create_experiment(name, (store.parent / "mlartifacts").as_uri(), EXPERIMENT_TAGS)
        return mlflow.set_experiment(name)


@event.listens_for(Engine, "connect")
def _write_ahead(connection: object, _: object) -> None:
    """By default SQLite waits for the disk several times for each trial, which is slower than the trial."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=NORMAL")


def _params(params: dict[str, Any]) -> list[Param]:
    return [Param(_key(key), _text(value)[:MAX_PARAM_VAL_LENGTH]) for key, value in params.items()]


def _text(value: Any) -> str:
    """As on the command line. The UI would spread JSON over a line for each value."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_text(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value)


def _key(key: str) -> str:
    return re.sub(r"[^\w.\- ]", "_", key)[:MAX_ENTITY_KEY_LENGTH]


def _metrics(values: dict[str, Any], at: float, step: int = 0) -> list[Metric]:
    return [Metric(key, value, _milliseconds(at), step) for key, value in values.items() if value is not None]


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


@cache
def _rehearse_saving() -> None:
    """MLflow's first save scans every installed package. Better now than once the budget is spent."""
    with TemporaryDirectory() as folder:
        mlflow.pyfunc.save_model(folder, **_flavour())


def _answer_messages() -> None:
    answer = partial(print, ANSWER, flush=True)
    messages = map(json.loads, sys.stdin)
    for _, start in messages:
        log = RunLog(**start)
        _rehearse_saving()
        gc.freeze()
        gc.enable()
        answer("null")
        for kind, content in messages:
            answer(json.dumps(getattr(log, kind)(**content)))
            if kind == "finish":
                break
        else:
            log.fail()


def main() -> None:
    try:
        _answer_messages()
    except Exception as error:  # the tracker shows the last line, so the cause must fit on one
        sys.exit(one_line(error))
