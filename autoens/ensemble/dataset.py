"""What candidates are fitted on, and what combiners are fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoens.data.folds import Fold
from autoens.data.truth import Truth
from autoens.features import Examples, Table


@dataclass(frozen=True, eq=False)
class Dataset:
    """Out-of-fold arrays hold each of the `validated` rows once, in the order in which folds reach them."""

    table: Table
    truth: Truth
    folds: list[Fold]

    @cached_property
    def examples(self) -> Examples:
        return Examples(self.table, self.truth)

    def split(self, index: int) -> tuple[Examples, Examples]:
        """A fold's two sets of rows: always the same tables, so that candidates share their features."""
        fold = self.folds[index]
        return self.table.once(fold, lambda: (self.examples[fold.train], self.examples[fold.valid]))

    def sample(self, index: int, count: int | None) -> Examples:
        """About `count` of a fold's training rows, with every class, as a table that makes its own views."""
        train = self.split(index)[0]
        if count is None or count >= len(train):
            return train

        def draw() -> Examples:
            drawn = np.random.default_rng(index).choice(len(train), count, replace=False)
            part = train[np.union1d(drawn, np.unique(train.truth.strata, return_index=True)[1])]
            return Examples(part.table.detached(), part.truth)

        return train.table.once(count, draw)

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
