"""A text file as blocks of whole lines, so that no reader needs all of it at once."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from autoens.data.limits import check_limit
from autoens.data.wording import listing
from autoens.errors import DataError

BLOCK_BYTES = 2**21
LONGEST_ROW_BYTES = 2**24


def _open_zip(path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(names) != 1:
        raise DataError(f"{path} must hold one file, but holds {len(names)}: {listing(names)}.")
    return archive.open(names[0])


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: io.BufferedReader(pa.input_stream(path)),
    ".zip": _open_zip,
}


def read_blocks(path: Path) -> Iterator[bytes]:
    """Unpacked, and in an encoding whose separators, quotes and line ends are those of ASCII."""
    with OPENERS.get(path.suffix.lower(), lambda path: path.open("rb"))(path) as stream:
        if stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            stream = io.BufferedReader(
                pa.transcoding_input_stream(pa.input_stream(stream), "utf-16", "utf-8")
            )
        total = 0
        while block := stream.read(BLOCK_BYTES):
            block += stream.readline(LONGEST_ROW_BYTES)
            yield block if total else block.removeprefix(codecs.BOM_UTF8)
            total += len(block)
            check_limit(str(path), total, "bytes")


def as_utf8(block: bytes, source: str) -> bytes:
    with suppress(pa.ArrowInvalid):  # Arrow checks without a copy, and lets other threads run.
        ends = pa.py_buffer(np.array([0, len(block)]))
        pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(block)]).cast(pa.large_string())
        return block
    from charset_normalizer import from_bytes

    match = from_bytes(block, cp_isolation=["utf_8", "cp1252"], threshold=1.0).best()
    if match is None:
        raise DataError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return str(match).encode()


def as_lines(utf8: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(utf8), "utf-8")
