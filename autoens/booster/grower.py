"""Best-first growth, shared by boosted trees and forests.

The grower decides which leaf to divide next and when to stop. How a leaf's rows are held and its best
split is found is left to two routines, because the quick way differs: a boosted tree has a few large leaves
and searches every column (`boosting.dividing`), a forest's has very many tiny ones and searches a few
(`forest.dividing`).
"""

from typing import Any, NamedTuple

import numpy as np

from autoens.booster.native.arithmetic import mix
from autoens.booster.native.jit import inlined

# In every leaf's record: its best split's gain (0 if it has none) and column, and a key for its draws.
LEAF_FIELDS = [("gain", "f8"), ("column", "i4"), ("depth", "i4"), ("key", "i8")]

# A key is mixed with a column or a turn for a leaf's own draws, and with one of these for any other.
_LEFT_CHILD, _RIGHT_CHILD, WHOLE_TREE = -1, -2, -3

_WAITING = np.dtype([("priority", "f8"), ("leaf", "i8")])
_UNLIMITED = 2**31 - 1


class Frontier(NamedTuple):
    """The leaves that can still be divided, as a binary heap, and the limits on growth."""

    heap: np.ndarray
    max_leaves: int
    max_depth: int
    depth_first: bool  # where the leaf limit cannot bind, the order is free, and this one stays in cache

    @classmethod
    def allocate(cls, n_rows: int, max_leaves: int | None, max_depth: int | None) -> "Frontier":
        depth = min(max_depth or _UNLIMITED, _UNLIMITED)
        leaves = min(max_leaves or _UNLIMITED, n_rows, 2 ** min(depth, 31))
        return cls(np.empty(leaves, _WAITING), int(leaves), int(depth), max_leaves is None)


def make_grower(open_root: Any, divide: Any) -> Any:
    """The routine `grow(work, key, splits)`, which writes one tree's splits and returns their number.

    `work` has `frontier` and `leaves`. `open_root(work)` puts every row in leaf 0 and finds its best split.
    `divide(work, split, new_leaf, search)` fills in the split's rule, moves the rows, and if `search` finds
    both leaves' best splits.
    """

    @inlined
    def grow(work: Any, key: int, splits: np.ndarray) -> int:
        frontier, leaves = work.frontier, work.leaves
        leaves[0].gain, leaves[0].depth, leaves[0].key = 0, 0, key
        open_root(work)
        n_splits, n_waiting = 0, _offer(frontier, 0, leaves[0], 0)
        while n_waiting and n_splits + 1 < frontier.max_leaves:
            n_waiting -= 1
            leaf, split, new_leaf = _take_best(frontier.heap, n_waiting), splits[n_splits], n_splits + 1
            split.leaf, split.column, split.gain = leaf, leaves[leaf].column, leaves[leaf].gain
            depth = _make_children(leaves[leaf], leaves[new_leaf])
            divide(work, split, new_leaf, depth < frontier.max_depth and new_leaf + 1 < frontier.max_leaves)
            for child in (new_leaf, leaf):
                n_waiting = _offer(frontier, n_waiting, leaves[child], child)
            n_splits += 1
        return n_splits

    return grow


@inlined
def _make_children(left: Any, right: Any) -> int:
    """The parent's record becomes its left child's. Returns their depth."""
    left.gain = right.gain = 0
    left.depth = right.depth = left.depth + 1
    left.key, right.key = mix(left.key, _LEFT_CHILD), mix(left.key, _RIGHT_CHILD)
    return left.depth


@inlined
def _offer(frontier: Any, n_waiting: int, record: Any, leaf: int) -> int:
    """Put the leaf on the heap if it has a split. Returns the heap's new size."""
    if record.gain <= 0:
        return n_waiting
    heap, at = frontier.heap, n_waiting
    priority = record.depth if frontier.depth_first else record.gain
    while at > 0 and heap[(at - 1) >> 1].priority < priority:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at].priority, heap[at].leaf = priority, leaf
    return n_waiting + 1


@inlined
def _take_best(heap: np.ndarray, n_left: int) -> int:
    """Take the top leaf, and sift the last entry down from its place."""
    best, at = heap[0].leaf, 0
    while 2 * at + 1 < n_left:
        child = 2 * at + 1
        child += heap[child + 1].priority > heap[child].priority
        if heap[child].priority <= heap[n_left].priority:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = heap[n_left]
    return best
