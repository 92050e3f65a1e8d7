"""Which rows of a file are the table: its header and data, but not its titles, footers and totals."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autoens.data.cells import Cells
from autoens.data.column import Column
from autoens.data.delimited import Grid
from autoens.data.frames import counted, fold, listing, place, tidy
from autoens.data.inference import infer_column
from autoens.data.levels import spell
from autoens.data.limits import check_shape
from autoens.data.schema import Schema
from autoens.data.spellings import BLANKS, is_number, is_value, read_number
from autoens.errors import DataError

HEAD = 60  # rows in which to look for the header
TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|suma|gesamt|gesamtsumme|итого)\b.{0,20}")

Row = list[str]


@dataclass(frozen=True)
class RawTable:
    frame: pd.DataFrame  # the cells as read
    notes: tuple[str, ...]  # what was left out or renamed, and why


class Head(NamedTuple):
    """The first rows that are not empty."""

    rows: list[Row]
    fields: np.ndarray
    positions: np.ndarray  # in the grid


def find_table(grid: Grid, source: str, schema: Schema | None, header: bool | None) -> RawTable:
    cells, notes = grid.cells, list(grid.notes)
    empty = _matching(cells, [""] * cells.shape[1])
    positions = np.flatnonzero(~empty)[:HEAD]
    check_shape(source, len(positions), 1)
    head = Head(_texts(cells, positions), grid.fields[positions], positions)
    first, named = _find_start(head, schema, header)
    start, top = positions[first], head.rows[first]
    width = int(head.fields[first] if named else np.bincount(head.fields[first:]).argmax())

    titles, body, repeated, total = (np.zeros_like(empty) for _ in range(4))
    titles[:start] = ~empty[:start]
    if named:
        repeated[start + 1 :] = _matching(cells.iloc[start + 1 :], top)
    body[start + named :] = ~(empty | repeated)[start + named :]
    remarks = _remarks(grid, body, width)
    rows = np.flatnonzero(body & ~remarks)
    check_shape(source, len(rows), width)
    _refuse_long_rows(cells.iloc[:, width:], body & ~remarks, source, width)
    if schema is None and _is_total(cells, rows):
        total[rows[-1]], rows = True, rows[:-1]
    for what, marked in {
        "title row": titles,
        "empty row": empty,
        "repeated header": repeated,
        "footer or comment row": remarks,
        "totals row": total,
    }.items():
        if marked.any():
            notes.append(f"Left out {counted(marked.sum(), what)}: {place(cells.index, marked)}.")

    kept = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows  # A slice copies nothing.
    frame = cells.iloc[kept, :width]
    frame.columns = _names(top[:width], notes) if named else _positions(width, schema, notes)
    frame = _without_junk(frame, top, notes) if named else frame
    if (short := grid.fields[kept] < frame.shape[1]).any():
        notes.append(f"Too few fields on {place(frame.index, short)}; the last columns count as blank there.")
    return RawTable(frame, tuple(notes))


def _texts(cells: pd.DataFrame, rows: np.ndarray) -> list[Row]:
    """A few rows as text. Picking from a slice spares Arrow the joining of whole columns."""
    picked = cells.iloc[rows[0] : rows[-1] + 1].to_numpy(dtype=object, na_value="")[rows - rows[0]]
    return [[tidy(spell(cell)) for cell in row] for row in picked.tolist()]


def _matching(cells: pd.DataFrame, texts: Row) -> np.ndarray:
    """Marks the rows that read as `texts`. Most tables have none, which their first columns show."""
    marked = np.ones(len(cells), dtype=bool)
    for (_, column), text in zip(cells.items(), texts, strict=True):
        candidates = pa.array(column.astype("str") if column.dtype == object else column, pa.large_string())
        candidates = candidates if marked.all() else candidates.filter(marked)
        marked[marked] = pc.equal(pc.ascii_trim_whitespace(candidates), text).fill_null(not text)
        if not marked.any():
            break
    return marked


def _find_start(head: Head, schema: Schema | None, header: bool | None) -> tuple[int, bool]:
    """The table's first row, and whether that row holds the names."""
    rows = head.rows
    if schema is not None and header is not False:
        known = set(map(fold, schema.names))
        hits = [len(known.intersection(map(fold, row))) for row in rows]
        if schema.positional:
            header = bool(header) or rows[0][: len(known)] == list(schema.names)
        elif max(hits):
            return int(np.argmax(hits)), True
    if header is False:
        return int(np.argmax(head.fields > np.median(head.fields) / 2)), False
    first = _below_titles(head)
    return first, header or _holds_names(rows[first], rows[first + 1 :])


def _below_titles(head: Head) -> int:
    """Most titles fill few cells. The rest have names below them that fill more, or follow a gap."""
    # The first cell counts as filled, since an index column has no name.
    filled, late = np.array([1 + sum(map(bool, row[1:])) for row in head.rows]), 2 * len(head.rows) // 3
    first = int(np.argmax(filled > np.median(filled[late:]) / 2))
    columns = _value_columns(head.rows[late:])
    for at in range(first + 1, min(len(filled) - 1, first + 10)):
        after_gap = bool(columns) and head.positions[at] > head.positions[at - 1] + 1
        fuller = filled[at] + after_gap > filled[first:at].max()
        if columns:
            are_names = head.rows[at] != head.rows[first] and all(_is_word(head.rows[at][c]) for c in columns)
        else:
            are_names = head.fields[at] > head.fields[first]
        first = at if fuller and are_names else first
    return first


def _is_word(text: str) -> bool:
    return text.casefold() not in BLANKS and not is_value(text)


def _value_columns(rows: Sequence[Row]) -> list[int]:
    """The columns that mostly hold numbers or dates."""
    columns = (
        [text for text in column if text.casefold() not in BLANKS] for column in zip(*rows, strict=True)
    )
    return [at for at, texts in enumerate(columns) if 2 * sum(map(is_value, texts[:9])) > len(texts[:9])]


def _holds_names(row: Row, below: list[Row]) -> bool:
    """Whether the first row differs from those below it, as names do."""
    columns = _value_columns(below)
    if not below or any(_is_word(row[at]) for at in columns):
        return True
    if not row[0] and [other[0] for other in below[:2]] in (["0", "1"], ["1", "2"]):
        return True  # The index that pandas and R write has no name.
    if any(is_value(row[at]) and not is_number(row[at]) and is_number(below[0][at]) for at in columns):
        return True  # Dates above amounts.
    words = [at for at, text in enumerate(row) if _is_word(text)]
    recurring = sum(any(other[at] == row[at] for other in below) for at in words)
    if not columns:
        return 2 * recurring <= len(words)
    # Names can be numbers: the years of a wide table, or the 0, 1, 2 that pandas writes.
    return not recurring and _enumerates(row, columns) and not _enumerates(below[0], columns)


def _enumerates(row: Row, columns: list[int]) -> bool:
    numbers = np.array([read_number(row[at]) for at in columns if row[at]])
    steps = set(np.diff(numbers).tolist())
    if len(numbers) and np.isin(numbers, range(1900, 2100)).all():
        return all(step > 0 for step in steps)
    return len(numbers) > 2 and len(steps) == 1 and steps.pop() >= 1


def _remarks(grid: Grid, body: np.ndarray, width: int) -> np.ndarray:
    """Marks short rows that are prose: a lone text or a # comment anywhere, or a few fields at the end."""
    short = body & (grid.fields < width)
    full = np.flatnonzero(body & ~short)
    marked = np.zeros_like(body)
    for at, text in zip(np.flatnonzero(short), grid.cells[0][short].astype("str").fillna(""), strict=True):
        closing = len(full) and at > full[-1] and (2 * grid.fields[at] <= width or not body[full[-1] + 1])
        marked[at] = (grid.fields[at] == 1 or closing or text.startswith("#")) and _is_word(tidy(text))
    return marked


def _refuse_long_rows(beyond: pd.DataFrame, data: np.ndarray, source: str, width: int) -> None:
    """A row with a field too many has shifted cells, and nothing tells which."""
    if (long := data & ~_matching(beyond, [""] * beyond.shape[1])).any():
        raise DataError(
            f"{source} has {counted(width, 'column')}, but more fields on {place(beyond.index, long)}. "
            "Put quotes around values that hold the separator, and give every column a name."
        )


def _is_total(cells: pd.DataFrame, rows: np.ndarray) -> bool:
    """Whether the last row sums up the others. Its label is not enough: Total is also a company."""
    if len(rows) < 3:
        return False
    *above, last = _texts(cells, rows[-HEAD:])
    words = [text for text in last if _is_word(text)]
    labelled = (
        bool(words) and bool(TOTAL.fullmatch(fold(words[0]))) and not any(words[0] in row for row in above)
    )
    if words and not labelled:
        return False
    gaps = any(not text and all(row[at] for row in above) for at, text in enumerate(last))
    if labelled and (gaps or last.index(words[0]) in _value_columns(above)):
        return True
    if not labelled and not gaps:
        return False
    sums = sum(_ends_in_sum(cells[at].iloc[rows]) for at, text in enumerate(last) if is_value(text))
    return sums >= (1 if labelled else 2)


def _ends_in_sum(cells: pd.Series) -> bool:
    with suppress(DataError):
        amounts = np.asarray(infer_column(Column("", "number"), Cells(cells), frozenset({"point"})).values)
        return bool(amounts[-1] != 0 and np.isclose(amounts[-1], np.nansum(amounts[:-1]), rtol=1e-3))
    return False


def _names(row: Row, notes: list[str]) -> list[str]:
    """Names that are all different. The second `a` is `a.1`, as in pandas."""
    names, taken = dict[str, None](), set(row)
    if not any(map(_is_word, row)):
        notes.append("The first row is taken for names. If it holds data, set data.header=false.")
    for position, text in enumerate(row):
        name, copies = text or f"Unnamed: {position}", 0
        while name in names or (copies and name in taken):
            copies += 1
            name = f"{text}.{copies}"
        if copies:
            notes.append(f"The name {text!r} is used again by column {position + 1}, which is now {name!r}.")
        names[name] = None
    return list(names)


def _positions(width: int, schema: Schema | None, notes: list[str]) -> list[str]:
    if schema is not None and schema.positional:
        return schema.names_by_position(width)
    notes.append(
        f"The file has no header, so its columns are named 0 to {width - 1}. "
        "If its first row does hold names, set data.header=true."
    )
    return [str(position) for position in range(width)]


def _without_junk(frame: pd.DataFrame, header: Row, notes: list[str]) -> pd.DataFrame:
    """Stray separators make columns with nothing else in their name or cells."""
    junk = [
        name
        for name, text in zip(frame.columns, header, strict=False)
        if not text.strip(",;| ") and not any(str(value).strip(",;| ") for value in Cells(frame[name]))
    ]
    if junk:
        notes.append(f"Left out {counted(len(junk), 'column')} with no name and no values: {listing(junk)}.")
    return frame.drop(columns=junk)
