"""How the grower divides a forest's leaves."""

from typing import Any

import numpy as np

from autoens.booster.encoding import BLANK, N_CODES
from autoens.booster.forest.examining import examine
from autoens.booster.forest.levels import rank_levels
from autoens.booster.forest.workspace import BYTE_LANES, ROW_WEIGHT, Workspace
from autoens.booster.grower import make_grower
from autoens.booster.native.arithmetic import mix
from autoens.booster.native.jit import inlined, kernel
from autoens.booster.native.lanes import lanes_of, load, reinterpret, store, to_bits
from autoens.booster.native.memory import by_reference
from autoens.booster.rules import above_threshold, numeric_rule
from autoens.booster.trees import BY_SET


@inlined
def _open_root(work: Any) -> None:
    root, rows, samples, count = work.leaves[0], work.rows[0], work.samples, 0
    for row in range(samples.shape[0]):
        rows[count] = row
        count += samples[row, ROW_WEIGHT] > 0
    root.start, root.stop = 0, count
    for feature in range(work.features.size):
        work.features[feature] = feature
    rank_levels(work, rows[:count], mix(root.key, -3))
    examine(work, 0, work.frontier.max_leaves > 1)


@inlined
def _divide(work: Any, split: Any, new_leaf: int, search: bool) -> None:
    left, right = work.leaves[split.leaf], work.leaves[new_leaf]
    threshold, blank_right = left.rule >> 1, left.rule & 1
    rows, divided = (
        work.rows[~left.depth & 1][left.start : left.stop],
        work.rows[left.depth & 1][left.start :],
    )
    n_left, lowest_right = _partition(work, rows, divided, split.column, left.rule)
    right.start, right.stop, left.stop = left.start + n_left, left.stop, left.start + n_left

    # Codes that no row here has are shared out evenly, and a blank that none has follows the majority.
    last_left = threshold + blank_right
    if not work.random_cuts and last_left != BLANK and lowest_right + blank_right < N_CODES:
        last_left = (threshold + lowest_right - 1) // 2 + blank_right
    split.rule = numeric_rule(
        last_left, blank_right != 0 if left.has_blanks else right.stop - right.start > n_left
    )
    if work.table.categorical[split.column]:
        for first in range(0, N_CODES, BYTE_LANES):
            goes_right = to_bits(
                above_threshold(load(work.ranks, (split.column, first), BYTE_LANES), split.rule)
            )
            store(split.right_codes, first // 8, reinterpret(lanes_of((goes_right,)), np.uint8))
        split.rule = BY_SET
    split.gain *= work.table.spread**2
    left.key, right.key = mix(left.key, -1), mix(left.key, -2)
    examine(work, split.leaf, search)
    examine(work, new_leaf, search)


@inlined
def _partition(work: Any, rows: np.ndarray, divided: np.ndarray, column: int, rule: int) -> tuple[int, int]:
    """Fill `divided` from both ends. Returns how many rows go left, and the lowest code that does not."""
    by_row, ranks, threshold = work.table.by_row, work.ranks[column], rule >> 1
    n_left, least_excess = 0, N_CODES
    for at in range(rows.size):
        row = rows[at]
        code = ranks[by_row[row, column]] - (rule & 1) & 255
        divided[n_left] = divided[rows.size - 1 - at + n_left] = row
        n_left += code <= threshold
        least_excess = min(least_excess, code - threshold - 1 & 511)
    return n_left, threshold + 1 + least_excess


_grow = make_grower(_open_root, _divide)


@kernel
def grow_tree(workspace: Workspace, key: int, splits: np.ndarray) -> int:
    """Grow one tree on the rows that have weight, and return its number of splits."""
    work = by_reference(workspace)
    work.leaves[0].key = key
    return _grow(work, splits)
