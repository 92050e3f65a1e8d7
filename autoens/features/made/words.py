"""Free text as the scores of a ridge regression on its n-grams."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.features.made.pilot import Lesson
from autoens.features.table import Table
from autoens.features.vocabulary import Bags, Vocabulary
from autoens.storing import Stored

_RIDGE = 1.0
_STEPS = 14  # of conjugate gradients


@dataclass(frozen=True, eq=False)
class WordScores(Stored):
    vocabulary: Vocabulary
    coefficients: np.ndarray  # [n-gram, output]: the mean of the inner folds' models

    @classmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, np.ndarray] | None:
        table, folds = lesson.examples.table, lesson.folds
        vocabulary = table.encoder(Vocabulary)
        if not len(vocabulary.hashes) or not folds:
            return None
        bags = table.view(vocabulary)
        outputs, weights = lesson.standardised, lesson.examples.truth.relative_weights
        # All inner folds are solved at once: each is a set of columns, in which its other rows weigh nothing.
        roots = np.zeros((len(table), len(folds), outputs.shape[1]), np.float32)
        for index, fold in enumerate(folds):
            roots[fold.train, index] = np.sqrt(weights[fold.train, None])
        targets = (roots * outputs[:, None]).astype(np.float32).reshape(len(table), -1)
        coefficients = _ridge(bags, roots.reshape(targets.shape), targets)
        fitted = bags.scores(coefficients).reshape(roots.shape)
        scores = np.full(outputs.shape, np.nan)
        for index, fold in enumerate(folds):
            scores[fold.valid] = fitted[fold.valid, index]
        mean = coefficients.reshape(-1, *roots.shape[1:]).mean(axis=1)
        return cls(vocabulary, mean.astype(np.float16).astype(np.float32)), scores  # which packs to half

    def transform(self, table: Table) -> np.ndarray:
        return table.view(self.vocabulary).scores(self.coefficients)


def _ridge(bags: Bags, roots: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Conjugate gradients on the dual problem, whose vectors have only an entry per row.

    SciPy's take one column of targets at a time, and so would read the n-grams once for each.
    """
    dual, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    size = np.square(residual).sum(axis=0)
    for _ in range(_STEPS):
        image = roots * bags.scores(bags.sums(roots * direction)) + _RIDGE * direction
        step = size / ((direction * image).sum(axis=0) + 1e-30)
        dual += step * direction
        residual -= step * image
        previous, size = size, np.square(residual).sum(axis=0)
        direction = residual + size / (previous + 1e-30) * direction
    return bags.sums(roots * dual)
