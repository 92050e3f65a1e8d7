"""Room on disk for what a large table would otherwise keep in memory."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pyarrow as pa

from autoens.errors import DataError

_ON_DISK = "/var/tmp"  # /tmp is often memory


class Scratch:
    """A file with no name, which goes with its last user, or with the process however that ends."""

    def __init__(self) -> None:
        chosen = "TMPDIR" in os.environ or not os.access(_ON_DISK, os.W_OK)
        self._folder = None if chosen else _ON_DISK
        with self._plain_errors():
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        with self._plain_errors():
            yield self._file
            self._file.flush()

    def opened(self) -> pa.NativeFile:
        """For scattered reads. A mapping would take in the megabytes around each, and so the whole file."""
        return pa.OSFile(f"/dev/fd/{self._file.fileno()}")

    def mapped(self, dtype: np.dtype, start: int, count: int) -> np.ndarray:
        """From the byte `start` on. The pages that are read count as memory only while the array lives."""
        return np.asarray(np.memmap(self._file, dtype, "r", start, count))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError(
                f"A large table needs scratch space, but {self._folder or 'the temporary folder'} gave: "
                f"{error.strerror or error}. Set TMPDIR to a folder with room."
            ) from error
