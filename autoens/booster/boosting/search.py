"""A leaf's best split among the columns that this tree may use."""

from typing import Any

import numpy as np

from autoens.booster.boosting.cuts import UNBOUNDED, Bounds, Cuts, best_cut, bounded_leaf
from autoens.booster.boosting.folding import fold
from autoens.booster.boosting.levels import arrange_levels, has_many_levels, isolate_levels
from autoens.booster.native.arithmetic import mix, random_below
from autoens.booster.native.jit import inlined, routine

_ROUNDING_NOISE = 4.0  # squared units a row: a smaller gain may be nothing but the random rounding
_BATCH = 32  # bundles folded and then searched while their sums are still in cache


@routine
def prepare_search(work: Any, leaf: int) -> None:
    """Work out once what the search of every column needs to know of this leaf.

    A shortfall is what to take from the result of `best_cut` to have the split's gain.
    """
    record, tree, totals = work.leaves[leaf], work.tree[0], work.histograms.totals[leaf]
    bounds = bounds_of(work, leaf, 0)
    hessian = record.min_gain = record.shortfall = record.category_shortfall = 0.0
    for plane in range(0, totals.size, 2):
        weight, gradient = np.float64(totals[plane]), np.float64(totals[plane + 1])
        hessian += weight
        worth = bounded_leaf(gradient, weight + tree.l2, bounds)[1]
        squared = 0.0 if work.policy.constrained else gradient * gradient
        record.shortfall += worth - squared / (weight + 2 * tree.l2)
        record.category_shortfall += worth - squared / (weight + 2 * (tree.l2 + tree.category_l2))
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


@routine
def search_bundles(work: Any, share: int, first: int, last: int) -> None:
    """Fold the active bundles [first, last), and put the ordered leaves' best splits in `found[share]`."""
    order, found = work.order[0], work.histograms.found[share]
    found[0].gain = found[1].gain = 0
    for start in range(first, last, _BATCH):
        stop = min(start + _BATCH, last)
        fold(work, share, start, stop)
        for child, leaf in enumerate((order.leaf, order.other)):
            if leaf < 0 or not work.leaves[leaf].searched:
                continue
            # The usual case gets code of its own, with no loop over outputs and no bounds.
            n_outputs, bundles = work.leaf_values.shape[0], work.table.active[start:stop]
            if n_outputs == 1 and not work.policy.constrained:
                _search_leaf(work, share, leaf, bundles, found[child], 1, False)
            else:
                _search_leaf(work, share, leaf, bundles, found[child], n_outputs, work.policy.constrained)


@inlined
def _search_leaf(
    work: Any, share: int, leaf: int, bundles: np.ndarray, found: Any, n_outputs: int, bounded: bool
) -> None:
    table, record, totals = work.table, work.leaves[leaf], work.histograms.totals[leaf]
    members, first_member = table.bundles.members, table.bundles.first_member
    usable = work.histograms.usable[share, record.slot]
    for number in bundles:
        for member in range(first_member[number], first_member[number + 1]):
            if not usable[member]:
                continue
            column = members[member]
            sums, cuts, shortfall, n_variants = _cuts_of(work, share, leaf, column)
            bounds = bounds_of(work, leaf, table.monotone[column]) if bounded else UNBOUNDED
            usable[member] = False
            for variant in range(n_variants):
                tried = _variant(work, cuts, variant, record, column)
                # Only a shortcut, so it errs low: which split wins must not depend on the threads' shares.
                to_beat = (max(found.gain, record.min_gain) + shortfall) * (1 - 1e-6)
                excess, cut, any_allowed = best_cut(sums, totals, tried, bounds, to_beat, n_outputs, bounded)
                usable[member] |= any_allowed
                if cut >= 0 and excess - shortfall > max(found.gain, record.min_gain):
                    found.gain, found.column, found.cut = excess - shortfall, column, cut
                    found.blank_right = tried.blank_right


@inlined
def _cuts_of(work: Any, share: int, leaf: int, column: int) -> tuple[np.ndarray, Cuts, float, int]:
    """The column's sums, all its cuts, their shortfall, and in how many variants to try them."""
    table, record, histograms, l2 = work.table, work.leaves[leaf], work.histograms, work.tree[0].l2
    sums, start, n_codes = histograms.running[record.slot], table.first_cell[column], table.n_codes[column]
    if not table.categorical[column]:
        has_blanks = sums[0, start] > 0
        first, last = (
            (0, n_codes - 2) if has_blanks else (table.cut_range[column, 0], table.cut_range[column, 1])
        )
        return (
            sums,
            Cuts(start, first, last, False, l2, record.min_hessian),
            record.shortfall,
            1 + has_blanks,
        )
    arranged = histograms.arranged[share]
    if not has_many_levels(n_codes):
        isolate_levels(sums, start, arranged)
        first = 0 if arranged[0, 0] > 0 else 1 if arranged[0, 1] > 0 else 2
        return arranged, Cuts(0, first, n_codes - 1, False, l2, record.min_hessian), record.shortfall, 1
    last = arrange_levels(work, share, leaf, column)[1]
    cuts = Cuts(0, 0, last - 1, False, l2 + work.tree[0].category_l2, record.min_group_hessian)
    return arranged, cuts, record.category_shortfall, 1 + work.policy.random_cuts


@inlined
def _variant(work: Any, cuts: Cuts, variant: int, record: Any, column: int) -> Cuts:
    """The second variant sends a numeric column's blanks right, or cuts levels from their other end."""
    first, last, is_category = cuts.first, cuts.last, work.table.categorical[column]
    if work.policy.random_cuts and first <= last:
        step = _random_step(work, last - first + 1, record, column)
        cut = last - step if variant and is_category else first + step
        first, last = max(first, cut), min(last, cut)  # empty, for a step past the end
    return Cuts(cuts.start, first, last, variant == 1 and not is_category, cuts.l2, cuts.min_hessian)


@inlined
def _random_step(work: Any, n_cuts: int, record: Any, column: int) -> int:
    """Ranked levels would nearly always beat a blind numeric cut, and overfit, so most of their draws miss.

    A feature's columns share one chance, and it falls with the levels that `min_data_per_group` rows take.
    """
    n_steps = n_cuts
    if work.table.categorical[column] and has_many_levels(work.table.n_codes[column]):
        n_steps *= work.table.n_siblings[column] * (1 + work.policy.min_group_rows * n_cuts // record.count)
    return random_below(mix(record.key, column), n_steps)
