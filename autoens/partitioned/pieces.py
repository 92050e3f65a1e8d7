"""A Parquet file or folder as pieces that can be read apart. Listing them reads only metadata."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pyarrow import parquet

from autoens.data.formats import DAMAGE
from autoens.data.frames import locate
from autoens.data.limits import check_limit
from autoens.data.wording import listing
from autoens.errors import DataError, unreadable

_BATCH_CELLS = 2_000_000
_PIECE_CELLS = 4_000_000  # up to which small row groups are joined
_CELL_BYTES = 4
_UNNAMED_INDEX = "__index_level_"  # how pandas stores one
_TABLE_LOGS = "_delta_log", ".hoodie"


def is_parquet(path: str | None) -> bool:
    """A folder can be nothing else."""
    place = Path(path or "").expanduser()
    return bool(path) and (
        place.is_dir() or (place.is_file() and place.suffix.lower() in (".parquet", ".pq"))
    )


@dataclass(frozen=True)
class Piece:
    """Some row groups of one file."""

    path: Path
    groups: range
    rows: range  # of the whole table
    names: tuple[str, ...]
    keys: dict[str, Any]  # the columns that its folders name, as in `year=2024/`

    def frames(self) -> Iterator[pd.DataFrame]:
        """Its cells, a few at a time. The index holds the table's row numbers."""
        stored, done = [name for name in self.names if name not in self.keys], self.rows.start
        with _plain_errors(self.path), parquet.ParquetFile(self.path, pre_buffer=False) as file:
            size = _BATCH_CELLS // len(self.names)
            for batch in file.iter_batches(size, list(self.groups), stored, use_threads=False):
                frame = batch.to_pandas(integer_object_nulls=True, ignore_metadata=True, split_blocks=True)
                frame.index = pd.RangeIndex(done, done := done + len(frame))
                keys = pd.DataFrame(self.keys, frame.index)
                yield pd.concat([frame, keys], axis=1)[list(self.names)]
        if done != self.rows.stop:
            raise DataError(f"{self.path} has changed since the run began, or differs between machines.")


@dataclass(frozen=True)
class ParquetTable:
    path: Path
    pieces: list[Piece]
    bytes: int  # about what it takes in memory

    @classmethod
    def open(cls, address: str) -> Self:
        path, pieces, size = Path(address).expanduser().resolve(), list[Piece](), 0
        for file, keys in _files(path):
            with _plain_errors(file):
                metadata = parquet.read_metadata(file)
            if not metadata.num_rows:
                continue
            names = _names(file, metadata, keys, pieces[0] if pieces else None)
            for groups, count in _join_groups(metadata):
                start = pieces[-1].rows.stop if pieces else 0
                pieces.append(Piece(file, groups, range(start, start + count), names, keys))
            size += _bytes_in_memory(metadata)
        if not pieces:
            raise DataError(f"{path} is empty: it has no rows of data.")
        return cls(path, pieces, size)

    @property
    def rows(self) -> int:
        return self.pieces[-1].rows.stop

    @property
    def names(self) -> tuple[str, ...]:
        return self.pieces[0].names


def _files(path: Path) -> list[tuple[Path, dict[str, Any]]]:
    """In natural order, each with the values that its folders name."""
    from dask.utils import natural_sort_key
    from pyarrow import dataset

    if path.is_file():
        return [(path, {})]
    if any((path / log).exists() for log in _TABLE_LOGS):
        raise DataError(f"{path} is a Delta or Hudi table, whose files hold deleted rows. Export it first.")
    with _plain_errors(path):
        found = dataset.dataset(path, format="parquet", partitioning="hive").get_fragments()
        files = sorted(found, key=lambda file: natural_sort_key(file.path))
    return [(Path(file.path), dataset.get_partition_keys(file.partition_expression)) for file in files]


def _names(file: Path, metadata: Any, keys: dict[str, Any], first: Piece | None) -> tuple[str, ...]:
    """Files may differ in their columns' order and types, as each is read by its own."""
    stored = [name for name in metadata.schema.to_arrow_schema().names if not name.startswith(_UNNAMED_INDEX)]
    names = (*stored, *(name for name in keys if name not in stored))
    if first is None:
        check_limit(str(file), len(names), "columns")
        locate(names, names)  # refuses a name that is used twice
        return names
    if unlike := sorted(set(names) ^ set(first.names)):
        raise DataError(
            f"Only one of {first.path} and {file} has {listing(unlike)}. All files need the same columns."
        )
    return first.names


def _join_groups(metadata: Any) -> Iterator[tuple[range, int]]:
    """Runs of row groups, and their numbers of rows."""
    first = rows = 0
    for stop in range(1, metadata.num_row_groups + 1):
        rows += metadata.row_group(stop - 1).num_rows
        if rows and (rows * metadata.num_columns >= _PIECE_CELLS or stop == metadata.num_row_groups):
            yield range(first, stop), rows
            first, rows = stop, 0


def _bytes_in_memory(metadata: Any) -> int:
    """Text takes what it does uncompressed, and a column that packs well still takes a float a row."""
    unpacked = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
    return max(unpacked, _CELL_BYTES * metadata.num_rows * metadata.num_columns)


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise DataError(f"There is no file {path}. Every worker must find the table at that path.") from error
    except DAMAGE as error:
        raise unreadable(path, error) from error
