"""Ratios, products, differences and rotations of two numbers, which a tree can only approach by steps."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from autoens.features.made.pilot import Lesson, quick_booster
from autoens.features.table import Table
from autoens.storing import Stored

_RATIO, _PRODUCT, _SUM = range(3)
_OPERATIONS = {_RATIO: np.divide, _PRODUCT: np.multiply, _SUM: np.add}
_MOST_CONSIDERED, _MOST_NUMBERS = 40, 10  # columns, and those of them that are combined
_FEWEST_VALUES = 3  # of a number that is combined
_ALIKE = 0.3, 3.0  # ratios of spreads, between which two columns may have one unit and a plain difference
_SCREENING_ROWS = 6000
_COLUMN_SHARE = 0.4  # of each screening tree, so that formulas which say the same all get their turn
_MOST_KEPT = 24


@dataclass(frozen=True, eq=False)
class Ratios(Stored):
    operation: np.ndarray
    left: np.ndarray  # columns
    right: np.ndarray
    slope: np.ndarray  # by which the right column is multiplied

    @classmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, np.ndarray] | None:
        """Of all that the pilot's best columns can form, keep those that a booster uses most."""
        pilot = lesson.pilot
        rows = np.random.default_rng(0).permutation(len(pilot.values))[:_SCREENING_ROWS]
        values = pilot.values[rows]
        spreads = _best_numbers(values, pilot.importances, lesson.categorical)
        if not (formulas := _formulas(spreads)):
            return None
        tried = cls(*map(np.array, zip(*formulas, strict=True)))
        model = quick_booster(np.hstack([tried._compute(values), values]), pilot.truth[rows], _COLUMN_SHARE)
        if model is None:
            return None
        best = np.argsort(-model.feature_importances_[: len(formulas)], kind="stable")
        best = best[: min(_MOST_KEPT, 2 * len(spreads))]
        kept = cls(tried.operation[best], tried.left[best], tried.right[best], tried.slope[best])
        return kept, kept.transform(lesson.examples.table)

    def transform(self, table: Table) -> np.ndarray:
        return self._compute(table.matrix.values)

    def _compute(self, values: np.ndarray) -> np.ndarray:
        left = values[:, self.left]
        results = values[:, self.right] * self.slope
        with np.errstate(all="ignore"):
            for operation, compute in _OPERATIONS.items():
                compute(left, results, out=results, where=self.operation == operation)
        results[np.isinf(results)] = np.nan
        return results


def _best_numbers(values: np.ndarray, importances: np.ndarray, categorical: np.ndarray) -> dict[int, float]:
    """The spreads of the most important columns that are numbers and vary."""
    best = np.argsort(-importances, kind="stable")[:_MOST_CONSIDERED].tolist()
    spreads = [(column, _spread(values[:, column])) for column in best if not categorical[column]]
    return dict([(column, spread) for column, spread in spreads if spread > 0][:_MOST_NUMBERS])


def _formulas(spreads: dict[int, float]) -> list[tuple[int, int, int, float]]:
    """Each is an operation, two columns and a slope."""
    formulas = []
    for left, right in combinations(spreads, 2):
        turn = spreads[left] / spreads[right]
        slopes = (turn, -turn, -1.0) if _ALIKE[0] < turn < _ALIKE[1] else (turn, -turn)
        formulas += [(_RATIO, left, right, 1.0), (_PRODUCT, left, right, 1.0)]
        formulas += [(_SUM, left, right, slope) for slope in slopes]
    return formulas


def _spread(values: np.ndarray) -> float:
    """The range of the middle nine tenths."""
    known = np.sort(values[np.isfinite(values)])
    if np.count_nonzero(np.diff(known)) + 1 < _FEWEST_VALUES:
        return 0.0
    tail = len(known) // 20
    return float(known[-1 - tail] - known[tail])
