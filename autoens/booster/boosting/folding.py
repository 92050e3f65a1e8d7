"""From a leaf's raw cells to the running sums that split search reads, for it and for its sibling.

The sums are integers, so the sibling's are exactly the parent's less the leaf's.
"""

from typing import Any

import numpy as np

from autoens.booster.boosting.workspace import CELL_WORDS, RAW_CELLS
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import LANES, load, reinterpret, splat, store
from autoens.booster.native.memory import CACHE_LINE, prefetch
from autoens.booster.native.shuffles import repeat_last, running_sum, unzip


@routine
def fold(work: Any, share: int, first: int, last: int) -> None:
    """Write the ordered leaves' sums for the active bundles [first, last), and leave the raw cells zero."""
    order, raw, words = work.order[0], work.histograms.raw, work.gradients.packed.shape[2]
    parent_slot = work.leaves[order.other].slot if order.other >= 0 else -1
    slots = work.leaves[order.leaf].slot, parent_slot
    for other in range(order.n_summed):
        if other != share:
            _take_cells(work, other, share, first, last)
    for position in range(first, last):
        bundle = work.table.active[position]
        for sheet in range(raw.shape[1]):
            cells = raw[share, sheet][_cells_at(work, position)]
            if words == 1:
                _fold_bundle(work, share, bundle, cells, 0, slots)
            else:
                _fold_outputs(work, share, bundle, cells, sheet * CELL_WORDS, slots)
            _clear(cells, cells.size)


@inlined
def _cells_at(work: Any, position: int) -> slice:
    words, n_values = work.gradients.packed.shape[2], work.table.bundles.size[work.table.active[position]]
    start, padded = position * RAW_CELLS * words, (n_values + LANES - 1) // LANES * LANES
    return slice(start, start + padded * words)


@inlined
def _take_cells(work: Any, other: int, share: int, first: int, last: int) -> None:
    """Move another share's cells into this one's. They cross cores slowly, so ask for all first."""
    raw = work.histograms.raw
    for sheet in range(raw.shape[1]):
        for position in range(first, last):
            theirs = raw[other, sheet][_cells_at(work, position)]
            for at in range(0, theirs.size, CACHE_LINE // 8):
                prefetch(theirs, at)
        for position in range(first, last):
            span = _cells_at(work, position)
            theirs, ours = raw[other, sheet][span], raw[share, sheet][span]
            for at in range(0, ours.size, LANES):
                store(ours, at, load(ours, at, LANES) + load(theirs, at, LANES))
            _clear(theirs, theirs.size)


@routine
def _fold_outputs(
    work: Any, share: int, bundle: int, cells: np.ndarray, first_output: int, slots: tuple[int, int]
) -> None:
    one_output = work.histograms.unpacked[share, 0]
    for word in range(min(CELL_WORDS, work.leaf_values.shape[0] - first_output)):
        for value in range(cells.size // CELL_WORDS):
            one_output[value] = cells[value * CELL_WORDS + word]
        _fold_bundle(work, share, bundle, one_output, first_output + word, slots)


@inlined
def _fold_bundle(
    work: Any, share: int, bundle: int, joint: np.ndarray, output: int, slots: tuple[int, int]
) -> None:
    bundles, histograms, usable = work.table.bundles, work.histograms, work.histograms.usable[share]
    slot, parent_slot = slots
    first, last = bundles.first_member[bundle], bundles.first_member[bundle + 1]
    is_shared, remaining = last - first > 1, bundles.size[bundle]
    by_code = histograms.unpacked[share, 1] if is_shared else joint
    for member in range(first, last):
        column = bundles.members[member]
        start, stop = work.table.first_cell[column], work.table.first_cell[column + 1]
        if is_shared:
            _clear(by_code, stop - start)
            remaining = _sum_out(joint, remaining, bundles.radix[column], by_code[bundles.lowest[column] :])
        usable[slot, member] = usable[max(parent_slot, 0), member]
        if usable[slot, member]:
            _store_running_sums(by_code, start, stop, histograms.running, 2 * output, slots)


@inlined
def _sum_out(joint: np.ndarray, size: int, radix: int, by_digit: np.ndarray) -> int:
    """Total the joint cells by leading digit, leaving those of the other digits. Returns their number."""
    inner = size // radix
    for digit in range(radix):
        total = 0
        for at in range(inner):
            cell = joint[digit * inner + at]
            total += cell
            joint[at] += cell if digit else 0
        by_digit[digit] = total
    return inner


@inlined
def _store_running_sums(
    cells: np.ndarray, start: int, stop: int, running: np.ndarray, first_plane: int, slots: tuple[int, int]
) -> None:
    slot, parent_slot = slots
    hessians = gradients = splat(np.int32(0), LANES)
    for at in range(start, stop, LANES):
        low, high = unzip(reinterpret(load(cells, at - start, LANES), np.int32))
        hessians = repeat_last(hessians) + running_sum(low)
        gradients = repeat_last(gradients) + running_sum(high)
        store(running, (slot, first_plane, at), hessians)
        store(running, (slot, first_plane + 1, at), gradients)
        if parent_slot >= 0:
            _subtract(running, (parent_slot, first_plane, at), hessians)
            _subtract(running, (parent_slot, first_plane + 1, at), gradients)


@inlined
def _subtract(running: np.ndarray, place: tuple[int, int, int], sums: Any) -> None:
    store(running, place, load(running, place, LANES) - sums)


@inlined
def _clear(cells: np.ndarray, count: int) -> None:
    for at in range(0, count, LANES):
        store(cells, at, splat(np.int64(0), LANES))
