"""What candidates are fitted on, and what combiners are fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from autoens.data.folds import Fold
from autoens.data.truth import Truth
from autoens.features import Examples, Table


@dataclass(frozen=True, eq=False)
class Dataset:
    """Out-of-fold arrays hold each of the `validated` rows once, in the order in which folds reach them."""

    table: Table
    truth: Truth
    folds: list[Fold]

    @property
    def examples(self) -> Examples:
        return Examples(self.table[:] if self.table.is_large else self.table, self.truth)

    def split(self, index: int) -> tuple[Examples, Examples]:
        """A fold's two sets of rows: always the same tables, so that candidates share their features.

        A large table's are new each time, so that what a candidate has made is freed when it ends.
        """
        fold = self.folds[index]

        def draw() -> tuple[Examples, Examples]:
            return self._draw(fold.train), self._draw(fold.valid)

        return draw() if self.table.is_large else self.table.once(fold, draw)

    def sample(self, index: int, count: int | None) -> Examples:
        """About `count` of a fold's training rows, with every class, as a table that makes its own views."""
        rows = self.folds[index].train
        if count is None or count >= len(rows):
            return self.split(index)[0]

        def draw() -> Examples:
            chosen = np.zeros(len(rows), bool)
            chosen[np.random.default_rng(index).choice(len(rows), count, replace=False)] = True
            chosen |= ~pd.Index(self.truth.strata[rows]).duplicated()
            part = self._draw(rows[chosen])
            return part if self.table.is_large else Examples(part.table.detached(), part.truth)

        return draw() if self.table.is_large else self.split(index)[0].table.once(count, draw)

    def _draw(self, rows: np.ndarray) -> Examples:
        return Examples(self.table[rows], self.truth[rows])

    def forget_features(self) -> None:
        """Free what was made for each fold. It is made again, alike, when a candidate needs it."""
        for fold in self.folds:
            self.table.forget(fold)

    @cached_property
    def validated(self) -> np.ndarray:
        return self._visits[self._first_visits]

    @cached_property
    def validated_truth(self) -> Truth:
        return self.truth[self.validated]

    @cached_property
    def validated_fold(self) -> np.ndarray:
        """The first fold that validates each row."""
        sizes = [len(fold.valid) for fold in self.folds]
        return np.repeat(np.arange(len(self.folds)), sizes)[self._first_visits]

    def out_of_fold(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Join the predictions of the first folds. A row that repeats validate again gets its mean."""
        joined = np.concatenate(parts)
        if len(self._visits) == len(self.validated):
            return joined
        place = np.empty(len(self.truth), np.intp)
        place[self.validated] = np.arange(len(self.validated))
        places = place[self._visits[: len(joined)]]
        visits = np.bincount(places)
        sums = np.zeros((len(visits), *joined.shape[1:]))
        np.add.at(sums, places, joined)
        return (sums.T / visits).T.astype(joined.dtype)

    @cached_property
    def _visits(self) -> np.ndarray:
        return np.concatenate([fold.valid for fold in self.folds])

    @cached_property
    def _first_visits(self) -> np.ndarray:
        return np.sort(np.unique(self._visits, return_index=True)[1])
