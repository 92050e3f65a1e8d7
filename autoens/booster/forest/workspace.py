"""The arrays with which one thread grows a forest's trees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from autoens.booster.binning import Bins
from autoens.booster.bundles import bundle
from autoens.booster.encoding import N_CODES
from autoens.booster.grower import LEAF_FIELDS, Frontier
from autoens.booster.native.lanes import LANES
from autoens.booster.native.memory import aligned_zeros, round_up

QUAD = 4  # columns are searched, and the places of a cell added, four at a time
ROWS, WEIGHT, FIRST_SUM = range(3)  # the places in a cell
TARGET, ROW_WEIGHT = range(2)  # the places in a sample
COLUMN_CELLS = N_CODES + 10  # not a power of two, so that columns fall in different cache sets

_LEAF = np.dtype([*LEAF_FIELDS, ("start", "i8"), ("stop", "i8"), ("rule", "i8"), ("has_blanks", "i8")])


@dataclass(frozen=True)
class Settings:
    n_trees: int
    n_draws: int | None  # rows drawn, with replacement, for each tree; None takes each row once
    max_features: int
    max_depth: int | None
    max_leaves: int | None
    min_split_rows: int
    min_leaf_rows: int
    min_leaf_share: float  # of the total weight
    random_cuts: bool
    seed: int
    n_threads: int


class Table(NamedTuple):
    by_row: np.ndarray  # [row, column]
    categorical: np.ndarray
    category_columns: np.ndarray
    n_codes: np.ndarray
    first_column: np.ndarray  # [feature + 1]
    spread: float  # a power of two near the target's range, divided out to keep float32 in range

    @classmethod
    def of(cls, bins: Bins, y: np.ndarray) -> "Table":
        binner = bins.binner
        return cls(
            by_row=bundle(bins, max_size=0).by_row,
            categorical=binner.categorical.copy(),
            category_columns=np.flatnonzero(binner.categorical),
            n_codes=binner.n_codes.copy(),
            first_column=binner.first_column,
            spread=2.0 ** int(np.frexp(np.ptp(y))[1]),
        )


class Workspace(NamedTuple):
    table: Table
    frontier: Frontier
    leaves: np.ndarray
    values: np.ndarray  # [leaf, output]
    covers: np.ndarray

    # The tree being grown
    samples: np.ndarray  # [row, 2]: its target, or with many outputs its class, and its weight in this tree
    rows: np.ndarray  # [depth % 2, place]: a leaf's lie together, and a split moves them to the other half
    ranks: np.ndarray  # uint8 [column, code]: the order in which codes are cut
    level_sums: np.ndarray  # [category column, code, 2], all zero between uses
    min_leaf_weight: np.ndarray  # one number

    # The leaf being examined
    features: np.ndarray  # those that the tree may use, shuffled as they are drawn
    drawn: np.ndarray  # the drawn features' columns
    entries: np.ndarray  # float32 [row of the leaf, 4]: what it adds to a cell's first four places
    places: np.ndarray  # [row of the leaf]: the place in a cell of its class
    place_of_class: np.ndarray
    totals: np.ndarray  # the cell of all its rows
    codes: np.ndarray  # int32 [row of the leaf, 4]: its ranks in the columns being searched
    cells: np.ndarray  # [4 * code * cell width]; this and the next two are zero between uses
    occupied: np.ndarray
    class_sums: np.ndarray  # [place, lane]
    running: np.ndarray  # the sum of the cells scanned so far

    max_features: int
    min_split_rows: int
    min_leaf_rows: int
    random_cuts: bool


def allocate(table: Table, y: np.ndarray, n_outputs: int, settings: Settings) -> Workspace:
    n_rows, n_columns = len(y), len(table.n_codes)
    most_leaves = max(n_rows // settings.min_leaf_rows, 1)
    frontier = Frontier.allocate(most_leaves, settings.max_leaves, settings.max_depth)
    cell_width = round_up(FIRST_SUM + n_outputs, QUAD)
    return Workspace(
        table=table,
        frontier=frontier,
        leaves=np.zeros(frontier.max_leaves, _LEAF),
        values=np.empty((frontier.max_leaves, n_outputs)),
        covers=np.empty(frontier.max_leaves),
        samples=np.column_stack([y, np.zeros(n_rows)]),
        rows=np.empty((2, n_rows + 1), np.uint32),
        features=np.arange(len(table.first_column) - 1),
        drawn=np.empty(n_columns, np.int64),
        ranks=np.tile(np.arange(N_CODES, dtype=np.uint8), (n_columns, 1)),
        level_sums=np.zeros((len(table.category_columns), COLUMN_CELLS, 2)),
        entries=aligned_zeros((n_rows, QUAD), np.float32),
        places=np.empty(n_rows, np.uint32),
        totals=aligned_zeros((cell_width,), np.float64),
        place_of_class=np.zeros(n_outputs, np.uint32),
        codes=aligned_zeros((n_rows + LANES, QUAD), np.int32),
        cells=aligned_zeros((QUAD * COLUMN_CELLS * cell_width,), np.float64),
        occupied=aligned_zeros((QUAD * COLUMN_CELLS,), np.uint8),
        class_sums=aligned_zeros((cell_width, LANES), np.float32),
        running=aligned_zeros((cell_width,), np.float64),
        min_leaf_weight=np.zeros(1),
        max_features=int(settings.max_features),
        min_split_rows=int(max(settings.min_split_rows, 2 * settings.min_leaf_rows)),
        min_leaf_rows=int(settings.min_leaf_rows),
        random_cuts=bool(settings.random_cuts),
    )
