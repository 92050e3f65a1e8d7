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
    """Do so for the ordered leaves and the active bundles [first, last), and leave the raw cells zero."""
    order, raw, one_output = work.order[0], work.histograms.raw, work.histograms.unpacked[share, 0]
    n_outputs, words = work.leaf_values.shape[0], work.gradients.packed.shape[2]
    slots = work.leaves[order.leaf].slot, work.leaves[order.other].slot if order.other >= 0 else -1
    for other in range(
        order.n_summed if words == 1 else 0
    ):  # the other cores' cells are slow to come, so ask for all at once
        for position in range(first, last if other != share else first):
            for cell in range(0, work.table.bundles.size[work.table.active[position]], CACHE_LINE // 8):
                prefetch(raw, (other, 0, position * RAW_CELLS + cell))
    for position in range(first, last):
        bundle, start = work.table.active[position], position * RAW_CELLS * words
        size = (work.table.bundles.size[bundle] + LANES - 1) & -LANES
        for sheet in range(raw.shape[1]):
            cells = raw[share, sheet][start:]
            for other in range(order.n_summed):
                if other != share:
                    _move_cells(raw[other, sheet][start:], cells, size * words)
            for word in range(min(words, n_outputs - sheet * words)):
                for value in range(size if words > 1 else 0):
                    one_output[value] = cells[value * CELL_WORDS + word]
                _fold_bundle(
                    work, share, bundle, one_output if words > 1 else cells, sheet * words + word, slots
                )
            _clear(cells, size * words)


@inlined
def _fold_bundle(
    work: Any, share: int, bundle: int, joint: np.ndarray, output: int, slots: tuple[int, int]
) -> None:
    bundles, histograms, first_cell, (slot, parent_slot) = (
        work.table.bundles,
        work.histograms,
        work.table.first_cell,
        slots,
    )
    first, last, remaining = (
        bundles.first_member[bundle],
        bundles.first_member[bundle + 1],
        bundles.size[bundle],
    )
    is_shared, usable = last - first > 1, histograms.usable[share]
    by_code = histograms.unpacked[share, 1] if is_shared else joint
    for member in range(first, last):
        column = bundles.members[member]
        start, stop = first_cell[column], first_cell[column + 1]
        if is_shared:
            remaining = _sum_out(joint, remaining, bundles.radix[column], by_code[bundles.lowest[column] :])
        usable[slot, member] = usable[max(parent_slot, 0), member]
        if usable[slot, member]:
            _store_running_sums(by_code, start, stop, histograms.running, 2 * output, slots)
        _clear(by_code, (stop - start) * is_shared)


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
    (slot, parent_slot), hessians, gradients = slots, splat(np.int32(0), LANES), splat(np.int32(0), LANES)
    for at in range(start, stop, LANES):
        low, high = unzip(reinterpret(load(cells, at - start, LANES), np.int32))
        hessians, gradients = (
            repeat_last(hessians) + running_sum(low),
            repeat_last(gradients) + running_sum(high),
        )
        store(running, (slot, first_plane, at), hessians)
        store(running, (slot, first_plane + 1, at), gradients)
        if parent_slot >= 0:
            _subtract(running, (parent_slot, first_plane, at), hessians)
            _subtract(running, (parent_slot, first_plane + 1, at), gradients)


@inlined
def _subtract(running: np.ndarray, place: tuple[int, int, int], sums: Any) -> None:
    store(running, place, load(running, place, LANES) - sums)


@inlined
def _move_cells(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for at in range(0, count, LANES):
        store(target, at, load(target, at, LANES) + load(source, at, LANES))
    _clear(source, count)


@inlined
def _clear(cells: np.ndarray, count: int) -> None:
    for at in range(0, count, LANES):
        store(cells, at, splat(np.int64(0), LANES))
