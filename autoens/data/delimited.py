"""Delimited text as a grid of cells, with each row's line number and count of fields."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from autoens.data.blocks import LONGEST_ROW_BYTES, as_lines, as_utf8
from autoens.data.limits import check_limit, check_shape
from autoens.data.parallel import map_ahead
from autoens.data.wording import place
from autoens.errors import DataError

SAMPLE_ROWS = 100
SNIFFED_ROWS, SNIFFED_CHARACTERS = 30, 10_000
FEWEST_ROWS = 2_000  # in a piece, or the cost of each column would outweigh that of its cells

Notes = tuple[str, ...]


class Grid(NamedTuple):
    """A file's rows before the header is known. Blank cells are missing; the index holds line numbers."""

    cells: pd.DataFrame
    fields: np.ndarray  # how many each row had
    notes: Notes = ()


def join(grids: Sequence[Grid]) -> Grid:
    if len(grids) == 1:
        return grids[0]
    cells, fields, notes = zip(*grids, strict=True)
    return Grid(pd.concat(cells), np.concatenate(fields), sum(notes, ()))


def read_delimited(blocks: Iterator[bytes], source: str) -> Iterator[Grid]:
    """The rows in order, some megabytes at a time."""
    first = next(blocks, b"")
    head = first[: first.find(b"\n", 2**16) + 1 or None]
    lines = list(islice(filter(str.strip, as_lines(as_utf8(head, source))), SAMPLE_ROWS))
    check_shape(source, len(lines), 1)
    separator = _find_separator(lines[:SNIFFED_ROWS], source)
    widths = Counter(map(len, csv.reader(lines, delimiter=separator)))
    check_limit(source, max(widths), "columns")

    def split(piece: bytes) -> tuple[bytes, Grid]:
        utf8 = as_utf8(piece, source)
        return utf8, _split(utf8, separator, widths)

    least_bytes, line = FEWEST_ROWS * min(map(len, lines[-3:])), 1
    for utf8, grid in map_ahead(split, _whole_rows(chain([first], blocks), separator, least_bytes, source)):
        starts, notes = _line_numbers(utf8, source, separator, grid.cells, line)
        grid.cells.index, line = starts[:-1], starts[-1]
        yield grid._replace(notes=notes)


def _find_separator(lines: list[str], source: str) -> str:
    sample = "".join(lines)[:SNIFFED_CHARACTERS]
    if "\0" in sample:
        raise DataError(f"{source} holds NUL bytes, so it is not a text table. Save it as CSV in UTF-8.")
    candidates = [mark for mark in ",;\t|" if mark in sample]
    if len(candidates) == 1 and all(candidates[0] in line for line in lines):
        return candidates[0]  # There is nothing to choose, and the sniffer takes 0.2 s to import.
    from clevercsv import Sniffer

    # Only " quotes here. Left in, the other marks that the sniffer knows would tie with it.
    dialect = Sniffer().sniff(re.sub(r"['~\\]", "", sample), delimiters=list(",;\t|"))
    if dialect is None:
        raise DataError(f"The separator of {source} is unclear. Save it with commas, semicolons or tabs.")
    return dialect.delimiter or "\x1f"  # A file of one column has none.


def _whole_rows(blocks: Iterable[bytes], separator: str, least_bytes: int, source: str) -> Iterator[bytes]:
    """Blocks end with a line, which may be inside a quoted cell. These pieces end with a row."""
    marks = separator.encode() + b"\r\n"
    # Only a quote at the start of a field opens one.
    rows = re.compile(rb'(?:(?:[^"\r\n]++|(?<=[^%s])"|"(?:[^"]++|"")*+")*+[\r\n])*+' % marks)
    rest = b""
    for block in blocks:
        rest += block
        if len(rest) < least_bytes:
            continue
        quote = rest.rfind(b'"')
        # A last quote that follows plain text leaves no cell open, and spares a look at all the others.
        closed = quote < 0 or rest[quote - 1 : quote] not in (b"", b'"', *(bytes([mark]) for mark in marks))
        whole = None if closed and rest.endswith(b"\n") else rows.match(rest)
        end = whole.end() if whole else len(rest)
        if len(rest) - end > LONGEST_ROW_BYTES:
            limit = LONGEST_ROW_BYTES // 2**20
            raise DataError(f"{source} has a row of over {limit} MB, or a quote that is never closed.")
        if end:
            yield rest[:end]
        rest = rest[end:]
    if rest:
        yield rest


def _split(utf8: bytes, separator: str, widths: Counter[int]) -> Grid:
    """Arrow splits the rows of the usual width and hands back the others, which keep their place."""
    usual, widest = widths.most_common(1)[0][0], max(widths)
    ragged: dict[int, list[str]] = {}

    def keep(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = next(csv.reader([row.text], delimiter=separator))
        return "skip"

    names = [str(position) for position in range(usual)]
    reading = arrow_csv.ReadOptions(  # Rows are numbered only on one thread.
        column_names=names, block_size=len(utf8) + 1, use_threads=False
    )
    quoted = b'"' in utf8  # Arrow is quicker where it need not look for quotes.
    parsing = arrow_csv.ParseOptions(
        delimiter=separator,
        quote_char=quoted and '"',
        newlines_in_values=quoted,
        ignore_empty_lines=False,
        invalid_row_handler=keep,
    )
    as_text = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.large_string()),
        null_values=[""],
        strings_can_be_null=True,
        check_utf8=False,
    )
    table = arrow_csv.read_csv(pa.BufferReader(utf8), reading, parsing, as_text)
    columns = {at: pd.array(column, dtype="str") for at, column in enumerate(table.columns)}
    cells = pd.DataFrame(columns, copy=False)
    fields = np.full(len(cells) + len(ragged), usual, dtype=np.int32)
    if ragged:
        fields[list(ragged)] = [len(row) for row in ragged.values()]
        cells.index = np.flatnonzero(fields == usual)
        # One more cell is enough to show that a row is too long.
        padded = (row + [""] * (widest - len(row)) for row in ragged.values())
        rows = [[cell or None for cell in (*row[:widest], "".join(row[widest:]))] for row in padded]
        cells = pd.concat([cells, pd.DataFrame(rows, index=list(ragged), dtype="str")]).sort_index()
    return Grid(cells, fields)


def _line_numbers(
    utf8: bytes, source: str, separator: str, cells: pd.DataFrame, first: int
) -> tuple[pd.Index, Notes]:
    """The line on which each row starts, and the next. A row of several may be the work of a stray quote."""
    if b'"' not in utf8 or utf8.count(b"\n") + (not utf8.endswith(b"\n")) == len(cells):
        return pd.RangeIndex(first, first + len(cells) + 1, name="line"), ()
    counts = (pc.count_substring(pa.array(cells[at], pa.large_string()), "\n") for at in cells)
    breaks = np.sum([count.fill_null(0) for count in counts], axis=0)
    starts, lines = pd.Index(np.cumsum(np.append(first, breaks + 1)), name="line"), list(as_lines(utf8))
    suspect = np.zeros(len(starts), dtype=bool)
    for row in np.flatnonzero(breaks):
        own = lines[starts[row] - first : starts[row + 1] - first]
        try:
            width = len(next(csv.reader(own, delimiter=separator, strict=True)))
        except csv.Error:
            raise DataError(f"Line {starts[row]} of {source} opens a quote that is not closed.") from None
        suspect[row] = width > 2 and all(line.count(separator) == width - 1 for line in own)
    note = f"A quote on {place(starts, suspect)} joins lines that look like rows; they count as one row."
    return starts, (note,) if suspect.any() else ()
