"""The best cut through one column's running sums, LANES cuts at a time.

With G and H the sums of gradients and hessians, a leaf is worth G^2 / (H + l2). For two children, whose
shares of the penalised hessian are a and b, the excess over one leaf with both penalties is

    (G_left * b - G_right * a)^2 / (a * b * (H + 2 * l2))

which takes one division and, unlike a difference of worths, loses nothing to cancellation in float32.
"""

from typing import Any, NamedTuple

import numpy as np

from autoens.booster.native.jit import inlined
from autoens.booster.native.lanes import (
    LANES,
    convert,
    lane_max,
    lane_min,
    lane_numbers,
    load,
    splat,
    to_bits,
    where,
)

_NO_CUT = np.iinfo(np.int32).max


class Cuts(NamedTuple):
    """The cuts to try. Each sends the cells up to `start + cut` left, except a blank that is sent right."""

    start: int
    first: int
    last: int
    blank_right: bool
    l2: float
    min_hessian: float


class Bounds(NamedTuple):
    """What limits the children's values, in fixed-point units."""

    l1: float
    lower: float
    upper: float
    monotone: int


UNBOUNDED = Bounds(0.0, -np.inf, np.inf, 0)


@inlined
def best_cut(
    sums: np.ndarray,
    totals: np.ndarray,
    cuts: Cuts,
    bounds: Bounds,
    to_beat: float,
    n_outputs: int,
    bounded: bool,
) -> tuple[float, int, bool]:
    """The greatest excess above `to_beat`, the first cut that has it (else -1), and whether any was allowed.

    If `bounded`, the children's whole worth stands in for the excess.
    """
    best, best_cuts = splat(np.float32(to_beat), LANES), splat(np.int32(-1), LANES)
    any_allowed = np.uint64(0)
    for first in range(cuts.first, cuts.last + 1, LANES):
        excess = weight_left = weight_right = splat(np.float32(0), LANES)
        for output in range(n_outputs):
            hessian_left, hessian_right = _sides(sums, totals, cuts, 2 * output, first)
            gradient_left, gradient_right = _sides(sums, totals, cuts, 2 * output + 1, first)
            weight_left += hessian_left
            weight_right += hessian_right
            left, right = hessian_left + cuts.l2, hessian_right + cuts.l2
            if bounded:
                value_left, worth_left = bounded_leaf(gradient_left, left, bounds)
                value_right, worth_right = bounded_leaf(gradient_right, right, bounds)
                excess += where(
                    (value_right - value_left) * bounds.monotone >= 0, worth_left + worth_right, -np.inf
                )
            else:
                per_unit = np.float32(1) / np.float32(totals[2 * output] + 2 * cuts.l2)
                left, right = left * per_unit, right * per_unit
                imbalance = gradient_left * right - gradient_right * left
                excess += imbalance * imbalance * per_unit / (left * right)
        cut = lane_numbers(np.int32, LANES) + first
        allowed = (min(weight_left, weight_right) >= cuts.min_hessian) & (cut <= cuts.last)
        better, any_allowed = allowed & (excess > best), any_allowed | to_bits(allowed)
        best, best_cuts = where(better, excess, best), where(better, cut, best_cuts)
    if to_bits(best_cuts >= 0) == 0:
        return to_beat, -1, any_allowed != 0
    greatest = lane_max(best)
    return np.float64(greatest), lane_min(where(best == greatest, best_cuts, _NO_CUT)), True


@inlined
def _sides(sums: np.ndarray, totals: np.ndarray, cuts: Cuts, plane: int, first: int) -> tuple[Any, Any]:
    blank = sums[plane, cuts.start] * cuts.blank_right
    left = load(sums, (plane, cuts.start + first), LANES) - blank
    return convert(left, np.float32), convert(totals[plane] - left, np.float32)


@inlined
def bounded_leaf(gradient: Any, penalised_hessian: Any, bounds: Bounds) -> tuple[Any, Any]:
    """A leaf's best value within the bounds, and its worth there. For lanes or scalars."""
    pull = min(max(gradient, -bounds.l1), bounds.l1) - gradient
    value = min(max(pull / penalised_hessian, bounds.lower), bounds.upper)
    return value, value * (2 * pull - penalised_hessian * value)
