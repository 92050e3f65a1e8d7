"""Ratios, products, differences and rotations of two numbers, which a tree can only approach by steps."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from autoens.features.made.pilot import Lesson, quick_booster
from autoens.features.table import Table
from autoens.storing import Stored

_RATIO, _PRODUCT, _SUM = range(3)
_MOST_NUMBERS = 10
_SCREENING_ROWS = 6000
_MOST_KEPT = 24
_FEWEST_VALUES = 3


@dataclass(frozen=True, eq=False)
class Ratios(Stored):
    operation: np.ndarray
    left: np.ndarray  # columns
    right: np.ndarray
    slope: np.ndarray  # by which the right column is multiplied

    @classmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, np.ndarray] | None:
        """Of all that the pilot's best columns can form, keep those that a booster uses most."""
        pilot, table = lesson.pilot, lesson.examples.table
        rows = np.random.default_rng(0).permutation(len(pilot.values))[:_SCREENING_ROWS]
        values, categorical = pilot.values[rows], table.matrix.categorical
        spreads = {
            column: _spread(values[:, column])
            for column in np.argsort(-pilot.importances, kind="stable")[: 4 * _MOST_NUMBERS].tolist()
            if not categorical[column]
        }
        numbers = [column for column, spread in spreads.items() if spread > 0][:_MOST_NUMBERS]
        formulas = []
        for left, right in combinations(numbers, 2):
            turn = spreads[left] / spreads[right]
            slopes = (turn, -turn, -1.0) if 0.3 < turn < 3 else (turn, -turn)  # perhaps in the same unit
            formulas += [(_RATIO, left, right, 1.0), (_PRODUCT, left, right, 1.0)]
            formulas += [(_SUM, left, right, slope) for slope in slopes]
        if not formulas:
            return None
        tried = cls(*map(np.array, zip(*formulas, strict=True)))
        model = quick_booster(
            np.hstack([tried._compute(values), values]), pilot.truth[rows], column_share=0.4
        )
        if model is None:
            return None
        best = np.argsort(-model.feature_importances_[: len(formulas)], kind="stable")
        best = best[: min(_MOST_KEPT, 2 * len(numbers))]
        kept = cls(tried.operation[best], tried.left[best], tried.right[best], tried.slope[best])
        return kept, kept.transform(table)

    def transform(self, table: Table) -> np.ndarray:
        return self._compute(table.matrix.values)

    def _compute(self, values: np.ndarray) -> np.ndarray:
        left, right = values[:, self.left], values[:, self.right] * self.slope
        with np.errstate(all="ignore"):
            results = np.choose(self.operation, [left / right, left * right, left + right])
        return np.where(np.isfinite(results), results, np.nan)


def _spread(values: np.ndarray) -> float:
    known = np.sort(values[np.isfinite(values)])
    if np.count_nonzero(np.diff(known)) + 1 < _FEWEST_VALUES:
        return 0.0
    tail = len(known) // 20
    return float(known[-1 - tail] - known[tail])
