"""The rows and columns that each member of a bag sees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Sample(NamedTuple):
    rows: np.ndarray  # a row that was drawn twice is listed twice
    columns: np.ndarray | None  # None is all
    seed: int


@dataclass(frozen=True, eq=False)
class Sampler:
    """A member's sample follows from the seed and its number alone."""

    sampling: str
    rows: np.ndarray  # those that have weight
    chances: np.ndarray | None  # of each of them, in a bootstrap; None is equal
    n_draws: int
    n_members: int
    n_columns: int
    n_drawn_columns: int
    repeat_columns: bool
    seed: int

    def __call__(self, number: int) -> Sample:
        random = np.random.default_rng([self.seed, number])
        if self.chances is not None:
            rows = random.choice(self.rows, self.n_draws, p=self.chances)
        elif self.sampling == "bootstrap":
            rows = self.rows[random.integers(len(self.rows), size=self.n_draws)]
        else:
            pool = self.rows[number :: self.n_members] if self.sampling == "disjoint" else self.rows
            rows = pool if self.n_draws >= len(pool) else random.choice(pool, self.n_draws, replace=False)
        columns = None
        if self.repeat_columns or self.n_drawn_columns < self.n_columns:
            # A column that is drawn twice counts once: a frame cannot hold it twice.
            columns = np.unique(random.choice(self.n_columns, self.n_drawn_columns, self.repeat_columns))
        return Sample(rows, columns, int(random.integers(2**31)))


def dealing_order(rows: np.ndarray, strata: np.ndarray, seed: int) -> np.ndarray:
    """Shuffled, then sorted by stratum, so that every n-th row makes a part with its share of each class."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    return shuffled[np.argsort(strata[shuffled], kind="stable")]
