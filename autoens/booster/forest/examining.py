"""A new leaf's value, and its best split among a random draw of features."""

from typing import Any

import numpy as np

from autoens.booster.encoding import BLANK, N_CODES
from autoens.booster.forest.cuts import best_cut_by_comparison, best_cut_by_histogram, best_of_given_cuts
from autoens.booster.forest.workspace import FIRST_SUM, QUAD, ROW_WEIGHT, TARGET, WEIGHT
from autoens.booster.native.arithmetic import mix, random_below, random_lanes
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import (
    LANES,
    convert,
    lane_numbers,
    lanes_of,
    load,
    reinterpret,
    splat,
    store,
    to_bits,
    where,
)
from autoens.booster.native.shuffles import tile
from autoens.booster.rules import numeric_rule

_LEAST_GAIN = 1e-300  # a split that gains nothing is still made, since the next one may: think of XOR
_FEW_ROWS = 4 * LANES  # up to here, comparing every pair of rows beats a histogram


@routine
def examine(work: Any, leaf: int, search: bool) -> None:
    record = work.leaves[leaf]
    rows = work.rows[record.depth % 2][record.start : record.stop]
    many_classes = work.values.shape[1] > 1
    n_sums = _describe_classes(work, leaf, rows) if many_classes else _describe_target(work, leaf, rows)
    work.covers[leaf] = work.totals[WEIGHT]
    if search and n_sums > 0 and rows.size >= work.min_split_rows:
        _search_features(work, record, rows, n_sums)


@inlined
def _search_features(work: Any, record: Any, rows: np.ndarray, n_sums: int) -> None:
    """As in scikit-learn, the draw goes past `max_features` only while all are constant in the leaf."""
    features, first_column, drawn = work.features, work.table.first_column, work.drawn
    n_waiting, any_varies = 0, False
    for turn in range(features.size):
        other = turn + random_below(mix(record.key, turn), features.size - turn)
        feature, features[other] = features[other], features[turn]
        features[turn] = feature
        for column in range(first_column[feature], first_column[feature + 1]):
            drawn[n_waiting] = column
            n_waiting += 1
        if turn + 1 >= work.max_features:
            for first in range(0, n_waiting, QUAD):
                any_varies |= _search_columns(work, record, rows, n_sums, first, min(n_waiting - first, QUAD))
            if any_varies:
                return
            n_waiting = 0


@inlined
def _search_columns(
    work: Any, record: Any, rows: np.ndarray, n_sums: int, first: int, n_columns: int
) -> bool:
    """Returns whether any of the columns varies in the leaf."""
    drawn, last = work.drawn, first + n_columns - 1  # a short group repeats its last column
    columns = drawn[first], drawn[min(first + 1, last)], drawn[min(first + 2, last)], drawn[last]
    lowest, highest = _gather(work, rows, columns)
    if to_bits(lowest != highest) == 0:
        return False
    if work.random_cuts:
        draws = tile(random_lanes(mix(~record.key, first), 0), QUAD) >> 16
        cuts = lowest + (reinterpret(draws, np.int32) * (highest - lowest) >> 16)
        cuts = where(lane_numbers(np.int32, QUAD) < n_columns, cuts, highest)
    for blank_right in range(1 + (to_bits(lowest == BLANK) != 0)):
        if blank_right:  # as in a rule, the blank wraps round to the top
            for at in range(rows.size):
                store(work.codes, (at, 0), (load(work.codes, (at, 0), QUAD) - 1) & 255)
        if work.random_cuts:
            gain, choice = best_of_given_cuts(work, rows.size, n_sums, max(cuts - blank_right, 0))
        elif rows.size * (1 + (FIRST_SUM + n_sums > QUAD)) <= _FEW_ROWS:
            gain, choice = best_cut_by_comparison(work, rows.size, n_sums)
        else:
            gain, choice = best_cut_by_histogram(work, rows.size, n_sums, n_columns)
        if gain >= 0 and gain + _LEAST_GAIN > record.gain:
            place, cut = divmod(choice, N_CODES)
            record.gain, record.column = gain + _LEAST_GAIN, drawn[min(first + place, last)]
            record.rule = numeric_rule(cut + blank_right, blank_right)
            record.has_blanks = lowest[place] == BLANK
    return True


@inlined
def _gather(work: Any, rows: np.ndarray, columns: tuple[int, ...]) -> tuple[Any, Any]:
    """Copy the rows' ranks in four columns to `work.codes`. Returns each column's lowest and highest."""
    by_row, ranks, codes = work.table.by_row, work.ranks, work.codes
    a, b, c, d = columns
    lowest, highest = splat(np.int32(N_CODES), QUAD), splat(np.int32(0), QUAD)
    for at in range(rows.size):
        row = by_row[rows[at]]
        ranked = ranks[a, row[a]], ranks[b, row[b]], ranks[c, row[c]], ranks[d, row[d]]
        four = convert(lanes_of(ranked), np.int32)
        store(codes, (at, 0), four)
        lowest, highest = min(lowest, four), max(highest, four)
    return lowest, highest


@inlined
def _describe_target(work: Any, leaf: int, rows: np.ndarray) -> int:
    """Write each row's addition to a cell, and their totals. Returns the number of sums: 0 if pure."""
    samples, entries, per_unit = work.samples, work.entries, 1 / work.table.spread
    origin, totals, varies = samples[rows[0], TARGET], splat(0.0, QUAD), False
    for at in range(rows.size):
        offset, weight = samples[rows[at], TARGET] - origin, samples[rows[at], ROW_WEIGHT]
        entry = lanes_of((1.0, weight, weight * offset * per_unit, 0.0))
        store(entries, (at, 0), convert(entry, np.float32))
        totals, varies = totals + entry, varies | (offset != 0)
    store(work.totals, 0, totals)
    work.values[leaf, 0] = origin + totals[FIRST_SUM] / totals[WEIGHT] * work.table.spread
    return int(varies)


@inlined
def _describe_classes(work: Any, leaf: int, rows: np.ndarray) -> int:
    """Likewise, with a sum for each class present but the first, whose weight is what the others leave.

    Deep leaves hold few classes, so their cells stay narrow however many classes the table has.
    """
    samples, entries, totals, values = work.samples, work.entries, work.totals, work.values[leaf]
    values[:] = totals[:] = 0
    for row in rows:
        values[int(samples[row, TARGET])] += samples[row, ROW_WEIGHT]
    total, n_places, place_of_class = values.sum(), FIRST_SUM - 1, work.place_of_class
    for label in range(values.size):
        place_of_class[label], totals[n_places] = n_places, values[label]
        n_places += values[label] > 0
    for label in range(values.size):
        values[label] /= total
    totals[WEIGHT] = total
    if n_places <= FIRST_SUM:
        return 0
    for at in range(rows.size):
        place = work.places[at] = place_of_class[int(samples[rows[at], TARGET])]
        weight = samples[rows[at], ROW_WEIGHT]
        entry = lanes_of((1.0, weight, weight * (place == FIRST_SUM), weight * (place == FIRST_SUM + 1)))
        store(entries, (at, 0), convert(entry, np.float32))
    return n_places - FIRST_SUM
