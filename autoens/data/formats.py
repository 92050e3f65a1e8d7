"""Each file format as cells. Nothing here decides what a row or a cell means."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autoens.data.frames import listing
from autoens.data.limits import LIMITS, check_limit, check_shape
from autoens.errors import DataError

SAMPLE_LINES, SAMPLE_CHARACTERS = 60, 20_000


class Grid(NamedTuple):
    """A file's rows before the header is known. Blank cells are missing; the index holds line numbers."""

    cells: pd.DataFrame
    fields: np.ndarray  # how many each row had
    notes: tuple[str, ...] = ()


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
DAMAGE = (
    OSError,
    EOFError,
    csv.Error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    gzip.zlib.error,
    pa.ArrowException,
)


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
        return (_read_json_lines if suffix in (".jsonl", ".ndjson", ".json") else _read_delimited)(path)
    except DAMAGE as error:
        raise DataError(f"{path} cannot be read: {' '.join(str(error).split())}") from error


def _read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    opener = OPENERS.get(path.suffix.lower())
    with opener(path) if opener else path.open("rb") as stream:
        content = stream.read(LIMITS["bytes"] + 1 if opener else -1)
    check_limit(str(path), len(content), "bytes")
    match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise DataError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return text


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        check_shape(str(path), file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(integer_object_nulls=True)  # As floats, long ids would be rounded.
    return frame.reset_index(drop=not any(frame.index.names))


def _read_json_lines(path: Path) -> pd.DataFrame:
    records = {}
    for number, line in enumerate(_read_text(path).split("\n"), start=1):
        if line.strip():
            try:
                records[number] = json.loads(line)
            except (ValueError, RecursionError):
                records[number] = None
            if not isinstance(records[number], dict):
                raise DataError(f"Line {number} of {path} is not one JSON object: {listing([line])}.")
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


def _read_delimited(path: Path) -> Grid:
    from clevercsv import Sniffer

    text = _read_text(path)
    sample = "".join(islice(io.StringIO(text[:SAMPLE_CHARACTERS].lstrip(), newline=None), SAMPLE_LINES))
    check_shape(str(path), len(sample), 1)
    dialect = Sniffer().sniff(sample, delimiters=list(",;\t|"))
    if dialect is None:
        raise DataError(f"The separator of {path} is unclear. Save it with commas, semicolons or tabs.")
    separator = dialect.delimiter or "\x1f"  # A file of one column has none.
    rows = islice(
        csv.reader(io.StringIO(text[: 100 * SAMPLE_CHARACTERS], newline=""), delimiter=separator), 200
    )
    widths = Counter(len(row) for row in rows if row) or Counter([1])
    check_limit(str(path), max(widths), "columns")
    cells, fields = _split(text, separator, widths.most_common(1)[0][0], max(widths))
    cells.index = _line_numbers(path, text, separator, cells)
    return Grid(cells, fields)


def _split(text: str, separator: str, usual: int, widest: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Arrow splits the rows of the usual width and hands back the others, which keep their place."""
    from pyarrow import csv as arrow_csv

    ragged: dict[int, list[str]] = {}

    def keep(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = next(csv.reader([row.text], delimiter=separator))
        return "skip"

    names = [str(position) for position in range(usual)]
    cells = arrow_csv.read_csv(
        pa.BufferReader(text.encode()),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22),
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=keep
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    ).to_pandas()
    cells.columns = range(usual)
    fields = np.full(len(cells) + len(ragged), usual)
    if ragged:
        fields[list(ragged)] = [len(row) for row in ragged.values()]
        cells.index = np.flatnonzero(fields == usual)
        # One more cell is enough to show that a row is too long.
        rows = [[cell or None for cell in (*row[:widest], "".join(row[widest:]))] for row in ragged.values()]
        cells = pd.concat([cells, pd.DataFrame(rows, index=list(ragged), dtype="str")]).sort_index()
    return cells.astype("str"), fields


def _line_numbers(path: Path, text: str, separator: str, cells: pd.DataFrame) -> pd.Index:
    """The line on which each row starts. A row of several lines must owe that to proper quoting."""
    if '"' not in text or text.count("\n") + (not text.endswith("\n")) <= len(cells):
        return pd.RangeIndex(1, len(cells) + 1, name="line")
    breaks = sum(np.asarray(pc.count_substring(pa.array(cells[at]), "\n").fill_null(0)) for at in cells)
    starts, lines = np.cumsum(breaks + 1) - breaks, text.split("\n")
    for start, count in zip(starts[breaks > 0], breaks[breaks > 0], strict=True):
        try:
            next(csv.reader(["\n".join(lines[start - 1 : start + count])], delimiter=separator, strict=True))
        except csv.Error:
            raise DataError(
                f"Line {start} of {path} opens a quote that swallows the lines below it."
            ) from None
    return pd.Index(starts, name="line")
