"""A Parquet file as frames: whole, in runs of rows, or a column at a time."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow.parquet import FileMetaData, ParquetFile

from autoens.data.lazy import LargeFrame
from autoens.data.limits import check_shape, is_large
from autoens.data.scratch import Scratch
from autoens.errors import unreadable

_NULLABLE = {pa.bool_(): pd.BooleanDtype()} | {
    pa.type_for_alias(f"{sign}int{bits}"): pd.api.types.pandas_dtype(f"{sign.upper()}Int{bits}")
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
}


def read_parquet(path: Path, rows: int | None, lazy: bool) -> Iterator[pd.DataFrame]:
    with ParquetFile(path, pre_buffer=False) as file:
        shape = file.metadata.num_rows, len(file.schema_arrow)
        check_shape(str(path), *shape)
        if lazy and is_large(*shape):
            yield _by_column(path)
            return
        done = 0
        for batch in file.iter_batches(rows) if rows else [file.read()]:
            yield _as_frame(batch, pd.RangeIndex(done, done := done + len(batch)))


def _as_frame(batch: pa.Table | pa.RecordBatch, positions: pd.RangeIndex) -> pd.DataFrame:
    """A named index becomes a column."""
    frame = batch.to_pandas(integer_object_nulls=True)  # As floats, long ids would be rounded.
    if (spaced := _spaced_index(batch.schema, positions)) is not None:
        frame.index = spaced
    named = any(name and name not in frame.columns for name in frame.index.names)
    return frame.reset_index(drop=not named).set_axis(positions).rename(columns=str)


def _spaced_index(schema: pa.Schema, positions: pd.RangeIndex) -> pd.Index | None:
    """pandas stores an index of evenly spaced numbers as a description, which no batch holds."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"]:
            return (index["start"] + index["step"] * positions).rename(index["name"])
    return None


def _by_column(path: Path) -> LargeFrame:
    """From a copy, as the file may be written over before the run has ended."""
    scratch = Scratch()
    with path.open("rb") as original, scratch.writing() as copy:
        shutil.copyfileobj(original, copy)

    def opened(metadata: FileMetaData | None = None) -> ParquetFile:
        return ParquetFile(scratch.opened(), metadata=metadata, pre_buffer=False)

    file = opened()
    schema, positions = file.schema_arrow, pd.RangeIndex(file.metadata.num_rows)
    names = _as_frame(schema.empty_table(), positions[:0]).columns
    described = (schema.pandas_metadata or {}).get("columns", [])
    fields = {str(each["name"]): each["field_name"] for each in reversed(described)}
    spaced = _spaced_index(schema, positions)

    def read(at: int) -> pd.Series:
        if spaced is not None and at == 0 and names[0] not in schema.names:
            return pd.Series(spaced)
        try:
            reader = opened(file.metadata)  # one for each thread
            column = reader.read([fields.get(names[at], names[at])], use_threads=False).column(0)
        except (OSError, pa.ArrowException) as error:
            raise unreadable(path, error) from error
        # Python's own objects, one for each cell, would take four times the memory.
        return column.to_pandas(
            types_mapper=_NULLABLE.get if column.null_count else None, date_as_object=False
        )

    return LargeFrame(names, positions, read)
