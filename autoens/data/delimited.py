"""Delimited text as a grid of cells, with each row's line number and count of fields."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from autoens.data.frames import place
from autoens.data.limits import check_limit, check_shape
from autoens.errors import DataError

SAMPLE_ROWS, SAMPLE_CHARACTERS = 100, 10_000

Notes = tuple[str, ...]


class Grid(NamedTuple):
    """A file's rows before the header is known. Blank cells are missing; the index holds line numbers."""

    cells: pd.DataFrame
    fields: np.ndarray  # how many each row had
    notes: Notes = ()


class Text(NamedTuple):
    """Text left as bytes, which is how Arrow wants it."""

    content: bytes
    encoding: str

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.content), self.encoding.replace("utf_8", "utf_8_sig"))


def read_delimited(text: Text, source: str) -> Grid:
    from clevercsv import Sniffer

    lines = list(islice(filter(str.strip, text.lines()), SAMPLE_ROWS))
    check_shape(source, len(lines), 1)
    sample = "".join(lines)[:SAMPLE_CHARACTERS]
    if "\0" in sample:
        raise DataError(f"{source} holds NUL bytes, so it is not a text table. Save it as CSV in UTF-8.")
    # Only " quotes here. Left in, the other marks that the sniffer knows would tie with it.
    dialect = Sniffer().sniff(re.sub(r"['~\\]", "", sample), delimiters=list(",;\t|"))
    if dialect is None:
        raise DataError(f"The separator of {source} is unclear. Save it with commas, semicolons or tabs.")
    separator = dialect.delimiter or "\x1f"  # A file of one column has none.
    widths = Counter(map(len, csv.reader(lines, delimiter=separator)))
    check_limit(source, max(widths), "columns")
    try:
        cells, fields = _split(text, separator, widths, block_size=max(2**21, 200 * max(map(len, lines))))
    except pa.ArrowInvalid as error:
        raise DataError(f"{source} has a row of over 2 MB, or a quote that is never closed.") from error
    cells.index, notes = _line_numbers(text, source, separator, cells)
    return Grid(cells, fields, notes)


def _split(
    text: Text, separator: str, widths: Counter[int], block_size: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """Arrow splits the rows of the usual width and hands back the others, which keep their place."""
    usual, widest = widths.most_common(1)[0][0], max(widths)
    ragged: dict[int, list[str]] = {}

    def keep(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = next(csv.reader([row.text], delimiter=separator))
        return "skip"

    names = [str(position) for position in range(usual)]
    reading = arrow_csv.ReadOptions(  # Rows are numbered only on one thread.
        column_names=names, encoding=text.encoding, block_size=block_size, use_threads=False
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=keep
    )
    as_text = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.large_string()),
        null_values=[""],
        strings_can_be_null=True,
        check_utf8=False,
    )
    cells = arrow_csv.read_csv(pa.BufferReader(text.content), reading, parsing, as_text).to_pandas()
    cells.columns = range(usual)
    fields = np.full(len(cells) + len(ragged), usual, dtype=np.int32)
    if ragged:
        fields[list(ragged)] = [len(row) for row in ragged.values()]
        cells.index = np.flatnonzero(fields == usual)
        # One more cell is enough to show that a row is too long.
        rows = [[cell or None for cell in (*row[:widest], "".join(row[widest:]))] for row in ragged.values()]
        cells = pd.concat([cells, pd.DataFrame(rows, index=list(ragged), dtype="str")]).sort_index()
    return cells, fields


def _line_numbers(text: Text, source: str, separator: str, cells: pd.DataFrame) -> tuple[pd.Index, Notes]:
    """The line on which each row starts. A row of several lines may be the work of a stray quote."""
    content = text.content
    if b'"' not in content or content.count(b"\n") + (not content.endswith(b"\n")) == len(cells):
        return pd.RangeIndex(1, len(cells) + 1, name="line"), ()
    counts = (pc.count_substring(pa.array(cells[at], pa.large_string()), "\n") for at in cells)
    breaks = np.sum([count.fill_null(0) for count in counts], axis=0)
    starts, lines = pd.Index(np.cumsum(breaks + 1) - breaks, name="line"), list(text.lines())
    suspect = np.zeros(len(cells), dtype=bool)
    for row in np.flatnonzero(breaks):
        own = lines[starts[row] - 1 : starts[row] + breaks[row]]
        try:
            width = len(next(csv.reader(own, delimiter=separator, strict=True)))
        except csv.Error:
            raise DataError(f"Line {starts[row]} of {source} opens a quote that is not closed.") from None
        suspect[row] = width > 2 and all(line.count(separator) == width - 1 for line in own)
    note = f"A quote on {place(starts, suspect)} joins lines that look like rows; they count as one row."
    return starts, (note,) if suspect.any() else ()
