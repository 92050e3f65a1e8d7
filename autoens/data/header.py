"""Where a file's table starts, and whether its first row holds names."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from autoens.data.levels import spell
from autoens.data.schema import Schema
from autoens.data.spellings import BLANKS, is_number, is_value, read_number
from autoens.data.text import normalised, tidy

HEAD = 60  # rows in which to look for the header

Row = list[str]


class Head(NamedTuple):
    """The first rows that are not empty."""

    rows: list[Row]
    fields: np.ndarray
    positions: np.ndarray  # in the grid


def row_texts(cells: pd.DataFrame, rows: np.ndarray) -> list[Row]:
    """A few rows as text. Picking from a slice spares Arrow the joining of whole columns."""
    picked = cells.iloc[rows[0] : rows[-1] + 1].to_numpy(dtype=object, na_value="")[rows - rows[0]]
    return [[tidy(spell(cell)) for cell in row] for row in picked.tolist()]


def find_start(head: Head, schema: Schema | None, header: bool | None) -> tuple[int, bool]:
    """The table's first row, and whether that row holds the names."""
    rows = head.rows
    if schema is not None and header is not False:
        known = set(map(normalised, schema.names))
        hits = [len(known.intersection(map(normalised, row))) for row in rows]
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
    columns = value_columns(head.rows[late:])
    for at in range(first + 1, min(len(filled) - 1, first + 10)):
        after_gap = bool(columns) and head.positions[at] > head.positions[at - 1] + 1
        fuller = filled[at] + after_gap > filled[first:at].max()
        if columns:
            are_names = head.rows[at] != head.rows[first] and all(is_word(head.rows[at][c]) for c in columns)
        else:
            are_names = head.fields[at] > head.fields[first]
        first = at if fuller and are_names else first
    return first


def is_word(text: str) -> bool:
    return text.casefold() not in BLANKS and not is_value(text)


def value_columns(rows: Sequence[Row]) -> list[int]:
    """The columns that mostly hold numbers or dates."""
    columns = (
        [text for text in column if text.casefold() not in BLANKS] for column in zip(*rows, strict=True)
    )
    return [at for at, texts in enumerate(columns) if 2 * sum(map(is_value, texts[:9])) > len(texts[:9])]


def _holds_names(row: Row, below: list[Row]) -> bool:
    """Whether the first row differs from those below it, as names do."""
    columns = value_columns(below)
    if not below or any(is_word(row[at]) for at in columns):
        return True
    if not row[0] and [other[0] for other in below[:2]] in (["0", "1"], ["1", "2"]):
        return True  # The index that pandas and R write has no name.
    if any(is_value(row[at]) and not is_number(row[at]) and is_number(below[0][at]) for at in columns):
        return True  # Dates above amounts.
    words = [at for at, text in enumerate(row) if is_word(text)]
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
