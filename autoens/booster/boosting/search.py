"""A leaf's best split among the active columns."""

from typing import Any

import numpy as np

from autoens.booster.boosting.cuts import Bounds, Cuts, best_cut, bounded_leaf
from autoens.booster.boosting.histograms import fold
from autoens.booster.boosting.levels import arrange_levels, has_many_levels
from autoens.booster.native.arithmetic import mix, random_below
from autoens.booster.native.jit import inlined, routine

_ROUNDING_NOISE = 4.0  # squared units a row: a smaller gain may be nothing but the random rounding


@routine
def search_columns(work: Any, share: int, first: int, last: int) -> None:
    """Fold the active columns [first, last) and leave the two ordered leaves' best splits in `found[share]`."""
    order, leaves, found = work.order[0], work.leaves, work.histograms.found[share]
    pair = order.leaf, order.other
    slot, parent_slot = leaves[order.leaf].slot, leaves[order.other].slot if order.other >= 0 else -1
    found[0].gain = found[1].gain = 0
    for position in range(first, last):
        fold(work, share, position, slot, parent_slot)
        for child in range(2):
            if pair[child] >= 0 and leaves[pair[child]].searched:
                _search_column(work, share, pair[child], work.table.active[position], found[child])


@routine
def prepare_search(work: Any, leaf: int) -> None:
    """Work out once what the search of every column needs to know of this leaf."""
    record, tree, totals = work.leaves[leaf], work.tree[0], work.histograms.totals[leaf]
    bounds = bounds_of(work, leaf, 0)
    hessian = record.min_gain = record.shortfall = record.category_shortfall = 0.0
    for plane in range(0, totals.size, 2):
        weight, gradient = np.float64(totals[plane]), np.float64(totals[plane + 1])
        hessian += weight
        worth = bounded_leaf(gradient, weight + tree.l2, bounds)[1]
        excess_from = 0.0 if work.policy.constrained else gradient * gradient
        record.shortfall += worth - excess_from / (weight + 2 * tree.l2)
        record.category_shortfall += worth - excess_from / (weight + 2 * (tree.l2 + tree.category_l2))
        record.min_gain += _ROUNDING_NOISE * record.count / (weight + 2 * tree.l2)
    record.min_gain = max(record.min_gain, tree.min_gain)
    # Cells hold no counts: like LightGBM, take a side's share of the rows to be its share of the hessian.
    per_row = hessian / record.count
    record.min_hessian = max(tree.min_hessian, (work.policy.min_rows - 0.5) * per_row, 1.0)
    record.min_group_hessian = max(record.min_hessian, (work.policy.min_group_rows - 0.5) * per_row)
    record.searched = hessian >= 2 * record.min_hessian


@inlined
def bounds_of(work: Any, leaf: int, monotone: int) -> Bounds:
    record, tree = work.leaves[leaf], work.tree[0]
    return Bounds(tree.l1, record.lower / tree.value_unit, record.upper / tree.value_unit, monotone)


@inlined
def _search_column(work: Any, share: int, leaf: int, column: int, found: Any) -> None:
    table, record, totals = work.table, work.leaves[leaf], work.histograms.totals[leaf]
    sums, start, n_codes = (
        work.histograms.running[record.slot],
        table.first_cell[column],
        table.n_codes[column],
    )
    l2, min_hessian, shortfall = work.tree[0].l2, record.min_hessian, record.shortfall
    if table.categorical[column]:
        if has_many_levels(n_codes):
            l2 += work.tree[0].category_l2
            min_hessian, shortfall = record.min_group_hessian, record.category_shortfall
        first, last, has_blanks = 0, arrange_levels(work, share, leaf, column)[1] - 1, False
        sums, start = work.histograms.arranged[share], 0
    else:
        has_blanks = sums[0, start] > 0
        first, last = 0, n_codes - 2
    if work.policy.random_cuts and first <= last:
        first = last = _random_cut(sums[0][start:], totals[0], last, mix(record.key, column))

    for blank_right in range(1 + has_blanks):
        cuts = Cuts(start, first, last, blank_right == 1, l2, min_hessian)
        to_beat = record.min_gain + shortfall
        if work.policy.constrained:
            bounds = bounds_of(work, leaf, table.monotone[column])
            excess, cut = best_cut(sums, totals, cuts, bounds, to_beat, totals.size // 2, True)
        elif totals.size == 2:
            excess, cut = best_cut(sums, totals, cuts, _UNBOUNDED, to_beat, 1, False)
        else:
            excess, cut = best_cut(sums, totals, cuts, _UNBOUNDED, to_beat, totals.size // 2, False)
        if cut >= 0 and excess - shortfall > found.gain:
            found.gain, found.column, found.cut, found.blank_right = (
                excess - shortfall,
                column,
                cut,
                blank_right,
            )


_UNBOUNDED = Bounds(0.0, -np.inf, np.inf, 0)


@inlined
def _random_cut(hessians: np.ndarray, total: int, last: int, key: int) -> int:
    return random_below(key, last + 1)
