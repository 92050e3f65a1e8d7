"""Users' tables as pandas frames, and their columns found by name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from autoens.data.lazy import LargeFrame
from autoens.data.text import normalised
from autoens.data.wording import listing
from autoens.errors import DataError, did_you_mean

NAMELESS = "position"  # the name of an array's columns, which tells them from a frame's that are numbered


def as_frame(table: Any) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, a list of records or a 2-D array, as a pandas frame."""
    if isinstance(table, pd.DataFrame | LargeFrame):
        return table
    if (converted := _as_pandas(table)) is not table:
        return pd.DataFrame(converted)
    if hasattr(table, "toarray"):
        raise DataError("A sparse matrix is not supported; pass X.toarray().")
    if isinstance(table, list) and table and isinstance(table[0], dict):
        return pd.DataFrame(table)
    array = np.asarray(table, dtype=object if isinstance(table, list) else None)
    if array.ndim != 2:
        raise DataError(f"A table needs rows and columns, not the shape {array.shape}. Reshape your data.")
    return pd.DataFrame(array, columns=pd.RangeIndex(array.shape[1], name=NAMELESS), copy=False)


def as_series(values: Any) -> pd.Series:
    """One column, from a series, a list, an array or a table that has only one."""
    if isinstance(values := _as_pandas(values), pd.Series):
        return values
    if not isinstance(values, pd.DataFrame | list):
        values = np.asarray(values)
    if np.ndim(values) == 1:
        return pd.Series(values)
    frame = as_frame(values)
    if frame.shape[1] != 1:
        raise DataError(f"The target must be one column, not several: {listing(frame.columns)}.")
    return frame.iloc[:, 0]


def with_named_columns(table: Any) -> Any:
    """A lazy frame's rows, and an Arrow table in pandas, as its `columns` are no names."""
    return table.to_pandas() if isinstance(table, pa.Table) else _collected(table)


def _collected(table: Any) -> Any:
    """A lazy frame's rows. Anything else stays as it is."""
    is_lazy = hasattr(type(table), "collect_schema") and hasattr(type(table), "collect")
    return table.collect() if is_lazy else table


def _as_pandas(table: Any) -> Any:
    """A Polars or Arrow object in pandas. Anything else stays as it is."""
    if isinstance(table, pd.DataFrame | pd.Series):  # whose attributes include its columns
        return table
    table = _collected(table)
    name = getattr(table, "name", None)
    try:
        table = table.to_arrow() if hasattr(table, "to_arrow") else table
    except pa.ArrowInvalid as error:
        raise DataError(
            f"A column has a type that Arrow lacks, such as Int128. Cast it ({error})."
        ) from error
    if isinstance(table, pa.Table | pa.RecordBatch):
        return table.to_pandas(integer_object_nulls=True)  # as floats, long ids would be rounded
    if isinstance(table, pa.Array | pa.ChunkedArray):
        return table.to_pandas(integer_object_nulls=True).rename(name or None)
    return table.to_pandas() if hasattr(table, "to_pandas") else table


def locate(wanted: Iterable[object], names: Iterable[object], key: str = "") -> list[int]:
    """The position of each wanted name: spelled the same or, failing that, but for case and padding."""
    spelled, exact = [str(name) for name in names], defaultdict(list)
    for position, name in enumerate(spelled):
        exact[name].append(position)
    positions = []
    for name in map(str, wanted):
        matches = exact[name] or [
            at for at, other in enumerate(spelled) if normalised(other) == normalised(name)
        ]
        if len(matches) > 1:
            raise DataError(f"The table has {len(matches)} columns named {name!r}; rename all but one.")
        if not matches:
            hint = did_you_mean(name, spelled) or f" Its columns are {listing(spelled, 8)}."
            if are_positions(spelled):
                hint = f" It has no header (see data.header), so its columns are 0 to {len(spelled) - 1}."
            raise DataError(f"The table has no column {name!r}{f' ({key})' if key else ''}.{hint}")
        positions.append(matches[0])
    return positions


def are_positions(names: Iterable[object]) -> bool:
    """Whether the names are 0, 1, 2, as for an array or a file with no header."""
    return all(str(name) == str(position) for position, name in enumerate(names))


def select(table: Any, names: Sequence[object]) -> pd.DataFrame:
    """The named columns, with their cells untouched."""
    frame = as_frame(table)
    return frame.iloc[:, locate(names, frame.columns)]
