"""A matrix of floats that lies on disk, column by column."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from autoens.data.scratch import Scratch

_FLOAT = np.dtype(np.float64)
_BLOCK_CELLS = 4_000_000
_BLOCK_MULTIPLE = 4096  # rows: whole pages on disk, and whole vectors for the booster


class _Place(NamedTuple):
    scratch: Scratch
    dtype: np.dtype
    start: int  # in bytes


@dataclass(frozen=True, eq=False)
class Spilled:
    """Stands in for a float64 array [row, column], and gives the same values.

    Indexing gives an ordinary array, except that whole columns, `[:, columns]`, stay on disk.
    """

    places: tuple[_Place, ...]
    rows: int

    @classmethod
    def of(cls, columns: Iterable[np.ndarray]) -> Self:
        scratch, places, rows = Scratch(), [], 0
        for column in columns:
            with np.errstate(over="ignore"):
                single = column.astype(np.float32)
            exact = single if ((single == column) | np.isnan(column)).all() else np.ascontiguousarray(column)
            with scratch.writing() as file:
                places.append(_Place(scratch, exact.dtype, file.tell()))
                file.write(exact.data)
            rows = len(column)
        return cls(tuple(places), rows)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, len(self.places)

    @property
    def T(self) -> Iterator[np.ndarray]:
        return (self[:, at] for at in range(len(self.places)))

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, key: Any) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        if isinstance(columns, int | np.integer):
            return self._stored(columns)[rows].astype(_FLOAT, copy=False)
        chosen = np.arange(len(self.places))[columns].tolist()
        if isinstance(key, tuple) and isinstance(rows, slice) and rows == slice(None):
            return Spilled(tuple(self.places[at] for at in chosen), self.rows)
        values = np.empty((len(self._stored(0)[rows]), len(chosen)), order="F")
        for column, at in zip(values.T, chosen, strict=True):
            column[:] = self._stored(at)[rows]
        return values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self[:].astype(dtype or _FLOAT, copy=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Spilled.of, ([self._stored(at) for at in range(len(self.places))],)

    def extended(self, make: Callable[[slice], np.ndarray]) -> "Spilled":
        """With further columns, which `make` gives for each block of rows."""
        scratch, width = Scratch(), 0
        with scratch.writing() as file:
            for block in blocks(*self.shape):
                made = make(block)
                width = made.shape[1]
                for at, column in enumerate(made.T):
                    file.seek((at * self.rows + block.start) * _FLOAT.itemsize)
                    file.write(np.ascontiguousarray(column, _FLOAT).data)
        further = (_Place(scratch, _FLOAT, at * self.rows * _FLOAT.itemsize) for at in range(width))
        return Spilled((*self.places, *further), self.rows)

    def _stored(self, column: int | np.integer) -> np.ndarray:
        scratch, dtype, start = self.places[column]
        return scratch.mapped(dtype, start, self.rows)


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Runs of rows that are small enough to work on in memory."""
    step = max(_BLOCK_CELLS // columns // _BLOCK_MULTIPLE, 1) * _BLOCK_MULTIPLE
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
