"""A linear model's scores, which give trees the slant that they lack."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve

from autoens.features.made.pilot import Lesson
from autoens.features.scaler import Scaler
from autoens.features.table import Table
from autoens.storing import Stored

_RIDGE = 3.0
_MOST_PRODUCTS = 6e8  # in one fit; past this it would cost more than the learner that it serves


@dataclass(frozen=True, eq=False)
class LinearScores(Stored):
    scaler: Scaler
    coefficients: np.ndarray  # [column and then the intercept, output]

    @classmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, np.ndarray] | None:
        table = lesson.examples.table
        if not lesson.folds or _is_too_dear(len(table), int(np.sum(~lesson.categorical))):
            return None  # without even fitting the scaler, which is slow on a wide table
        scaler = table.encoder(Scaler)
        if _is_too_dear(len(table), len(scaler.sources)):
            return None
        X = np.pad(table.view(scaler), ((0, 0), (0, 1)), constant_values=1)
        outputs, roots = lesson.deviations, np.sqrt(lesson.examples.truth.relative_weights)[:, None]
        scores, solutions = np.full(outputs.shape, np.nan), []
        for fold in lesson.folds:
            rows = fold.train
            solutions.append(_ridge(roots[rows] * X[rows], roots[rows] * outputs[rows]))
            scores[fold.valid] = X[fold.valid] @ solutions[-1]
        return cls(scaler, np.mean(solutions, axis=0)), scores

    def transform(self, table: Table) -> np.ndarray:
        return table.view(self.scaler) @ self.coefficients[:-1] + self.coefficients[-1]


def _is_too_dear(rows: int, columns: int) -> bool:
    return rows * columns**2 > _MOST_PRODUCTS


def _ridge(X: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """With an equation for each column or for each row, whichever are fewer."""
    ridge = _RIDGE * np.eye(min(X.shape))
    if len(X) < X.shape[1]:
        return X.T @ solve(X @ X.T + ridge, outputs, assume_a="pos")
    return solve(X.T @ X + ridge, X.T @ outputs, assume_a="pos")
