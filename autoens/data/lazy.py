"""A large table's raw cells, which are read a column at a time and not kept."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from autoens.data.limits import check_shape
from autoens.data.parallel import map_ahead
from autoens.data.scratch import Scratch

Result = TypeVar("Result")

_COLUMNS_AT_ONCE = 2  # each takes several times its own size while it is worked on


@dataclass(frozen=True, eq=False)
class LargeFrame:
    """The part of a pandas frame that a run needs.

    `iloc[rows]` reads nothing, and gives another of its kind. `iloc[:, columns]` gives pandas objects.
    """

    columns: pd.Index
    index: pd.Index
    read: Callable[[int], pd.Series]  # the column at a position

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        """So that choosing rows of the caller's frame copies nothing."""
        return cls(frame.columns, frame.index, lambda at: frame.iloc[:, at])

    @classmethod
    def spill(cls, parts: Iterable[pd.DataFrame], source: str) -> Self:
        """Frames of text with the same columns, as one that lies on disk.

        Each frame's column is a batch of its own, as Arrow makes room for all of a batch to read any of it.
        """
        parts, scratch, indexes, rows = iter(parts), Scratch(), [], 0
        first = next(parts)
        names, schema = first.columns, pa.schema({"cells": pa.string()})
        with scratch.writing() as file, pa.ipc.new_file(file, schema) as writer:
            for part in chain([first], parts):
                check_shape(source, rows := rows + len(part), len(names))
                for _, cells in part.items():
                    texts = pa.chunked_array(pa.array(cells).cast(pa.string())).combine_chunks()
                    writer.write_batch(pa.record_batch([texts], schema))
                indexes.append(part.index)

        def read(at: int) -> pd.Series:
            with scratch.opened() as stored:
                reader = pa.ipc.open_file(stored)
                own = range(at, reader.num_record_batches, len(names))
                return pd.Series(pa.chunked_array([reader.get_batch(each)[0] for each in own]), dtype="str")

        return cls(names, indexes[0].append(indexes[1:]), read)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), len(self.columns)

    @property
    def iloc(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, tuple):
            return replace(self, index=self.index[key], read=lambda at: self.read(at).iloc[key])
        rows, columns = key
        if isinstance(columns, int):
            return self.read(columns).set_axis(self.index).rename(self.columns[columns]).iloc[rows]
        chosen = np.arange(len(self.columns))[columns].tolist()
        cells = {place: self[rows, at].array for place, at in enumerate(chosen)}
        return pd.DataFrame(cells, self.index[rows], copy=False).set_axis(self.columns[chosen], axis=1)

    def drop(self, columns: Iterable[object]) -> Self:
        kept = np.flatnonzero(~self.columns.isin(list(columns))).tolist()
        return replace(self, columns=self.columns[kept], read=lambda at: self.read(kept[at]))

    def __reduce__(self) -> tuple[Any, ...]:
        return pd.DataFrame, (self.iloc[:, :],)


def map_columns(work: Callable[[int], Result], positions: Iterable[int]) -> Iterator[Result]:
    """As `map` over the positions of a large table's columns, with only a few of them in memory."""
    for result in map_ahead(work, positions, _COLUMNS_AT_ONCE):
        pa.default_memory_pool().release_unused()
        yield result
