"""The cut through one column that most reduces a leaf's squared error (for classes, its Gini impurity).

With S a side's weighted sum of targets and W its weight, a cut removes this much, summed over outputs:

    (S_left - W_left * S / W)^2 * W / (W_left * W_right)

Most of a full tree's leaves are tiny, so no search here costs more than the leaf has rows to pay for.
"""

from typing import Any

import numpy as np

from autoens.booster.binning import N_CODES
from autoens.booster.forest.workspace import BYTE_LANES, FIRST_SUM, QUAD, ROWS, WEIGHT
from autoens.booster.native.arithmetic import lowest_bit, without_lowest_bit
from autoens.booster.native.jit import inlined
from autoens.booster.native.lanes import (
    LANES,
    convert,
    lane_max,
    lane_min,
    lane_numbers,
    lane_sum,
    load,
    splat,
    store,
    to_bits,
    where,
)

NO_GAIN = -1.0
_LIGHTEST_SIDE = 1e-7  # of the leaf's weight; below this a difference of sums is rounding error


@inlined
def cut_by_histogram(
    work: Any, count: int, n_sums: int, lowest_cut: int, highest_cut: int
) -> tuple[float, int]:
    """Add the rows into cells by code, then step through the occupied cells only, clearing each."""
    codes, entries, cells, occupied, totals = work.codes, work.entries, work.cells, work.occupied, work.totals
    width = (FIRST_SUM + n_sums + QUAD - 1) // QUAD * QUAD
    for at in range(count):
        cell, occupied[codes[at]] = codes[at] * width, 1
        store(cells, cell, load(cells, cell, QUAD) + load(entries, (at, 0), QUAD))
    for at in range(count if width > QUAD else 0):
        cells[np.uint64(codes[at] * width + work.places[at])] += entries[at, WEIGHT] * (
            work.places[at] >= QUAD
        )

    running, weight, min_rows = work.running, totals[WEIGHT], work.min_leaf_rows
    left, means, nothing = splat(0.0, QUAD), load(totals, 0, QUAD) * (1 / weight), splat(0.0, QUAD)
    running[:width] = 0
    best_gain, best_cut = NO_GAIN, 0
    for first in range(0, N_CODES, BYTE_LANES):
        bits = to_bits(load(occupied, first, BYTE_LANES) != 0)
        store(occupied, first, splat(np.uint8(0), BYTE_LANES))
        while bits:
            code, bits = first + lowest_bit(bits), without_lowest_bit(bits)
            left += load(cells, code * width, QUAD)
            store(cells, code * width, nothing)
            rows_left, weight_left = left[ROWS], left[WEIGHT]
            excess = left - means * weight_left
            squares = excess[FIRST_SUM] ** 2
            if n_sums > 1:
                sums = where(lane_numbers(np.int64, QUAD) >= FIRST_SUM, excess, 0)
                lane_squares = sums * sums
                for place in range(QUAD, width, QUAD):
                    more = load(running, place, QUAD) + load(cells, code * width + place, QUAD)
                    store(running, place, more)
                    store(cells, code * width + place, nothing)
                    excess = more - load(totals, place, QUAD) * (weight_left / weight)
                    sums, lane_squares = sums + excess, lane_squares + excess * excess
                squares = (lane_sum(lane_squares) + lane_sum(sums) ** 2) / 2
            gain = squares / (weight_left * max(weight - weight_left, _LIGHTEST_SIDE * weight))
            allowed = (min(rows_left, count - rows_left) >= min_rows) & (code <= highest_cut)
            if allowed & ((gain > best_gain) | (code <= lowest_cut)):
                best_gain, best_cut = gain, code
    return best_gain * weight, best_cut


@inlined
def cut_by_comparison(work: Any, count: int, n_sums: int, given_cut: int) -> tuple[float, int]:
    """For a few rows and at most three classes: each lane tries one row's code as the cut, against every row."""
    codes, planes, totals, weight = work.codes, work.planes, work.totals, work.totals[WEIGHT]
    best, best_cuts = splat(np.float32(NO_GAIN), LANES), splat(np.int32(0), LANES)
    for first in range(0, count if given_cut < 0 else 1, LANES):
        cuts = (
            convert(load(codes, first, LANES), np.int32)
            if given_cut < 0
            else splat(np.int32(given_cut), LANES)
        )
        rows_left = splat(np.int32(0), LANES)
        weight_left = sum_left = other_left = splat(np.float32(0), LANES)
        for at in range(count):
            left = cuts >= codes[at]
            rows_left = where(left, rows_left + 1, rows_left)
            weight_left = where(left, weight_left + planes[WEIGHT, at], weight_left)
            sum_left = where(left, sum_left + planes[FIRST_SUM, at], sum_left)
            other_left = where(left, other_left + planes[FIRST_SUM + 1, at], other_left)
        excess = sum_left - weight_left * (totals[FIRST_SUM] / weight)
        other = other_left - weight_left * (totals[FIRST_SUM + 1] / weight)
        squares = excess * excess + other * (excess + other)
        gain = squares / (weight_left * max(weight - weight_left, _LIGHTEST_SIDE * weight))
        better = (gain > best) & (min(rows_left, count - rows_left) >= work.min_leaf_rows)
        best, best_cuts = where(better, gain, best), where(better, cuts, best_cuts)
    greatest = lane_max(best)
    return greatest * weight, np.int64(lane_min(where(best == greatest, best_cuts, N_CODES)))
