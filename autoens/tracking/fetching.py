"""Load a model from its folder, or from the MLflow store in which a run logged it."""

import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from autoens.config.settings import Settings
from autoens.errors import ModelError
from autoens.model import load
from autoens.tracking.tracker import absolute_uri

_SCHEMES = ("runs:/", "models:/")


def opener(settings: Settings) -> Callable[[str], Any]:
    return partial(open_address, tracking_uri=settings.tracking.uri, trust=settings.trust)


def open_address(address: str, tracking_uri: str, trust: Collection[str] = ()) -> Any:
    if not address.startswith(_SCHEMES):
        return load(address, trust)
    with TemporaryDirectory() as folder:
        return load(fetch_model(address, tracking_uri, Path(folder)), trust)


def fetch_model(uri: str, tracking_uri: str, into: Path) -> Path:
    """Only files are copied: MLflow's own loader would run code that the model names."""
    store = absolute_uri(tracking_uri)
    if store.startswith("sqlite:///") and not Path(store.removeprefix("sqlite:///")).is_file():
        raise ModelError(f"There is no MLflow store at {store} in which to find {uri} (tracking.uri).")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    import mlflow

    exported = os.environ.get("MLFLOW_TRACKING_URI")
    try:
        mlflow.set_tracking_uri(store)  # the lookup of `models:/` ignores a store that is passed to it
        mlflow.artifacts.download_artifacts(uri, dst_path=str(into))
    except Exception as error:  # each kind of store has errors of its own
        cause = str(error).partition("\n")[0]
        raise ModelError(f"MLflow could not fetch {uri} (tracking.uri): {cause}") from error
    finally:
        mlflow.set_tracking_uri(None)  # type: ignore[arg-type]  # which also clears the variable
        os.environ.update({"MLFLOW_TRACKING_URI": exported} if exported else {})
    if len(manifests := list(into.rglob("model.json"))) != 1:
        raise ModelError(f"{uri} should hold one model of autoens, but it holds {len(manifests)}.")
    return manifests[0].parent
