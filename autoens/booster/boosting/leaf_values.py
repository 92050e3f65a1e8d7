"""The values of a grown tree's leaves."""

from typing import Any

import numpy as np

from autoens.booster.boosting.cuts import Bounds, bounded_leaf
from autoens.booster.boosting.derivatives import write_derivatives
from autoens.booster.boosting.losses import HUBER, POISSON, QUANTILE
from autoens.booster.boosting.rows import leaf_of
from autoens.booster.boosting.search import bounds_of
from autoens.booster.boosting.workspace import CHUNK, WORD
from autoens.booster.native.arithmetic import mix, random_below
from autoens.booster.native.jit import inlined, routine

# On a log scale, a Newton step from a tiny hessian overshoots, and with rare classes boosting diverges.
_LONGEST_LOG_STEP = 1.0
_COARSE_UNITS = 4  # a leaf's sums are too coarse if they are within this many times their rounding error


@routine
def fit_leaves(work: Any, n_leaves: int) -> None:
    """Fill `work.leaf_values`, with the learning rate applied."""
    values, totals, tree = work.leaf_values, work.histograms.totals, work.tree[0]
    limit = _LONGEST_LOG_STEP if work.targets.loss >= POISSON else np.inf
    if work.residuals.size:
        _fit_quantiles(work, n_leaves)
    for output in range(values.shape[0]):
        coarse = False
        for leaf in range(0 if work.residuals.size else n_leaves):
            hessian, gradient = np.float64(totals[leaf, 2 * output]), np.float64(totals[leaf, 2 * output + 1])
            value = bounded_leaf(
                gradient, max(hessian + tree.l2, tree.min_hessian, 1.0), bounds_of(work, leaf, 0)
            )[0]
            values[output, leaf] = value * tree.value_unit
            coarse |= (
                min(hessian, gradient * gradient / _COARSE_UNITS) < _COARSE_UNITS * work.leaves[leaf].count
            )
        if coarse and values.shape[0] == 1:
            _fit_exactly(work, n_leaves)
        for leaf in range(n_leaves):
            values[output, leaf] = min(max(values[output, leaf] * work.policy.learning_rate, -limit), limit)


@inlined
def _is_sampled(sampled: np.ndarray, row: int) -> bool:
    return (sampled[row // WORD] >> np.uint64(row % WORD)) & np.uint64(1) != 0


@inlined
def _fit_exactly(work: Any, n_leaves: int) -> None:
    """From float sums, for when an outlier or a huge weight has taken most of the fixed-point units."""
    sums, derivatives, policy = work.leaf_sums, work.gradients.derivatives[0], work.policy
    sampled, leaf_bytes = work.rows.sampled, work.rows.leaf
    sums[:n_leaves] = 0
    for chunk in range(0, work.targets.set_starts[1], CHUNK):
        write_derivatives(work.targets, work.tree[0].output, chunk, derivatives)
        for at in range(CHUNK):
            leaf, counted = leaf_of(leaf_bytes, chunk + at), _is_sampled(sampled, chunk + at)
            sums[leaf, 0] += derivatives[0, at] * counted
            sums[leaf, 1] += derivatives[1, at] * counted
    for leaf in range(n_leaves):
        bounds = Bounds(policy.l1, work.leaves[leaf].lower, work.leaves[leaf].upper, 0)
        hessian = max(sums[leaf, 1] + policy.l2, policy.min_hessian, 1e-30)
        work.leaf_values[0, leaf] = bounded_leaf(sums[leaf, 0], hessian, bounds)[0]


@inlined
def _fit_quantiles(work: Any, n_leaves: int) -> None:
    """These losses have no curvature to step by, so a leaf takes a quantile of its rows' residuals."""
    targets, leaves, residuals = work.targets, work.leaves, work.residuals
    y, scores, weight, sampled, leaf_bytes = (
        targets.y,
        targets.scores[0],
        targets.weight,
        work.rows.sampled,
        work.rows.leaf,
    )
    end = 0
    for leaf in range(n_leaves):
        leaves[leaf].slot = end  # the histograms are spent, so `slot` is free to be a cursor
        end += leaves[leaf].count
    for row in range(residuals.shape[0]):
        if _is_sampled(sampled, row):
            record = leaves[leaf_of(leaf_bytes, row)]
            residuals[record.slot, 0], residuals[record.slot, 1] = (
                y[row] - scores[row],
                weight[row],
            )
            record.slot += 1
    for leaf in range(n_leaves):
        own = residuals[leaves[leaf].slot - leaves[leaf].count : leaves[leaf].slot]
        total, value = own[:, 1].sum(), 0.0
        if total > 0:
            value = weighted_quantile(own, total * (targets.parameter if targets.loss == QUANTILE else 0.5))
        if total > 0 and targets.loss == HUBER:  # one step from the median, as in Friedman's M-regression
            pull = 0.0
            for at in range(own.shape[0]):
                pull += own[at, 1] * min(max(own[at, 0] - value, -targets.parameter), targets.parameter)
            value += pull / total
        work.leaf_values[0, leaf] = value


@routine
def weighted_quantile(pairs: np.ndarray, weight_below: float) -> float:
    """The least value at which the (value, weight) pairs add up to `weight_below`. Reorders them."""
    start, stop = 0, pairs.shape[0]
    while True:
        pivot = pairs[start + random_below(mix(start, stop), stop - start), 0]
        middle, lighter = _move_to_front(pairs, start, stop, pivot, False)
        if middle > start and lighter >= weight_below:
            stop = middle
            continue
        start, level = _move_to_front(pairs, middle, stop, pivot, True)
        weight_below -= lighter + level
        if weight_below <= 0 or start in (middle, stop):
            return pivot


@inlined
def _move_to_front(pairs: np.ndarray, start: int, stop: int, pivot: float, ties: bool) -> tuple[int, float]:
    """Gather the pairs below the pivot, or equal to it, with no branch. Returns their end and weight."""
    front, weight_moved = start, 0.0
    for at in range(start, stop):
        value, weight = pairs[at, 0], pairs[at, 1]
        moves = value == pivot if ties else value < pivot
        pairs[at, 0], pairs[at, 1] = pairs[front, 0], pairs[front, 1]
        pairs[front, 0], pairs[front, 1] = value, weight
        front += moves
        weight_moved += weight * moves
    return front, weight_moved
