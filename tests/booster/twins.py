"""Slow, plain versions of the kernels, to test them against."""

import math
from itertools import combinations

import numpy as np


def goes_right(trees, split, codes):
    rule = trees.rule[split]
    if rule >= 512:
        return np.unpackbits(trees.level_sets[rule - 512], bitorder="little")[codes] == 1
    threshold, blank_right = divmod(rule, 2)
    return np.where(codes == 0, blank_right == 1, codes > threshold + blank_right)


def tree_parts(trees, tree):
    first = trees.n_splits[:tree].sum()
    return range(first, first + trees.n_splits[tree]), slice(
        first + tree, first + tree + trees.n_splits[tree] + 1
    )


def replay(trees, tree, bins):
    """Yields each split with the masks of its rows and of those that go right."""
    leaves = np.zeros(len(bins), int)
    for new_leaf, split in enumerate(tree_parts(trees, tree)[0], start=1):
        inside = leaves == trees.leaf[split]
        right = inside & goes_right(trees, split, bins.codes[trees.column[split], : len(bins)])
        leaves[right] = new_leaf
        yield split, inside, right


def leaves_of(trees, tree, bins):
    leaves = np.zeros(len(bins), int)
    for new_leaf, (_, _, right) in enumerate(replay(trees, tree, bins), start=1):
        leaves[right] = new_leaf
    return leaves


def outputs_of(trees, tree):
    return slice(None) if trees.values.shape[1] > 1 else [tree % trees.n_outputs]


def sum_of_trees(trees, bins):
    scores = np.zeros((len(bins), trees.n_outputs))
    for tree in range(len(trees)):
        scores[:, outputs_of(trees, tree)] += trees.values[tree_parts(trees, tree)[1]][
            leaves_of(trees, tree, bins)
        ]
    return scores


def gain(gradients, hessians, inside, right, l1=0.0, l2=0.0):
    """`gradients` and `hessians` are [row, output]."""

    def worth(rows):
        pull = np.maximum(np.abs(gradients[rows].sum(axis=0)) - l1, 0)
        return (pull**2 / (hessians[rows].sum(axis=0) + l2)).sum()

    return worth(inside & ~right) + worth(right) - worth(inside)


def numeric_divisions(bins, inside):
    """Every way that a threshold, with blanks on either side, divides these rows: the masks that go right."""
    for codes in bins.codes[:, : len(bins)]:
        for last_left in np.unique(codes[inside]):
            for right in (codes > last_left, (codes > last_left) | (codes == 0)):
                if 0 < (inside & right).sum() < inside.sum():
                    yield inside & right


def shapley_values(trees, bins, row):
    """[output, feature], from the definition: every subset of the features."""
    n_features = bins.shape[1]

    def expected(known):
        total = np.zeros(trees.n_outputs)
        for tree in range(len(trees)):
            splits, leaves = tree_parts(trees, tree)
            covers, values = trees.covers[leaves].copy(), trees.values[leaves].copy()
            for right, split in reversed(list(enumerate(splits, start=1))):  # merge each pair of leaves back
                left, column = trees.leaf[split], trees.column[split]
                share = covers[right] / (covers[left] + covers[right])
                if bins.binner.feature[column] in known:
                    share = float(goes_right(trees, split, bins.codes[column, row]))
                values[left] += share * (values[right] - values[left])
                covers[left] += covers[right]
            total[outputs_of(trees, tree)] += values[0]
        return total

    subsets = (subset for size in range(n_features + 1) for subset in combinations(range(n_features), size))
    worth = {frozenset(subset): expected(subset) for subset in subsets}
    values = np.zeros((trees.n_outputs, n_features))
    for subset in worth:
        for feature in set(range(n_features)) - subset:
            orders = n_features * math.comb(n_features - 1, len(subset))
            values[:, feature] += (worth[subset | {feature}] - worth[subset]) / orders
    return values
