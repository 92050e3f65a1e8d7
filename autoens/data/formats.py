"""Each file format as cells. Nothing here decides what a row or a cell means."""

import csv
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from autoens.data.blocks import OPENERS, as_lines, as_utf8, read_blocks
from autoens.data.delimited import Grid, read_delimited
from autoens.data.limits import check_limit
from autoens.data.wording import listing
from autoens.errors import DataError, unreadable

DAMAGE = (
    *(OSError, EOFError, UnicodeError, csv.Error),
    *(lzma.LZMAError, zipfile.BadZipFile, zlib.error, pa.ArrowException),
)


def read_file(path: Path, rows: int | None = None, lazy: bool = False) -> Iterator[Any]:
    """Frames where the format names its columns, and grids where it does not.

    A frame holds at most `rows` rows, or all of them. Grids come in sizes of their own.
    If `lazy`, a large Parquet file gives a `LargeFrame`.
    """
    if path.is_dir():
        raise DataError(
            f"{path} is a folder, not a file. With executor=dask, "
            "command=fit, predict and evaluate take a folder of Parquet files in data.path."
        )
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    check_limit(str(path), path.stat().st_size, "bytes")
    suffix = (Path(path.stem) if path.suffix.lower() in OPENERS else path).suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            from autoens.data.parquet import read_parquet

            yield from read_parquet(path, rows, lazy)
        elif suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            yield _read_workbook(path)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            yield from _read_json_lines(path, rows)
        else:
            yield from read_delimited(read_blocks(path), str(path))
    except DAMAGE as error:
        raise unreadable(path, error) from error


def _read_json_lines(path: Path, rows: int | None) -> Iterator[pd.DataFrame]:
    # A key may first appear on the last line, so reading in parts takes a pass to find them all.
    names = list({key: None for _, record in _records(path) for key in record}) if rows else None
    records = _records(path)
    while part := dict(islice(records, rows)):
        yield pd.DataFrame(list(part.values()), pd.Index(part, name="line"), names, dtype=object)


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = (line for block in read_blocks(path) for line in as_lines(as_utf8(block, str(path))))
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise DataError(f"Line {number} of {path} is not one JSON object: {listing([line.strip()])}.")
            yield number, record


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
