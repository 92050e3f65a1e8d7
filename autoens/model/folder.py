"""The model folder: `model.json`, which describes the model, and `arrays.npz`, which it points into.

Nothing in it is code, and nothing is unpickled.
"""

import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from sklearn.utils.validation import check_is_fitted

from autoens import __version__
from autoens.errors import ModelError
from autoens.model.model import Model

FORMAT_VERSION = 1
_MANIFEST, _ARRAYS, _POINTER = "model.json", "arrays.npz", "$array"


def save(model: Any, folder: str | os.PathLike[str]) -> None:
    """Write a model, or a fitted `AutoEnsemble*`, to a new folder: whole, or not at all."""
    if not isinstance(model, Model):
        check_is_fitted(model, "model_")
        model = model.model_
    folder = Path(folder).expanduser().absolute()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ModelError(f"{folder} already exists, and a model never overwrites anything.")
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    try:
        _write({"format": FORMAT_VERSION, "autoens": __version__} | model.to_state(), draft)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def load(folder: str | os.PathLike[str]) -> Model:
    """Read a model folder."""
    folder = Path(folder).expanduser()
    if not (folder / _MANIFEST).is_file():
        inner = folder / "model"
        hint = f" Did you mean {inner}?" if (inner / _MANIFEST).is_file() else ""
        raise ModelError(f"{folder} is not a model folder: it has no {_MANIFEST}.{hint}")
    try:
        model = Model.from_state(_read(folder))
        _rehearse(model)
    except ModelError:
        raise
    except (OSError, EOFError, BadZipFile, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(f"The model in {folder} is damaged ({type(error).__name__}: {error}).") from error
    return model


def _write(state: dict[str, Any], folder: Path) -> None:
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}  # an array that members share, such as their bin edges, is stored once

    def set_aside(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = names.setdefault(id(value), str(len(names)))
        arrays[name] = value
        return {_POINTER: name}

    (folder / _MANIFEST).write_text(json.dumps(state, default=set_aside), encoding="utf-8")
    np.savez(folder / _ARRAYS, allow_pickle=False, **arrays)
    for file in folder.iterdir():  # on the disk before the rename makes it a model
        with file.open("rb+") as handle:
            os.fsync(handle)


def _read(folder: Path) -> dict[str, Any]:
    text = (folder / _MANIFEST).read_text(encoding="utf-8")
    if (version := json.loads(text)["format"]) != FORMAT_VERSION:
        raise ModelError(
            f"The model in {folder} has format {version!r}, but autoens {__version__} reads format "
            f"{FORMAT_VERSION}. Upgrade autoens."
        )
    with (folder / _ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as stored:
        arrays = dict(stored)
    return json.loads(text, object_hook=lambda node: arrays[node[_POINTER]] if _POINTER in node else node)


def _rehearse(model: Model) -> None:
    """Predict a blank row, so that parts which do not fit together fail here and not in service."""
    predicted = model.predict_matrix(np.full((1, len(model.schema.features)), np.nan))
    if predicted.size != max(1, len(model.target.classes)) or not np.isfinite(predicted).all():
        raise ValueError("its predictions do not fit its target")
