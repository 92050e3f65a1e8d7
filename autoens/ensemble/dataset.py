"""What candidates are fitted on, and what combiners are fitted on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoens.data.folds import Fold
from autoens.features import Views


@dataclass(frozen=True)
class Truth:
    y: np.ndarray  # class codes as integers, or amounts as floats
    weight: np.ndarray | None

    @property
    def classify(self) -> bool:
        return self.y.dtype.kind == "i"

    @property
    def strata(self) -> np.ndarray:
        """What a split should spread evenly: the classes."""
        return self.y if self.classify else np.zeros(len(self.y), dtype=np.intp)

    @property
    def shares(self) -> np.ndarray:
        """Each row's part of the total weight."""
        weight = np.ones(len(self.y)) if self.weight is None else self.weight
        return weight / weight.sum()

    def __getitem__(self, rows: np.ndarray) -> "Truth":
        return Truth(self.y[rows], None if self.weight is None else self.weight[rows])


@dataclass(frozen=True)
class Dataset:
    """Out-of-fold arrays hold the `validated` rows, fold after fold."""

    views: Views
    truth: Truth
    folds: list[Fold]

    @cached_property
    def validated(self) -> np.ndarray:
        return np.concatenate([fold.valid for fold in self.folds])

    @cached_property
    def validated_truth(self) -> Truth:
        return self.truth[self.validated]

    @cached_property
    def validated_fold(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.folds)), [len(fold.valid) for fold in self.folds])
