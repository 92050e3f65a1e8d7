"""The process that talks to MLflow. It reads `[kind, content]` lines of JSON from a `Tracker`."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import mlflow
import mlflow.pyfunc
from filelock import FileLock
from mlflow.entities import Metric, Param, RunTag
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NOTE
from mlflow.utils.validation import MAX_ENTITY_KEY_LENGTH, MAX_EXPERIMENT_TAG_VAL_LENGTH, MAX_PARAM_VAL_LENGTH

from autoens import __version__

_STATUSES = {"complete": "FINISHED", "pruned": "KILLED", "timed out": "KILLED", "failed": "FAILED"}


class RunLog:
    """One parent run, with a child for each trial."""

    def __init__(
        self, uri: str, experiment: str, name: str, params: dict[str, Any], tags: dict[str, str], at: float
    ) -> None:
        mlflow.set_tracking_uri(uri)
        self._experiment = _open_experiment(uri, experiment)
        self._client = mlflow.MlflowClient()
        self._children: dict[str, str] = {}
        self._id = self._create_run(name, at, tags | {"level": "ensemble"})
        self._client.log_batch(self._id, params=_params(params))

    def trial(self, trial: dict[str, Any], at: float) -> None:
        tags = {key: trial[key] for key in ("learner", "status", "detail") if trial[key]}
        tags |= {"level": "candidate", MLFLOW_PARENT_RUN_ID: self._id}
        child = self._children[trial["name"]] = self._create_run(trial["name"], at - trial["seconds"], tags)
        metrics = _metrics({key: trial[key] for key in ("score", "seconds", "rounds")}, at)
        self._client.log_batch(child, metrics, _params(trial["params"]))
        self._client.set_terminated(child, _STATUSES[trial["status"]], _milliseconds(at))
        self._client.log_batch(
            self._id, _metrics({"best_score": trial["best_score"]}, at, len(self._children))
        )

    def finish(
        self,
        metrics: dict[str, float],
        weights: dict[str, float],
        notes: list[str],
        files: list[str],
        model: str,
        at: float,
    ) -> None:
        # The UI renders a description as Markdown; indented, users' text stays text.
        description = "\n".join(f"    {line}" for note in notes for line in note.splitlines())
        tags = [RunTag(MLFLOW_RUN_NOTE, description[:MAX_EXPERIMENT_TAG_VAL_LENGTH])]
        self._client.log_batch(self._id, _metrics(metrics, at), tags=tags)
        for name, weight in weights.items():
            self._client.log_batch(self._children[name], _metrics({"weight": weight}, at))
        for file in files:
            self._client.log_artifact(self._id, file)
        with mlflow.start_run(self._id):
            logged = mlflow.pyfunc.log_model(
                name="model",
                loader_module="autoens.tracking.pyfunc",
                data_path=model,
                pip_requirements=[f"autoens=={__version__}"],
            )
        print(json.dumps({"run_id": self._id, "model_uri": logged.model_uri}))

    def fail(self) -> None:
        self._client.set_terminated(self._id, "FAILED")

    def _create_run(self, name: str, at: float, tags: dict[str, str]) -> str:
        tags = {key: value[:MAX_EXPERIMENT_TAG_VAL_LENGTH] for key, value in tags.items()}
        run = self._client.create_run(self._experiment, _milliseconds(at), tags, name[:MAX_ENTITY_KEY_LENGTH])
        return run.info.run_id


def _open_experiment(uri: str, name: str) -> str:
    if not uri.startswith("sqlite:///"):
        return mlflow.set_experiment(name).experiment_id
    store = Path(uri.removeprefix("sqlite:///"))
    store.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{store}.lock"):  # jobs that create one store at once crash in its migrations
        if mlflow.get_experiment_by_name(name) is None:
            # Left to MLflow, artifacts would land in whichever folder the first run started from.
            mlflow.create_experiment(name, (store.parent / "mlartifacts").as_uri())
        return mlflow.set_experiment(name).experiment_id


def _params(params: dict[str, Any]) -> list[Param]:
    texts = {
        _key(key): value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in params.items()
    }
    return [Param(key, text[:MAX_PARAM_VAL_LENGTH]) for key, text in texts.items()]


def _key(key: str) -> str:
    return re.sub(r"[^\w.\- ]", "_", key)[:MAX_ENTITY_KEY_LENGTH]


def _metrics(values: dict[str, Any], at: float, step: int = 0) -> list[Metric]:
    return [Metric(key, value, _milliseconds(at), step) for key, value in values.items() if value is not None]


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def main() -> None:
    messages = map(json.loads, sys.stdin)
    for _, start in messages:
        log = RunLog(**start)
        for kind, content in messages:
            if kind == "finish":
                log.finish(**content)
                return
            log.trial(**content)
        log.fail()


if __name__ == "__main__":
    try:
        main()
    except Exception as error:  # the tracker shows the last line, so the cause must fit on one
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
