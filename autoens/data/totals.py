"""A row that sums up the others, at the top or the foot of a table."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from autoens.data.cells import Cells
from autoens.data.column import Column
from autoens.data.header import HEAD, Row, is_word, row_texts, value_columns
from autoens.data.inference import infer_column
from autoens.data.spellings import is_value
from autoens.data.text import normalised
from autoens.errors import DataError

Whole = Callable[[], pd.DataFrame]  # the table, which is asked for only to check sums

_LABEL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|suma|gesamt|gesamtsumme|итого)\b.{0,20}")
_SUMMARY = re.compile(rf"{_LABEL.pattern}|average|mean|median|count|min(imum)?|max(imum)?")
_FEWEST_ROWS = 3


def opens_with_total(head: pd.DataFrame, whole: Whole) -> bool:
    rows = _texts(head.iloc[:HEAD, :])
    return len(rows) >= _FEWEST_ROWS and _is_total(rows[0], rows[1:], whole, 0)


def count_closing_rows(tail: pd.DataFrame, whole: Whole) -> int:
    """Closing totals, with other summaries below them and remarks that a spreadsheet has padded to rows."""
    rows, found = _texts(tail.iloc[-HEAD:, :]), 0
    for count in range(1, len(rows) - _FEWEST_ROWS + 2):
        row = rows[-count]
        if _is_total(row, rows[:-count], whole, -count):
            found = count
        is_remark = is_word(row[0]) and not any(row[1:])
        if not (is_remark or _SUMMARY.fullmatch(normalised(row[0]))):
            break
    return found


def _texts(rows: pd.DataFrame) -> list[Row]:
    return row_texts(rows, np.arange(len(rows))) if len(rows) else []


def _is_total(row: Row, others: list[Row], whole: Whole, position: int) -> bool:
    """Its label is not enough: Total is also a company."""
    words = [text for text in row if is_word(text)]
    labelled = (
        bool(words)
        and bool(_LABEL.fullmatch(normalised(words[0])))
        and not any(words[0] in each for each in others)
    )
    if words and not labelled:
        return False
    gaps = any(not text and all(each[at] for each in others) for at, text in enumerate(row))
    # A first row has less claim: nothing but sums shows that it is no company with a blank cell.
    if labelled and position < 0 and (gaps or row.index(words[0]) in value_columns(others)):
        return True
    if not labelled and not gaps:
        return False
    table = whole()
    sums = sum(_is_sum(table.iloc[:, at], position) for at, text in enumerate(row) if is_value(text))
    return sums >= (1 if labelled else 2)


def _is_sum(cells: pd.Series, position: int) -> bool:
    cells = cells if position >= -1 else cells.iloc[: position + 1]
    with suppress(DataError):
        amounts = np.asarray(infer_column(Column("", "number"), Cells(cells), frozenset({"point"})).values)
        total = amounts[max(position, -1)]
        totals = 1 + (position < 0 and amounts[0] == total)  # it may stand at the top as well
        addends = np.count_nonzero(np.nan_to_num(amounts)) - totals
        return bool(
            total != 0 and addends > 1 and np.isclose(total, np.nansum(amounts) - totals * total, 1e-3)
        )
    return False
