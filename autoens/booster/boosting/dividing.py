"""How the grower divides a boosted tree's leaves."""

from typing import Any

import numpy as np

from autoens.booster.boosting.cuts import bounded_leaf
from autoens.booster.boosting.levels import arrange_levels, has_many_levels, isolate_levels
from autoens.booster.boosting.rows import LEFT, RIGHT, SAMPLED
from autoens.booster.boosting.search import bounds_of, prepare_search
from autoens.booster.boosting.team import ACCUMULATE, ROUTE, SEARCH, run
from autoens.booster.encoding import BLANK
from autoens.booster.grower import make_grower
from autoens.booster.native.jit import inlined, routine
from autoens.booster.rules import SET_BYTES, add_code, numeric_rule
from autoens.booster.trees import BY_SET

_ROUTED_ROWS_PER_SHARE = 16_000
_SUMMED_ROWS_PER_SHARE = 400  # below this, merging the shares' histograms costs more than it saves


@inlined
def _open_root(work: Any) -> None:
    root, totals, n_shares = work.leaves[0], work.histograms.totals[0], work.tree[0].n_shares
    root.count, root.slot, root.lower, root.upper = work.tree[0].n_sampled, 0, -np.inf, np.inf
    for word in range(totals.size // 2):
        packed = work.gradients.totals[:n_shares, word].sum()
        totals[2 * word], totals[2 * word + 1] = packed & 0xFFFFFFFF, packed >> 32
    _search(work, 0, -1, SAMPLED)


@inlined
def _divide(work: Any, split: Any, new_leaf: int, search: bool) -> None:
    leaf, totals = np.int64(split.leaf), work.histograms.totals
    left, right = work.leaves[leaf], work.leaves[new_leaf]
    split.gain *= work.tree[0].gain_unit
    if work.table.categorical[split.column]:
        _settle_levels(work, split, totals[new_leaf])
    else:
        _settle_threshold(work, split, totals[new_leaf])
    for plane in range(totals.shape[1]):
        totals[leaf, plane] -= totals[new_leaf, plane]
    _bound_values(work, leaf, new_leaf, work.table.monotone[split.column])
    right.count = _move_rows(work, split, new_leaf)
    left.count -= right.count

    # The smaller child's histogram is built in a fresh slot; what is left in the parent's is the larger's.
    small, large, side = (leaf, new_leaf, LEFT) if left.count < right.count else (new_leaf, leaf, RIGHT)
    work.leaves[large].slot, work.leaves[small].slot = left.slot, new_leaf
    if search:
        _search(work, small, large, side)


@inlined
def _move_rows(work: Any, split: Any, new_leaf: int) -> int:
    """Returns how many sampled rows went right."""
    order = work.order[0]
    order.leaf, order.other, order.column, order.rule = split.leaf, new_leaf, split.column, split.rule
    for byte in range(SET_BYTES):
        order.right_codes[byte] = split.right_codes[byte]
    n_shares = max(min(work.tree[0].n_shares, work.targets.y.size // _ROUTED_ROWS_PER_SHARE), 1)
    run(work, ROUTE, n_shares)
    return work.rows.counts[:n_shares, 0].sum()


@inlined
def _search(work: Any, small: int, large: int, side: int) -> None:
    """Find the best splits of two siblings, or of the root as `small` with a `large` of -1."""
    order, leaves, found, n_shares = work.order[0], work.leaves, work.histograms.found, work.tree[0].n_shares
    pair, wanted = (small, large), False
    for leaf in pair:
        if leaf >= 0:
            leaves[leaf].searched = False
            if leaves[leaf].count >= 2 * work.policy.min_rows:
                prepare_search(work, leaf)
            wanted |= leaves[leaf].searched != 0
    if not wanted:
        return
    order.leaf, order.other, order.side = small, large, side
    # Threads share a large leaf by rows, and a small one by columns.
    order.n_summed = n_shares * (n_shares > 1 and leaves[small].count >= n_shares * _SUMMED_ROWS_PER_SHARE)
    if order.n_summed:
        run(work, ACCUMULATE, n_shares)
    run(work, SEARCH, n_shares)
    for share in range(n_shares):
        for child in range(2):
            best, record = found[share, child], leaves[max(pair[child], 0)]
            if best.gain > record.gain:
                record.gain, record.column, record.cut = best.gain, best.column, best.cut
                record.blank_right = best.blank_right


@routine
def _settle_threshold(work: Any, split: Any, right_totals: np.ndarray) -> None:
    """Turn the leaf's best cut into a rule, and sum what goes right."""
    record, totals = work.leaves[split.leaf], work.histograms.totals[split.leaf]
    sums, start = work.histograms.running[record.slot], work.table.first_cell[split.column]
    for plane in range(totals.size):
        left = sums[plane, start + record.cut] - sums[plane, start] * record.blank_right
        right_totals[plane] = totals[plane] - left
    # Codes that no row here has are shared out evenly, and a blank that none has follows the majority.
    hessians, same_cut = sums[0][start : start + work.table.n_codes[split.column]], record.cut
    while BLANK < same_cut < hessians.size - 2 and hessians[same_cut + 1] == hessians[record.cut]:
        same_cut += 1
    blank_right = record.blank_right != 0 if hessians[BLANK] > 0 else _is_heavier(right_totals, totals)
    split.rule = numeric_rule((record.cut + same_cut) // 2, blank_right)


@routine
def _settle_levels(work: Any, split: Any, right_totals: np.ndarray) -> None:
    """The few extreme levels go right. Levels that no row here has follow the majority."""
    histograms, leaf, column = work.histograms, split.leaf, split.column
    record, totals = work.leaves[leaf], histograms.totals[leaf]
    sums, start = histograms.running[record.slot], work.table.first_cell[column]
    arranged, lowest = histograms.arranged[0], True
    split.rule, split.right_codes[:] = BY_SET, 0
    if has_many_levels(work.table.n_codes[column]):
        middle, last = arrange_levels(work, 0, leaf, column)
        lowest = record.cut < middle
        for cell in range(0 if lowest else record.cut + 1, record.cut + 1 if lowest else last + 1):
            add_code(split.right_codes, histograms.level_order[0, cell])
    else:
        isolate_levels(sums, start, arranged)
        add_code(split.right_codes, record.cut)
    for plane in range(totals.size):
        below = arranged[plane, record.cut]
        right_totals[plane] = below if lowest else totals[plane] - below
    if _is_heavier(right_totals, totals):
        hessians, before = sums[0][start:], 0
        for code in range(work.table.n_codes[column]):
            if hessians[code] == before:
                add_code(split.right_codes, code)
            before = hessians[code]


@inlined
def _is_heavier(side_totals: np.ndarray, totals: np.ndarray) -> bool:
    lead = 0
    for plane in range(0, totals.size, 2):
        lead += 2 * side_totals[plane] - totals[plane]
    return lead > 0


@inlined
def _bound_values(work: Any, leaf: int, new_leaf: int, monotone: int) -> None:
    """After a monotone split, no later value may cross the point between the two sides' values."""
    left, right, totals, tree = work.leaves[leaf], work.leaves[new_leaf], work.histograms.totals, work.tree[0]
    right.lower, right.upper = left.lower, left.upper
    if monotone != 0:
        bounds, middle = bounds_of(work, leaf, monotone), 0.0
        for child in (leaf, new_leaf):
            middle += bounded_leaf(np.float64(totals[child, 1]), totals[child, 0] + tree.l2, bounds)[0] / 2
        low, high = (left, right) if monotone > 0 else (right, left)
        low.upper = high.lower = min(max(middle * tree.value_unit, left.lower), left.upper)


grow = make_grower(_open_root, _divide)
