"""Adding up trees' leaf values for binned rows."""

from typing import Any

import numpy as np

from autoens.booster.binning import ROW_PADDING, Bins
from autoens.booster.native.jit import inlined, kernel, routine
from autoens.booster.native.lanes import REGISTER_BYTES, convert, load, splat, store, where
from autoens.booster.native.memory import by_reference, read_only
from autoens.booster.rules import N_NUMERIC_RULES, above_threshold, has_code, in_set
from autoens.booster.threads import in_parallel, spans
from autoens.booster.trees import COLUMN, LEFT, RULE, Linked, Trees

_BLOCK = 8 * ROW_PADDING  # rows whose codes stay in cache while every tree is applied
_SWEEP = 4 * REGISTER_BYTES  # rows whose leaf numbers stay in registers
_FEW_ROWS = 12  # below this, most of a sweep's lanes would be idle
_TREE_ROWS_PER_THREAD = 400_000


def add_trees(trees: Trees, bins: Bins, scores: np.ndarray, chosen: range, n_threads: int = 1) -> None:
    """Add the values of the `chosen` trees to `scores[row, output]`."""
    codes = read_only(bins.codes)

    def add_to(rows: tuple[int, int]) -> None:
        _add_trees(
            trees.linked, chosen.start, chosen.stop, codes, *rows, np.empty((3, _BLOCK), np.int32), scores
        )

    parts = spans(len(bins), min(n_threads, len(bins) * len(chosen) // _TREE_ROWS_PER_THREAD), ROW_PADDING)
    in_parallel(add_to, parts, len(parts))


@kernel
def _add_trees(
    linked: Linked,
    first_tree: int,
    last_tree: int,
    codes: np.ndarray,
    start: int,
    stop: int,
    scratch: np.ndarray,
    scores: np.ndarray,
) -> None:
    trees, leaves = by_reference(linked), scratch[0]
    for block in range(start, stop, _BLOCK):
        n_rows = min(_BLOCK, stop - block)
        n_together = _BLOCK // n_rows if n_rows < _FEW_ROWS else 1
        for tree in range(first_tree, last_tree, n_together):
            n_trees = min(n_together, last_tree - tree)
            n_splits = trees.first_split[tree + 1] - trees.first_split[tree]
            if n_rows >= _FEW_ROWS and n_splits < 256:
                _sweep(trees, tree, codes, block, n_rows, leaves)
            else:
                _descend(trees, tree, n_trees, codes, block, n_rows, scratch)
            for later in range(n_trees):
                reached = leaves[later * n_rows : (later + 1) * n_rows]
                _add_values(trees.values, tree + later, reached, scores[block:])


@routine
def _sweep(trees: Any, tree: int, codes: np.ndarray, first_row: int, n_rows: int, leaves: np.ndarray) -> None:
    """Replay the splits in order on many rows at once: each is a masked move of byte-sized leaf numbers."""
    start, stop = trees.first_split[tree], trees.first_split[tree + 1]
    nodes, divided, sets = trees.nodes[start:stop], trees.leaf[start:stop], trees.sets
    for row in range(0, n_rows, _SWEEP):
        leaf = splat(np.uint8(0), _SWEEP)
        for split in range(stop - start):
            rule = nodes[split, RULE]
            column = load(codes, (nodes[split, COLUMN], first_row + row), _SWEEP)
            if rule < N_NUMERIC_RULES:
                leaf = where(above_threshold(column, rule) & (leaf == divided[split]), split + 1, leaf)
            else:
                leaf = where(in_set(column, sets[rule]) & (leaf == divided[split]), split + 1, leaf)
        store(leaves, row, convert(leaf, np.int32) + (start + tree))


@routine
def _descend(
    trees: Any,
    first_tree: int,
    n_trees: int,
    codes: np.ndarray,
    first_row: int,
    n_rows: int,
    scratch: np.ndarray,
) -> None:
    """Walk every (tree, row) pair down one level at a time, so that no step waits on the one before it."""
    first_split, nodes, sets = trees.first_split, trees.nodes, trees.sets
    places, row_of, walking = scratch[0], scratch[1], scratch[2]
    n_walking = 0
    for tree in range(first_tree, first_tree + n_trees):
        root = first_split[tree] if first_split[tree + 1] > first_split[tree] else ~(first_split[tree] + tree)
        for row in range(n_rows):
            pair = np.uint64((tree - first_tree) * n_rows + row)
            places[pair], row_of[pair], walking[np.uint64(n_walking)] = root, first_row + row, pair
            n_walking += root >= 0
    while n_walking:
        previous, n_walking = n_walking, 0
        for at in range(previous):
            pair = np.uint64(walking[at])
            node = np.uint64(places[pair])
            code = codes[np.uint64(nodes[node, COLUMN]), np.uint64(row_of[pair])]
            child = nodes[node, np.uint64(LEFT + has_code(sets[np.uint64(nodes[node, RULE])], code))]
            places[pair], walking[np.uint64(n_walking)] = child, pair
            n_walking += child >= 0
    for pair in range(n_trees * n_rows):
        places[pair] = ~places[pair]


@inlined
def _add_values(values: np.ndarray, tree: int, leaves: np.ndarray, scores: np.ndarray) -> None:
    if values.shape[1] == 1:
        output = np.uint64(tree % scores.shape[1])
        for row in range(leaves.size):
            scores[row, output] += values[np.uint64(leaves[row]), 0]
    else:
        for row in range(leaves.size):
            for vector_output in range(values.shape[1]):
                scores[row, vector_output] += values[np.uint64(leaves[row]), vector_output]
