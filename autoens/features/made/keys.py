"""Choose the keys that are worth encoding: columns, alone or together, whose exact values tell something."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from autoens.features.made.pilot import MOST_OUTPUTS, Lesson

Key = tuple[int, ...]  # columns

PRIOR_ROWS = 4.0  # that every mean starts from
_FEW_LEVELS = 8  # which a learner tells apart unaided
_MANY_LEVELS = 40  # above which a category gives way to its means, as trees would overfit it
_STRONG_EVIDENCE, _SOME_EVIDENCE = 4.0, 2.5  # in standard errors
_MOST_PARTS = 14  # columns that are tried together
_PAIRS_EXTENDED = 6  # by a third column
_MOST_DISTINCT = 0.7  # of the rows, for a number that may be a code


def choose_keys(lesson: Lesson, longest: int, most: int, strict: bool) -> tuple[list[Key], list[int]]:
    """The keys, and the categories that they replace.

    Categories with many levels come first, then the keys whose values best predict what the pilot got wrong.
    A `strict` choice takes several columns together only for what they do not know apart.
    """
    screen = _Screen(lesson, _STRONG_EVIDENCE if strict else _SOME_EVIDENCE)
    counts = screen.counts
    many = [column for column in counts if counts[column] > _FEW_LEVELS]
    categories = [column for column in many if lesson.categorical[column]]
    largest = sorted(categories, key=lambda column: -counts[column])[:most]
    keys: list[Key] = [(column,) for column in largest]
    keys += screen.rank((column,) for column in many if column not in largest)
    if longest > 1:
        if strict:
            screen.explain_away(keys[:most])
        keys += _joint_keys(screen, set(keys), lesson.pilot.importances, longest)
    return keys[:most], [column for column in largest if counts[column] > _MANY_LEVELS]


def _joint_keys(screen: "_Screen", singles: set[Key], importances: np.ndarray, longest: int) -> list[Key]:
    """Pairs of the most useful columns, and the best pairs with a third."""
    by_use = sorted(screen.counts, key=lambda column: ((column,) not in singles, -importances[column]))
    parts = sorted(by_use[:_MOST_PARTS])
    pairs = screen.rank(combinations(parts, 2))
    triples = {tuple(sorted({*pair, column})) for pair in pairs[:_PAIRS_EXTENDED] for column in parts}
    return screen.rank([*pairs, *sorted(key for key in triples if len(key) == longest)])


class _Screen:
    """Judges keys by the pilot's residuals."""

    def __init__(self, lesson: Lesson, least_evidence: float) -> None:
        self._least_evidence = least_evidence
        self._residuals = lesson.pilot.residuals.T.copy()
        # With many classes the pilot is far from done, and any number's values would seem to help.
        takes_numbers = len(self._residuals) < MOST_OUTPUTS
        self._levels: dict[int, np.ndarray] = {}
        self.counts: dict[int, int] = {}  # of the levels of each column whose values repeat
        for column, values in enumerate(lesson.pilot.values.T):
            levels, seen = pd.factorize(values, use_na_sentinel=False)
            may_be_code = takes_numbers and len(seen) < _MOST_DISTINCT * len(values)
            if len(seen) > 1 and (lesson.categorical[column] or may_be_code):
                self._levels[column], self.counts[column] = levels, len(seen)

    def rank(self, keys: Iterable[Key]) -> list[Key]:
        """Those with enough evidence, the best first."""
        by_evidence: dict[float, Key] = {}
        for key in keys:  # keys that part the rows alike have equal evidence, and the first stands for all
            by_evidence.setdefault(round(self._evidence(key), 6), key)
        enough = [found for found in by_evidence if found > self._least_evidence]
        return [by_evidence[found] for found in sorted(enough, reverse=True)]

    def explain_away(self, keys: Iterable[Key]) -> None:
        """Take from the residuals what these keys predict of them."""
        for key in keys:
            for residual, others in zip(self._residuals, self._means_of_others(key), strict=True):
                residual -= others * np.clip(residual @ others / (others @ others + 1e-300), 0, 1)

    def _evidence(self, key: Key) -> float:
        """How far above chance a row's residual agrees with those of the other rows of its level."""
        agreements = (self._residuals * self._means_of_others(key)).sum(axis=0)
        return agreements.sum() / np.sqrt(2 * agreements @ agreements + 1e-300)

    def _means_of_others(self, key: Key) -> np.ndarray:
        """[output, row]: the shrunken mean residual of the other rows of each row's level."""
        levels, count = self._levels[key[0]], self.counts[key[0]]
        for column in key[1:]:
            levels, count = levels * self.counts[column] + self._levels[column], count * self.counts[column]
        if count > 2 * len(levels):  # most combinations never occur
            levels = pd.factorize(levels)[0]
        shrink = 1 / (np.bincount(levels) - 1 + PRIOR_ROWS)[levels]
        return np.array([(np.bincount(levels, each)[levels] - each) * shrink for each in self._residuals])
