"""A stack of any learners, in which each layer's predictions are the next one's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autoens.data.matrix import Matrix
from autoens.ensemble.member import Member
from autoens.features import Table
from autoens.storing import Stored


@dataclass(frozen=True, eq=False)
class Layers(Stored):
    """The last layer's members are averaged."""

    weights: np.ndarray  # equal: no single number says how much a member of the run counts
    layers: Sequence[Sequence[Member]]
    passthrough: bool
    classes: np.ndarray | None  # those that the layers know: a class may be too rare to have been validated

    @property
    def holds_rows(self) -> bool:
        return any(member.holds_rows for layer in self.layers for member in layer)

    def __call__(self, predictions: Sequence[np.ndarray], table: Table | None = None) -> np.ndarray:
        below = [self.narrow(each) for each in predictions]
        for layer in self.layers:
            columns = self.columns(below, table)
            below = [member.predict(columns) for member in layer]
        return self.widen(np.mean(below, axis=0), predictions)

    def columns(self, below: Sequence[np.ndarray], table: Table | None) -> Table:
        """Of two classes, one's probability says it all."""
        said = [each[:, 1] if each.shape[1:] == (2,) else each for each in below]
        numbers = np.column_stack(said).astype(np.float64, order="F")
        if self.passthrough and table is not None:
            matrix = table.matrix.extend(numbers)
        else:
            matrix = Matrix(numbers, np.zeros(numbers.shape[1], bool))
        return Table(matrix, structure=None if table is None else table.structure)

    def narrow(self, predicted: np.ndarray) -> np.ndarray:
        return predicted if self.classes is None else predicted[:, self.classes]

    def widen(self, top: np.ndarray, predictions: Sequence[np.ndarray]) -> np.ndarray:
        """A class that the layers lack keeps the mean probability that the members give it."""
        if self.classes is None or len(self.classes) == predictions[0].shape[1]:
            return top
        whole = np.array(np.mean(predictions, axis=0), np.float64)
        whole[:, self.classes] = top * whole[:, self.classes].sum(axis=1, keepdims=True)
        return whole
