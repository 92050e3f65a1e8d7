"""Which rows of a file are the table: its header and data, but not its titles, footers and totals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise, repeat

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from autoens.data.cells import Cells, first_bytes
from autoens.data.delimited import FEWEST_ROWS, Grid, join
from autoens.data.header import HEAD, Head, Row, find_start, is_word, row_texts
from autoens.data.lazy import LargeFrame
from autoens.data.limits import check_shape, is_large
from autoens.data.schema import Schema
from autoens.data.text import tidy
from autoens.data.totals import Whole, count_closing_rows, opens_with_total
from autoens.data.wording import counted, listing, place
from autoens.errors import DataError

_SHORT, _TOTAL, _REMARK = "short row", "totals row", "footer or comment row"
_GRIDS_A_BATCH = 16  # of a large file, as pandas has a fixed cost for each


@dataclass(frozen=True)
class RawTable:
    frame: pd.DataFrame  # the cells as read
    notes: tuple[str, ...]  # what was left out or renamed, and why


@dataclass(frozen=True)
class _Layout:
    top: Row  # the table's first row
    named: bool  # whether that row holds the names
    width: int
    line: int  # on which it stands
    names: list[str]

    @property
    def needed(self) -> int:
        """The fields that a row needs, which are not those of stray separators after the last name."""
        named = [at for at, text in enumerate(self.top[: self.width]) if text.strip(",;| ")]
        return named[-1] + 1 if self.named and named else self.width


class RowFinder:
    """Finds the data in one file's grids."""

    def __init__(self, source: str, schema: Schema | None, header: bool | None) -> None:
        self._source, self._schema, self._header = source, schema, header
        self._layout: _Layout | None = None
        self._notes: list[str] = []
        self._lines: dict[str, list[pd.Index]] = defaultdict(list)  # by what is to be told of them

    @property
    def notes(self) -> tuple[str, ...]:
        """Complete once the last frame has been taken."""
        return (*self._notes, *_tell_lines(self._lines))

    def table(self, grids: Iterator[Grid], lazy: bool, labelled: bool) -> RawTable:
        """All rows at once. If `lazy`, many of them go to disk."""
        head, rows = [], 0
        for grid in grids:
            head.append(grid)
            rows += len(grid.cells)
            if lazy and len(head) > 1 and is_large(rows, grid.cells.shape[1]):
                taken = (head.pop(0) for _ in range(len(head)))  # so that none stays in memory
                frame = LargeFrame.spill(self.frames(_batched(chain(taken, grids))), self._source)
                break
        else:
            (frame,) = self.frames([join(head)])
        assert self._layout is not None
        if labelled:
            frame = self.without_closing_total(frame, lambda: frame)
            frame = self.without_opening_total(frame, lambda: frame)
        if self._schema is None and self._layout.named:
            frame = _without_junk(frame, self._layout.top, self._notes)
        return RawTable(frame, self.notes)

    def without_opening_total(self, head: pd.DataFrame, whole: Whole) -> pd.DataFrame:
        if not opens_with_total(head, whole):
            return head
        self._lines[_TOTAL].append(head.index[:1])
        return head.iloc[1:]

    def without_closing_total(self, tail: pd.DataFrame, whole: Whole) -> pd.DataFrame:
        if not (count := count_closing_rows(tail, whole)):
            return tail
        self._lines[_TOTAL].append(tail.index[-count:][:1])
        self._lines[_REMARK].append(tail.index[-count:][1:])
        return tail.iloc[:-count]

    def frames(self, grids: Iterable[Grid]) -> Iterator[pd.DataFrame]:
        """The data in each grid."""
        held, count = None, 0
        for fresh, following in pairwise(chain(grids, [None])):
            assert fresh is not None
            self._notes += fresh.notes
            grid = fresh if held is None else join([held, fresh])
            layout = self._layout = self._layout or _find_layout(
                grid, self._source, self._schema, self._header, self._notes
            )
            cells = _widened(grid.cells, len(layout.top))
            data, marks = _sort_rows(Grid(cells, grid.fields), layout)
            # Only the end of the file makes a short row a footer, so what follows the last full row waits.
            full = np.flatnonzero(data & (grid.fields >= layout.width))
            end = full[-1] if following and len(full) else len(cells)
            held, data[end:] = Grid(cells.iloc[end:], grid.fields[end:]), False
            _refuse_long_rows(cells.iloc[:, layout.width :], data, self._source, layout.width)
            for what, marked in {**marks, _SHORT: data & (grid.fields < layout.needed)}.items():
                self._lines[what].append(cells.index[np.flatnonzero(marked[:end])])
            rows = np.flatnonzero(data)
            count += len(rows)
            if len(rows):
                kept = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows  # no copy
                yield cells.iloc[kept, : layout.width].set_axis(layout.names, axis=1)
        check_shape(self._source, count, 1)


def _batched(grids: Iterator[Grid]) -> Iterator[Grid]:
    while batch := list(islice(grids, _GRIDS_A_BATCH)):
        yield join(batch)


def _find_layout(
    grid: Grid, source: str, schema: Schema | None, header: bool | None, notes: list[str]
) -> _Layout:
    positions = np.flatnonzero(~_matching(grid.cells.iloc[:FEWEST_ROWS], []))[:HEAD]
    check_shape(source, len(positions), 1)
    head = Head(row_texts(grid.cells, positions), grid.fields[positions], positions)
    first, named = find_start(head, schema, header)
    width = int(head.fields[first] if named else np.bincount(head.fields[first:]).argmax())
    top = head.rows[first]
    names = _names(top[:width], notes) if named else _positions(width, schema, notes)
    return _Layout(top, named, width, grid.cells.index[positions[first]], names)


def _widened(cells: pd.DataFrame, width: int) -> pd.DataFrame:
    if cells.shape[1] >= width:
        return cells
    return cells.reindex(columns=range(width)).astype("str")


def _sort_rows(grid: Grid, layout: _Layout) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Marks the rows of data, and each kind of row that is not."""
    cells = grid.cells
    empty, titles, repeated = _matching(cells, []), *np.zeros((2, len(cells)), dtype=bool)
    titles[: cells.index.searchsorted(layout.line)] = True
    start = cells.index.searchsorted(layout.line + layout.named)
    if layout.named:
        repeated[start:] = _matching(cells.iloc[start:], layout.top)
    body = ~(empty | repeated)
    body[:start] = False
    remarks = _remarks(grid, body, layout.width)
    return body & ~remarks, {
        "title row": titles & ~empty,
        "empty row": empty,
        "repeated header": repeated,
        _REMARK: remarks,
    }


def _tell_lines(lines: dict[str, list[pd.Index]]) -> Iterator[str]:
    for what, (first, *others) in lines.items():
        if len(index := first.append(others)):
            where = place(index, np.ones(len(index), dtype=bool))
            if what == _SHORT:
                yield f"Too few fields on {where}; the last columns count as blank there."
            else:
                yield f"Left out {counted(len(index), what)}: {where}."


def _matching(cells: pd.DataFrame, texts: Row) -> np.ndarray:
    """Marks the rows that read as `texts`, then blanks. Mostly, the first column shows that none does."""
    marked = np.ones(len(cells), dtype=bool)
    for (_, column), text in zip(cells.items(), chain(texts, repeat("")), strict=False):
        candidates = Cells(column).arrow
        firsts = first_bytes(candidates)
        marked &= (firsts <= ord(" ")) | (firsts == (text.encode() or b" ")[0])
        marked[marked] = pc.equal(pc.ascii_trim_whitespace(candidates.filter(marked)), text).fill_null(
            not text
        )
        if not marked.any():
            break
    return marked


def _remarks(grid: Grid, body: np.ndarray, width: int) -> np.ndarray:
    """Marks short rows that are prose: a lone text or a # comment anywhere, or a few fields at the end."""
    short = body & (grid.fields < width)
    full = np.flatnonzero(body & ~short)
    marked = np.zeros_like(body)
    for at, text in zip(np.flatnonzero(short), grid.cells[0][short].astype("str").fillna(""), strict=True):
        closing = len(full) and at > full[-1] and (2 * grid.fields[at] <= width or not body[full[-1] + 1])
        marked[at] = (grid.fields[at] == 1 or closing or text.startswith("#")) and is_word(tidy(text))
    return marked


def _refuse_long_rows(beyond: pd.DataFrame, data: np.ndarray, source: str, width: int) -> None:
    """A row with a field too many has shifted cells, and nothing tells which."""
    if (long := data & ~_matching(beyond, [])).any():
        raise DataError(
            f"{source} has {counted(width, 'column')}, but more fields on {place(beyond.index, long)}. "
            "Put quotes around values that hold the separator, and give every column a name."
        )


def _names(row: Row, notes: list[str]) -> list[str]:
    """Names that are all different. The second `a` is `a.1`, as in pandas."""
    names, taken = dict[str, None](), set(row)
    if not any(map(is_word, row)):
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
    if schema is not None and all(column.name.isdigit() for column in schema.features):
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
        for at, (name, text) in enumerate(zip(frame.columns, header, strict=False))
        if not text.strip(",;| ") and not any(str(value).strip(",;| ") for value in Cells(frame.iloc[:, at]))
    ]
    if junk:
        notes.append(f"Left out {counted(len(junk), 'column')} with no name and no values: {listing(junk)}.")
    return frame.drop(columns=junk)
