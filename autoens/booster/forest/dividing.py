"""How the grower divides a forest's leaves."""

from typing import Any

import numpy as np

from autoens.booster.binning import BLANK, N_CODES
from autoens.booster.forest.cuts import cut_by_comparison, cut_by_histogram
from autoens.booster.forest.workspace import BYTE_LANES, FIRST_SUM, QUAD, ROWS, SMALL_LEAF, WEIGHT, Workspace
from autoens.booster.grower import make_grower
from autoens.booster.native.arithmetic import mix, random_below
from autoens.booster.native.jit import inlined, kernel, routine
from autoens.booster.native.lanes import load, splat, store, to_bits
from autoens.booster.native.memory import by_reference
from autoens.booster.rules import above_threshold, numeric_rule
from autoens.booster.trees import BY_SET

_LEAST_GAIN = 1e-300  # a split that gains nothing is still made, since the next one may: think of XOR
_SCATTERED = 16  # a leaf with under one row in this many is read by row, where its columns share cache lines


@inlined
def _open_root(work: Any) -> None:
    count = 0
    for row in range(work.weight.size):
        work.rows[np.uint64(count)] = row
        count += work.weight[row] > 0
    work.leaves[0].start, work.leaves[0].stop = 0, count
    for feature in range(work.features.size):
        work.features[feature] = feature
    _examine(work, 0, work.frontier.max_leaves > 1)


@inlined
def _divide(work: Any, split: Any, new_leaf: int, search: bool) -> None:
    leaf, column = np.int64(split.leaf), np.int64(split.column)
    left, right = work.leaves[leaf], work.leaves[new_leaf]
    rows, spare, codes = work.rows[left.start : left.stop], work.spare_rows, work.codes
    has_blanks = _gather(work, rows, column)[0] == BLANK
    threshold, blank_right = left.rule >> 1, left.rule & 1
    n_left, n_right, lowest_right = np.uint64(0), np.uint64(0), N_CODES - 1
    for at in range(rows.size):
        code = (codes[at] - blank_right) & 255
        rows[n_left] = spare[n_right] = rows[at]
        n_left += np.uint64(code <= threshold)
        n_right += np.uint64(code > threshold)
        lowest_right = min(lowest_right, code if code > threshold else N_CODES)
    for at in range(n_right):
        rows[n_left + at] = spare[at]

    # Codes that no row here has are shared out evenly, and a blank that none has follows the majority.
    last_left = threshold + blank_right
    if not work.random_cuts and last_left != BLANK and lowest_right + blank_right < N_CODES:
        last_left = (threshold + lowest_right - 1) // 2 + blank_right
    split.rule = numeric_rule(last_left, blank_right != 0 if has_blanks else n_right > n_left)
    if work.table.categorical[column]:
        for first in range(0, N_CODES, BYTE_LANES):
            goes_right = above_threshold(load(work.ranks, (column, first), BYTE_LANES), split.rule)
            split.right_codes.view(np.uint64)[first // BYTE_LANES] = to_bits(goes_right)
        split.rule = BY_SET
    split.gain *= work.table.spread**2
    right.start, right.stop, left.stop = (
        left.stop - rows.size + np.int64(n_left),
        left.stop,
        left.start + np.int64(n_left),
    )
    left.key, right.key = mix(left.key, -1), mix(left.key, -2)
    for child in (leaf, new_leaf):
        _examine(work, child, search)


@routine
def _examine(work: Any, leaf: int, search: bool) -> None:
    """Set the leaf's value, and find its best split among `max_features` of the features that vary in it."""
    record, features, first_column = work.leaves[leaf], work.features, work.table.first_column
    rows = work.rows[record.start : record.stop]
    n_sums = (
        _describe_classes(work, leaf, rows)
        if work.values.shape[1] > 1
        else _describe_target(work, leaf, rows)
    )
    work.covers[leaf], record.gain = work.totals[WEIGHT], 0
    if not search or n_sums == 0 or rows.size < work.min_split_rows:
        return
    is_small = rows.size <= SMALL_LEAF and FIRST_SUM + n_sums <= QUAD
    for at in range(rows.size if is_small else 0):
        for place in range(QUAD):
            work.planes[place, at] = work.entries[at, place]
    n_searched = 0
    for drawn in range(features.size):
        other = drawn + random_below(mix(record.key, drawn), features.size - drawn)
        feature, features[other] = features[other], features[drawn]
        features[drawn], varies = feature, False
        for column in range(first_column[feature], first_column[feature + 1]):
            varies |= _search_column(work, record, rows, column, n_sums, is_small)
        n_searched += varies
        if n_searched >= work.max_features and record.gain > 0:
            return
        if n_searched >= work.max_features and work.min_leaf_rows > 1:
            return


@inlined
def _search_column(
    work: Any, record: Any, rows: np.ndarray, column: int, n_sums: int, is_small: bool
) -> bool:
    lowest, highest = _gather(work, rows, column)
    if lowest == highest:
        return False
    key = mix(~record.key, column)
    for blank_right in range(1 + (lowest == BLANK)):
        given_cut = lowest + random_below(key, highest - lowest) if work.random_cuts else -1
        for at in range(0, rows.size + BYTE_LANES if blank_right else 0, BYTE_LANES):
            store(work.codes, at, load(work.codes, at, BYTE_LANES) - 1)
        if is_small:
            gain, cut = cut_by_comparison(work, rows.size, n_sums, given_cut)
        else:
            gain, cut = cut_by_histogram(
                work, rows.size, n_sums, given_cut, given_cut if work.random_cuts else N_CODES
            )
        if gain >= 0 and gain + _LEAST_GAIN > record.gain:
            record.gain, record.column, record.rule = (
                gain + _LEAST_GAIN,
                column,
                2 * max(cut, given_cut) + blank_right,
            )
    return True


@inlined
def _gather(work: Any, rows: np.ndarray, column: int) -> tuple[int, int]:
    """Copy the rows' codes, or their levels' ranks, to `work.codes`. Returns the lowest and the highest."""
    table, codes = work.table, work.codes
    n_columns, n_rows = table.codes.shape
    source, step = table.codes.reshape(-1)[column * n_rows :], np.uint64(1)
    if rows.size * _SCATTERED < n_rows:
        source, step = table.by_row.reshape(-1)[column:], np.uint64(n_columns)
    ranks, is_category = work.ranks[column], table.categorical[column]
    lowest, highest = N_CODES, 0
    for at in range(rows.size):
        code = source[rows[at] * step]
        code = codes[at] = ranks[code] if is_category else code
        lowest, highest = min(lowest, code), max(highest, code)
    store(codes, rows.size, splat(np.uint8(highest), 16))  # spare lanes then try a cut that divides nothing
    return lowest, highest


@inlined
def _describe_target(work: Any, leaf: int, rows: np.ndarray) -> int:
    """Write each row's addition to a cell, and their totals. Returns the number of sums: none if the leaf is pure."""
    y, weights, entries, per_unit = work.table.y, work.weight, work.entries, 1 / work.table.spread
    origin, weight, total, varies = y[rows[0]], 0.0, 0.0, False
    for at in range(rows.size):
        offset, row_weight = y[rows[at]] - origin, weights[rows[at]]
        entries[at, ROWS], entries[at, WEIGHT], entries[at, FIRST_SUM] = (
            1,
            row_weight,
            row_weight * offset * per_unit,
        )
        weight, total, varies = weight + row_weight, total + row_weight * offset, varies | (offset != 0)
    work.totals[WEIGHT], work.totals[FIRST_SUM] = weight, total * per_unit
    work.values[leaf, 0] = origin + total / weight
    return np.int64(varies)


@inlined
def _describe_classes(work: Any, leaf: int, rows: np.ndarray) -> int:
    """Likewise, with a sum for each class present but the first, whose weight is what the others leave.

    Deep leaves hold few classes, so their cells stay narrow however many classes the table has.
    """
    y, weights, entries, totals, values = (
        work.table.y,
        work.weight,
        work.entries,
        work.totals,
        work.values[leaf],
    )
    values[:] = 0
    for row in rows:
        values[np.uint64(y[row])] += weights[row]
    weight, place = values.sum(), FIRST_SUM - 1
    totals[:] = 0
    for label in range(values.size):
        work.place_of_class[label], totals[np.uint64(place)] = place, values[label]
        place += values[label] > 0
        values[label] /= weight
    totals[WEIGHT] = weight
    for at in range(rows.size):
        place_of_row, row_weight = work.place_of_class[np.uint64(y[rows[at]])], weights[rows[at]]
        work.places[at], entries[at, ROWS], entries[at, WEIGHT] = place_of_row, 1, row_weight
        entries[at, FIRST_SUM] = row_weight * (place_of_row == FIRST_SUM)
        entries[at, FIRST_SUM + 1] = row_weight * (place_of_row == FIRST_SUM + 1)
    return place - FIRST_SUM


_grow = make_grower(_open_root, _divide)


@kernel
def grow_tree(workspace: Workspace, key: int, splits: np.ndarray) -> int:
    """Grow one tree on the rows that have weight, and return its number of splits."""
    work = by_reference(workspace)
    work.leaves[0].key = key
    return _grow(work, splits)
