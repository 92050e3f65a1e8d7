"""How the grower divides a forest's leaves."""

from typing import Any

import numpy as np

from autoens.booster.encoding import BLANK, N_CODES
from autoens.booster.forest.examining import examine
from autoens.booster.forest.levels import UNRANKED, rank_levels
from autoens.booster.forest.workspace import ROW_WEIGHT, Workspace
from autoens.booster.grower import WHOLE_TREE, make_grower
from autoens.booster.native.arithmetic import mix
from autoens.booster.native.jit import inlined, kernel
from autoens.booster.native.lanes import WORD, lane_numbers, lanes_of, load, reinterpret, store, to_bits
from autoens.booster.native.memory import by_reference
from autoens.booster.rules import above_threshold, numeric_rule, parts_of
from autoens.booster.trees import BY_SET


@inlined
def _open_root(work: Any) -> None:
    root, rows, samples, count = work.leaves[0], work.rows[0], work.samples, 0
    for row in range(samples.shape[0]):
        rows[count] = row
        count += samples[row, ROW_WEIGHT] > 0
    root.start, root.stop = 0, count
    rank_levels(work, rows[:count], mix(root.key, WHOLE_TREE))
    examine(work, 0, work.frontier.max_leaves > 1)


@inlined
def _divide(work: Any, split: Any, new_leaf: int, search: bool) -> None:
    left, right = work.leaves[split.leaf], work.leaves[new_leaf]
    (threshold, blank_right), has_blanks = parts_of(left.rule), left.has_blanks
    parent_rows = work.rows[(left.depth - 1) % 2][left.start : left.stop]
    divided = work.rows[left.depth % 2][left.start : left.stop]
    n_left, gap = _partition(work, parent_rows, divided, split.column, left.rule)
    right.start, right.stop, left.stop = left.start + n_left, left.stop, left.start + n_left
    examine(work, split.leaf, search)
    examine(work, new_leaf, search)

    # Codes that no row here has are shared out evenly, unless the cut only sets the blanks apart.
    last_left = threshold + blank_right
    if not work.random_cuts and last_left != BLANK and last_left + gap < N_CODES - 1:
        last_left += gap // 2
    right_is_heavier = work.covers[new_leaf] > work.covers[split.leaf]
    split.rule = numeric_rule(last_left, blank_right != 0 if has_blanks else right_is_heavier)
    if work.table.categorical[split.column]:
        _list_levels(split, work.ranks[split.column], right_is_heavier)
    split.gain *= work.table.spread**2


@inlined
def _partition(work: Any, rows: np.ndarray, divided: np.ndarray, column: int, rule: int) -> tuple[int, int]:
    """Fill `divided` from both ends. Returns the rows that go left, and the empty codes past the cut."""
    by_row, ranks = work.table.by_row, work.ranks[column]
    threshold, blank_right = parts_of(rule)
    n_left, gap = 0, N_CODES
    for at in range(rows.size):
        row = rows[at]
        past_cut = (ranks[by_row[row, column]] - blank_right) % N_CODES - threshold - 1
        divided[n_left] = divided[rows.size - 1 - at + n_left] = row  # the wrong one is overwritten later
        n_left += past_cut < 0
        gap = min(gap, past_cut % (2 * N_CODES))  # a row that goes left wraps round, out of the way
    return n_left, gap


@inlined
def _list_levels(split: Any, ranks: np.ndarray, unseen_go_right: bool) -> None:
    """Turn a rule on ranks into a set of codes."""
    for first in range(0, N_CODES, WORD):
        rank, code = load(ranks, first, WORD), lane_numbers(np.uint8, WORD) + first
        unseen = to_bits((rank == UNRANKED) & (code != BLANK))
        right = to_bits(above_threshold(rank, split.rule))
        right = right | unseen if unseen_go_right else right & ~unseen
        store(split.right_codes, first // 8, reinterpret(lanes_of((right,)), np.uint8))
    split.rule = BY_SET


_grow = make_grower(_open_root, _divide)


@kernel
def grow_tree(workspace: Workspace, key: int, splits: np.ndarray) -> int:
    """Grow one tree on the rows that have weight, and return its number of splits."""
    return _grow(by_reference(workspace), key, splits)
