"""The table as numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Matrix:
    values: np.ndarray  # rows by columns; NaN is a blank, and a category is its code
    categorical: np.ndarray  # one flag per column

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> "Matrix":
        return Matrix(self.values[rows], self.categorical)


@dataclass(frozen=True)
class Passthrough:
    """The encoder for learners that handle blanks and categories themselves."""

    categorical: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, categorical: np.ndarray) -> Self:
        return cls(categorical)

    def transform(self, X: np.ndarray) -> Matrix:
        return Matrix(X, self.categorical)

    def to_state(self) -> dict[str, Any]:
        return {"categorical": self.categorical}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)
