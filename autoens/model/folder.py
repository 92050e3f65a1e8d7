"""The model folder: `model.json`, which describes the model, and `arrays.npz`, which it points into.

Nothing in it is code, and nothing is unpickled.
"""

import json
import os
import shutil
import uuid
from collections.abc import Collection
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from sklearn.utils.validation import check_is_fitted

from autoens import __version__
from autoens.errors import ModelError
from autoens.model.model import Model
from autoens.model.rehearsing import answers, rehearse
from autoens.model.squeezing import expand, squeeze
from autoens.storing import Packed, Stored, pack, unpack

FORMAT_VERSION = 2
_OLDEST_FORMAT = 2  # that of the first release: it never rises
_MANIFEST, _ARRAYS = "model.json", "arrays.npz"
_DAMAGE = OSError, EOFError, BadZipFile, ValueError, LookupError, TypeError, AttributeError, ArithmeticError


def save(model: Any, folder: str | os.PathLike[str]) -> None:
    """Write a model, or any fitted estimator of ours, to a new folder: whole, or not at all."""
    if not isinstance(model, Model):
        check_is_fitted(model)
        model = getattr(model, "model_", model)
    folder = Path(folder).expanduser().absolute()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ModelError(f"{folder} already exists, and a model never overwrites anything.")
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    try:
        _write(model, draft)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def load(folder: str | os.PathLike[str], trust: Collection[str] = ()) -> Any:
    """Read a model folder. `trust` lists the import paths that a user's own estimators in it may use."""
    folder = Path(folder).expanduser()
    if not (folder / _MANIFEST).is_file():
        inner = folder / "model"
        hint = f" Did you mean {inner}?" if (inner / _MANIFEST).is_file() else ""
        raise ModelError(f"{folder} is not a model folder: it has no {_MANIFEST}.{hint}")
    try:
        model, saved_answers = unpack(_read(folder), trust)
        if isinstance(model, Model):
            rehearse(model, saved_answers)
    except ModelError:
        raise
    except (*_DAMAGE, MemoryError, RecursionError) as error:
        raise ModelError(f"The model in {folder} is damaged ({type(error).__name__}: {error}).") from error
    return model


def _write(model: Stored, folder: Path) -> None:
    tree, arrays = pack([model, answers(model) if isinstance(model, Model) else {}])
    head = {"format": FORMAT_VERSION, "autoens": __version__}
    head |= {"summary": model.summary()} if isinstance(model, Model) else {}
    tree["arrays"] = {name: [array.dtype.str, len(array)] for name, array in arrays.items()}
    # One JSON object, with its head indented for people and the rest on one line.
    readable, dense = json.dumps(head, indent=2), json.dumps(tree, separators=(",", ":"))
    (folder / _MANIFEST).write_text(f"{readable[:-2]},\n  {dense[1:]}\n", encoding="utf-8")
    np.savez(folder / _ARRAYS, allow_pickle=False, **{name: squeeze(arrays[name]) for name in arrays})
    for file in folder.iterdir():  # on the disk before the rename makes it a model
        with file.open("rb+") as handle:
            os.fsync(handle)


def _read(folder: Path) -> Packed:
    manifest = json.loads((folder / _MANIFEST).read_text(encoding="utf-8"))
    if not _OLDEST_FORMAT <= (version := manifest["format"]) <= FORMAT_VERSION:
        remedy = "Upgrade autoens" if version > FORMAT_VERSION else "Train it again"
        raise ModelError(
            f"The model in {folder} has format {version}, but autoens {__version__} reads format "
            f"{FORMAT_VERSION}. {remedy}, or use the version that saved it."
        )
    with (folder / _ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as stored:
        return Packed(
            manifest, {name: expand(stored[name], *each) for name, each in manifest["arrays"].items()}
        )
