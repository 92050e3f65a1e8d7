"""A table that is too large to copy. Its numbers lie on disk, and whoever needs some rows draws them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autoens.booster import Binner, Bins
from autoens.booster.encoding import ROW_PADDING
from autoens.data.folds import Structure
from autoens.data.matrix import Matrix
from autoens.data.spilled import Spilled, blocks
from autoens.features.table import Encoder, Made, Table, positions

_LOADED_CELLS = 12_000_000  # up to which drawn rows are simply held in memory
_FITTING_CELLS = 8_000_000  # on which an encoder is fitted


def as_table(matrix: Matrix, source: Any = None) -> Table:
    return (LargeTable if isinstance(matrix.values, Spilled) else Table)(matrix, source)


class LargeTable(Table):
    """Learners get rows that are drawn from it, and never the table itself."""

    is_large = True

    def __getitem__(self, rows: np.ndarray | slice) -> Table:
        return _Drawn(self, positions(rows, len(self)), self.structure[rows])

    def blocks(self) -> Iterator[Table]:
        step = max(_LOADED_CELLS // self.matrix.values.shape[1], 1)
        return (self[start : start + step] for start in range(0, len(self), step))

    def encoder(self, kind: type[Made]) -> Made:
        return self.once(kind, lambda: self._fit(kind))

    def _fit(self, kind: Any) -> Any:
        matrix = self.matrix
        if kind is Binner:
            return Binner.of_columns(lambda at: matrix.values[:, at], matrix.categorical)
        count = min(_FITTING_CELLS // matrix.values.shape[1], len(self))
        return kind.fit(matrix[np.sort(np.random.default_rng(0).choice(len(self), count, replace=False))])

    def __reduce__(self) -> tuple[Any, ...]:
        return LargeTable, (self._matrix, self._source, self.structure)


class _Drawn(Table):
    """Rows that are read when first needed. What is made of them is not shared, and goes when they do.

    Many rows are never loaded for the sake of bins, or of an encoder that is marked `blockwise`.
    """

    def __init__(self, large: LargeTable, rows: np.ndarray, structure: Structure) -> None:
        super().__init__(None, structure=structure)
        self._large, self._drawn = large, rows
        self._shape = len(rows), large.matrix.values.shape[1]
        self._many = self._shape[0] * self._shape[1] > _LOADED_CELLS

    def __len__(self) -> int:
        return len(self._drawn)

    def __getitem__(self, rows: np.ndarray | slice) -> Table:
        if self._many:
            return _Drawn(self._large, self._drawn[rows], self.structure[rows])
        return super().__getitem__(rows)

    @property
    def matrix(self) -> Matrix:
        return self.once("matrix", lambda: self._large.matrix[self._drawn])

    @property
    def source(self) -> Any:
        if not self._has_source:
            return self.matrix.values
        return self.once("source", lambda: self._large.source.iloc[self._drawn, :])

    def encoder(self, kind: type[Made]) -> Made:
        return self._large.encoder(kind) if self._goes_by_blocks(kind) else super().encoder(kind)

    def view(self, encoder: Encoder | Binner) -> Any:
        if not self._goes_by_blocks(type(encoder)):
            return super().view(encoder)
        if isinstance(encoder, Binner):
            return self.once(encoder.fingerprint, lambda: self._bins(encoder))
        return self.once(encoder, lambda: self._transform(encoder))

    @property
    def _has_matrix(self) -> bool:
        return True

    @property
    def _has_source(self) -> bool:
        return self._large._has_source

    def _goes_by_blocks(self, kind: type) -> bool:
        return self._many and (kind is Binner or getattr(kind, "blockwise", False))

    def _block(self, rows: slice) -> Matrix:
        return self._large.matrix[self._drawn[rows]]

    def _bins(self, binner: Binner) -> Bins:
        codes = np.zeros((len(binner.feature), len(self) + -len(self) % ROW_PADDING), np.uint8)
        for rows in blocks(*self._shape):
            part = binner.transform(self._block(rows).values)
            codes[:, rows] = part.codes[:, : len(part)]
        return Bins(binner, codes, len(self))

    def _transform(self, encoder: Encoder) -> Any:
        like = encoder.transform(self._block(slice(1)))
        if isinstance(like, Table):  # of further columns, which go on disk once for all candidates
            return self._large.view(encoder)[self._drawn]
        view = np.empty((len(self), *like.shape[1:]), like.dtype)
        for rows in blocks(*self._shape):
            view[rows] = encoder.transform(self._block(rows))
        return view
