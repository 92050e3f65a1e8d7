"""A table as numbers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from autoens.data.limits import is_large
from autoens.data.spilled import Spilled


@dataclass(frozen=True, eq=False)
class Matrix:
    """One column for each feature. NaN is a blank, a category is its code, and free text is its length."""

    values: np.ndarray  # [row, column]; of a large table, a `Spilled` in its place
    categorical: np.ndarray  # one flag per column
    dates: tuple[int, ...] = ()  # the columns that count days since 1970
    texts: Mapping[int, np.ndarray] = field(default_factory=dict)  # by column: each row's text, "" if blank

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> "Matrix":
        return self._of_rows(rows, self.values[rows])

    def only(self, rows: np.ndarray) -> "Matrix":
        """As indexing does, but a matrix on disk stays there if it is still large."""
        if isinstance(self.values, Spilled) and is_large(len(rows), self.values.shape[1]):
            return self._of_rows(rows, Spilled.of(column[rows] for column in self.values.T))
        return self[rows]

    def select(self, columns: np.ndarray) -> "Matrix":
        chosen = list(enumerate(columns.tolist()))
        return Matrix(
            self.values[:, columns],
            self.categorical[columns],
            tuple(new for new, old in chosen if old in self.dates),
            {new: self.texts[old] for new, old in chosen if old in self.texts},
        )

    def extend(self, numbers: np.ndarray) -> "Matrix":
        """This matrix with further columns of numbers on its right."""
        return self._widened(np.concatenate([self.values.T, numbers.T]).T)  # by columns, as encoders read it

    def extend_by(self, make: Callable[["Matrix"], np.ndarray]) -> "Matrix":
        """Likewise, with the numbers that `make` gives for any rows. A matrix on disk stays there."""
        if isinstance(self.values, Spilled):
            return self._widened(self.values.extended(lambda rows: make(self[rows])))
        return self.extend(make(self))

    def _of_rows(self, rows: np.ndarray | slice, values: np.ndarray) -> "Matrix":
        return Matrix(
            values, self.categorical, self.dates, {at: text[rows] for at, text in self.texts.items()}
        )

    def _widened(self, values: np.ndarray) -> "Matrix":
        further = np.zeros(values.shape[1] - len(self.categorical), bool)
        return replace(self, values=values, categorical=np.concatenate([self.categorical, further]))
