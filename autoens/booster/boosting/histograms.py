"""Adding a leaf's rows into raw histogram cells, one for each value of each bundle.

A cell is one packed word. With vector leaves it is CELL_WORDS words, one for each output, and more outputs
than that take several sheets of cells, which are filled one after another.

Rows go a tile at a time, and a tile goes over the bundles in passes of a few: a pass's cells then fit the
first-level cache, and its offsets the registers. Meanwhile the next tile's rows are fetched from memory, a
few between each burst of additions, since asking for them all at once would stall.
"""

from typing import Any, NamedTuple

import numpy as np

from autoens.booster.boosting.rows import SAMPLED, list_rows
from autoens.booster.boosting.workspace import CELL_WORDS, PASS_COLUMNS, RAW_CELLS
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import WORD, lane_numbers, load, store
from autoens.booster.native.memory import CACHE_LINE, flat, prefetch

_DENSE_SHARE = 0.15  # of all rows; a larger leaf is listed a byte of its mask at a time
_VECTOR_PASS_COLUMNS = 4
_CACHED_BYTES = 1_500_000  # a smaller table needs no fetching
_BURST = 32  # rows
_ROWS_AHEAD = 16  # from the second-level cache to the first


class _Entries(NamedTuple):
    """For each row, where its codes start and its packed gradient (with vector leaves, its number)."""

    pairs: np.ndarray
    n_rows: int


@routine
def accumulate(work: Any, share: int, start: int, stop: int, first: int, last: int) -> None:
    """Add the ordered leaf's rows in [start, stop) to the share's cells of active bundles [first, last)."""
    order, rows, by_row, packed = work.order[0], work.rows, work.table.bundles.by_row, work.gradients.packed
    mask = rows.sampled if order.side == SAMPLED else rows.sides[order.side]
    dense = work.leaves[order.leaf].count > _DENSE_SHARE * by_row.shape[0]
    tile, entries = rows.tile[share], flat(rows.entries[share])
    scalars, is_vector = flat(packed), packed.shape[2] > 1
    count, word = list_rows(mask, start // WORD, stop // WORD, dense, tile)
    while count and first < last:
        for at in range(count):
            row = tile[at]
            entries[2 * at], entries[2 * at + 1] = row * by_row.shape[1], row if is_vector else scalars[row]
        n_next, word = list_rows(mask, word, stop // WORD, dense, tile)
        upcoming = tile[: n_next if by_row.size > _CACHED_BYTES else 0]
        for sheet in range(packed.shape[0]):
            _add_tile(work, share, sheet, count, first, last, upcoming if sheet == 0 else tile[:0])
        count = n_next


@inlined
def _add_tile(
    work: Any, share: int, sheet: int, count: int, first: int, last: int, upcoming: np.ndarray
) -> None:
    active, by_row, entries = work.table.active, work.table.bundles.by_row, flat(work.rows.entries[share])
    packed, raw = work.gradients.packed[sheet], work.histograms.raw[share, sheet]
    words = packed.shape[1]
    n_passes = -(-(last - first) // (_VECTOR_PASS_COLUMNS if words > 1 else PASS_COLUMNS))
    first_byte, last_byte = active[first], active[last - 1]
    burst, per_burst, fetched = count, 0, 0
    if upcoming.size:
        burst, per_burst = _BURST, 1 + upcoming.size * _BURST // (count * n_passes)
    for n_left in range(n_passes, 0, -1):
        width = (last - first) // n_left
        bundles, cells = active[first:], raw[first * RAW_CELLS * words :]
        for start in range(0, count, burst):
            for ahead in range(fetched, min(fetched + per_burst, upcoming.size)):
                _fetch(by_row, packed, upcoming[ahead], first_byte, last_byte)
            fetched += per_burst
            some = _Entries(entries[2 * start :], min(burst, count - start))
            if words > 1:
                _add_vectors(flat(by_row), some, bundles, width, cells, flat(packed))
            else:
                _add_scalars(flat(by_row), some, bundles, width, cells)
        first += width


@inlined
def _fetch(by_row: np.ndarray, packed: np.ndarray, row: int, first_byte: int, last_byte: int) -> None:
    prefetch(packed, (row, 0))
    prefetch(by_row, (row, last_byte))
    while first_byte < last_byte:
        prefetch(by_row, (row, first_byte))
        first_byte += CACHE_LINE


@routine
def _add_scalars(
    codes: np.ndarray, some: _Entries, bundles: np.ndarray, width: int, cells: np.ndarray
) -> None:
    """Most of a fit's time goes here. Neighbouring bundles need no registers for their offsets."""
    if bundles[width - 1] - bundles[0] < width:
        _add_by_width(codes[bundles[0] :], some, lane_numbers(np.int64, PASS_COLUMNS), width, cells)
    else:
        _add_by_width(codes, some, load(bundles, 0, PASS_COLUMNS), width, cells)


@inlined
def _add_by_width(codes: np.ndarray, some: _Entries, offsets: Any, width: int, cells: np.ndarray) -> None:
    """Each usual width gets a loop of its own, with no test of the width inside."""
    if width == 8:
        _add_words(codes, some, offsets, 8, cells)
    elif width == 7:
        _add_words(codes, some, offsets, 7, cells)
    elif width == 6:
        _add_words(codes, some, offsets, 6, cells)
    elif width == 5:
        _add_words(codes, some, offsets, 5, cells)
    else:
        _add_words(codes, some, offsets, min(width, 4), cells)


@inlined
def _add_words(codes: np.ndarray, some: _Entries, offsets: Any, width: int, cells: np.ndarray) -> None:
    entries = some.pairs
    for at in range(some.n_rows):
        prefetch(codes, entries[2 * (at + _ROWS_AHEAD)] + offsets[0])
        row_start, gradient = entries[2 * at], entries[2 * at + 1]
        for place in range(PASS_COLUMNS):
            if place < width:
                cells[place * RAW_CELLS + codes[row_start + offsets[place]]] += gradient


@routine
def _add_vectors(
    codes: np.ndarray, some: _Entries, bundles: np.ndarray, width: int, cells: np.ndarray, packed: np.ndarray
) -> None:
    offsets = load(bundles, 0, _VECTOR_PASS_COLUMNS)
    entries = some.pairs
    for at in range(some.n_rows):
        prefetch(codes, entries[2 * (at + _ROWS_AHEAD)] + offsets[0])
        row_start, gradients = entries[2 * at], load(packed, entries[2 * at + 1] * CELL_WORDS, CELL_WORDS)
        for place in range(_VECTOR_PASS_COLUMNS):
            if place < width:
                cell = (place * RAW_CELLS + codes[row_start + offsets[place]]) * CELL_WORDS
                store(cells, cell, load(cells, cell, CELL_WORDS) + gradients)
