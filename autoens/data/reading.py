"""The readers: a file's cells as they are, whole or in chunks, and the same cells typed."""

import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from autoens.data.column import MICROSECONDS
from autoens.data.delimited import Grid
from autoens.data.formats import read_file
from autoens.data.inference import ROLE_OF_KIND, Inferred, infer_columns, is_whole
from autoens.data.layout import RawTable, RowFinder
from autoens.data.limits import check_shape
from autoens.data.schema import Schema, Types, declare_columns
from autoens.data.totals import Whole


def read_raw(
    path: str | Path,
    *,
    schema: Schema | None = None,
    header: bool | None = None,
    lazy: bool = False,
    labelled: bool = True,
) -> RawTable:
    """The table in a file, with its cells untouched. If `lazy`, a large one comes as a `LargeFrame`.

    With the `schema` of a fitted model, its names find the header. `header` says whether the first row
    holds names; by default the rows decide. A row of totals is left out only of `labelled` rows, as
    whoever asks for predictions needs one for every row.
    """
    parts = read_file(Path(path).expanduser(), lazy=lazy)
    first = next(parts, pd.DataFrame())
    if isinstance(first, Grid):
        return RowFinder(str(path), schema, header).table(chain([first], parts), lazy, labelled)
    check_shape(str(path), *first.shape)
    return RawTable(first, ())


def read_chunks(
    path: str | Path, schema: Schema, header: bool | None = None, rows: int = 50_000, labelled: bool = False
) -> Iterator[RawTable]:
    """What `read_raw` gives, in frames of at most `rows` rows. The last carries the notes.

    Memory does not grow with the file, unless it is a workbook.
    """

    def whole() -> pd.DataFrame:
        return read_raw(path, schema=schema, header=header, lazy=True, labelled=False).frame

    parts, finder = read_file(Path(path).expanduser(), rows), RowFinder(str(path), schema, header)
    first = next(parts, pd.DataFrame())
    frames: Iterator[Any] = chain([first], parts)
    if isinstance(first, Grid):
        frames = finder.frames(frames)
    else:
        check_shape(str(path), *first.shape)
    chunks: Iterator[pd.DataFrame] = (
        frame.iloc[start : start + rows] for frame in frames for start in range(0, len(frame), rows)
    )
    if labelled and isinstance(first, Grid):
        chunks = _without_totals(chunks, finder, whole)
    for chunk, following in pairwise(chain(chunks, [None])):
        yield RawTable(chunk, finder.notes if following is None else ())


def _without_totals(
    chunks: Iterator[pd.DataFrame], finder: RowFinder, whole: Whole
) -> Iterator[pd.DataFrame]:
    """The last two chunks become one, as the very last may be too short to show a total."""
    waiting = deque([finder.without_opening_total(next(chunks), whole)])
    for chunk in chunks:
        waiting.append(chunk)
        if len(waiting) > 2:
            yield waiting.popleft()
    yield finder.without_closing_total(pd.concat(waiting), whole)


def read_table(
    path: str | Path, types: Types = None, missing: Sequence[object] = (), *, header: bool | None = None
) -> pd.DataFrame:
    """A CSV, TSV, Parquet, Excel or JSON Lines file as a typed frame.

    `types` overrides the type of the columns that it names, and `missing` lists further values that
    stand for a blank. Whatever is left out, merged or assumed is told in a warning.
    """
    raw = read_raw(path, header=header)
    cells = [series for _, series in raw.frame.items()]
    found = infer_columns(declare_columns(raw.frame, types, missing), raw.frame)
    for note in (*raw.notes, *(note for inferred in found for note in inferred.notes)):
        warnings.warn(note, stacklevel=2)
    typed = {
        inferred.column.name: _typed(inferred, series) for inferred, series in zip(found, cells, strict=True)
    }
    return pd.DataFrame(typed, copy=False)


def _typed(inferred: Inferred, cells: pd.Series) -> np.ndarray | pd.api.extensions.ExtensionArray:
    column, values = inferred.column, inferred.values
    if column.role == "empty":
        return np.full(len(cells), np.nan)
    if values is None or (ROLE_OF_KIND.get(cells.dtype.kind) == column.role and not column.missing):
        return cells.array.copy()
    if column.role == "category":
        return pd.Categorical.from_codes(np.fmax(values, -1).astype(np.int32), column.levels, validate=False)
    if column.role == "boolean":
        blank = np.isnan(values)
        return pd.arrays.BooleanArray(values == 1, blank) if blank.any() else values == 1
    if column.role in MICROSECONDS:
        return column.moments(values)
    became_float = values.dtype.kind == "f" and cells.dtype.kind != "f"
    if became_float and is_whole(values) and np.abs(values).max() < 2**53:
        return values.astype(np.int64)
    return values
