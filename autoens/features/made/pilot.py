"""What makers of features share: inner folds, the target as columns, and a quick model's errors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from autoens.booster import BoosterClassifier, BoosterRegressor
from autoens.data.folds import Fold
from autoens.data.truth import Truth
from autoens.errors import DataError
from autoens.features.table import Examples

MOST_OUTPUTS = 8  # the commonest classes stand for the rest
_INNER_FOLDS = 5
_PILOT_CELLS = 1_000_000
_PILOT_ROWS = 60_000
_QUICK: dict[str, Any] = {
    "n_estimators": 30,
    "learning_rate": 0.25,
    "num_leaves": 12,
    "reg_lambda": 1.0,
    "max_bin": 63,
    "n_jobs": 1,
}


class Pilot(NamedTuple):
    """A quick booster's fit. What it got wrong is what a further feature could add."""

    values: np.ndarray  # a sample of the rows
    truth: Truth
    residuals: np.ndarray  # [row, output], scaled by the root of the row's weight
    importances: np.ndarray


@dataclass(frozen=True, eq=False)
class Lesson:
    """One fold's training rows."""

    examples: Examples

    def once(self, name: str, make: Callable[["Lesson"], Any]) -> Any:
        return self.examples.table.once((self, name), lambda: make(self))

    @cached_property
    def folds(self) -> list[Fold]:
        try:
            return self.examples.folds(_INNER_FOLDS, seed=0)
        except DataError:  # too few rows to split
            return []

    @cached_property
    def outputs(self) -> np.ndarray:
        """[row, output]: the amounts, or a mark for each class. Of two classes, one says it all."""
        truth = self.examples.truth
        return (truth.y[:, None] == self._classes).astype(float) if truth.classify else truth.y[:, None]

    @property
    def deviations(self) -> np.ndarray:
        """The outputs less their means."""
        return self.outputs - self.examples.truth.shares @ self.outputs

    @property
    def standardised(self) -> np.ndarray:
        deviations = self.deviations
        spreads = deviations.std(axis=0)
        return deviations / np.where(spreads > 0, spreads, 1)

    @cached_property
    def categorical(self) -> np.ndarray:
        return self.examples.table[:1].matrix.categorical

    @cached_property
    def _classes(self) -> np.ndarray:
        counts = np.bincount(self.examples.truth.y)
        return np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else MOST_OUTPUTS]

    @property
    def pilot(self) -> Pilot:
        return self.once("pilot", Lesson._fit_pilot)

    def _fit_pilot(self) -> Pilot:
        """Categories count as numbers here, so that what their levels know stays in the residuals."""
        size = min(_PILOT_ROWS, _PILOT_CELLS // len(self.categorical))
        rows = np.sort(np.random.default_rng(0).permutation(len(self.examples))[:size])
        values = np.asfortranarray(self.examples.table[rows].matrix.values)
        truth, outputs = self.examples.truth[rows], self.outputs[rows]
        model = quick_booster(values, truth)
        if model is None:
            return Pilot(values, truth, np.zeros_like(outputs), np.zeros(values.shape[1]))
        if truth.classify:
            predicted = model.predict_proba(values) @ (model.classes_[:, None] == self._classes)
        else:
            predicted = model.predict(values)[:, None]
        residuals = (outputs - predicted) * np.sqrt(truth.weight_or_ones)[:, None]
        return Pilot(values, truth, residuals, model.feature_importances_)


def quick_booster(values: np.ndarray, truth: Truth, column_share: float = 1.0) -> Any:
    """A few large steps: enough to rank columns. None where the target does not vary."""
    if truth.y.min() == truth.y.max():
        return None
    kind = (
        partial(BoosterClassifier, multi_strategy="multi_output_tree") if truth.classify else BoosterRegressor
    )
    return kind(**_QUICK, colsample_bytree=column_share).fit(values, truth.y, truth.weight)
