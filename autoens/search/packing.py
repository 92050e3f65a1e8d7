"""Fitted things in one file of their own, as the journal and the cache keep them."""

import json
import uuid
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from autoens.ensemble.resharing import reshared
from autoens.storing import Packed, pack, unpack


def write_packed(file: Path, value: Any) -> None:
    """Whole, or not at all."""
    tree, arrays = pack(value)
    draft = file.with_suffix(f".{uuid.uuid4().hex}.draft")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as handle:
            np.savez(handle, tree=np.frombuffer(json.dumps(tree).encode(), np.uint8), **arrays)  # type: ignore[arg-type]
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def read_packed(file: Path, trust: Collection[str]) -> Any:
    """Damage can surface as any error."""
    with file.open("rb") as handle, np.load(handle) as stored:
        arrays = dict(stored)
    return reshared(unpack(Packed(json.loads(arrays.pop("tree").tobytes()), arrays), trust))
