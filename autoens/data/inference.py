"""What a column means, decided from all of its rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from math import isnan
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autoens.data.cells import PROBE, Cells, first_bytes
from autoens.data.column import MEANINGS, RIVALS, AmbiguousError, Column, Role, Style, find_proofs, is_twofold
from autoens.data.lazy import LargeFrame, map_columns
from autoens.data.levels import are_booleans, find_levels, spell
from autoens.data.parallel import map_ahead
from autoens.data.spellings import UNIT, find_unit, is_value, short_year
from autoens.data.text import words
from autoens.data.wording import listing
from autoens.errors import DataError

ROLE_OF_KIND: dict[str, Role] = {"b": "boolean", "M": "date", "m": "time", **dict.fromkeys("iufc", "number")}
FEW_ROWS = 20  # Below this, values that all differ say nothing.
_SAMPLE = 100  # distinct values, by which a column of words is judged
_CALENDAR = ("year", "month", "week", "day", "hour", "minute", "second")
_DISTINCT_IDS = 0.95  # of the rows
_RARE_STRAYS, _VALUES_A_STRAY = 0.02, 10  # of the rows; and distinct values. Either lets strays be blank
_PHRASE_WORDS, _SENTENCE_WORDS = 2.5, 6  # in the mean cell. Sentences are free text even where they repeat
_MANY_ROWS = 50_000  # from which threads repay their cost
# A word has no digit. In Chinese, Japanese and Thai, which have no spaces, two characters count as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{2}|(?<!\S)[^\s\w]*[^\W\d_][^\s\d@]*(?!\S)")
CODE = re.compile(r"0\d+|\d{16,}")  # Digits that a float would not give back.
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid))$|[a-z](Id|ID)$|^(?i:id)[\W_]")


class Inferred(NamedTuple):
    column: Column
    values: np.ndarray | None = None  # equal to what `Column.encode` gives; None for text and ids
    notes: tuple[str, ...] = ()
    proven: frozenset[Style] = frozenset()  # the styles that its cells prove


def infer_columns(columns: Sequence[Column], frame: pd.DataFrame) -> list[Inferred]:
    """Infers each column alone; then those that were left in doubt follow the style of the others.

    The values of a large frame are not kept.
    """
    large = isinstance(frame, LargeFrame)

    def infer(at: int, nearby: frozenset[Style] = frozenset()) -> Inferred:
        inferred = infer_column(columns[at], Cells(frame.iloc[:, at]), nearby)
        return inferred._replace(values=None) if large else inferred

    def infer_alone(at: int) -> Inferred | None:
        with suppress(AmbiguousError):
            return infer(at)
        return None

    each = map_columns if large else map_ahead if len(frame) >= _MANY_ROWS else map
    found = {at: inferred for at, inferred in enumerate(each(infer_alone, range(len(columns)))) if inferred}
    proven = frozenset().union(*(inferred.proven for inferred in found.values()))
    for at in range(len(columns)):
        assumed_point = at in found and found[at].column.style == "point" and not found[at].proven
        if at not in found or (assumed_point and "comma" in proven):
            found[at] = infer(at, proven)
    return [found[at] for at in range(len(columns))]


def infer_column(column: Column, cells: Cells, nearby: frozenset[Style] = frozenset()) -> Inferred:
    """Completes `column`, whose role is "empty" unless the user has declared one."""
    declared, dtype = column.role != "empty", cells.series.dtype
    if column.role in ("id", "text", "dropped"):
        return Inferred(column)
    if column.role == "category" or (not declared and isinstance(dtype, pd.CategoricalDtype)):
        return _as_category(column, cells)
    roles: Sequence[Role] = ("number", "boolean", "date", "time")
    if declared or dtype.kind in ROLE_OF_KIND:
        roles = [column.role if declared else ROLE_OF_KIND[dtype.kind]]
    elif pd.api.types.infer_dtype(cells.series) == "boolean":
        roles = ["boolean"]
    for role in roles:
        candidate = replace(column, role=role)
        if role == "number" and not column.unit:
            candidate = replace(candidate, unit=_common_unit(cells, declared))
        inferred = _as_plain(candidate, cells, declared, nearby)
        inferred = inferred or _as_spelled(candidate, cells, declared, nearby)
        if inferred:
            return inferred if declared else _unless_empty_or_id(inferred)
    return _as_words(column, cells)


def infer_feature(column: Column, cells: Cells) -> Inferred:
    """An id that is to be learned from all the same: as numbers if it holds them, else as a category."""
    with suppress(DataError):
        return infer_column(replace(column, role="number"), cells)
    return _as_category(column, cells)


def _common_unit(cells: Cells, declared: bool) -> str:
    """A few values, such as 36 months and 60 months, may as well be levels."""
    if cells.series.dtype.kind != "O":
        return ""
    start = int(np.argmax(cells.series.notna().to_numpy()))
    head = Cells(cells.series.iloc[start:]).head if start else cells.head
    if not any(map(find_unit, head.series.iloc[:FEW_ROWS])):
        return ""
    ((unit, count),) = Counter(map(find_unit, islice(head, _SAMPLE))).most_common(1)
    return unit if declared or count >= FEW_ROWS else ""


def _as_plain(column: Column, cells: Cells, declared: bool, nearby: frozenset[Style]) -> Inferred | None:
    """The quick way, for a column that is typed already or spelled as programs write it."""
    if column.role != "number" or column.style:
        values = column.read_whole(cells)
        return None if values is None else Inferred(column, column.without_sentinels(values))
    column = replace(column, style="point", marks=".")
    if (values := column.read_whole(cells)) is None:
        return None
    pointed, proven = not is_whole(values), frozenset[Style]()
    if cells.series.dtype.kind == "O":
        text = cells.arrow
        if not pointed and not declared and _may_be_codes(text, values):
            return None
        proven = frozenset(find_proofs("number", column.readings(text[:8].to_pylist())))
        if values.dtype.kind == "f" and not proven:
            # 1.250 may be more than a thousand, if the file has decimal commas or the column has 950.
            points = np.asarray(pc.match_substring(text, ".").fill_null(False))
            if points.any() and ("comma" in nearby or (np.abs(values[~points]) >= 100).any()):
                return None
            pointed |= bool(points.any())
    # Among whole numbers, a comma can only group digits.
    column = replace(column, marks="." if pointed or proven else ",")
    return Inferred(column, column.without_sentinels(values), proven=proven)


def is_whole(values: np.ndarray) -> bool:
    """Whether no value has a fraction. Most columns that have one show it in their first rows."""
    parts = () if values.dtype.kind == "i" else (values[:PROBE], values)
    return not any((np.floor(part) < part).any() for part in parts)


def _may_be_codes(text: pa.ChunkedArray, values: np.ndarray) -> bool:
    starts_with_zero = np.count_nonzero(first_bytes(text) == ord("0"))
    return bool(starts_with_zero > np.count_nonzero(values == 0) or np.fmax.reduce(values) >= 10**15)


def _as_spelled(column: Column, cells: Cells, declared: bool, nearby: frozenset[Style]) -> Inferred | None:
    """The column in its candidate role, or None if too many of its values are something else."""
    if not declared and not _could_be(column, cells):
        return None
    if column.role == "date":
        column = replace(column, first_year=_first_year(cells.values, column.style))
    readings, notes = column.readings(cells.values), []
    strays, readable = column.unread(cells, readings), ~np.isnan(readings).all(axis=0)
    if strays.any():
        rare = cells.counts[strays].sum() <= _RARE_STRAYS * cells.counts[readable].sum()
        tolerable = rare or readable.sum() >= _VALUES_A_STRAY * strays.sum()
        if column.unit and any(find_unit(cells.values[at]) for at in np.flatnonzero(strays)):
            tolerable = False  # 2 TB among GB is no blank
        if not declared and (not tolerable or strays.sum() > _allowed_strays(column, len(cells))):
            return None
        if not tolerable:
            raise DataError(
                f"Column {column.name!r} must hold {column.role}s, but has {cells.cite(strays)}. "
                "List such values in data.missing, or change data.types."
            )
        notes.append(
            f"Column {column.name!r} holds {column.role}s, so {cells.cite(strays)} counts as blank. "
            "To keep such values, set the column to category in data.types."
        )
        found = (spell(cells.values[at]) for at in np.flatnonzero(strays))
        column = replace(column, missing=(*column.missing, *found))
    proven = frozenset(find_proofs(column.role, readings))
    if not column.style:
        column = _with_style(column, cells, readings, nearby, notes)
    if column.role == "number":
        column = _with_marks(column, cells, readings, notes)
    values = column.without_sentinels(cells.spread(column.choose(cells, readings)))
    return Inferred(column, values, tuple(notes), proven)


def _allowed_strays(column: Column, values: int) -> int:
    return 0 if column.role == "boolean" else min(max(5, values // 100), 100)


def _could_be(column: Column, cells: Cells) -> bool:
    """Dismisses a role cheaply: by codes, or by more strays than allowed among the first values."""
    allowed, strays = _allowed_strays(column, len(cells.series)), 0
    for seen, value in enumerate(islice(cells.head, _SAMPLE), start=1):
        strays += all(isnan(read(value)) for read in column.readers) and not column.is_blank(value)
        if strays > allowed or strays == seen == FEW_ROWS:
            return False
    if column.role == "number":
        codes = (value for value in cells if isinstance(value, str) and CODE.fullmatch(value))
        padded = words(column.name) in _CALENDAR  # 01 is then the first, not a code
        return all(column.is_missing(code) or (padded and len(code) == 2) for code in codes)
    return column.role != "boolean" or are_booleans(value for value in cells if not column.is_blank(value))


def _with_style(
    column: Column, cells: Cells, readings: np.ndarray, nearby: frozenset[Style], notes: list[str]
) -> Column:
    """Takes the style that the column proves, else the one that is likely, which is told."""
    proofs, twofold = find_proofs(column.role, readings), is_twofold(readings)
    if proofs:
        return replace(column, style=next(iter(proofs))) if len(proofs) == 1 else column
    if not twofold.any():
        return replace(column, style="point") if column.role == "number" else column
    rivals = set(RIVALS[column.role])
    styles = rivals & nearby
    if column.role == "number":
        texts = [str(cells.values[at]) for at in np.flatnonzero(twofold)]
        commas = sum("," in text for text in texts)
        if 0 < commas < len(texts):
            return column
        # What writes a fraction as 1.250 also writes 950.000, never 950; and dollars have no third decimal.
        bare = (np.abs(readings[0][~twofold]) >= 100).any()
        if any((bare and text.endswith("0")) or ("$" in text and commas) for text in texts):
            styles = {"point" if commas else "comma"}
        elif not commas and styles != {"comma"}:
            styles = {"point"}
            if not bare:
                return replace(column, style="point")
    if len(styles) != 1:
        return column
    (style,), (other,) = styles, rivals - styles
    notes.append(
        f"Column {column.name!r} has {cells.cite(twofold)}, read as in a file with {MEANINGS[style]}. "
        f"If that is wrong, set the column to {column.role}_{other} in data.types."
    )
    return replace(column, style=style)


def _with_marks(column: Column, cells: Cells, readings: np.ndarray, notes: list[str]) -> Column:
    readable = np.flatnonzero(~np.isnan(readings).all(axis=0))
    text = " ".join(str(cells.values[at]) for at in readable)
    if len(units := sorted(set(UNIT.findall(text)))) > 1:
        notes.append(f"Column {column.name!r} mixes the units {' and '.join(units)}; none is converted.")
    if column.unit:
        notes.append(f"Column {column.name!r} holds numbers with the unit {column.unit}.")
    above_one = np.flatnonzero(np.abs(np.fmax(*readings)) > 1)
    if "%" in text and any("%" not in str(cells.values[at]) for at in above_one):
        notes.append(f"Column {column.name!r} has % in only some cells. 12% is read as 0.12, and 12 as 12.")
    marks = "".join(mark for mark in ".,%" if mark in text or mark in column.marks)
    return replace(column, marks=marks if marks.strip("%") else "," + marks)


def _first_year(values: Iterable[object], style: Style) -> int:
    """Two-digit years lie on a circle: cut it in its widest gap, and put the middle year in 1940-2039."""
    circle = np.unique([year for value in values if (year := short_year(value, style)) is not None])
    if not len(circle):
        return Column.first_year
    gaps = np.diff(circle, append=circle[0] + 100)
    cut = int(circle[gaps.argmax()] + (gaps.max() + 1) // 2)
    middle = int(np.median((circle - cut) % 100))
    return 1940 + (cut + middle - 40) % 100 - middle


def _unless_empty_or_id(inferred: Inferred) -> Inferred:
    column, values = inferred.column, np.asarray(inferred.values)
    if np.isnan(values[0]) and np.isnan(values).all():
        return Inferred(Column(column.name, "empty", missing=column.missing))
    named = column.role == "number" and ID_NAME.search(column.name) and len(values) >= FEW_ROWS
    if named and is_whole(values) and len(pd.unique(values)) >= _DISTINCT_IDS * len(values):
        return Inferred(Column(column.name, "id", missing=column.missing))
    return inferred


def _as_words(column: Column, cells: Cells) -> Inferred:
    """Words that repeat are a category. The rest are free text or, if short, ids."""
    filled = cells.series.count()
    if cells.are_surely_distinct():
        sample, distinct = cells.head.values[:_SAMPLE], filled
    else:
        sample, distinct = list(islice(cells, _SAMPLE)), len(cells)
    length = np.mean([len(_WORD.findall(str(value)[:200])) for value in sample] or [0])
    varied = filled >= FEW_ROWS and distinct > filled / 2
    sentences = length >= _SENTENCE_WORDS and distinct >= max(_SAMPLE, filled / FEW_ROWS)
    if sentences or (varied and (length > _PHRASE_WORDS or _are_lists(sample))):
        return Inferred(replace(column, role="text"))
    if varied and distinct >= _DISTINCT_IDS * filled:
        found = Inferred(replace(column, role="id"))
    else:
        found = _as_category(column, cells)
    # A column that just missed being numbers or dates is worth a word, unless it is plainly codes.
    others = [value for value in sample if not is_value(value) or CODE.fullmatch(str(value))]
    if 0 < len(others) < len(sample) / 2:
        codes = all(CODE.fullmatch(str(value)) for value in others)
        why = "digits that a number would lose, as in " if codes else ""
        note = (
            f"Column {column.name!r} is mostly numbers or dates, but has {why}{listing(others)}, "
            f"so its type is {found.column.role}. To change that, see data.types and data.missing."
        )
        return found._replace(notes=(*found.notes, note))
    return found


def _are_lists(sample: Sequence[object]) -> bool:
    """Of codes, as a log line or a basket is. An account number has few, and one that is all its own."""
    lists = [str(value)[:2000].split() for value in sample]
    counts = Counter(code for codes in lists for code in codes)
    length, own = counts.total() / len(lists), sum(count == 1 for count in counts.values())
    return length >= 10 or (length >= 3 and own < len(lists) / 2)


def _as_category(column: Column, cells: Cells) -> Inferred:
    levels, merged = find_levels(cells, column.is_missing)
    column = replace(column, role="category" if levels else "empty", levels=levels)
    notes = (f"Column {column.name!r} has spellings that were merged: {merged}.",) if merged else ()
    return Inferred(column, column.encode(cells, []) if levels else None, notes)
