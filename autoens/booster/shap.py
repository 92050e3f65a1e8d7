"""Exact Shapley values of trees, with absent features averaged over the training rows down each branch.

Take one leaf, and for each feature j on its path let z[j] be the share of training rows that pass j's splits
and o[j] be 1 if this row passes them, else 0. The leaf's value is then owed to feature i in the proportion

    (o[i] - z[i]) * integral over t in [0, 1] of the product, for j != i, of (z[j] * (1 - t) + o[j] * t)

The integrand is a polynomial, so Gauss-Legendre quadrature is exact, and the same arithmetic serves every
row: lanes of rows go through it together.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from autoens.booster.binning import Bins
from autoens.booster.encoding import ROW_PADDING
from autoens.booster.native.jit import inlined, kernel, routine
from autoens.booster.native.lanes import LANES, WORD, from_bits, load, splat, store, to_bits, where
from autoens.booster.native.memory import by_reference, read_only, round_up
from autoens.booster.rules import goes_right
from autoens.booster.threads import in_parallel, spans
from autoens.booster.trees import COLUMN, LEFT, RIGHT, RULE, Linked, Trees, splits_of

_MAX_POINTS = 64  # exact for paths of 128 distinct features, and far inside rounding error beyond


class _Scratch(NamedTuple):
    cover: np.ndarray  # [split]
    parent: np.ndarray  # [split or leaf]: twice the parent split, plus 1 for a right child
    goes_right: np.ndarray  # [split, word]: a bit for each row of the block
    place: np.ndarray  # [feature]: its place on the path, or -1
    features: np.ndarray  # this and the next two: [place]
    shares: np.ndarray
    passes: np.ndarray  # [place, word]
    factors: np.ndarray  # [place, point, (failing, passing, credit)]
    products: np.ndarray  # [point, lane]
    credits: np.ndarray  # [output, feature, row of the block]


def contributions(trees: Trees, bins: Bins, n_threads: int) -> np.ndarray:
    """[row, output, feature + 1]. The last entry is the trees' mean, so each row adds up to their sum."""
    trees.require_statistics()
    n_features, max_leaves = bins.binner.n_features, int(trees.n_splits.max(initial=0)) + 1
    result = np.zeros((len(bins), trees.n_outputs, n_features + 1))
    feature, codes = read_only(bins.binner.feature), read_only(bins.codes)
    longest = min(n_features, max_leaves)  # the most features that one path can have
    quadrature = _quadrature(min(round_up(longest, 2) // 2, _MAX_POINTS) or 1)

    def explain(rows: tuple[int, int]) -> None:
        scratch = _Scratch(
            cover=np.empty(max_leaves),
            parent=np.empty(2 * max_leaves, np.int64),
            goes_right=np.empty((max_leaves, ROW_PADDING // WORD), np.uint64),
            place=np.full(n_features, -1),
            features=np.empty(longest, np.int64),
            shares=np.empty(longest),
            passes=np.empty((longest, ROW_PADDING // WORD), np.uint64),
            factors=np.empty((longest, len(quadrature), 3)),
            products=np.empty((len(quadrature), LANES)),
            credits=np.empty((trees.n_outputs, n_features, ROW_PADDING)),
        )
        _explain(trees.linked, feature, codes, quadrature, scratch, *rows, result)

    parts = spans(len(bins), n_threads, ROW_PADDING)
    in_parallel(explain, parts, len(parts))
    result[:, :, -1] = _mean_values(trees)
    return result


def _mean_values(trees: Trees) -> np.ndarray:
    tree = np.repeat(np.arange(len(trees)), trees.n_splits + 1)
    shares = trees.covers / np.maximum(np.bincount(tree, trees.covers), np.finfo(float).tiny)[tree]
    if trees.values.shape[1] > 1:
        return shares @ trees.values
    return np.bincount(tree % trees.n_outputs, shares * trees.values[:, 0], trees.n_outputs)


@cache
def _quadrature(max_points: int) -> np.ndarray:
    """[count - 1, point, (position, weight)] on [0, 1], for each count of points."""
    points = np.zeros((max_points, max_points, 2))
    for count in range(1, max_points + 1):
        positions, weights = np.polynomial.legendre.leggauss(count)
        points[count - 1, :count] = np.column_stack([(positions + 1) / 2, weights / 2])
    return points


@kernel
def _explain(
    linked: Linked,
    feature: np.ndarray,
    codes: np.ndarray,
    quadrature: np.ndarray,
    buffers: _Scratch,
    start: int,
    stop: int,
    result: np.ndarray,
) -> None:
    trees, scratch = by_reference(linked), by_reference(buffers)
    credits, width = scratch.credits, trees.values.shape[1]
    for block in range(start, stop, ROW_PADDING):
        n_rows = min(ROW_PADDING, stop - block)
        credits[:] = 0
        for tree in range(trees.first_split.size - 1):
            first, n_splits = splits_of(trees, tree)
            outputs = credits if width > 1 else credits[tree % credits.shape[0] :]
            _survey(trees, tree, codes, block, n_rows, scratch)
            for leaf in range(n_splits + 1 if n_splits else 0):
                length = _trace(trees, tree, leaf, feature, scratch)
                n_points = min((length + 1) // 2, quadrature.shape[0])
                points = quadrature[n_points - 1][:n_points]
                _credit(scratch, length, points, trees.values[first + tree + leaf], n_rows, outputs)
        for row in range(n_rows):
            for output in range(credits.shape[0]):
                for number in range(credits.shape[1]):
                    result[block + row, output, number] = credits[output, number, row]


@inlined
def _survey(trees: Any, tree: int, codes: np.ndarray, block: int, n_rows: int, scratch: Any) -> None:
    """Note each split's parent and cover, and which rows it would send right."""
    first, n_splits = splits_of(trees, tree)
    for split in range(n_splits - 1, -1, -1):
        node, scratch.cover[split] = trees.nodes[first + split], 0
        for side in (LEFT, RIGHT):
            is_leaf = node[side] < 0
            child = n_splits + ~node[side] - first - tree if is_leaf else node[side] - first
            scratch.parent[child] = 2 * split + (side == RIGHT)
            scratch.cover[split] += trees.covers[~node[side]] if is_leaf else scratch.cover[child]
        for row in range(0, n_rows, WORD):
            column = load(codes, (node[COLUMN], block + row), WORD)
            rightwards = goes_right(column, node[RULE], trees.sets[node[RULE]])
            scratch.goes_right[split, row // WORD] = to_bits(rightwards)


@inlined
def _trace(trees: Any, tree: int, leaf: int, feature: np.ndarray, scratch: Any) -> int:
    """Walk from the leaf to the root, merging the splits on each feature. Returns the number of features."""
    first, n_splits = splits_of(trees, tree)
    node, cover, length, passes = n_splits + leaf, trees.covers[first + tree + leaf], 0, scratch.passes
    while node != 0:
        node, is_right = divmod(scratch.parent[node], 2)
        number = feature[trees.nodes[first + node, COLUMN]]
        if scratch.place[number] < 0:
            scratch.place[number], scratch.features[length], scratch.shares[length] = length, number, 1
            passes[length, :] = ~np.uint64(0)
            length += 1
        place = scratch.place[number]
        scratch.shares[place] *= cover / scratch.cover[node] if cover > 0 else 0.0
        flip = np.uint64(is_right - 1)  # all ones for a left child
        for word in range(passes.shape[1]):
            passes[place, word] &= scratch.goes_right[node, word] ^ flip
        cover = scratch.cover[node]
    for place in range(length):
        scratch.place[scratch.features[place]] = -1
    return length


@routine
def _credit(
    scratch: Any, length: int, points: np.ndarray, values: np.ndarray, n_rows: int, credits: np.ndarray
) -> None:
    """Add to each feature on the path what it is owed of one leaf's `values`, for every row."""
    factors, products, passes, features = scratch.factors, scratch.products, scratch.passes, scratch.features
    for place in range(length):
        for point in range(points.shape[0]):
            failing = factors[place, point, 0] = scratch.shares[place] * (1 - points[point, 0])
            passing = factors[place, point, 1] = failing + points[point, 0]
            factors[place, point, 2] = (1 - scratch.shares[place]) / passing
    for row in range(0, n_rows, LANES):
        word, shift = row // WORD, np.uint64(row % WORD)
        if_failing = splat(0.0, LANES)  # z cancels from (0 - z) / (z * (1 - t)), so every feature shares this
        for point in range(points.shape[0]):
            product = splat(points[point, 1], LANES)
            for place in range(length):
                passed = from_bits(passes[place, word] >> shift, LANES)
                product *= where(passed, splat(factors[place, point, 1], LANES), factors[place, point, 0])
            store(products, (point, 0), product)
            if_failing -= product * (1 / (1 - points[point, 0]))
        for place in range(length):
            if_passing = splat(0.0, LANES)
            for point in range(points.shape[0]):
                if_passing += load(products, (point, 0), LANES) * factors[place, point, 2]
            owed = where(from_bits(passes[place, word] >> shift, LANES), if_passing, if_failing)
            for output in range(values.size):
                if values[output] != 0:
                    at = output, features[place], row
                    store(credits, at, load(credits, at, LANES) + owed * values[output])
