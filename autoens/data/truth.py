"""What is known of the rows that a model learns from."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Truth:
    y: np.ndarray  # class codes as integers, or amounts as floats
    weight: np.ndarray | None = None

    @property
    def classify(self) -> bool:
        return self.y.dtype.kind == "i"

    @property
    def strata(self) -> np.ndarray:
        """What a split should spread evenly: the classes."""
        return self.y if self.classify else np.zeros(len(self.y), dtype=np.intp)

    @property
    def weight_or_ones(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    @property
    def shares(self) -> np.ndarray:
        """Each row's part of the total weight."""
        weight = self.weight_or_ones
        return weight / weight.sum()

    @property
    def relative_weights(self) -> np.ndarray:
        """With a mean of one."""
        return self.shares * len(self)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray | slice) -> "Truth":
        return Truth(self.y[rows], None if self.weight is None else self.weight[rows])
