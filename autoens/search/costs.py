"""What a fit is expected to cost before any has been measured."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.booster.binning import columns_for_levels
from autoens.config.learners import Params
from autoens.ensemble.dataset import Dataset
from autoens.learners import LEARNERS

_CELLS_A_ROW = 20  # a row costs as much time as this many more columns

_PREPARING_SECONDS, _BINNING_SECONDS = 1.5e-7, 3e-8  # for a cell
_DEAR_FEATURES = {"pairs", "crosses", "ratios"}

# These kinds read a large table in blocks and keep only their own form of it. Others copy it as floats.
_BYTES_A_CELL, _COPIED_BYTES_A_CELL = {"booster": 3, "mlp": 4}, 32
_BYTES_A_ROW, _BYTES_AN_OUTPUT = 60, 16
_MADE_COLUMNS, _COLUMNS_A_DATE, _COLUMNS_A_TEXT = 30, 7, 100  # that features add, or take the memory of
_GLANCED_ROWS = 5000


def cells(rows: float, columns: int) -> float:
    """What the time of a pass over a table follows."""
    return rows * (columns + _CELLS_A_ROW)


def preparing_seconds(kind: str, params: Params, rows: int, columns: int) -> float:
    """To make a learner's features and its view. Trees need only bins."""
    grows_trees = "max_depth" in LEARNERS[kind].parameter_names()
    light = grows_trees and not _DEAR_FEATURES.intersection(params.get("features") or ())
    return cells(rows, columns) * (_BINNING_SECONDS if light else _PREPARING_SECONDS)


@dataclass(frozen=True)
class Footprint:
    """The memory that fits on one table take."""

    columns: int
    bin_columns: int  # a category with many levels takes several
    texts: int
    outputs: int

    @classmethod
    def of(cls, data: Dataset) -> Self:
        matrix = data.table[:: len(data.truth) // _GLANCED_ROWS + 1].matrix
        columns = matrix.values.shape[1] + _COLUMNS_A_DATE * len(matrix.dates)
        levels = np.nan_to_num(matrix.values[:, matrix.categorical]).max(axis=0) + 1
        further = sum(columns_for_levels(int(count)) - 1 for count in levels)
        classes = int(data.truth.y.max()) + 1 if data.truth.classify else 0
        return cls(columns, columns + further, len(matrix.texts), classes + 2 if classes > 2 else 1)

    def bytes_a_row(self, kind: str, params: Params) -> int:
        made = set(params.get("features") or ()) - {"dates"}
        if made or kind not in _BYTES_A_CELL:
            further = _MADE_COLUMNS * bool(made) + _COLUMNS_A_TEXT * self.texts
            own = _COPIED_BYTES_A_CELL * (self.columns + further)
        else:
            own = _BYTES_A_CELL[kind] * (self.bin_columns if kind == "booster" else self.columns)
        return own + _BYTES_A_ROW + _BYTES_AN_OUTPUT * self.outputs
