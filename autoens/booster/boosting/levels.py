"""Category levels put in an order, so that a cut through them is searched like a numeric one.

Levels are ranked by their smoothed mean gradient. The lowest and the highest few each keep a cell, and the
others share the one in the middle, so every cut sets a few extreme levels against the rest:

    cell     0  1  2     3      4  5  6
    levels   lowest   the rest  highest
"""

from typing import Any

import numpy as np

from autoens.booster.encoding import FIRST_LEVEL
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import LANES, convert, lane_numbers, load, reinterpret, splat, store, where

_FEW_LEVELS = 3
_LEFT_OUT = np.iinfo(np.int32).max


@inlined
def has_many_levels(n_codes: int) -> bool:
    """A choice among many levels overfits, so it is penalised and its groups have a least size."""
    return n_codes > FIRST_LEVEL + _FEW_LEVELS


@inlined
def isolate_levels(sums: np.ndarray, start: int, arranged: np.ndarray) -> None:
    """For a few levels: each code's own sums, so that cut `c` sets code `c` against the rest."""
    for plane in range(sums.shape[0]):
        store(arranged, (plane, 0), _own_sums(sums, plane, start, 0))


@inlined
def _own_sums(sums: np.ndarray, plane: int, start: int, first: int) -> Any:
    is_later = lane_numbers(np.int32, LANES) + first > 0
    before = where(is_later, load(sums, (plane, start + first - 1), LANES), 0)
    return load(sums, (plane, start + first), LANES) - before


@routine
def arrange_levels(work: Any, share: int, leaf: int, column: int) -> tuple[int, int]:
    """Write running sums to `arranged` and cells' codes to `level_order`. Returns the middle, last cell."""
    histograms, record, start = work.histograms, work.leaves[leaf], work.table.first_cell[column]
    sums, totals = histograms.running[record.slot], histograms.totals[leaf]
    keys, order = histograms.level_keys[share], histograms.level_order[share]
    plane = 0
    for other in range(2, totals.size, 2):  # with vector leaves, rank by the output that is least settled
        plane = other if totals[other] > totals[plane] else plane
    min_hessian = max((work.policy.min_level_rows - 0.5) * totals[plane] / record.count, 1.0)
    n_codes, smoothing = work.table.n_codes[column], work.tree[0].smoothing

    n_ranked = _write_keys(sums[plane : plane + 2], start, n_codes, min_hessian, smoothing, keys[0])
    _sort_codes(keys[0], n_ranked, keys[1], order)
    middle, last = _keep_extremes(order, n_ranked, work.policy.max_side_levels)
    arranged = histograms.arranged[share]
    for plane in range(totals.size):
        _sum_inwards(sums[plane][start - 1 :], totals[plane], order, middle, last, arranged[plane])
    return middle, last


@inlined
def _keep_extremes(order: np.ndarray, n_ranked: int, side_levels: int) -> tuple[int, int]:
    """Move the highest levels to the cells just past the middle one. Returns the middle and the last cell."""
    middle = min((n_ranked + 1) // 2, side_levels)
    last = middle + min(n_ranked // 2, side_levels)
    if last < n_ranked:
        for cell in range(middle + 1, last + 1):
            order[cell] = order[n_ranked - 1 - last + cell]
    else:
        for cell in range(last, middle, -1):
            order[cell] = order[cell - 1]
    return middle, last


@inlined
def _sum_inwards(
    sums_before: np.ndarray, total: int, order: np.ndarray, middle: int, last: int, arranged: np.ndarray
) -> None:
    """Running sums from both ends, so that the middle cell's levels need not be visited."""
    running = 0
    for cell in range(middle):
        running += _level_sum(sums_before, order[cell])
        arranged[cell] = running
    running = total
    for cell in range(last, middle, -1):
        running -= _level_sum(sums_before, order[cell])
        arranged[cell - 1] = running


@inlined
def _level_sum(sums_before: np.ndarray, code: int) -> int:
    return sums_before[code + 1] - sums_before[code] * (code > 0)


@inlined
def _write_keys(
    sums: np.ndarray, start: int, n_codes: int, min_hessian: float, smoothing: float, keys: np.ndarray
) -> int:
    """Integers that sort as the large enough levels' means do, each with its code in the low byte."""
    for first in range(0, n_codes, LANES):
        hessian = convert(_own_sums(sums, 0, start, first), np.float32)
        gradient = convert(_own_sums(sums, 1, start, first), np.float32)
        bits = reinterpret(gradient / (hessian + smoothing), np.int32)
        ordered = bits ^ ((bits >> 31) & _LEFT_OUT)  # the bits of negative floats sort backwards
        key = (ordered & ~255) | (lane_numbers(np.int32, LANES) + first)
        store(keys, first, where(hessian >= min_hessian, key, _LEFT_OUT))
    n_ranked = 0
    for at in range(n_codes):
        key = keys[n_ranked] = keys[at]
        n_ranked += key != _LEFT_OUT
    return n_ranked


@inlined
def _sort_codes(keys: np.ndarray, count: int, ranks: np.ndarray, order: np.ndarray) -> None:
    """A key's rank is the number of smaller keys. Counting them has no branches, and so beats a sort here."""
    for first in range(0, count, LANES):
        mine, rank = load(keys, first, LANES), splat(np.int32(0), LANES)
        for at in range(count):
            rank += where(mine > keys[at], splat(np.int32(1), LANES), 0)
        store(ranks, first, rank)
    for at in range(count):
        order[ranks[at]] = keys[at] & 255
