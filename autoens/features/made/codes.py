"""Target and count encoding of keys: a column's exact values, or those of two or three columns together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from autoens.features.hashing import look_up, mix
from autoens.features.made.keys import PRIOR_ROWS, choose_keys
from autoens.features.made.pilot import Lesson
from autoens.features.table import Table
from autoens.storing import Stored

# Low bits that are zero cost nothing on disk. With 44 bits, one look-up in 100 million finds a wrong entry.
_HASH_BITS = ~np.uint64(2**20 - 1)
_ENTRY_BITS = ~np.uint32(2**12 - 1)
_MOST_COLUMNS, _MOST_CELLS = 64, 12_000_000  # that are made


@dataclass(frozen=True, eq=False)
class CodeMeans(Stored):
    """One sorted array holds the hashes of all keys' values, so that a row needs a single search."""

    keys: np.ndarray  # [key, part]: columns, the last repeated to fill the row
    hashes: np.ndarray
    entries: np.ndarray  # [hash and then one for the unseen, output and then the count]
    replaces: Sequence[int]  # categories that leave the table

    @classmethod
    def fit(cls, lesson: Lesson, longest: int, strict: bool = True) -> tuple[Self, np.ndarray] | None:
        """`longest` is the most columns in a key."""
        if not lesson.folds:
            return None
        width = lesson.outputs.shape[1] + 1
        most = min(_MOST_COLUMNS, _MOST_CELLS // len(lesson.examples)) // width
        chosen, replaces = choose_keys(lesson, longest, max(most, 1), strict)
        if not chosen:
            return None
        keys = np.array([key + key[-1:] * (longest - len(key)) for key in chosen])
        means = _Means(lesson)
        factorized = [pd.factorize(row) for row in _hash_keys(lesson.examples.table.matrix.values, keys)]
        columns, entries = zip(*(means.of(levels, len(seen)) for levels, seen in factorized), strict=True)
        hashes = np.concatenate([seen for _, seen in factorized])
        order = np.argsort(hashes)
        table = np.vstack([np.concatenate(entries)[order], np.zeros(width)], dtype=np.float32)
        table.view(np.uint32)[:] &= _ENTRY_BITS
        return cls(keys, hashes[order], table, replaces), np.hstack(columns, dtype=np.float32)

    def transform(self, table: Table) -> np.ndarray:
        places = look_up(self.hashes, _hash_keys(table.matrix.values, self.keys))
        return self.entries[places.T].reshape(len(table), -1)


def _hash_keys(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """[key, row]"""
    hashes = np.arange(len(keys), dtype=np.uint64)[:, None]
    for part in keys.T:
        cells = values.T[part].astype(np.float64) + 0.0  # which makes the two zeros one
        hashes = mix(hashes, np.where(np.isnan(cells), np.inf, cells).view(np.uint64))
    return hashes & _HASH_BITS


class _Means:
    """Sums are kept by part, which is the rows that train the same inner folds, and then added up by fold."""

    def __init__(self, lesson: Lesson) -> None:
        rows, folds = len(lesson.examples), lesson.folds
        membership = np.zeros(rows, np.intp)  # a bit for each fold that trains on the row
        self._fold = np.full(rows, len(folds))  # a row that none validates learns from no rows
        for index, fold in enumerate(folds):
            membership[fold.train] += 1 << index
            self._fold[fold.valid] = index
        self._part, patterns = pd.factorize(membership)
        self._trains = (patterns >> np.arange(len(folds) + 1)[:, None] & 1).astype(float)  # [fold, part]
        # What turns a count in a row's fold into one for all rows.
        self._scale = rows / np.array([*(len(fold.train) for fold in folds), 1])[self._fold]
        self._weight = lesson.examples.truth.relative_weights
        self._weighted = lesson.standardised.T * self._weight

    def of(self, levels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Means and then the count: for each row from its inner fold, and for each level from all rows."""
        cells, size = self._part * count + levels, self._trains.shape[1] * count
        sums = [np.bincount(cells, each, size).reshape(-1, count) for each in (*self._weighted, self._weight)]
        place = self._fold * count + levels
        inner = np.column_stack([(self._trains @ each).take(place) for each in sums])
        whole = np.column_stack([each.sum(axis=0) for each in sums])
        for table in (inner, whole):
            table[:, :-1] /= table[:, -1:] + PRIOR_ROWS
        inner[:, -1] *= self._scale
        return inner, whole
