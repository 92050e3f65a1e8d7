"""Split rows into the folds that every candidate shares."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from autoens.errors import DataError

# Repeated rows count as copies where they are this much more common than chance makes them.
_EXCESS_OF_COPIES = 3
_FEWEST_COPIES = 0.02


@dataclass(frozen=True, eq=False)
class Fold:
    train: np.ndarray
    valid: np.ndarray


@dataclass(frozen=True, eq=False)
class Structure:
    """How rows depend on each other, which every split of them must respect."""

    groups: np.ndarray | None = None  # rows of one group stay together

    def __getitem__(self, rows: np.ndarray | slice) -> "Structure":
        return Structure(None if self.groups is None else self.groups[rows])

    def folds(self, strata: np.ndarray, count: int, seed: int) -> list[Fold]:
        """Every fold trains on every stratum. Some rows may be validated by none."""
        return make_folds(strata, np.arange(len(strata)) if self.groups is None else self.groups, count, seed)


def make_folds(strata: np.ndarray, groups: np.ndarray, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds that keep each group whole and spread each stratum evenly.

    A stratum that one fold would hold alone, such as a class with a single row, is never validated:
    so every model is trained on every class, and those rows have no out-of-fold prediction.
    """
    part = deal(strata, groups, count, seed)
    spread = pd.Series(part).groupby(strata).transform("nunique").to_numpy()
    part[np.isin(groups, groups[spread == 1])] = -1
    used = np.unique(part[part >= 0])
    if len(used) < 2:
        raise DataError(f"There are too few distinct rows to validate a model: got {len(strata)}.")
    return [Fold(np.flatnonzero(part != index), np.flatnonzero(part == index)) for index in used]


def deal(strata: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Deal the shuffled groups, stratum after stratum, round `count` parts. Gives each row's part."""
    _, first_row, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).permutation(len(first_row)), strata[first_row]))
    return (np.argsort(order) % count)[group_of_row]


def group_copies(X: np.ndarray, seed: int) -> np.ndarray:
    """A group for each row, shared only by copies: a copy in another fold would give the answer away.

    A table with few distinct rows repeats them by nature, and new rows will repeat them too, so there
    each row is its own group. Shuffling each column shows how many repeats are natural.
    """
    groups = _number_distinct_rows(X)
    repeats = len(X) - (groups.max() + 1)
    if repeats > _FEWEST_COPIES * len(X):
        shuffled = _number_distinct_rows(np.random.default_rng(seed).permuted(X, axis=0))
        natural_repeats = len(X) - (shuffled.max() + 1)
        if repeats > _EXCESS_OF_COPIES * natural_repeats:
            return groups
    return np.arange(len(X))


def _number_distinct_rows(X: np.ndarray) -> np.ndarray:
    return pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(X, copy=False), index=False))[0]
