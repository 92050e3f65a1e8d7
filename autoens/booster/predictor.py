"""Adding up trees' leaf values for binned rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from autoens.booster.binning import Binner, Bins
from autoens.booster.encoding import ROW_PADDING, Codebook, as_bytes, encode_block
from autoens.booster.narrowing import narrowed
from autoens.booster.native.jit import inlined, kernel, routine
from autoens.booster.native.lanes import REGISTER_BYTES, convert, load, splat, store, where
from autoens.booster.native.memory import by_reference, flat, read_only
from autoens.booster.rules import goes_right, has_code
from autoens.booster.threads import in_parallel, spans
from autoens.booster.trees import COLUMN, LEFT, RULE, Linked, Trees, splits_of

_BLOCK = 8 * ROW_PADDING  # rows whose codes stay in cache while every tree is applied
_SWEEP = 4 * REGISTER_BYTES  # rows whose leaf numbers stay in registers
_FEW_ROWS = 12  # below this, most of a sweep's lanes would be idle
_TREE_ROWS_PER_THREAD = 400_000
_NARROWED_SPLITS, _NARROWED_ROWS = 16, 2000  # narrowing pays with fewer splits a column and more rows
_OUTPUT_LANES = 4  # of a vector leaf, added at once
_SWEPT_LEAVES = 256  # a sweep keeps a row's leaf in a byte
_SCRATCH = 3, _BLOCK  # the leaves reached, and two lists for `_descend`


def add_trees(trees: Trees, bins: Bins, scores: np.ndarray, chosen: range, n_threads: int) -> None:
    """Add the values of the `chosen` trees to `scores[row, output]`."""
    codes, bounds = read_only(bins.codes), (chosen.start, chosen.stop)
    for_rows = partial(_add_to_binned, codes, trees.linked, bounds, scores)
    _share_rows(for_rows, len(bins), len(chosen), n_threads)


def add_trees_to_floats(
    trees: Trees, binner: Binner, X: np.ndarray, scores: np.ndarray, n_trees: int, n_threads: int
) -> None:
    """Likewise for the first `n_trees`, binning `X` a block at a time so that its codes stay in cache."""
    if len(X) >= _NARROWED_ROWS and len(trees.column) < _NARROWED_SPLITS * len(binner.feature):
        trees, binner = narrowed(trees, binner)
    (cells, steps), codebook, linked = as_bytes(X), binner.codebook, trees.linked

    def for_rows(start: int, stop: int, scratch: np.ndarray) -> None:
        width = _BLOCK + _SWEEP if stop - start > _SWEEP else _SWEEP
        codes = np.empty((len(binner.feature), width), np.uint8)
        _add_to_floats(cells, steps, codebook, codes, linked, n_trees, scores, start, stop, scratch)

    _share_rows(for_rows, len(X), n_trees, n_threads)


def _share_rows(
    for_rows: Callable[[int, int, np.ndarray], None], n_rows: int, n_trees: int, n_threads: int
) -> None:
    if n_rows * n_trees < 2 * _TREE_ROWS_PER_THREAD:
        for_rows(0, n_rows, np.empty(_SCRATCH, np.int32))
    else:
        parts = spans(n_rows, min(n_threads, n_rows * n_trees // _TREE_ROWS_PER_THREAD), ROW_PADDING)
        in_parallel(lambda rows: for_rows(*rows, np.empty(_SCRATCH, np.int32)), parts, len(parts))


@kernel
def _add_to_binned(
    codes: np.ndarray,
    linked: Linked,
    chosen: tuple[int, int],
    scores: np.ndarray,
    start: int,
    stop: int,
    scratch: np.ndarray,
) -> None:
    for block in range(start, stop, _BLOCK):
        end = min(block + _BLOCK, stop)
        _add_to_block(by_reference(linked), chosen, codes, block, scores[block:end], scratch)


@kernel
def _add_to_floats(
    cells: np.ndarray,
    steps: tuple[int, int, int],
    codebook: Codebook,
    codes: np.ndarray,
    linked: Linked,
    n_trees: int,
    scores: np.ndarray,
    start: int,
    stop: int,
    scratch: np.ndarray,
) -> None:
    for block in range(start, stop, _BLOCK):
        end = min(block + _BLOCK, stop)
        for row in range(block, end, ROW_PADDING):
            n_rows = min(ROW_PADDING, end - row)
            encode_block(cells[row * steps[0] :], steps, codebook, n_rows, codes, row - block)
        _add_to_block(by_reference(linked), (0, n_trees), codes, 0, scores[block:end], scratch)


@routine
def _add_to_block(
    trees: Any,
    chosen: tuple[int, int],
    codes: np.ndarray,
    first_row: int,
    scores: np.ndarray,
    scratch: np.ndarray,
) -> None:
    n_rows, leaves = scores.shape[0], scratch[0]
    n_together = _BLOCK // n_rows if n_rows < _FEW_ROWS else 1
    for tree in range(chosen[0], chosen[1], n_together):
        n_trees = min(n_together, chosen[1] - tree)
        if n_rows >= _FEW_ROWS and splits_of(trees, tree)[1] < _SWEPT_LEAVES:
            _sweep(trees, tree, codes, first_row, n_rows, leaves)
        else:
            _descend(trees, tree, n_trees, codes, first_row, n_rows, scratch)
        _add_values(trees.values, tree, n_trees, leaves, scores)


@routine
def _sweep(trees: Any, tree: int, codes: np.ndarray, first_row: int, n_rows: int, leaves: np.ndarray) -> None:
    """Replay the splits in order on many rows at once: each is a masked move of byte-sized leaf numbers."""
    first, n_splits = splits_of(trees, tree)
    nodes, divided, sets = trees.nodes[first:], trees.leaf[first:], trees.sets
    for row in range(0, n_rows, _SWEEP):
        leaf = splat(np.uint8(0), _SWEEP)
        for split in range(n_splits):
            rule = nodes[split, RULE]
            column = load(codes, (nodes[split, COLUMN], first_row + row), _SWEEP)
            leaf = where(goes_right(column, rule, sets[rule]) & (leaf == divided[split]), split + 1, leaf)
        store(leaves, row, convert(leaf, np.int32) + (first + tree))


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
    nodes, sets = trees.nodes, trees.sets
    places, row_of, walking = scratch[0], scratch[1], scratch[2]
    n_walking = 0
    for tree in range(first_tree, first_tree + n_trees):
        first, n_splits = splits_of(trees, tree)
        root = first if n_splits else ~(first + tree)
        for row in range(n_rows):
            pair = (tree - first_tree) * n_rows + row
            places[pair], row_of[pair], walking[n_walking] = root, first_row + row, pair
            n_walking += root >= 0
    while n_walking:
        previous, n_walking = n_walking, 0
        for at in range(previous):
            pair = walking[at]
            node = places[pair]
            code = codes[nodes[node, COLUMN], row_of[pair]]
            child = nodes[node, LEFT + has_code(sets[nodes[node, RULE]], code)]
            places[pair], walking[n_walking] = child, pair
            n_walking += child >= 0
    for pair in range(n_trees * n_rows):
        places[pair] = ~places[pair]


@inlined
def _add_values(
    values: np.ndarray, first_tree: int, n_trees: int, leaves: np.ndarray, scores: np.ndarray
) -> None:
    (n_rows, n_outputs), width = scores.shape, values.shape[1]
    output, in_lanes = first_tree % n_outputs, width - width % _OUTPUT_LANES
    for first in range(0, n_trees * n_rows, n_rows):
        if width == 1:
            for row in range(n_rows):
                scores[row, output] += flat(values)[leaves[first + row]]
            output = output + 1 if output + 1 < n_outputs else 0
        else:
            for row in range(n_rows):
                sums, leaf = scores[row], values[leaves[first + row]]
                for place in range(0, in_lanes, _OUTPUT_LANES):
                    store(sums, place, load(sums, place, _OUTPUT_LANES) + load(leaf, place, _OUTPUT_LANES))
                for place in range(in_lanes, width):
                    sums[place] += leaf[place]
