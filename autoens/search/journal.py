"""Each ended trial on disk, so that a run that is killed loses only the fits in flight."""

import json
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autoens.ensemble.crossfit import CrossFit
from autoens.ensemble.member import Candidate
from autoens.storing import Packed, Stored, pack, unpack


@dataclass(frozen=True)
class Entry(Stored):
    learner: str
    candidate: Candidate
    is_start: bool
    result: CrossFit  # with its member only if that became a finalist
    finished: float


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._count = len(self._files())

    def write(self, entry: Entry) -> None:
        """A trial that cannot be written, as on a full disk, is only fitted again on resuming."""
        draft = self._folder / "draft"
        try:
            tree, arrays = pack(entry)
            self._folder.mkdir(exist_ok=True)
            with draft.open("wb") as file:
                np.savez(file, tree=np.frombuffer(json.dumps(tree).encode(), np.uint8), **arrays)  # type: ignore[arg-type]
            draft.replace(self._folder / f"{self._count:06}.npz")
            self._count += 1
        except (OSError, ValueError):
            draft.unlink(missing_ok=True)

    def read(self, trust: Collection[str]) -> list[Entry]:
        entries = {}
        for file in self._files():
            # A file that a power cut left short, or that needs `trust`, is as good as absent.
            with suppress(Exception), np.load(file) as stored:
                arrays = dict(stored)
                entry = unpack(Packed(json.loads(arrays.pop("tree").tobytes()), arrays), trust)
                entries[entry.candidate.name] = entry
        return list(entries.values())

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("*.npz"))
