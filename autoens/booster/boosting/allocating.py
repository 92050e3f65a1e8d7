"""A fit's workspace, made once from its rows and settings, so that kernels allocate nothing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autoens.booster.binning import Bins
from autoens.booster.boosting.losses import SOFTMAX, Loss
from autoens.booster.boosting.records import FOUND, LEAF, ORDER, TREE
from autoens.booster.boosting.settings import Settings
from autoens.booster.boosting.workspace import (
    CELL_WORDS,
    CHUNK,
    PASS_COLUMNS,
    RAW_CELLS,
    TILE,
    Gradients,
    Histograms,
    Policy,
    Rows,
    Table,
    Targets,
    Workspace,
)
from autoens.booster.bundles import bundle
from autoens.booster.encoding import N_CODES
from autoens.booster.grower import Frontier
from autoens.booster.native.lanes import LANES, WORD
from autoens.booster.native.memory import CACHE_LINE, aligned_zeros, read_only, round_up

_APART = 2 * CACHE_LINE // 8  # words between the counters of different threads
_ROWS_PER_JOINT_CELL = 4  # with fewer in a leaf, summing a bundle apart costs more than bundling saves

# Rough cycles for one split, by which the columns are shared out among threads.
_COLUMN_COST, _BIN_COST, _LEVEL_COST, _MOST_ROW_COST = 200, 2, 16, 1000


class Labelled(NamedTuple):
    """A training or validation set."""

    bins: Bins
    y: np.ndarray
    weight: np.ndarray
    init_score: np.ndarray | None  # [row, output]


def allocate(
    sets: Sequence[Labelled], start: np.ndarray, loss: Loss, settings: Settings, n_shares: int
) -> Workspace:
    """`sets` is the training set and then the validation sets; `start` is each output's first score."""
    table = _table(sets, settings, n_shares)
    n_training, n_rows = len(table.bundles.by_row), table.codes.shape[1]
    width = loss.n_outputs if settings.vector_leaves else 1
    gradients = _gradients(n_training, loss.n_outputs, width, n_shares)
    frontier = Frontier.allocate(len(sets[0].y), settings.num_leaves, settings.max_depth)
    return Workspace(
        table=table,
        targets=_targets(sets, start, loss),
        gradients=gradients,
        rows=_rows(n_rows, frontier.max_leaves, n_shares),
        histograms=_histograms(table, gradients, frontier.max_leaves, width, n_shares),
        policy=_policy(settings, float(sets[0].weight.mean()), len(table.features)),
        frontier=frontier,
        leaves=np.zeros(frontier.max_leaves, LEAF),
        leaf_values=np.zeros((width, frontier.max_leaves)),
        leaf_sums=np.zeros((frontier.max_leaves, 2)),
        residuals=np.empty((n_training * loss.fits_leaves_by_quantile, 2)),
        tree=aligned_zeros((1,), TREE),
        order=aligned_zeros((1,), ORDER),
        board=aligned_zeros((n_shares, _APART), np.int64),
    )


def another(work: Workspace) -> Workspace:
    """A workspace that grows trees of its own on the same rows and scores."""

    def blank(part: Any) -> Any:
        if isinstance(part, tuple):
            return type(part)(*map(blank, part))
        return aligned_zeros(part.shape, part.dtype)

    table = work.table
    shared = {
        "table": table._replace(active=blank(table.active), first_active=blank(table.first_active)),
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
    bundles = bundle(training, max_size=min(typical_rows // _ROWS_PER_JOINT_CELL, N_CODES))
    search_cost = _COLUMN_COST + np.where(binner.categorical, _LEVEL_COST, _BIN_COST) * cells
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
        cost=bundle_cost + min(typical_rows, _MOST_ROW_COST),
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


def _gradients(n_training: int, n_outputs: int, width: int, n_shares: int) -> Gradients:
    words = 1 if width == 1 else CELL_WORDS
    return Gradients(
        packed=aligned_zeros((-(-width // words), n_training, words), np.int64),
        scales=np.ones((n_outputs, 2)),
        magnitudes=np.zeros((n_training // CHUNK, 2)),
        totals=aligned_zeros((n_shares, round_up(width, _APART)), np.int64),
        derivatives=aligned_zeros((n_shares, 2, CHUNK), np.float32),
    )


def _rows(n_rows: int, n_leaves: int, n_shares: int) -> Rows:
    return Rows(
        leaf=aligned_zeros((1 + (n_leaves > 256), n_rows), np.uint8),
        sampled=np.zeros(n_rows // WORD, np.uint64),
        sides=np.zeros((2, n_rows // WORD), np.uint64),
        counts=aligned_zeros((n_shares, _APART), np.int64),
        tile=aligned_zeros((n_shares, TILE + 2 * WORD), np.uint32),
        entries=aligned_zeros((n_shares, TILE + 2 * WORD, 2), np.int64),
    )


def _histograms(table: Table, gradients: Gradients, n_leaves: int, width: int, n_shares: int) -> Histograms:
    n_sheets, _, words = gradients.packed.shape
    level_cells = N_CODES + 2 * LANES
    return Histograms(
        raw=aligned_zeros((n_shares, n_sheets, len(table.active) * RAW_CELLS * words), np.int64),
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
