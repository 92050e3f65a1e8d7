"""Every array that boosting touches, in named tuples that kernels can read.

Training rows come first and each validation set follows, all padded to whole chunks with rows of weight 0.
Validation rows, like training rows left out of a sample, are carried through each split and scored with the
rest, but add nothing to a histogram.
"""

from typing import NamedTuple

import numpy as np

from autoens.booster.bundles import Bundles
from autoens.booster.encoding import N_CODES, ROW_PADDING
from autoens.booster.grower import Frontier

CHUNK = ROW_PADDING  # rows; threads share work, and floats are summed, in whole chunks
TILE = 1024  # rows added to a histogram at a time
PASS_COLUMNS = 8  # bundles that one pass over a tile adds to
RAW_CELLS = N_CODES + 8  # not a power of two, so that columns fall in different cache sets
CELL_WORDS = 4  # outputs to a cell, with vector leaves


class Table(NamedTuple):
    codes: np.ndarray  # [column, row], to divide rows by one column
    bundles: Bundles  # the training rows, to add a row to every column's histogram
    categorical: np.ndarray
    n_codes: np.ndarray
    first_cell: np.ndarray  # [column]: where it starts in a histogram
    monotone: np.ndarray
    first_column: np.ndarray  # [feature + 1]
    n_siblings: np.ndarray  # [column]: how many columns its feature has
    cut_range: np.ndarray  # [column, (first, last)]: the numeric cuts worth trying in a leaf without blanks
    features: np.ndarray  # those that have a column
    member_of: np.ndarray  # [column]: its place in `bundles.members`
    cost: np.ndarray  # [bundle]: roughly, the cycles that it takes for each split
    active: np.ndarray  # the bundles that this tree uses
    first_active: np.ndarray  # [share + 1]: which of those each share searches


class Targets(NamedTuple):
    loss: int
    parameter: float
    y: np.ndarray
    weight: np.ndarray  # float32, with a mean of 1 in each set
    scores: np.ndarray  # [output, row]
    peak: np.ndarray  # this and the next: see `normalise_classes`
    normaliser: np.ndarray
    set_starts: np.ndarray  # [set + 1]
    chunk_losses: np.ndarray


class Gradients(NamedTuple):
    packed: np.ndarray  # int64 [sheet, training row, word]: a fixed-point gradient above its hessian
    scales: np.ndarray  # [output, 2]: units per gradient and per hessian
    magnitudes: np.ndarray  # [chunk, 2]: sums of absolute gradients and of hessians
    totals: np.ndarray  # [share, word]
    derivatives: np.ndarray  # float32 [share, 2, CHUNK]


class Rows(NamedTuple):
    leaf: np.ndarray  # uint8 [byte, row]: a row's leaf, with a second byte only past 256 leaves
    sampled: np.ndarray  # bit mask
    sides: np.ndarray  # [2] bit masks: the sampled rows that the last split sent left and right
    counts: np.ndarray  # [share, 0]: the rows that it last sampled or sent right
    tile: np.ndarray  # [share, TILE and a margin]
    entries: np.ndarray  # [share, row of the tile, 2]: see `_Entries`; `quantise` also stages a chunk here


class Histograms(NamedTuple):
    raw: np.ndarray  # int64 [share, sheet, cell]: packed sums, all zero between uses
    running: np.ndarray  # int32 [slot, plane, cell]: sums up to each code; output k has planes 2k and 2k + 1
    totals: np.ndarray  # int32 [leaf, plane]
    usable: np.ndarray  # [share, slot, member]: drawn, and with a cut to offer in every leaf above
    unpacked: np.ndarray  # [share, 2, cell]: one output's joint cells, and one member's own
    level_keys: np.ndarray  # this and the next two: see `arrange_levels`
    level_order: np.ndarray
    arranged: np.ndarray
    found: np.ndarray  # [share, child]


class Policy(NamedTuple):
    """The settings that kernels read. Penalties are relative to the mean weight."""

    seed: int
    learning_rate: float
    mean_weight: float
    l1: float
    l2: float
    category_l2: float
    smoothing: float
    min_hessian: float
    min_gain: float
    min_rows: int
    min_level_rows: float
    min_group_rows: int
    max_side_levels: int
    row_share: float
    resample_every: int
    n_drawn_features: int
    random_cuts: bool
    constrained: bool


class Workspace(NamedTuple):
    table: Table
    targets: Targets
    gradients: Gradients
    rows: Rows
    histograms: Histograms
    policy: Policy
    frontier: Frontier
    leaves: np.ndarray
    leaf_values: np.ndarray  # [output, leaf]
    leaf_sums: np.ndarray  # [leaf, 2]
    residuals: np.ndarray  # [training row, 2], only for losses whose leaves are quantiles
    tree: np.ndarray  # one record
    order: np.ndarray  # one record: the job in hand
    board: np.ndarray  # [share, 0]: see `team`
