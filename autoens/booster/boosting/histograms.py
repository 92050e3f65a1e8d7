"""Sums of gradients by column and code.

Rows are first added into `raw` cells, one for each code. `fold` then turns a column's cells into running
sums, which is the form that split search reads, and takes them from the parent's to give the sibling's.
"""

from typing import Any

import numpy as np

from autoens.booster.boosting.rows import SAMPLED, list_rows
from autoens.booster.boosting.workspace import CELL_WORDS, PASS_COLUMNS, RAW_CELLS, WORD
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import LANES, load, reinterpret, splat, store
from autoens.booster.native.memory import prefetch
from autoens.booster.native.shuffles import repeat_last, running_sum, unzip

_ROWS_AHEAD = 24  # enough to hide a fetch from memory
_DENSE_SHARE = 0.15


@routine
def accumulate(work: Any, share: int, start: int, stop: int, first: int, last: int) -> None:
    """Add the ordered leaf's rows in [start, stop) to this share's cells for the active columns [first, last)."""
    order, rows, by_row, packed = work.order[0], work.rows, work.table.by_row, work.gradients.packed
    mask = rows.sampled if order.side == SAMPLED else rows.sides[order.side]
    dense = work.leaves[order.leaf].count > _DENSE_SHARE * by_row.shape[0]
    tile, gradients, raw = rows.tile[share], rows.tile_gradients[share], work.histograms.raw[share]
    n_passes = -(-(last - first) // PASS_COLUMNS)
    word = start // WORD
    while word < stop // WORD:
        count, word = list_rows(mask, word, stop // WORD, dense, tile)
        if packed.shape[1] > 1:
            _add_vectors(by_row, packed, tile[:count], work.table.active, first, last, raw)
            continue
        for at in range(count):
            gradients[at] = packed.reshape(-1)[np.uint64(tile[at])]
        for done in range(n_passes):
            at = first + (last - first) * done // n_passes
            width = first + (last - first) * (done + 1) // n_passes - at
            _add_pass(by_row, tile, gradients[:count], work.table.active[at:], width, raw[at * RAW_CELLS :])


@routine
def _add_pass(
    by_row: np.ndarray,
    tile: np.ndarray,
    gradients: np.ndarray,
    columns: np.ndarray,
    width: int,
    raw: np.ndarray,
) -> None:
    """Add rows to at most eight columns: their cells fit the first-level cache, and their offsets the registers."""
    if width == 8:
        _add_columns(by_row, tile, gradients, columns, 8, raw)
    elif width == 7:
        _add_columns(by_row, tile, gradients, columns, 7, raw)
    elif width == 6:
        _add_columns(by_row, tile, gradients, columns, 6, raw)
    elif width == 5:
        _add_columns(by_row, tile, gradients, columns, 5, raw)
    else:
        _add_columns(by_row, tile, gradients, columns, width, raw)


@inlined
def _add_columns(
    by_row: np.ndarray,
    tile: np.ndarray,
    gradients: np.ndarray,
    columns: np.ndarray,
    width: int,
    raw: np.ndarray,
) -> None:
    chosen = columns[0], columns[1], columns[2], columns[3], columns[4], columns[5], columns[6], columns[7]
    for at in range(gradients.size):
        prefetch(by_row, (tile[np.uint64(at + _ROWS_AHEAD)], chosen[0]))
        codes, gradient = by_row[tile[at]], gradients[at]
        for place in range(PASS_COLUMNS):
            if place < width:
                raw[np.uint64(place * RAW_CELLS + codes[np.uint64(chosen[place])])] += gradient


@routine
def _add_vectors(
    by_row: np.ndarray,
    packed: np.ndarray,
    tile: np.ndarray,
    active: np.ndarray,
    first: int,
    last: int,
    raw: np.ndarray,
) -> None:
    """With vector leaves a cell holds one word for each output."""
    words = packed.shape[1]
    step = max(1, PASS_COLUMNS // words)
    for group in range(first, last, step):
        for row in tile:
            for at in range(group, min(group + step, last)):
                cell = (at * RAW_CELLS + by_row[row, np.uint64(active[np.uint64(at)])]) * words
                for word in range(0, words, CELL_WORDS):
                    total = load(raw, cell + word, CELL_WORDS) + load(packed, (row, word), CELL_WORDS)
                    store(raw, cell + word, total)


@routine
def fold(work: Any, share: int, position: int, slot: int, parent_slot: int) -> None:
    """Move the raw cells of the active column at `position` to `slot`, and take them from `parent_slot`, if any."""
    histograms, column, words = work.histograms, work.table.active[position], work.gradients.packed.shape[1]
    first_cell, n_cells = (
        work.table.first_cell[column],
        work.table.first_cell[column + 1] - work.table.first_cell[column],
    )
    start, running, raw = position * RAW_CELLS * words, histograms.running, histograms.raw
    cells = raw[share][start : start + n_cells * words]
    for other in range(work.order[0].n_summed):
        if other != share:
            for at in range(0, cells.size, LANES):
                store(cells, at, load(cells, at, LANES) + load(raw, (other, start + at), LANES))
                store(raw, (other, start + at), splat(np.int64(0), LANES))
    for output in range(running.shape[1] // 2):
        source = cells
        if words > 1:
            source = histograms.one_output[share]
            for code in range(n_cells):
                source[code] = cells[np.uint64(code * words + output)]
        hessians = gradients = splat(np.int32(0), LANES)
        for at in range(0, n_cells, LANES):
            low, high = unzip(reinterpret(load(source, at, LANES), np.int32))
            hessians, gradients = (
                repeat_last(hessians) + running_sum(low),
                repeat_last(gradients) + running_sum(high),
            )
            _store_sums(running, slot, parent_slot, 2 * output, first_cell + at, hessians)
            _store_sums(running, slot, parent_slot, 2 * output + 1, first_cell + at, gradients)
    for at in range(0, cells.size, LANES):
        store(cells, at, splat(np.int64(0), LANES))


@inlined
def _store_sums(running: np.ndarray, slot: int, parent_slot: int, plane: int, cell: int, sums: Any) -> None:
    store(running, (slot, plane, cell), sums)
    if parent_slot >= 0:
        store(running, (parent_slot, plane, cell), load(running, (parent_slot, plane, cell), LANES) - sums)
