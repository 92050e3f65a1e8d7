"""The values of a grown tree's leaves."""

from typing import Any

import numpy as np

from autoens.booster.boosting.cuts import Bounds, bounded_leaf
from autoens.booster.boosting.derivatives import write_derivatives
from autoens.booster.boosting.losses import FIRST_ON_LOG_SCALE, HUBER, QUANTILE
from autoens.booster.boosting.rows import leaf_of
from autoens.booster.boosting.search import bounds_of
from autoens.booster.boosting.workspace import CHUNK
from autoens.booster.native.arithmetic import bits_from, mix, random_below
from autoens.booster.native.jit import inlined, routine

# On a log scale, a Newton step from a tiny hessian overshoots, and with rare classes boosting diverges.
_LONGEST_LOG_STEP = 1.0
_COARSE_UNITS = 4  # a leaf's sums are too coarse if they are within this many times their rounding error
_LEAST_HESSIAN = 1e-30


@routine
def fit_leaves(work: Any, n_leaves: int) -> None:
    """Fill `work.leaf_values`, with the learning rate applied."""
    values = work.leaf_values
    if work.residuals.size:
        _fit_quantiles(work, n_leaves)
    elif values.shape[0] == 1 and _any_too_coarse(work, n_leaves):
        _fit_to_float_sums(work, n_leaves)
    else:
        _fit_to_fixed_sums(work, n_leaves)
    limit = _LONGEST_LOG_STEP if work.targets.loss >= FIRST_ON_LOG_SCALE else np.inf
    for output in range(values.shape[0]):
        for leaf in range(n_leaves):
            values[output, leaf] = min(max(values[output, leaf] * work.policy.learning_rate, -limit), limit)


@inlined
def _fit_to_fixed_sums(work: Any, n_leaves: int) -> None:
    totals, tree = work.histograms.totals, work.tree[0]
    for leaf in range(n_leaves):
        bounds = bounds_of(work, leaf, 0)
        for output in range(work.leaf_values.shape[0]):
            hessian = max(totals[leaf, 2 * output] + tree.l2, tree.min_hessian, 1.0)
            value = bounded_leaf(float(totals[leaf, 2 * output + 1]), hessian, bounds)[0]
            work.leaf_values[output, leaf] = value * tree.value_unit


@inlined
def _any_too_coarse(work: Any, n_leaves: int) -> bool:
    """A hessian may be off by a unit for each row, and a gradient by the root of that."""
    for leaf in range(n_leaves):
        hessian, gradient = work.histograms.totals[leaf]
        count = work.leaves[leaf].count
        if hessian < _COARSE_UNITS * count or abs(gradient) < _COARSE_UNITS * np.sqrt(count):
            return True
    return False


@inlined
def _is_sampled(sampled: np.ndarray, row: int) -> bool:
    return bits_from(sampled, row) & np.uint64(1) != 0


@inlined
def _fit_to_float_sums(work: Any, n_leaves: int) -> None:
    """For when an outlier or a huge weight has taken most of the fixed-point units."""
    sums, derivatives = work.leaf_sums, work.gradients.derivatives[0]
    sampled, leaf_bytes = work.rows.sampled, work.rows.leaf
    sums[:n_leaves] = 0
    for chunk in range(0, work.targets.set_starts[1], CHUNK):
        write_derivatives(work.targets, work.tree[0].output, chunk, derivatives)
        for at in range(CHUNK):
            leaf, counted = leaf_of(leaf_bytes, chunk + at), _is_sampled(sampled, chunk + at)
            sums[leaf, 0] += derivatives[0, at] * counted
            sums[leaf, 1] += derivatives[1, at] * counted
    for leaf in range(n_leaves):
        work.leaf_values[0, leaf] = _penalised_step(work, leaf, sums[leaf, 0], sums[leaf, 1])


@inlined
def _penalised_step(work: Any, leaf: int, gradient: float, hessian: float) -> float:
    policy, record = work.policy, work.leaves[leaf]
    bounds = Bounds(policy.l1, record.lower, record.upper, 0)
    return bounded_leaf(gradient, max(hessian + policy.l2, policy.min_hessian, _LEAST_HESSIAN), bounds)[0]


@inlined
def _fit_quantiles(work: Any, n_leaves: int) -> None:
    """These losses have no curvature to step by, so a leaf takes a quantile of its rows' residuals."""
    loss, parameter = work.targets.loss, work.targets.parameter
    _group_residuals(work, n_leaves)
    for leaf in range(n_leaves):
        record = work.leaves[leaf]
        pairs = work.residuals[record.last_residual - record.count : record.last_residual]
        total, value = pairs[:, 1].sum(), 0.0
        if total > 0:
            value = _weighted_quantile(pairs, total * (parameter if loss == QUANTILE else 0.5))
        if loss == HUBER:  # one step from the median, as in Friedman's M-regression
            pull = value * total
            for residual, weight in pairs:
                pull += weight * min(max(residual - value, -parameter), parameter)
            value = _penalised_step(work, leaf, -pull, total)
        work.leaf_values[0, leaf] = value


@inlined
def _group_residuals(work: Any, n_leaves: int) -> None:
    """Write the sampled rows' (residual, weight) pairs, leaf by leaf."""
    y, scores, weight = work.targets.y, work.targets.scores[0], work.targets.weight
    leaves, residuals, sampled, leaf_bytes = work.leaves, work.residuals, work.rows.sampled, work.rows.leaf
    start = 0
    for record in leaves[:n_leaves]:
        record.last_residual = start
        start += record.count
    for row in range(residuals.shape[0]):
        if _is_sampled(sampled, row):
            record = leaves[leaf_of(leaf_bytes, row)]
            residuals[record.last_residual, 0] = y[row] - scores[row]
            residuals[record.last_residual, 1] = weight[row]
            record.last_residual += 1


@routine
def _weighted_quantile(pairs: np.ndarray, weight_below: float) -> float:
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
