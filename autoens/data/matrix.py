"""A table as numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Matrix:
    """One column for each feature. NaN is a blank, a category is its code, and free text is its length."""

    values: np.ndarray  # [row, column]
    categorical: np.ndarray  # one flag per column
    dates: tuple[int, ...] = ()  # the columns that count days since 1970
    texts: Mapping[int, np.ndarray] = field(default_factory=dict)  # by column: each row's text, "" if blank

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> "Matrix":
        texts = {column: text[rows] for column, text in self.texts.items()}
        return Matrix(self.values[rows], self.categorical, self.dates, texts)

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
        values = np.concatenate([self.values.T, numbers.T]).T  # by columns, as encoders read it
        categorical = np.concatenate([self.categorical, np.zeros(numbers.shape[1], bool)])
        return replace(self, values=values, categorical=categorical)
