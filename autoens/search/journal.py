"""Each ended trial on disk, so that a run that is killed loses only the fits in flight."""

import shutil
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from autoens.ensemble.crossfit import CrossFit
from autoens.ensemble.member import Candidate
from autoens.errors import ModelError
from autoens.search.packing import read_packed, write_packed
from autoens.storing import Stored


@dataclass(frozen=True)
class Entry(Stored):
    learner: str
    candidate: Candidate
    is_start: bool
    result: CrossFit  # with its member only if that may be a finalist
    finished: float


class Journal:
    """A file for each trial, numbered in the order in which they ended."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.Lock()
        self._count = len(self._files())
        self._file_of: dict[str, Path] = {}

    def write(self, entry: Entry) -> None:
        """Replaces that trial's earlier entry. One that the disk has no room for is only fitted again."""
        if entry.result.status == "failed":  # its cause may be gone by then
            return
        name = entry.candidate.name
        with self._lock, suppress(OSError, ModelError):
            file = self._file_of.get(name, self.folder / f"{self._count:06}.npz")
            write_packed(file, entry)
            self._file_of[name], self._count = file, max(self._count, int(file.stem) + 1)

    def read(self, trust: Collection[str]) -> tuple[list[Entry], list[str]]:
        """Also gives why any entry cannot be used: a power cut left it short, or it needs `trust`."""
        entries, faults = [], []
        for file in self._files():
            try:
                entry = read_packed(file, trust)
                self._file_of[entry.candidate.name] = file
                entries.append(entry)
            except Exception as error:
                faults.append(str(error))
        return list({entry.candidate.name: entry for entry in entries}.values()), faults

    def remove(self) -> None:
        """At once, as half a journal would resume to a worse model."""
        removed = self.folder.with_name(f".{self.folder.name}.removed")
        with suppress(OSError):
            self.folder.rename(removed)
        shutil.rmtree(removed, ignore_errors=True)

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("*.npz"))
