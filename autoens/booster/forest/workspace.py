"""The arrays with which one thread grows a forest's trees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from autoens.booster.binning import N_CODES, Bins
from autoens.booster.grower import LEAF_FIELDS, Frontier
from autoens.booster.native.memory import aligned_zeros, read_only, round_up

QUAD = 4  # doubles are added four at a time
ROWS, WEIGHT, FIRST_SUM = range(3)  # the places in a cell
SMALL_LEAF = 48  # rows
BYTE_LANES = 64

_LEAF = np.dtype([*LEAF_FIELDS, ("start", "i8"), ("stop", "i8"), ("rule", "i8"), ("key", "i8")], align=True)


@dataclass(frozen=True)
class Settings:
    n_trees: int
    n_draws: int | None  # rows drawn, with replacement, for each tree; None takes each row once
    max_features: int
    max_depth: int | None
    max_leaves: int | None
    min_split_rows: int
    min_leaf_rows: int
    random_cuts: bool
    seed: int
    n_threads: int


class Table(NamedTuple):
    codes: np.ndarray  # [column, row]
    by_row: np.ndarray  # [row, column]
    categorical: np.ndarray
    first_column: np.ndarray  # [feature + 1]
    y: np.ndarray  # the target, or with three or more outputs the class
    spread: float  # of the target; it is divided out to keep float32 in range

    @classmethod
    def of(cls, bins: Bins, y: np.ndarray) -> "Table":
        binner, codes = bins.binner, read_only(np.ascontiguousarray(bins.codes))
        return cls(
            codes,
            bins.by_row(),
            binner.categorical.copy(),
            binner.first_column,
            read_only(y),
            float(np.ptp(y) or 1),
        )


class Workspace(NamedTuple):
    table: Table
    frontier: Frontier
    leaves: np.ndarray
    values: np.ndarray  # [leaf, output]
    covers: np.ndarray
    weight: np.ndarray  # [row], for this tree
    rows: np.ndarray  # each leaf's rows lie together
    spare_rows: np.ndarray
    features: np.ndarray  # shuffled as they are drawn
    ranks: np.ndarray  # uint8 [column, code]: a categorical column's order in this tree
    entries: np.ndarray  # this and the next three describe the leaf being searched: see `describe`
    places: np.ndarray
    planes: np.ndarray
    totals: np.ndarray
    place_of_class: np.ndarray
    codes: np.ndarray  # the leaf's codes in the column being searched
    cells: np.ndarray  # [code * cell width], all zero between uses
    occupied: np.ndarray  # [code], all zero between uses
    running: np.ndarray
    max_features: int
    min_split_rows: int
    min_leaf_rows: int
    random_cuts: bool


def allocate(table: Table, n_rows: int, n_outputs: int, settings: Settings) -> Workspace:
    frontier = Frontier.allocate(
        max(n_rows // settings.min_leaf_rows, 1), settings.max_leaves, settings.max_depth
    )
    cell_width = round_up(FIRST_SUM + n_outputs, QUAD)
    return Workspace(
        table=table,
        frontier=frontier,
        leaves=np.zeros(frontier.max_leaves, _LEAF),
        values=np.empty((frontier.max_leaves, n_outputs)),
        covers=np.empty(frontier.max_leaves),
        weight=np.empty(n_rows),
        rows=np.empty(n_rows + 1, np.uint32),
        spare_rows=np.empty(n_rows + 1, np.uint32),
        features=np.arange(len(table.first_column) - 1),
        ranks=np.zeros((len(table.categorical), N_CODES), np.uint8),
        entries=aligned_zeros((n_rows, QUAD), np.float64),
        places=np.empty(n_rows, np.uint32),
        planes=aligned_zeros((QUAD, SMALL_LEAF), np.float32),
        totals=aligned_zeros((cell_width,), np.float64),
        place_of_class=np.zeros(n_outputs, np.uint32),
        codes=aligned_zeros((n_rows + 2 * BYTE_LANES,), np.uint8),
        cells=aligned_zeros((N_CODES * cell_width,), np.float64),
        occupied=aligned_zeros((N_CODES,), np.uint8),
        running=aligned_zeros((cell_width,), np.float64),
        max_features=int(settings.max_features),
        min_split_rows=int(max(settings.min_split_rows, 2 * settings.min_leaf_rows)),
        min_leaf_rows=int(settings.min_leaf_rows),
        random_cuts=bool(settings.random_cuts),
    )
