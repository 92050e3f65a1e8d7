"""Which rows are in which leaf.

A row's leaf is one byte, and a split is a masked move over all of those bytes, 64 to an instruction. That
beats moving lists of row numbers about, for only the smaller child's rows are ever needed as a list.
"""

from typing import Any

import numpy as np

from autoens.booster.boosting.workspace import TILE
from autoens.booster.native.arithmetic import count_bits, lowest_bit, random_lanes, without_lowest_bit
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import (
    LANES,
    WORD,
    convert,
    from_bits,
    lane_numbers,
    load,
    store,
    to_bits,
    where,
)
from autoens.booster.native.shuffles import CAN_COMPRESS, compress, tile
from autoens.booster.rules import goes_right

LEFT, RIGHT, SAMPLED = range(3)  # the masks that rows can be listed from

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SET_BITS = np.argsort(1 - _BITS, kind="stable").astype(np.uint32)  # [byte]: where its set bits are, first


@routine
def draw_rows(work: Any, share: int, start: int, stop: int) -> None:
    """Sample from the rows that have weight."""
    weight, sampled, key = work.targets.weight, work.rows.sampled, work.tree[0].sample_key
    highest_draw, count = np.int64(work.policy.row_share * (2**32 - 1)), 0
    for word in range(start // WORD, stop // WORD):
        bits = np.uint64(0)
        for at in range(0, WORD, LANES):
            row = word * WORD + at
            drawn = (random_lanes(key, row) <= highest_draw) & (load(weight, row, LANES) > 0)
            bits |= to_bits(drawn) << np.uint64(at)
        sampled[word] = bits
        count += count_bits(bits)
    work.rows.counts[share, 0] = count


@routine
def route(work: Any, share: int, start: int, stop: int) -> None:
    """Apply the split in `work.order` to these rows. Each width of leaf number gets a loop of its own."""
    if work.rows.leaf.shape[0] == 1:
        work.rows.counts[share, 0] = _route(work, start, stop, False)
    else:
        work.rows.counts[share, 0] = _route(work, start, stop, True)


@inlined
def _route(work: Any, start: int, stop: int, two_bytes: bool) -> int:
    order, rows = work.order[0], work.rows
    codes, low, high = work.table.codes[order.column], rows.leaf[0], rows.leaf[int(two_bytes)]
    sampled, left, right = rows.sampled, rows.sides[LEFT], rows.sides[RIGHT]
    leaf, new_leaf, rule, n_right = order.leaf, order.other, order.rule, 0
    for word in range(start // WORD, stop // WORD):
        row = word * WORD
        rightwards = goes_right(load(codes, row, WORD), rule, order.right_codes)
        inside = load(low, row, WORD) == leaf & 255
        if two_bytes:
            inside &= load(high, row, WORD) == leaf >> 8
            store(high, row, where(inside & rightwards, new_leaf >> 8, load(high, row, WORD)))
        store(low, row, where(inside & rightwards, new_leaf & 255, load(low, row, WORD)))
        both = to_bits(inside) & sampled[word]
        went_right = to_bits(rightwards) & both
        left[word], right[word] = both ^ went_right, went_right
        n_right += count_bits(went_right)
    return n_right


@inlined
def leaf_of(leaf_bytes: np.ndarray, row: int) -> int:
    high = leaf_bytes[1, row] if leaf_bytes.shape[0] > 1 else 0
    return leaf_bytes[0, row] + 256 * high


@routine
def list_rows(
    mask: np.ndarray, word: int, last_word: int, dense: bool, listed: np.ndarray
) -> tuple[int, int]:
    """Write the next TILE or so rows of `mask` to `listed`. Returns their number and the word to go on from.

    Each way writes more than it needs to and then steps on by the true count, to spare a branch for each row.
    """
    count = 0
    while word < last_word and count < TILE:
        bits, first_row = mask[word], word * WORD
        end = count + count_bits(bits)
        if dense:
            for at in range(0, WORD, 8):
                byte = (bits >> np.uint64(at)) & np.uint64(255)
                store(listed, count, load(_SET_BITS, (byte, 0), 8) + (first_row + at))
                count += count_bits(byte)
        elif CAN_COMPRESS and end - count <= LANES:
            positions = compress(lane_numbers(np.uint8, WORD), from_bits(bits, WORD))
            store(listed, count, convert(tile(positions, LANES), np.uint32) + first_row)
        else:
            while True:
                for at in range(4):
                    listed[count + at] = first_row + lowest_bit(bits)
                    bits = without_lowest_bit(bits)
                count += 4
                if bits == 0:
                    break
        count, word = end, word + 1
    return count, word


@routine
def add_leaf_values(work: Any, start: int, stop: int) -> None:
    """Add the finished tree to these rows' scores, and put them back in leaf 0."""
    leaf_bytes, first_output = work.rows.leaf, work.tree[0].output
    for output in range(work.leaf_values.shape[0]):
        scores, values = work.targets.scores[first_output + output], work.leaf_values[output]
        for row in range(start, stop):
            scores[row] += values[leaf_of(leaf_bytes, row)]
    for byte in range(leaf_bytes.shape[0]):
        leaf_bytes[byte][start:stop] = 0
