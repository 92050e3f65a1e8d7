"""A leaf's best split among the columns that this tree may use."""

from typing import Any, NamedTuple

import numpy as np

from autoens.booster.boosting.cuts import UNBOUNDED, Bounds, Cuts, best_cut, bounded_leaf
from autoens.booster.boosting.folding import fold
from autoens.booster.boosting.levels import arrange_levels, has_many_levels, isolate_levels
from autoens.booster.encoding import BLANK, FIRST_LEVEL, OTHER_LEVEL
from autoens.booster.native.arithmetic import mix, random_below
from autoens.booster.native.jit import inlined, routine

_ROUNDING_NOISE = 4.0  # squared units a row: a smaller gain may be nothing but the random rounding
_BATCH = 32  # bundles folded and then searched while their sums are still in cache
_JUST_UNDER = 1 - 1e-6


class _Choices(NamedTuple):
    """What to try in one column: `cuts` and then, if there are two ways to cut it, `other_cuts`."""

    sums: np.ndarray
    shortfall: float
    n_ways: int
    cuts: Cuts
    other_cuts: Cuts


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
            if not table.categorical[column]:
                choices = _thresholds(work, leaf, column)
            elif has_many_levels(table.n_codes[column]):
                choices = _extreme_levels(work, share, leaf, column)
            else:
                choices = _single_levels(work, share, leaf, column)
            sums, shortfall = choices.sums, choices.shortfall
            bounds = bounds_of(work, leaf, table.monotone[column]) if bounded else UNBOUNDED
            usable[member] = False
            for way in range(choices.n_ways):
                cuts = choices.other_cuts if way else choices.cuts
                # Only a shortcut, so it errs low: which split wins must not depend on the threads' shares.
                to_beat = (max(found.gain, record.min_gain) + shortfall) * _JUST_UNDER
                excess, cut, any_allowed = best_cut(sums, totals, cuts, bounds, to_beat, n_outputs, bounded)
                usable[member] |= any_allowed
                if cut >= 0 and excess - shortfall > max(found.gain, record.min_gain):
                    found.gain, found.column, found.cut = excess - shortfall, column, cut
                    found.blank_right = cuts.blank_right


@inlined
def _thresholds(work: Any, leaf: int, column: int) -> _Choices:
    """A numeric column's cuts with its blanks on the left, and if the leaf has any, on the right."""
    table, record, l2 = work.table, work.leaves[leaf], work.tree[0].l2
    sums, start = work.histograms.running[record.slot], table.first_cell[column]
    first, last, has_blanks = table.cut_range[column, 0], table.cut_range[column, 1], sums[0, start] > 0
    if has_blanks:
        first, last = 0, table.n_codes[column] - 2
    cuts = _drawn_if_random(work, record, column, Cuts(start, first, last, False, l2, record.min_hessian))
    blank_right = Cuts(start, cuts.first, cuts.last, True, l2, record.min_hessian)
    return _Choices(sums, record.shortfall, 1 + has_blanks, cuts, blank_right)


@inlined
def _single_levels(work: Any, share: int, leaf: int, column: int) -> _Choices:
    """Each of a few levels against the rest."""
    table, record, arranged = work.table, work.leaves[leaf], work.histograms.arranged[share]
    isolate_levels(work.histograms.running[record.slot], table.first_cell[column], arranged)
    first = BLANK if arranged[0, BLANK] > 0 else OTHER_LEVEL if arranged[0, OTHER_LEVEL] > 0 else FIRST_LEVEL
    cuts = Cuts(0, first, table.n_codes[column] - 1, False, work.tree[0].l2, record.min_hessian)
    cuts = _drawn_if_random(work, record, column, cuts)
    return _Choices(arranged, record.shortfall, 1, cuts, cuts)


@inlined
def _extreme_levels(work: Any, share: int, leaf: int, column: int) -> _Choices:
    """The lowest or the highest few of many levels against the rest. A random cut is tried from each end."""
    record, tree, arranged = work.leaves[leaf], work.tree[0], work.histograms.arranged[share]
    n_cuts = arrange_levels(work, share, leaf, column)[1]
    cuts = Cuts(0, 0, n_cuts - 1, False, tree.l2 + tree.category_l2, record.min_group_hessian)
    if not work.policy.random_cuts:
        return _Choices(arranged, record.category_shortfall, 1, cuts, cuts)
    # Ranked levels would nearly always beat a blind numeric cut, and overfit, so most of their draws miss.
    # A feature's columns share one chance, and it falls with the levels that `min_data_per_group` rows take.
    odds = work.table.n_siblings[column] * (1 + work.policy.min_group_rows * n_cuts // record.count)
    step = random_below(mix(record.key, column), n_cuts * odds)
    return _Choices(arranged, record.category_shortfall, 2, _only(cuts, step), _only(cuts, cuts.last - step))


@inlined
def _drawn_if_random(work: Any, record: Any, column: int, cuts: Cuts) -> Cuts:
    if not work.policy.random_cuts:
        return cuts
    return _only(cuts, cuts.first + random_below(mix(record.key, column), cuts.last - cuts.first + 1))


@inlined
def _only(cuts: Cuts, cut: int) -> Cuts:
    """That one of the cuts, or none if it is not among them."""
    first, last = max(cuts.first, cut), min(cuts.last, cut)
    return Cuts(cuts.start, first, last, cuts.blank_right, cuts.l2, cuts.min_hessian)
