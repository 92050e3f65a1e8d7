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
        table, truth = lesson.examples.table, lesson.examples.truth
        scaler = table.encoder(Scaler)
        width = scaler.transform(table[:1].matrix).shape[1]
        if len(table) * width**2 > _MOST_PRODUCTS or not lesson.folds:
            return None
        X = np.pad(table.view(scaler), ((0, 0), (0, 1)), constant_values=1)
        outputs, weight = lesson.outputs - truth.shares @ lesson.outputs, truth.shares * len(truth)
        scores, solutions = np.full(outputs.shape, np.nan), []
        for fold in lesson.folds:
            design = X[fold.train].astype(np.float64)
            weighted = design.T * weight[fold.train]
            gram = weighted @ design + _RIDGE * np.eye(X.shape[1])
            solutions.append(solve(gram, weighted @ outputs[fold.train], assume_a="pos"))
            scores[fold.valid] = X[fold.valid] @ solutions[-1]
        return cls(scaler, np.mean(solutions, axis=0)), scores

    def transform(self, table: Table) -> np.ndarray:
        return table.view(self.scaler) @ self.coefficients[:-1] + self.coefficients[-1]
