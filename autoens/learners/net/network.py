"""A fitted net, which predicts in plain NumPy."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autoens.storing import Stored

_BLOCK_ROWS = 256  # whose units stay in the cache


@dataclass(frozen=True, eq=False)
class Network(Stored):
    """A slot is a few inputs of the first layer, read from `table` at the position of one column's cell."""

    columns: np.ndarray  # of the view, for each slot
    starts: np.ndarray  # each slot's first row of `table`
    table: np.ndarray
    weights: list[np.ndarray]  # [input, output] for each layer
    biases: list[np.ndarray]

    def outputs(self, positions: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(positions), len(self.biases[-1])))
        for start in range(0, len(positions), _BLOCK_ROWS):
            units = self._embed(positions[start : start + _BLOCK_ROWS])
            for depth, (weights, biases) in enumerate(self._layers):
                if depth:
                    units += units * np.tanh(units)
                units = units @ weights
                units += biases
            outputs[start : start + _BLOCK_ROWS] = units
        return outputs

    def __getstate__(self) -> dict[str, Any]:
        """Without `_layers`, which are four times the size of the weights."""
        return self.to_state()

    @cached_property
    def _layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """In float64, where the order of BLAS's sums cannot make a row's answer depend on its batch."""
        pairs = zip(self.weights, self.biases, strict=True)
        return [(weights.astype(np.float64), biases.astype(np.float64)) for weights, biases in pairs]

    def _embed(self, positions: np.ndarray) -> np.ndarray:
        cells = positions.take(self.columns, axis=1)
        whole = np.floor(cells)
        rows = whole.astype(np.intp) + self.starts
        below, above = self.table.take(rows, axis=0), self.table[1:].take(rows, axis=0)
        return (below + (above - below) * (cells - whole)[..., None]).reshape(len(cells), -1)
