"""Rows in whichever form a learner wants them. Each form is made once, and shared by all subsets."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from sklearn.utils import _safe_indexing

from autoens.booster import Binner
from autoens.data.folds import Fold, Structure
from autoens.data.matrix import Matrix
from autoens.data.truth import Truth

Made = TypeVar("Made")


class Encoder(Protocol):
    """Makes a view, which is anything that can be indexed by rows. It never sees the target.

    One that sets `blockwise` may be fitted on a sample of a large table, and applied a block at a time.
    """

    @classmethod
    def fit(cls, matrix: Matrix) -> Self: ...

    def transform(self, matrix: Matrix) -> Any: ...


class Table:
    """Every estimator of this package takes one in place of `X`.

    `source` is the same rows as the user gave them, for estimators of other libraries and for models
    that read columns in their own way. A table with only a source cannot make views.
    """

    is_large = False  # see `LargeTable`

    def __init__(self, matrix: Matrix | None, source: Any = None, structure: Structure | None = None) -> None:
        self._matrix, self._source, self.structure = matrix, source, structure or Structure()
        self._whole: Table | None = None  # the table of which these are `_rows`
        self._rows = np.empty(0, np.intp)
        self._made: dict[Any, Any] = {}
        self._locks: dict[Any, Any] = {}

    def __len__(self) -> int:
        if self._whole is not None:
            return len(self._rows)
        rows = self._source if self._matrix is None else self._matrix
        return rows.shape[0] if hasattr(rows, "shape") else len(rows)

    def __getitem__(self, rows: np.ndarray | slice) -> "Table":
        part = Table(None, structure=self.structure[rows])
        if self._whole is None:
            part._whole, part._rows = self, positions(rows, len(self))
        else:
            part._whole, part._rows = self._whole, self._rows[rows]
        return part

    @property
    def matrix(self) -> Matrix:
        if self._whole is not None:
            return self._whole.matrix[self._rows]
        if self._matrix is None:
            raise TypeError("These rows were not read as numbers.")
        return self._matrix

    @property
    def source(self) -> Any:
        if self._whole is not None:
            return _safe_indexing(self._whole.source, self._rows)
        return self.matrix.values if self._source is None else self._source

    def encoder(self, kind: type[Made]) -> Made:
        """The encoder of this kind, fitted on the whole table: it ignores the target, so folds share it."""
        whole = self if self._whole is None else self._whole
        return whole.once(kind, lambda: _fit(kind, whole.matrix))

    def view(self, encoder: Encoder | Binner) -> Any:
        if self._whole is not None and self._whole._made.get(type(encoder)) is encoder:
            return self._whole.view(encoder)[self._rows]
        if isinstance(encoder, Binner):  # each stored tree estimator has its own copy
            return self.once(encoder.fingerprint, lambda: encoder.transform(self.matrix.values))
        return self.once(encoder, lambda: encoder.transform(self.matrix))

    def once(self, key: Any, make: Callable[[], Made]) -> Made:
        """What `make` gives, made by the first thread to ask and kept as long as this table."""
        if key not in self._made:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._made:
                    self._made[key] = make()
        return self._made[key]

    def forget(self, key: Any) -> None:
        self._made.pop(key, None)

    def blocks(self) -> Iterator["Table"]:
        """All rows in order, as tables that can each be held in memory."""
        yield self

    def detached(self) -> "Table":
        """These rows alone, so that making a view does not cost what the whole table's would."""
        whole = self if self._whole is None else self._whole
        matrix = self.matrix if whole._has_matrix else None
        return Table(matrix, self.source if whole._has_source else None, self.structure)

    @property
    def _has_matrix(self) -> bool:
        return self._matrix is not None

    @property
    def _has_source(self) -> bool:
        return self._source is not None

    def __reduce__(self) -> tuple[Any, ...]:
        alone = self.detached()
        return Table, (alone._matrix, alone._source, alone.structure)


def positions(rows: np.ndarray | slice, count: int) -> np.ndarray:
    """The chosen rows' numbers, at a cost that follows the choice and not the table."""
    if isinstance(rows, slice):
        return np.arange(*rows.indices(count))
    return rows if isinstance(rows, np.ndarray) and rows.dtype.kind == "i" else np.arange(count)[rows]


def _fit(kind: Any, matrix: Matrix) -> Any:
    return Binner.fit(matrix.values, matrix.categorical) if kind is Binner else kind.fit(matrix)


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows, and their answers."""

    table: Table
    truth: Truth

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(self.table[rows], self.truth[rows])

    def folds(self, count: int, seed: int) -> list[Fold]:
        """Folds for a split inside a fit. They keep groups whole and run forward in time, as the run's do."""
        return self.table.structure.folds(self.truth.strata, count, seed)
