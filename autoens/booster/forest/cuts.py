"""The cut that most reduces a leaf's squared error (for classes, its Gini impurity), among four columns.

With S a side's weighted sum of targets and W its weight, a cut removes this much, summed over outputs:

    (S_left - W_left * S / W)^2 * W / (W_left * W_right)

Most of a full tree's leaves are tiny, so no search here costs more than the leaf has rows to pay for.
Each returns the gain, or NO_GAIN, and `N_CODES * column + cut`.
"""

from typing import Any, NamedTuple

import numpy as np

from autoens.booster.encoding import N_CODES
from autoens.booster.forest.workspace import COLUMN_CELLS, FIRST_SUM, QUAD, ROWS, WEIGHT
from autoens.booster.native.arithmetic import lowest_bit, without_lowest_bit
from autoens.booster.native.jit import inlined
from autoens.booster.native.lanes import (
    LANES,
    WORD,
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
from autoens.booster.native.memory import flat
from autoens.booster.native.shuffles import tile

NO_GAIN = -1.0
_LIGHTEST_SIDE = 1e-7  # of the leaf's weight; below this a difference of sums is rounding error


class _Leaf(NamedTuple):
    """A leaf's size, and the least that a cut may leave on each side."""

    rows: int
    weight: float
    min_rows: int
    min_weight: float


@inlined
def _leaf(work: Any, count: int) -> _Leaf:
    return _Leaf(count, work.totals[WEIGHT], work.min_leaf_rows, work.min_leaf_weight[0])


# The next four serve one cut, or lanes of them.


@inlined
def _share(leaf: _Leaf, weight_left: Any) -> Any:
    return weight_left * (1 / leaf.weight)


@inlined
def _weight_right(leaf: _Leaf, weight_left: Any) -> Any:
    return max(leaf.weight - weight_left, _LIGHTEST_SIDE * leaf.weight)


@inlined
def _gain(leaf: _Leaf, weight_left: Any, squares: Any, excesses: Any) -> Any:
    """From the sum of the left side's excesses (S_left - W_left * S / W), and that of their squares.

    The class without a sum has the opposite of the others' excesses. Halving makes two classes one output.
    """
    impurity = (squares + excesses * excesses) * 0.5
    return impurity / (_share(leaf, weight_left) * _weight_right(leaf, weight_left))


@inlined
def _is_allowed(leaf: _Leaf, rows_left: Any, weight_left: Any) -> Any:
    enough_rows = min(rows_left, leaf.rows - rows_left) >= leaf.min_rows
    return enough_rows & (min(weight_left, _weight_right(leaf, weight_left)) >= leaf.min_weight)


@inlined
def best_of_given_cuts(work: Any, count: int, n_sums: int, cuts: Any) -> tuple[float, int]:
    return _best_lane(_gains(work, count, n_sums, tile(cuts, LANES)), tile(cuts, LANES))


@inlined
def best_cut_by_comparison(work: Any, count: int, n_sums: int) -> tuple[float, int]:
    """For a few rows: every row's code is tried as a cut, against every row."""
    best, best_cuts = splat(np.float32(NO_GAIN), LANES), splat(np.int32(0), LANES)
    for first in range(0, QUAD * count, LANES):
        cuts = load(flat(work.codes), first, LANES)
        gains = _gains(work, count, n_sums, cuts)
        better = (gains > best) & (lane_numbers(np.int32, LANES) < QUAD * count - first)
        best, best_cuts = where(better, gains, best), where(better, cuts, best_cuts)
    return _best_lane(best, best_cuts)


@inlined
def _gains(work: Any, count: int, n_sums: int, cuts: Any) -> Any:
    """Lane `i` tries `cuts[i]` on column `i % 4`."""
    codes, entries, totals, by_class = work.codes, work.entries, work.totals, work.class_sums
    rows_left, nothing = splat(np.int32(0), LANES), splat(np.float32(0), LANES)
    weight_left = first_sum = second_sum = nothing
    for at in range(count):
        left = tile(load(codes, (at, 0), QUAD), LANES) <= cuts
        rows_left = where(left, rows_left + 1, rows_left)
        weight_left = where(left, weight_left + entries[at, WEIGHT], weight_left)
        first_sum = where(left, first_sum + entries[at, FIRST_SUM], first_sum)
        second_sum = where(left, second_sum + entries[at, FIRST_SUM + 1], second_sum)
        if FIRST_SUM + n_sums > QUAD:
            place = work.places[at], 0
            store(by_class, place, load(by_class, place, LANES) + where(left, entries[at, WEIGHT], nothing))

    leaf = _leaf(work, count)
    share_left = _share(leaf, weight_left)
    first = first_sum - share_left * totals[FIRST_SUM]
    second = second_sum - share_left * totals[FIRST_SUM + 1]
    excesses, squares = first + second, first * first + second * second
    for later in range(QUAD, FIRST_SUM + n_sums):
        excess = load(by_class, (later, 0), LANES) - share_left * totals[later]
        excesses, squares = excesses + excess, squares + excess * excess
        store(by_class, (later, 0), nothing)
    allowed = _is_allowed(leaf, rows_left, weight_left)
    return where(allowed, _gain(leaf, weight_left, squares, excesses), NO_GAIN)


@inlined
def _best_lane(gains: Any, cuts: Any) -> tuple[float, int]:
    greatest, column = lane_max(gains), lane_numbers(np.int32, LANES) & (QUAD - 1)
    # Ties go to the column drawn first, and so to a random one.
    choice = lane_min(where(gains == greatest, column * N_CODES + cuts, QUAD * N_CODES))
    return float(greatest), int(choice)


@inlined
def best_cut_by_histogram(work: Any, count: int, n_sums: int, n_columns: int) -> tuple[float, int]:
    """For many rows: each is added to its code's cell, and the cells are scanned."""
    codes, entries, cells, occupied = work.codes, work.entries, work.cells, work.occupied
    width = (FIRST_SUM + n_sums + QUAD - 1) & -QUAD
    for at in range(count):
        entry = convert(load(entries, (at, 0), QUAD), np.float64)
        for column in range(QUAD):
            if column < n_columns:
                cell = column * COLUMN_CELLS + codes[at, column]
                store(cells, cell * width, load(cells, cell * width, QUAD) + entry)
                occupied[cell] = 1
                if width > QUAD:
                    cells[cell * width + work.places[at]] += entry[WEIGHT] * (work.places[at] >= QUAD)
    best = NO_GAIN, 0
    for column in range(n_columns):
        best = _scan(work, count, n_sums, width, column, best)
    return best


@inlined
def _scan(
    work: Any, count: int, n_sums: int, width: int, column: int, best: tuple[float, int]
) -> tuple[float, int]:
    """Step through a column's occupied cells only, clearing each."""
    cells, occupied, running, totals = work.cells, work.occupied, work.running[:width], work.totals
    leaf, (best_gain, choice) = _leaf(work, count), best
    left = nothing = splat(0.0, QUAD)
    for place in range(QUAD, width, QUAD):
        store(running, place, nothing)
    first_totals = load(totals, 0, QUAD)
    for first in range(column * COLUMN_CELLS, column * COLUMN_CELLS + N_CODES, WORD):
        bits = to_bits(load(occupied, first, WORD) != 0)
        store(occupied, first, splat(np.uint8(0), WORD))
        while bits:
            cell, bits = first + lowest_bit(bits), without_lowest_bit(bits)
            left += load(cells, cell * width, QUAD)
            store(cells, cell * width, nothing)
            share_left = _share(leaf, left[WEIGHT])
            excesses = left - first_totals * share_left
            if n_sums == 1:
                excess = excesses[FIRST_SUM]
                square = excess * excess
            else:
                square, excess = _over_classes(excesses, cells[cell * width :], running, totals, share_left)
            gain = _gain(leaf, left[WEIGHT], square, excess)
            if gain > best_gain and _is_allowed(leaf, left[ROWS], left[WEIGHT]):
                best_gain, choice = gain, cell - column * (COLUMN_CELLS - N_CODES)
    return best_gain, choice


@inlined
def _over_classes(
    excesses: Any, cell: np.ndarray, running: np.ndarray, totals: np.ndarray, share_left: float
) -> tuple[float, float]:
    """Move the cell's later places to `running`. Returns what `_gain` takes: the two sums over classes."""
    excesses = where(lane_numbers(np.int64, QUAD) >= FIRST_SUM, excesses, 0)
    squares = excesses * excesses
    for place in range(QUAD, running.size, QUAD):
        sums = load(running, place, QUAD) + load(cell, place, QUAD)
        store(running, place, sums)
        store(cell, place, splat(0.0, QUAD))
        excess = sums - load(totals, place, QUAD) * share_left
        excesses, squares = excesses + excess, squares + excess * excess
    return lane_sum(squares), lane_sum(excesses)
