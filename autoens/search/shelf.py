"""A folder of values by key, of bounded size, that several processes may use at once."""

import hashlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from autoens.deadline import Deadline
from autoens.errors import ModelError
from autoens.search.packing import read_packed, write_packed

_DIGITS = 32
_PREFIX = "autoens-"
_OURS = _PREFIX + "[0-9a-f]" * _DIGITS + ".*"  # whatever else the folder holds is never deleted
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Shelf:
    """A key is anything whose `repr` says all about it. A fault costs only the value, and joins `faults`."""

    folder: Path
    size: int
    trust: Collection[str]
    faults: list[str] = field(default_factory=list)

    @contextmanager
    def turn(self, key: object, until: Deadline) -> Iterator[None]:
        """Wait for whoever is making this value. The system frees the lock of a process that dies."""
        lock = FileLock(self._file(key).with_suffix(".lock"))
        with suppress(OSError):  # `put` will meet the same fault
            while not (lock.is_locked or until.expired()):
                with suppress(Timeout):
                    lock.acquire(_POLL_SECONDS)
        try:
            yield
        finally:
            if lock.is_locked:
                with suppress(OSError):
                    Path(lock.lock_file).unlink()
                lock.release()

    def get(self, key: object) -> Any:
        """None if there is no such value."""
        file = self._file(key)
        try:
            value = read_packed(file, self.trust)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except Exception as error:
            self.faults.append(f"{file.name}: {error}")
            return None
        with suppress(OSError):
            file.touch()
        return value

    def put(self, key: object, value: Any) -> None:
        try:
            write_packed(self._file(key), value)
        except (OSError, ModelError) as error:
            self.faults.append(str(error))
        self._trim()

    def _trim(self) -> None:
        """Keep the most lately used values that fit."""
        room, found = self.size, {}
        for file in self.folder.glob(_OURS):
            with suppress(OSError):  # another job got there first
                found[file] = file.stat()
        for file, facts in sorted(found.items(), key=lambda item: -item[1].st_mtime_ns):
            if facts.st_size <= room:
                room -= facts.st_size
                continue
            with suppress(OSError):
                file.unlink()
            if not self.faults:
                self.faults.append("it is full (cache.size)")

    def _file(self, key: object) -> Path:
        return self.folder / f"{_PREFIX}{hashlib.sha256(repr(key).encode()).hexdigest()[:_DIGITS]}.npz"
