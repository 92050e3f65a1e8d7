"""Target and count encoding of keys: a column's exact values, or those of two or three columns together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from autoens.features.hashing import look_up, mix
from autoens.features.made.pilot import MOST_OUTPUTS, Lesson, Pilot
from autoens.features.table import Table
from autoens.storing import Stored

Key = tuple[int, ...]  # columns

# Low bits that are zero cost nothing on disk. With 44 bits, one look-up in 100 million finds a wrong entry.
_HASH_BITS = ~np.uint64(2**20 - 1)
_ENTRY_BITS = ~np.uint32(2**12 - 1)
_PRIOR_ROWS = 4.0  # that every mean starts from
_FEW_LEVELS = 8  # which a learner tells apart unaided
_MANY_LEVELS = 40  # above which a category gives way to its means, as trees would overfit it
_STRONG_EVIDENCE, _SOME_EVIDENCE = 4.0, 2.5  # in standard errors
_MOST_PARTS = 14  # columns that are tried together
_PAIRS_EXTENDED = 6
_MOST_COLUMNS = 64
_MOST_CELLS = 12_000_000
_MOST_DISTINCT = 0.7  # of the rows, for a number that may be a code


@dataclass(frozen=True, eq=False)
class CodeMeans(Stored):
    """One sorted array holds the hashes of all keys' values, so that a row needs a single search."""

    keys: np.ndarray  # [key, part]: columns, the last repeated to fill the row
    hashes: np.ndarray
    entries: np.ndarray  # [hash and then one for the unseen, output and then the count]
    replaces: Sequence[int]

    @classmethod
    def fit(cls, lesson: Lesson, longest: int, strict: bool = True) -> tuple[Self, np.ndarray] | None:
        """A `strict` choice takes several columns together only for what they do not know apart."""
        matrix, outputs = lesson.examples.table.matrix, lesson.outputs
        most = min(_MOST_COLUMNS, _MOST_CELLS // len(matrix)) // (outputs.shape[1] + 1)
        chosen, replaces = _choose_keys(
            _Screen(lesson.pilot, matrix.categorical, strict), longest, max(most, 1)
        )
        if not chosen or not lesson.folds:
            return None
        keys = np.array([key + key[-1:] * (longest - len(key)) for key in chosen])
        means = _Means(lesson)
        factorized = [pd.factorize(row) for row in _hash_keys(matrix.values, keys)]
        columns, entries = zip(*(means.of(levels, len(seen)) for levels, seen in factorized), strict=True)
        hashes = np.concatenate([seen for _, seen in factorized])
        order, unseen = np.argsort(hashes), np.zeros(outputs.shape[1] + 1)
        table = np.vstack([np.concatenate(entries)[order], unseen], dtype=np.float32)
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
        truth, folds, outputs = lesson.examples.truth, lesson.folds, lesson.outputs
        membership = np.zeros(len(truth), np.intp)
        self._fold = np.full(len(truth), len(folds))  # a row that none validates learns from no rows
        for index, fold in enumerate(folds):
            membership[fold.train] += 1 << index
            self._fold[fold.valid] = index
        self._part, patterns = pd.factorize(membership)
        self._trains = (patterns >> np.arange(len(folds) + 1)[:, None] & 1).astype(float)  # [fold, part]
        self._scale = len(truth) / np.array([*(len(fold.train) for fold in folds), 1])[self._fold]
        self._weight = truth.shares * len(truth)
        centred = outputs - truth.shares @ outputs
        self._weighted = (centred / (centred.std(axis=0) + 1e-300)).T * self._weight

    def of(self, levels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Means and then the count: for each row from its inner fold, and for each level from all rows."""
        cells, size = self._part * count + levels, self._trains.shape[1] * count
        sums = [np.bincount(cells, each, size).reshape(-1, count) for each in (*self._weighted, self._weight)]
        place = self._fold * count + levels
        inner = np.column_stack([(self._trains @ each).take(place) for each in sums])
        whole = np.column_stack([each.sum(axis=0) for each in sums])
        for table in (inner, whole):
            table[:, :-1] /= table[:, -1:] + _PRIOR_ROWS
        inner[:, -1] *= self._scale
        return inner, whole


def _choose_keys(screen: "_Screen", longest: int, most: int) -> tuple[list[Key], list[int]]:
    """Categories with many levels, then the keys whose values best predict what the pilot got wrong."""
    categorical = screen.categorical
    large = sorted(
        (column for column, count in screen.counts.items() if categorical[column] and count > _FEW_LEVELS),
        key=lambda column: -screen.counts[column],
    )[:most]
    others = [
        (column,) for column, count in screen.counts.items() if count > _FEW_LEVELS and column not in large
    ]
    singles = [(column,) for column in large] + screen.rank(others)
    joint: list[Key] = []
    if longest > 1:
        screen.explain_away(singles[:most] if screen.strict else ())
        by_use = sorted(
            screen.counts, key=lambda column: ((column,) not in singles, -screen.importances[column])
        )
        parts = sorted(by_use[:_MOST_PARTS])
        pairs = screen.rank(combinations(parts, 2))
        triples = {tuple(sorted({*pair, column})) for pair in pairs[:_PAIRS_EXTENDED] for column in parts}
        joint = screen.rank([*pairs, *sorted(key for key in triples if len(key) == longest)])
    return (singles + joint)[:most], [column for column in large if screen.counts[column] > _MANY_LEVELS]


class _Screen:
    def __init__(self, pilot: Pilot, categorical: np.ndarray, strict: bool) -> None:
        self.categorical, self.strict, self.importances = categorical, strict, pilot.importances
        self._residuals = pilot.residuals.T.copy()
        # With many classes the pilot is far from done, and any column's values would seem to help.
        numbers = len(self._residuals) < MOST_OUTPUTS
        self._levels: dict[int, np.ndarray] = {}
        self.counts: dict[int, int] = {}  # of the levels of each column whose values repeat
        for column, values in enumerate(pilot.values.T):
            levels, seen = pd.factorize(values, use_na_sentinel=False)
            if len(seen) > 1 and (
                categorical[column] or (numbers and len(seen) < _MOST_DISTINCT * len(values))
            ):
                self._levels[column], self.counts[column] = levels, len(seen)

    def rank(self, keys: Iterable[Key]) -> list[Key]:
        least = _STRONG_EVIDENCE if self.strict else _SOME_EVIDENCE
        by_evidence: dict[float, Key] = {}
        for key in keys:  # keys that part the rows alike have equal evidence, and the first stands for all
            by_evidence.setdefault(round(self._evidence(key), 6), key)
        return [by_evidence[found] for found in sorted(by_evidence, reverse=True) if found > least]

    def explain_away(self, keys: Iterable[Key]) -> None:
        for key in keys:
            for residual, others in zip(self._residuals, self._means_of_others(key), strict=True):
                residual -= others * np.clip(residual @ others / (others @ others + 1e-300), 0, 1)

    def _evidence(self, key: Key) -> float:
        """How far above chance a row's residual agrees with those of the other rows of its level."""
        agreements = (self._residuals * self._means_of_others(key)).sum(axis=0)
        return agreements.sum() / np.sqrt(2 * agreements @ agreements + 1e-300)

    def _means_of_others(self, key: Key) -> np.ndarray:
        levels, count = self._levels[key[0]], self.counts[key[0]]
        for column in key[1:]:
            levels, count = levels * self.counts[column] + self._levels[column], count * self.counts[column]
        if count > 2 * len(levels):
            levels = pd.factorize(levels)[0]
        shrink = 1 / (np.bincount(levels) - 1 + _PRIOR_ROWS)[levels]
        return np.array([(np.bincount(levels, each)[levels] - each) * shrink for each in self._residuals])
