"""k-nearest neighbours on the scaled view."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from autoens.deadline import Deadline
from autoens.features import Examples, Scaler, Table
from autoens.learners.constraints import COUNT, NOT_NEGATIVE, SEED
from autoens.learners.estimator import Classifier, Regressor, TableEstimator
from autoens.learners.registry import register
from autoens.learners.sampling import generator, shuffled

# Coordinates are rounded to whole steps. Distances are then exact in float32, in whatever order a
# matrix product sums them, so a row has the same neighbours alone as in any batch.
_STEPS_PER_UNIT = 32
_BLOCK_ROWS = 128  # keeps a block of distances in cache
_GROUP = 16  # points that one minimum stands for
_PRIOR = 1e-3  # of each probability, so that no class is ever called impossible


@dataclass(kw_only=True, repr=False, eq=False)
class _Neighbours(TableEstimator):
    n_neighbors: int = 5
    power: float = 0.0  # a neighbour counts as 1 / distance ** power
    max_rows: int | None = None
    random_state: int | None = 0

    holds_rows = True
    _parameter_constraints: ClassVar = {
        "n_neighbors": [COUNT],
        "power": [NOT_NEGATIVE],
        "max_rows": [COUNT, None],
        "random_state": SEED,
    }

    def _fit(self, train: Examples, held: Examples | None, deadline: Deadline) -> None:
        kept = shuffled(train, generator(self.random_state), self.max_rows)
        self.scaler_ = train.table.encoder(Scaler)
        self.points_ = _on_grid(kept.table.view(self.scaler_)).astype(np.int16)
        self.targets_, self.weights_ = kept.truth.y, kept.truth.weight_or_ones
        self._prepare()

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        estimator = super().from_state(state)
        if "points_" in state:
            estimator._prepare()
        return estimator

    def _prepare(self) -> None:
        """The points by columns and their squared lengths, in whole groups: the filler is infinitely far."""
        points = self.points_.T.astype(np.float32, "C")
        filler = 0, -len(self.points_) % _GROUP
        lengths = np.pad(np.square(points).sum(axis=0), filler, constant_values=np.inf)
        self._index = np.pad(-2 * points, ((0, 0), filler)), lengths

    def _votes(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The targets of each row's neighbours, and their shares of its vote."""
        queries = _on_grid(X)
        count = min(self.n_neighbors, len(self.points_))
        points, lengths = self._index
        nearest, squared = np.empty((len(X), count), dtype=np.intp), np.empty((len(X), count))
        for start in range(0, len(X), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            distances = queries[block] @ points
            distances += lengths
            nearest[block] = _smallest(distances, count)
            squared[block] = _along_rows(distances, nearest[block])
        squared = np.maximum(squared + np.square(queries).sum(axis=1, keepdims=True), 1)
        votes = self.weights_[nearest] * (squared.min(axis=1, keepdims=True) / squared) ** (self.power / 2)
        return self.targets_[nearest], votes / votes.sum(axis=1, keepdims=True)


class NeighboursClassifier(Classifier, _Neighbours):
    def _predict(self, table: Table) -> np.ndarray:
        codes, shares = self._votes(table.view(self.scaler_))
        proba = np.zeros((len(table), len(self.classes_)))
        np.add.at(proba, (np.arange(len(table))[:, None], codes), shares)
        return (1 - _PRIOR) * proba + _PRIOR / len(self.classes_)


class NeighboursRegressor(Regressor, _Neighbours):
    def _predict(self, table: Table) -> np.ndarray:
        targets, shares = self._votes(table.view(self.scaler_))
        return (targets * shares).sum(axis=1)


def _smallest(distances: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` smallest values.

    They lie in the `count` groups with the smallest minima, and a minimum costs far less than a partition.
    """
    rows, groups = len(distances), distances.shape[1] // _GROUP
    best = _first(distances.reshape(rows, _GROUP, groups).min(axis=1), min(count, groups))
    columns = (best[:, :, None] + groups * np.arange(_GROUP)).reshape(rows, -1)
    return _along_rows(columns, _first(_along_rows(distances, columns), count))


def _along_rows(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`np.take_along_axis`, which takes several times as long for one row."""
    return values[np.arange(len(values))[:, None], columns]


def _first(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, count - 1, axis=1)[:, :count]


def _on_grid(X: np.ndarray) -> np.ndarray:
    return np.rint(X * _STEPS_PER_UNIT).astype(np.float32)


register("knn", NeighboursClassifier, NeighboursRegressor)
