"""The boosting loop."""

from typing import Any

import numpy as np

from autoens.booster.boosting.dividing import grow
from autoens.booster.boosting.gradients import rescale
from autoens.booster.boosting.leaf_values import fit_leaves
from autoens.booster.boosting.losses import SOFTMAX
from autoens.booster.boosting.team import DRAW, EVALUATE, NORMALISE, QUANTISE, UPDATE, run, serve
from autoens.booster.boosting.workspace import CHUNK, Workspace
from autoens.booster.grower import WHOLE_TREE
from autoens.booster.native.arithmetic import mix, random_below
from autoens.booster.native.jit import inlined, kernel, routine
from autoens.booster.native.memory import by_reference
from autoens.booster.trees import Grown

_ROW_SAMPLES = -1  # mixed with the seed, as each tree's number is


@kernel
def boost(
    workspace: Workspace, share: int, first_tree: int, grown: Grown, losses: np.ndarray, closes_rounds: bool
) -> None:
    """As share 0, grow the trees that `grown` has room for; with room for none, close the round before them.

    Any other share helps. One kernel has all these parts, so that the jobs are compiled once.
    """
    work = by_reference(workspace)
    if share > 0:
        serve(work, share)
        return
    trees_per_round, first_split = work.targets.scores.shape[0] // work.leaf_values.shape[0], 0
    if grown.n_splits.size == 0:
        _close_round(work, losses[max(first_tree // trees_per_round - 1, 0)])
    for number in range(grown.n_splits.size):
        round_number, output = divmod(first_tree + number, trees_per_round)
        _draw_rows(work, round_number)
        _begin_tree(work, first_tree + number, output)
        n_splits = grown.n_splits[number] = grow(work, work.tree[0].key, grown.splits[first_split:])
        fit_leaves(work, n_splits + 1)
        _copy_leaves(work, n_splits + 1, grown, first_split + number)
        first_split += n_splits
        run(work, UPDATE, work.tree[0].n_shares)
        if closes_rounds and output == trees_per_round - 1:
            _close_round(work, losses[round_number])


@inlined
def _copy_leaves(work: Any, n_leaves: int, grown: Grown, first_leaf: int) -> None:
    for leaf in range(n_leaves):
        grown.covers[first_leaf + leaf] = work.leaves[leaf].count
        for output in range(work.leaf_values.shape[0]):
            grown.values[first_leaf + leaf, output] = work.leaf_values[output, leaf]


@inlined
def _draw_rows(work: Any, round_number: int) -> None:
    """Unless the sample in hand is already this round's."""
    policy, tree = work.policy, work.tree[0]
    drawn_in = round_number - round_number % policy.resample_every if policy.row_share < 1 else 0
    key = mix(mix(policy.seed, _ROW_SAMPLES), drawn_in)
    if key != tree.sample_key:
        tree.sample_key = key
        run(work, DRAW, tree.n_shares)
        tree.n_sampled = work.rows.counts[: tree.n_shares, 0].sum()


@inlined
def _begin_tree(work: Any, number: int, output: int) -> None:
    tree, policy = work.tree[0], work.policy
    tree.output, tree.key = output, mix(policy.seed, number)
    _draw_columns(work)
    _share_bundles(work.table, tree.n_active, tree.n_shares)
    run(work, QUANTISE, tree.n_shares)
    if rescale(work.gradients, output):
        run(work, QUANTISE, tree.n_shares)
    gradient_scale, hessian_scale = work.gradients.scales[output]
    tree.value_unit = hessian_scale / gradient_scale
    tree.gain_unit = tree.value_unit / gradient_scale * policy.mean_weight
    tree.l1, tree.min_gain = policy.l1 * gradient_scale, policy.min_gain * gradient_scale / tree.value_unit
    tree.l2, tree.category_l2 = policy.l2 * hessian_scale, policy.category_l2 * hessian_scale
    tree.smoothing, tree.min_hessian = policy.smoothing * hessian_scale, policy.min_hessian * hessian_scale


@routine
def _draw_columns(work: Any) -> None:
    """Choose the tree's features, and list the bundles that hold them."""
    table, tree, usable = work.table, work.tree[0], work.histograms.usable[:, 0]
    n_wanted = work.policy.n_drawn_features
    for at, feature in enumerate(table.features):  # each is drawn with the chance that is still needed
        drawn = random_below(mix(mix(tree.key, WHOLE_TREE), at), table.features.size - at) < n_wanted
        n_wanted -= drawn
        for column in range(table.first_column[feature], table.first_column[feature + 1]):
            usable[:, table.member_of[column]] = drawn
    tree.n_active = 0
    for number in range(table.cost.size):
        if usable[0, table.bundles.first_member[number] : table.bundles.first_member[number + 1]].any():
            table.active[tree.n_active] = number
            tree.n_active += 1


@routine
def _share_bundles(table: Any, n_active: int, n_shares: int) -> None:
    """Cut the active bundles into runs of about equal cost."""
    total = spent = 0
    for number in table.active[:n_active]:
        total += table.cost[number]
    table.first_active[:] = 0
    for position in range(n_active):
        cost = table.cost[table.active[position]]
        share = (spent + cost // 2) * n_shares // total
        table.first_active[share + 1 :] = position + 1
        spent += cost


@routine
def _close_round(work: Any, losses: np.ndarray) -> None:
    """Ready the scores for the next round, and total each validation set's loss."""
    targets, n_shares = work.targets, work.tree[0].n_shares
    if targets.loss == SOFTMAX:
        run(work, NORMALISE, n_shares)
    if losses.size:
        run(work, EVALUATE, n_shares)
    for part in range(losses.size):
        start, stop = targets.set_starts[part + 1 : part + 3]
        losses[part] = targets.chunk_losses[start // CHUNK : stop // CHUNK].sum()
