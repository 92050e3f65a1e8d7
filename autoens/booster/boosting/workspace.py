"""Every array that boosting touches, allocated once for a fit.

Training rows come first and each validation set follows, all padded to whole chunks with rows of weight 0.
Validation rows, like training rows left out of a sample, are carried through each split and scored with the
rest, but add nothing to a histogram.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autoens.booster.binning import Bins
from autoens.booster.boosting.losses import SOFTMAX, Loss
from autoens.booster.boosting.records import FOUND, LEAF, ORDER, TREE
from autoens.booster.boosting.settings import Settings
from autoens.booster.bundles import Bundles, bundle
from autoens.booster.encoding import N_CODES, ROW_PADDING
from autoens.booster.grower import Frontier
from autoens.booster.native.lanes import LANES
from autoens.booster.native.memory import CACHE_LINE, aligned_zeros, read_only, round_up

CHUNK = ROW_PADDING  # rows; threads share work, and floats are summed, in whole chunks
WORD = 64  # rows to a word of a bit mask
TILE = 1024  # rows added to a histogram at a time
PASS_COLUMNS = 8
RAW_CELLS = N_CODES + 8  # not a power of two, so that columns fall in different cache sets
CELL_WORDS = 4  # outputs to a cell, with vector leaves
_APART = 2 * CACHE_LINE  # between records that different threads write


class Labelled(NamedTuple):
    """A training or validation set."""

    bins: Bins
    y: np.ndarray
    weight: np.ndarray
    init_score: np.ndarray | None  # [row, output]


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
    entries: np.ndarray  # [share, row of the tile, 2]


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


def allocate(
    sets: Sequence[Labelled], start: np.ndarray, loss: Loss, settings: Settings, n_shares: int
) -> Workspace:
    """`sets` is the training set and then the validation sets; `start` is each output's first score."""
    table = _table(sets, settings, n_shares)
    n_training, n_rows = len(table.bundles.by_row), table.codes.shape[1]
    width = loss.n_outputs if settings.vector_leaves else 1
    words = 1 if width == 1 else CELL_WORDS
    n_sheets = -(-width // words)
    frontier = Frontier.allocate(len(sets[0].y), settings.num_leaves, settings.max_depth)
    return Workspace(
        table=table,
        targets=_targets(sets, start, loss),
        gradients=Gradients(
            packed=aligned_zeros((n_sheets, n_training, words), np.int64),
            scales=np.ones((loss.n_outputs, 2)),
            magnitudes=np.zeros((n_training // CHUNK, 2)),
            totals=aligned_zeros((n_shares, round_up(width, _APART // 8)), np.int64),
            derivatives=aligned_zeros((n_shares, 2, CHUNK), np.float32),
        ),
        rows=Rows(
            leaf=aligned_zeros((1 + (frontier.max_leaves > 256), n_rows), np.uint8),
            sampled=np.zeros(n_rows // WORD, np.uint64),
            sides=np.zeros((2, n_rows // WORD), np.uint64),
            counts=aligned_zeros((n_shares, _APART // 8), np.int64),
            tile=aligned_zeros((n_shares, TILE + 2 * WORD), np.uint32),
            entries=aligned_zeros((n_shares, TILE + 2 * WORD, 2), np.int64),
        ),
        histograms=_histograms(table, frontier.max_leaves, width, words, n_shares),
        policy=_policy(settings, float(sets[0].weight.mean()), len(table.features)),
        frontier=frontier,
        leaves=np.zeros(frontier.max_leaves, LEAF),
        leaf_values=np.zeros((width, frontier.max_leaves)),
        leaf_sums=np.zeros((frontier.max_leaves, 2)),
        residuals=np.empty((n_training * loss.fits_leaves_by_quantile, 2)),
        tree=aligned_zeros((1,), TREE),
        order=aligned_zeros((1,), ORDER),
        board=aligned_zeros((n_shares, _APART // 8), np.int64),
    )


def another(work: Workspace) -> Workspace:
    """A workspace that grows trees of its own on the same rows and scores."""

    def blank(part: Any) -> Any:
        return (
            type(part)(*map(blank, part))
            if isinstance(part, tuple)
            else aligned_zeros(part.shape, part.dtype)
        )

    shared = {
        "table": work.table._replace(
            active=blank(work.table.active), first_active=blank(work.table.first_active)
        ),
        "targets": work.targets,
        "policy": work.policy,
        "gradients": blank(work.gradients)._replace(scales=work.gradients.scales),
        "frontier": work.frontier._replace(heap=blank(work.frontier.heap)),
    }
    return Workspace(*(shared.get(name) or blank(getattr(work, name)) for name in work._fields))


def _table(sets: Sequence[Labelled], settings: Settings, n_shares: int) -> Table:
    training, binner = sets[0].bins, sets[0].bins.binner
    codes = np.concatenate([part.bins.codes for part in sets], axis=1) if sets[1:] else training.codes
    cells = -(-binner.n_codes // LANES) * LANES
    typical_rows = 2 * len(training) // settings.num_leaves  # in a leaf whose histogram is built
    bundles = bundle(training, max_size=min(typical_rows // 4, N_CODES))
    search_cost = 200 + np.where(binner.categorical, 16, 2) * cells
    bundle_cost = np.add.reduceat(search_cost[bundles.members], bundles.first_member[:-1])
    return Table(
        codes=read_only(np.ascontiguousarray(codes)),
        bundles=bundles,
        categorical=binner.categorical.copy(),
        n_codes=binner.n_codes.copy(),
        first_cell=np.concatenate([[LANES], cells]).cumsum(),  # with a margin, as loads overrun both ends
        monotone=np.array(settings.monotone_constraints, np.int64)[binner.feature],
        first_column=binner.first_column,
        n_siblings=np.diff(binner.first_column)[binner.feature],
        cut_range=_cut_range(training, settings),
        features=np.unique(binner.feature),
        member_of=bundles.members.argsort(),
        cost=bundle_cost + min(typical_rows, 1000),
        active=np.zeros(len(bundles.size) + PASS_COLUMNS, np.int64),
        first_active=np.zeros(n_shares + 1, np.int64),
    )


def _cut_range(training: Bins, settings: Settings) -> np.ndarray:
    """A random cut is not wasted on a tail of the column that is too small ever to be a leaf."""
    limits = np.column_stack([np.ones_like(training.binner.n_codes), training.binner.n_codes - 2])
    if settings.extra_trees:
        for limit, codes in zip(limits, training.codes[:, : len(training)], strict=True):
            rows_up_to = np.bincount(codes, minlength=N_CODES).cumsum()
            least = max(settings.min_child_samples, 1)
            first, stop = rows_up_to.searchsorted([least, len(codes) - least + 1])
            limit[:] = max(limit[0], first), min(limit[1], stop - 1)
    return limits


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
        raw=aligned_zeros((n_shares, -(-width // words), len(table.active) * RAW_CELLS * words), np.int64),
        running=aligned_zeros((n_leaves, 2 * width, table.first_cell[-1] + LANES), np.int32),
        totals=np.zeros((n_leaves, 2 * width), np.int32),
        usable=aligned_zeros((n_shares, n_leaves, round_up(len(table.n_codes), CACHE_LINE)), bool),
        unpacked=aligned_zeros((n_shares, 2, N_CODES), np.int64),
        level_keys=aligned_zeros((n_shares, 2, level_cells), np.int32),
        level_order=aligned_zeros((n_shares, level_cells), np.int32),
        arranged=aligned_zeros((n_shares, 2 * width, level_cells), np.int32),
        found=aligned_zeros((n_shares, 2), FOUND),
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
