"""Each file format as cells. Nothing here decides what a row or a cell means."""

import bz2
import csv
import gzip
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from autoens.data.delimited import Grid, Text, read_delimited
from autoens.data.frames import listing
from autoens.data.limits import check_limit, check_shape
from autoens.errors import DataError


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
    ".zst": pa.input_stream,
    ".zip": _open_zip,
}
DAMAGE = (OSError, EOFError, csv.Error, lzma.LZMAError, zipfile.BadZipFile, zlib.error, pa.ArrowException)


def read_file(path: Path) -> Grid | pd.DataFrame:
    """A frame where the format names its columns, and a grid where it does not."""
    if not path.is_file():
        raise DataError(f"{path} is a folder, not a file." if path.is_dir() else f"There is no file {path}.")
    check_limit(str(path), path.stat().st_size, "bytes")
    suffix = (Path(path.stem) if path.suffix.lower() in OPENERS else path).suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            return _read_workbook(path)
        if suffix in (".jsonl", ".ndjson", ".json"):
            return _read_json_lines(path)
        return read_delimited(_read_text(path), str(path))
    except DAMAGE as error:
        raise DataError(f"{path} cannot be read: {' '.join(str(error).split())}") from error


def _read_bytes(path: Path) -> bytes:
    if path.suffix.lower() not in OPENERS:
        return path.read_bytes()
    content = bytearray()
    with OPENERS[path.suffix.lower()](path) as stream:
        while block := stream.read(2**24):
            content += block
            check_limit(str(path), len(content), "bytes")
    return bytes(content)


def _read_text(path: Path) -> Text:
    from charset_normalizer import from_bytes

    match = from_bytes(_read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise DataError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return Text(bytes(match.raw), match.encoding)


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        check_shape(str(path), file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(integer_object_nulls=True)  # As floats, long ids would be rounded.
    return frame.reset_index(drop=not any(frame.index.names))


def _read_json_lines(path: Path) -> pd.DataFrame:
    records = {}
    for number, line in enumerate(_read_text(path).lines(), start=1):
        if line.strip():
            try:
                records[number] = json.loads(line)
            except (ValueError, RecursionError):
                records[number] = None
            if not isinstance(records[number], dict):
                raise DataError(f"Line {number} of {path} is not one JSON object: {listing([line.strip()])}.")
    return pd.DataFrame(list(records.values()), index=pd.Index(records, name="line"), dtype=object)


def _read_workbook(path: Path) -> Grid:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise DataError(f"{path} cannot be read as a workbook: {error}") from error
    name = max(sheets, key=lambda name: sheets[name].size)
    others = [other for other in sheets if other != name and sheets[other].size]
    cells = sheets[name].mask(sheets[name] == "")
    cells.index = pd.RangeIndex(1, len(cells) + 1, name="line")
    # A sheet has no short rows. Lone cells in the first column, below a gap, are its equivalent.
    lone = cells.iloc[:, 1:].isna().all(axis=1)[::-1].cummin()[::-1]
    below_gap = (lone & cells.isna().all(axis=1)).cummax()
    notes = (f"Read the largest sheet, {name!r}, and left out {listing(others)}.",) if others else ()
    return Grid(cells, np.where(below_gap, 1, cells.shape[1]), notes)
