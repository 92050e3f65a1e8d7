"""What was decided about one column, and how its cells become numbers from then on."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import isfinite, isnan, nan
from typing import Literal, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from autoens.data.bulk import read_dates, read_numbers
from autoens.data.cells import Cells
from autoens.data.levels import LevelIndex, spell
from autoens.data.records import OPTIONAL
from autoens.data.spellings import BLANK_LEVELS, BLANKS, read_boolean, read_date, read_number, read_time
from autoens.data.text import normalised, tidy
from autoens.data.wording import counted, place
from autoens.errors import DataError, did_you_mean

Role = Literal["number", "date", "time", "boolean", "category", "text", "id", "empty", "dropped"]
Style = Literal["", "point", "comma", "dmy", "mdy", "ymd"]

# The two styles under which one text, such as 1.250 or 01/02/2024, can be two values.
RIVALS: dict[str, tuple[Style, Style]] = {"number": ("point", "comma"), "date": ("dmy", "mdy")}
MEANINGS = {"point": "a decimal point", "comma": "a decimal comma", "dmy": "day first", "mdy": "month first"}
TYPES: dict[str, tuple[Role, Style]] = {
    **{role: (role, "") for role in get_args(Role) if role not in ("empty", "dropped")},
    **{f"number_{style}": ("number", style) for style in RIVALS["number"]},
    **{f"date_{style}": ("date", style) for style in (*RIVALS["date"], "ymd")},
}
BULK = 500  # values, from which Arrow is quicker than Python
_LONGEST_BLANK = max(map(len, BLANK_LEVELS))
MICROSECONDS = {"date": 86_400e6, "time": 3_600e6}  # in the unit of each role


class AmbiguousError(DataError):
    """A cell has two readings, and nothing in its column chooses between them."""


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    left_out: str = ""  # why it is not a feature
    levels: tuple[str, ...] = ()  # of a category, commonest first
    missing: tuple[str, ...] = ()  # values that count as blank, beside the usual markers
    style: Style = ""
    marks: str = ""  # those of . , and % whose meaning in this column is known
    first_year: int = 1950  # of the hundred that two-digit years stand for
    # What follows each number, such as kg. Not in the repr, which is part of a stored run's hash.
    unit: str = field(default="", repr=False, metadata=OPTIONAL)

    def declared(self, type_name: str) -> "Column":
        """This column as an entry of `data.types` describes it."""
        if type_name not in TYPES:
            hint = did_you_mean(type_name, TYPES) or f" The types are {', '.join(TYPES)}."
            raise DataError(f"data.types gives column {self.name!r} the unknown type {type_name!r}.{hint}")
        role, style = TYPES[type_name]
        return replace(self, role=role, style=style or self.style, marks=self.marks + (".," if style else ""))

    def encode(self, cells: Cells, notes: list[str], unseen: Counter[str] | None = None) -> np.ndarray:
        """A float for each row, NaN where it is blank. A cell that cannot be read is an error.

        A level that training did not have gets a note, or else is counted in `unseen`.
        """
        if self.role == "category":
            return self._encode_levels(cells, notes, unseen)
        values = self.read_whole(cells)
        if values is None:
            readings = self.readings(cells.values)
            unread = self.unread(cells, readings)
            if self.role == "boolean":
                self._note_unseen(cells, unread, notes, unseen)
            elif unread.any():
                raise DataError(
                    f"Column {self.name!r} holds {self.role}s, but has {cells.cite(unread)}. "
                    "Correct the value, or list it in data.missing to read it as blank."
                )
            values = cells.spread(self.choose(cells, readings))
            self._note_percent(cells, values, notes)
        elif "%" in self.marks:
            self._note_percent(cells, values, notes)
        return self.without_sentinels(values.astype(float, copy=False))

    def encode_cell(self, cell: object) -> float | None:
        """What `encode` gives for one cell, in a microsecond; None if that takes a note or other cells."""
        if cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and isnan(cell)):
            return nan
        if self.role == "category":
            return self._level_index.exact.get(str(cell)) if isinstance(cell, str | int) else None
        if "%" in self.marks or (self.missing and self.is_missing(cell)):
            return None
        if self.role == "number" and isinstance(cell, float | int):
            found = {float(cell)}
        else:
            cell = tidy(cell) if isinstance(cell, str) else cell
            cell = cell.to_pydatetime(warn=False) if isinstance(cell, pd.Timestamp) else cell
            found = {value for read in self.readers if not isnan(value := read(cell))}
            if "%" in str(cell):
                return None
        value = found.pop() if len(found) == 1 else nan
        return value if isfinite(value) and value not in self._sentinels else None

    def texts(self, cells: Cells) -> np.ndarray:
        """Each row's free text; empty where it is blank."""
        return cells.spread(np.array([self.text(value) for value in cells.values], dtype=object), blank="")

    def text(self, value: object) -> str:
        text = spell(value)
        blank = len(text) <= _LONGEST_BLANK and normalised(text) in BLANK_LEVELS
        return "" if blank or (self.missing and self.is_missing(text)) else text

    def read_whole(self, cells: Cells) -> np.ndarray | None:
        """The values of a column that is typed already or plainly spelled; None for any other."""
        series, kind = cells.series, cells.series.dtype.kind
        if kind == "c":
            raise DataError(f"Complex data not supported: column {self.name!r} holds complex numbers.")
        if (self.role == "number" and kind in "iufb") or (self.role, kind) == ("boolean", "b"):
            return series.to_numpy(dtype=float, na_value=np.nan)
        if self.role == "number":
            numbers = cells.plain(pa.int64())
            if numbers is None and self.style == "point" and "." in self.marks:
                numbers = cells.plain(pa.float64())
            return None if numbers is None else _joined(numbers)
        ticks = None
        if (self.role, kind) in (("date", "M"), ("time", "m")):
            ticks = pa.array(series).cast(
                pa.timestamp("us") if kind == "M" else pa.duration("us"), safe=False
            )
        elif self.role == "date":
            ticks = cells.plain(pa.timestamp("us")) or cells.plain(pa.timestamp("us", "UTC"))
        return None if ticks is None else np.asarray(ticks.cast(pa.int64())) / MICROSECONDS[self.role]

    def readings(self, values: list[object]) -> np.ndarray:
        """Each value as each of the rival styles reads it, in two rows. Blanks are NaN in both."""
        if self.missing:
            values = [None if self.is_missing(value) else value for value in values]
        readings = np.full((2, len(values)), np.nan)
        if len(values) > BULK and self.role in RIVALS:
            texts = pa.array([value if isinstance(value, str) else None for value in values], pa.string())
            read_all = read_numbers if self.role == "number" else read_dates
            readings[:] = [read_all(texts, style) for style in RIVALS[self.role]]
        rest = np.flatnonzero(np.isnan(readings).all(axis=0))
        readings[:, rest] = [[read(values[at]) for at in rest.tolist()] for read in self.readers]
        return readings

    def unread(self, cells: Cells, readings: np.ndarray) -> np.ndarray:
        """Marks the distinct values that are neither readable nor blank."""
        marked = np.isnan(readings).all(axis=0)
        marked[marked] = [not self.is_blank(cells.values[at]) for at in np.flatnonzero(marked)]
        return marked

    def choose(self, cells: Cells, readings: np.ndarray) -> np.ndarray:
        """One reading for each distinct value.

        A value with two follows the stored style, or else the style that other cells prove. If they
        disagree, that is an error: other rows can make a row unreadable but never change its value.
        """
        values, twofold = np.fmax(*readings), is_twofold(readings)
        if not twofold.any():
            return values
        rivals, proofs = RIVALS[self.role], find_proofs(self.role, readings)
        known = twofold.copy()
        known[twofold] = [self._knows(str(cells.values[at])) for at in np.flatnonzero(twofold)]
        styles = set(proofs) | ({self.style} if known.any() else set())
        if len(styles) == 1 and (proofs or known[twofold].all()):
            return np.where(twofold, readings[rivals.index(styles.pop())], values)
        choices = " or ".join(f"{self.role}_{style} ({MEANINGS[style]})" for style in rivals)
        against = "".join(
            f", and {cells.cite(proof)} can only be read with {MEANINGS[style]}"
            for style, proof in proofs.items()
            if style != self.style
        )
        raise (DataError if proofs else AmbiguousError)(
            f"Column {self.name!r} has {cells.cite(twofold)}, which can be read in two ways{against}. "
            f"{'Spell it one way, and set' if proofs else 'Set'} the column in data.types to {choices}."
        )

    def is_missing(self, value: object) -> bool:
        """Whether the value is one of those that were declared blank for this column."""
        return normalised(spell(value)) in self._missing_texts

    def moments(self, values: np.ndarray) -> np.ndarray:
        """Encoded dates or times, in NumPy's own types."""
        ticks = np.rint(values * MICROSECONDS[self.role])
        return ticks.astype("datetime64[us]" if self.role == "date" else "timedelta64[us]")

    def blanked(self, series: pd.Series) -> pd.Series:
        """The cells as they are, but for those that were declared blank."""
        if not self.missing:
            return series
        cells = Cells(series)
        marked = [
            self.is_missing(value) or any(read(value) in self._sentinels for read in self.readers)
            for value in cells.values
        ]
        return series.mask(cells.spread(marked, blank=False).astype(bool))

    def is_blank(self, value: object) -> bool:
        markers = BLANK_LEVELS if self.role in ("category", "boolean") else BLANKS
        return normalised(value) in markers or self.is_missing(value)

    def without_sentinels(self, values: np.ndarray) -> np.ndarray:
        """Declared numbers and dates match by value, so that -200 covers -200,0 too."""
        if not self.missing or self.role not in RIVALS:
            return values
        return np.where(np.isin(values, self._sentinels), np.nan, values)

    @cached_property
    def _sentinels(self) -> list[float]:
        return list(map(self.readers[self.style == "mdy"], self.missing)) if self.role in RIVALS else []

    @cached_property
    def readers(self) -> list[Callable[[object], float]]:
        if self.role == "number":
            return [partial(read_number, style=style, unit=self.unit) for style in RIVALS["number"]]
        if self.role == "date":
            styles = ["ymd"] if self.style == "ymd" else RIVALS["date"]
            return [partial(read_date, style=style, first_year=self.first_year) for style in styles]
        return [read_time if self.role == "time" else read_boolean]

    @cached_property
    def _missing_texts(self) -> frozenset[str]:
        return frozenset(map(normalised, self.missing))

    @cached_property
    def _level_index(self) -> LevelIndex:
        return LevelIndex(self.levels)

    def _knows(self, text: str) -> bool:
        """Whether training showed what a text of this shape means."""
        marks = set(text) & set(self.marks) - {"%"}
        return bool(self.style) and (self.role == "date" or bool(marks))

    def _encode_levels(self, cells: Cells, notes: list[str], unseen: Counter[str] | None) -> np.ndarray:
        codes = self._level_index.codes(cells.values)
        if self.missing:
            codes[[self.is_missing(value) for value in cells.values]] = np.nan
        if np.isnan(codes).any():
            self._note_unseen(cells, self.unread(cells, codes[np.newaxis]), notes, unseen)
        return cells.spread(codes)

    def _note_unseen(
        self, cells: Cells, new: np.ndarray, notes: list[str], unseen: Counter[str] | None
    ) -> None:
        if unseen is not None:
            for at in np.flatnonzero(new & (cells.counts > 0)):  # Arrow lists levels that no row has
                unseen[spell(cells.values[at])] += int(cells.counts[at])
        elif new.any():
            notes.append(
                f"Column {self.name!r} has {counted(cells.counts[new].sum(), 'row')} of a level not seen "
                f"in training, scored as blank: {cells.cite(new)}."
            )

    def _note_percent(self, cells: Cells, values: np.ndarray, notes: list[str]) -> None:
        """12 for 12% is wrong by a factor of 100, and so is the reverse."""
        signed = cells.spread(["%" in str(value) for value in cells.values], blank=False).astype(bool)
        if (rows := ~signed & (np.abs(values) > 1) if "%" in self.marks else signed).any():
            notes.append(
                f"Column {self.name!r} differs from training in its use of % on "
                f"{place(cells.series.index, rows)}. 12% is read as 0.12, and 12 as 12."
            )


def _joined(numbers: pa.ChunkedArray) -> np.ndarray:
    """One copy, which unlike Arrow's memory can be written to."""
    return np.concatenate([part.to_numpy(zero_copy_only=False) for part in numbers.chunks] or [[]])


def is_twofold(readings: np.ndarray) -> np.ndarray:
    return (readings[0] < readings[1]) | (readings[0] > readings[1])


def find_proofs(role: str, readings: np.ndarray) -> dict[Style, np.ndarray]:
    """For each style that some values need, a mask of those values."""
    readable = ~np.isnan(readings)
    only = readable & ~readable[::-1]
    return {style: mask for style, mask in zip(RIVALS.get(role, ()), only, strict=False) if mask.any()}
