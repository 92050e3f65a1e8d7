"""Every array that boosting touches, allocated once for a fit.

Training rows come first and each validation set follows, all padded to whole chunks with rows of weight 0.
Validation rows, like training rows left out of a sample, are carried through each split and scored with the
rest, but add nothing to a histogram.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autoens.booster.binning import N_CODES, ROW_PADDING, Bins
from autoens.booster.boosting.losses import SOFTMAX, Loss
from autoens.booster.boosting.settings import Settings
from autoens.booster.grower import LEAF_FIELDS, Frontier
from autoens.booster.native.lanes import LANES
from autoens.booster.native.memory import CACHE_LINE, aligned_zeros, read_only, round_up
from autoens.booster.rules import SET_BYTES

CHUNK = ROW_PADDING  # rows; threads share work, and floats are summed, in whole chunks
WORD = 64  # rows to a word of a bit mask
TILE = 1024  # rows added to a histogram at a time
PASS_COLUMNS = 8
RAW_CELLS = N_CODES + 8  # not a power of two, so that columns fall in different cache sets
CELL_WORDS = 4  # a vector cell is padded to a multiple of this
_APART = 2 * CACHE_LINE  # between records that different threads write


def _record(fields: list[tuple], spacing: int = 8) -> np.dtype:
    packed = np.dtype(fields, align=True)
    offsets = [packed.fields[name][1] for name in packed.names]
    layout = {"names": packed.names, "formats": [packed[name] for name in packed.names], "offsets": offsets}
    return np.dtype(layout | {"itemsize": round_up(packed.itemsize, spacing)}, align=True)


def _fields(kind: str, names: str) -> list[tuple]:
    return [(name, kind) for name in names.split()]


# `slot` holds the leaf's histogram; `lower` and `upper` bound its value under monotone constraints.
_LEAF = _record(
    LEAF_FIELDS
    + _fields("i8", "cut blank_right count slot key searched")
    + _fields("f8", "lower upper min_hessian min_group_hessian min_gain shortfall category_shortfall")
)
_FOUND = _record(_fields("f8", "gain") + _fields("i8", "column cut blank_right"), CACHE_LINE)
_ORDER = _record(
    _fields("i8", "job n_shares n_summed leaf other column rule side") + [("right_codes", "u1", SET_BYTES)]
)
# Penalties are in the fixed-point units of this tree's gradients and hessians.
_TREE = _record(
    _fields("i8", "output key sample_key n_active")
    + _fields("f8", "value_unit gain_unit l1 l2 category_l2 smoothing min_hessian min_gain")
)


class Labelled(NamedTuple):
    """A training or validation set."""

    bins: Bins
    y: np.ndarray
    weight: np.ndarray
    init_score: np.ndarray | None  # [row, output]


class Table(NamedTuple):
    codes: np.ndarray  # [column, row], to divide rows by one column
    by_row: np.ndarray  # [training row, column], to add a row to every column's histogram
    categorical: np.ndarray
    n_codes: np.ndarray
    first_cell: np.ndarray  # [column]: where it starts in a histogram
    monotone: np.ndarray
    first_column: np.ndarray  # [feature + 1]
    features: np.ndarray  # those that have a column, in the order of the last draw
    active: np.ndarray  # the columns that this tree may use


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
    packed: np.ndarray  # int64 [training row, word]: a fixed-point gradient above its hessian
    scales: np.ndarray  # [output, 2]: units per gradient and per hessian
    magnitudes: np.ndarray  # [chunk, 2]: sums of absolute gradients and of hessians
    totals: np.ndarray  # [share, word]
    derivatives: np.ndarray  # float32 [share, 2, CHUNK]


class Rows(NamedTuple):
    leaf: np.ndarray  # uint8 [byte, row]: a row's leaf, with a second byte only past 256 leaves
    sampled: np.ndarray  # bit mask
    sides: np.ndarray  # [2] bit masks: the sampled rows that the last split sent left and right
    n_right: np.ndarray  # [share, 0]
    tile: np.ndarray  # [share, TILE and a margin]
    tile_gradients: np.ndarray


class Histograms(NamedTuple):
    raw: np.ndarray  # int64 [share, cell]: packed sums, all zero between uses
    running: np.ndarray  # int32 [slot, plane, cell]: sums up to each code; output k has planes 2k and 2k + 1
    totals: np.ndarray  # int32 [leaf, plane]
    one_output: np.ndarray  # [share, N_CODES]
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


def allocate(
    sets: Sequence[Labelled], start: np.ndarray, loss: Loss, settings: Settings, n_shares: int
) -> Workspace:
    """`sets` is the training set and then the validation sets; `start` is each output's first score."""
    table = _table(sets, settings)
    n_training, n_rows = len(table.by_row), table.codes.shape[1]
    width = loss.n_outputs if settings.vector_leaves else 1
    words = 1 if width == 1 else round_up(width, CELL_WORDS)
    frontier = Frontier.allocate(
        max(len(sets[0].y), 1), settings.num_leaves, settings.max_depth if settings.max_depth > 0 else None
    )
    return Workspace(
        table=table,
        targets=_targets(sets, start, loss),
        gradients=Gradients(
            packed=aligned_zeros((n_training, words), np.int64),
            scales=np.ones((loss.n_outputs, 2)),
            magnitudes=np.zeros((n_training // CHUNK, 2)),
            totals=aligned_zeros((n_shares, round_up(words, _APART // 8)), np.int64),
            derivatives=aligned_zeros((n_shares, 2, CHUNK), np.float32),
        ),
        rows=Rows(
            leaf=aligned_zeros((1 + (frontier.max_leaves > 256), n_rows), np.uint8),
            sampled=np.zeros(n_rows // WORD, np.uint64),
            sides=np.zeros((2, n_rows // WORD), np.uint64),
            n_right=aligned_zeros((n_shares, _APART // 8), np.int64),
            tile=aligned_zeros((n_shares, TILE + 2 * WORD), np.uint32),
            tile_gradients=aligned_zeros((n_shares, TILE + 2 * WORD), np.int64),
        ),
        histograms=_histograms(table, frontier.max_leaves, width, words, n_shares),
        policy=_policy(settings, float(sets[0].weight.mean()), len(table.features)),
        frontier=frontier,
        leaves=np.zeros(frontier.max_leaves, _LEAF),
        leaf_values=np.zeros((width, frontier.max_leaves)),
        leaf_sums=np.zeros((frontier.max_leaves, 2)),
        residuals=np.empty((n_training * loss.fits_leaves_by_quantile, 2)),
        tree=aligned_zeros((1,), _TREE),
        order=aligned_zeros((1,), _ORDER),
        board=aligned_zeros((n_shares, _APART // 8), np.int64),
    )


def _table(sets: Sequence[Labelled], settings: Settings) -> Table:
    training, binner = sets[0].bins, sets[0].bins.binner
    codes = np.concatenate([part.bins.codes for part in sets], axis=1) if sets[1:] else training.codes
    cells = -(-binner.n_codes // LANES) * LANES
    return Table(
        codes=read_only(np.ascontiguousarray(codes)),
        by_row=training.by_row(),
        categorical=binner.categorical.copy(),
        n_codes=binner.n_codes.copy(),
        first_cell=np.concatenate([[LANES], cells]).cumsum(),  # with a margin, as loads overrun both ends
        monotone=np.array(settings.monotone_constraints, np.int64)[binner.feature],
        first_column=binner.first_column,
        features=np.unique(binner.feature),
        active=np.zeros(len(cells) + PASS_COLUMNS, np.int64),
    )


def _targets(sets: Sequence[Labelled], start: np.ndarray, loss: Loss) -> Targets:
    set_starts = np.cumsum([0] + [part.bins.codes.shape[1] for part in sets])
    n_rows = set_starts[-1]
    y, weight = aligned_zeros((n_rows,), np.float64), aligned_zeros((n_rows,), np.float32)
    scores = aligned_zeros((loss.n_outputs, n_rows), np.float64)
    scores += start[:, None]
    for first, part in zip(set_starts, sets, strict=False):
        rows = slice(first, first + len(part.y))
        y[rows] = part.y
        np.divide(part.weight, part.weight.mean(), out=weight[rows], casting="same_kind")
        if part.init_score is not None:
            scores[:, rows] += part.init_score.T
    softmax_rows = (n_rows * (loss.kind == SOFTMAX),)
    peak, normaliser = aligned_zeros(softmax_rows, np.float64), aligned_zeros(softmax_rows, np.float32)
    chunk_losses = np.zeros(n_rows // CHUNK)
    return Targets(
        loss.kind, float(loss.parameter), y, weight, scores, peak, normaliser, set_starts, chunk_losses
    )


def _histograms(table: Table, n_leaves: int, width: int, words: int, n_shares: int) -> Histograms:
    level_cells = N_CODES + 2 * LANES
    return Histograms(
        raw=aligned_zeros((n_shares, len(table.active) * RAW_CELLS * words), np.int64),
        running=aligned_zeros((n_leaves, 2 * width, table.first_cell[-1] + LANES), np.int32),
        totals=np.zeros((n_leaves, 2 * width), np.int32),
        one_output=aligned_zeros((n_shares, N_CODES), np.int64),
        level_keys=aligned_zeros((n_shares, 2, level_cells), np.int32),
        level_order=aligned_zeros((n_shares, level_cells), np.int32),
        arranged=aligned_zeros((n_shares, 2 * width, level_cells), np.int32),
        found=aligned_zeros((n_shares, 2), _FOUND),
    )


def _policy(settings: Settings, mean_weight: float, n_features: int) -> Policy:
    return Policy(
        seed=int(settings.seed),
        learning_rate=float(settings.learning_rate),
        mean_weight=mean_weight,
        l1=settings.reg_alpha / mean_weight,
        l2=settings.reg_lambda / mean_weight,
        category_l2=settings.cat_l2 / mean_weight,
        smoothing=settings.cat_smooth / mean_weight,
        min_hessian=settings.min_child_weight / mean_weight,
        min_gain=settings.min_split_gain / mean_weight,
        min_rows=max(int(settings.min_child_samples), 1),
        min_level_rows=float(settings.cat_smooth),
        min_group_rows=int(settings.min_data_per_group),
        max_side_levels=int(settings.max_cat_threshold),
        row_share=float(settings.subsample) if settings.subsample_freq else 1.0,
        resample_every=max(int(settings.subsample_freq), 1),
        n_drawn_features=min(max(round(n_features * settings.colsample_bytree), 2), n_features),
        random_cuts=bool(settings.extra_trees),
        constrained=bool(settings.reg_alpha > 0 or any(settings.monotone_constraints)),
    )
