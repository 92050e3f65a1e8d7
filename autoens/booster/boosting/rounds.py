"""The boosting loop."""

from typing import Any

import numpy as np

from autoens.booster.boosting.dividing import grow
from autoens.booster.boosting.gradients import rescale
from autoens.booster.boosting.leaf_values import fit_leaves
from autoens.booster.boosting.losses import SOFTMAX
from autoens.booster.boosting.team import DRAW, EVALUATE, NORMALISE, QUANTISE, UPDATE, run, serve
from autoens.booster.boosting.workspace import CHUNK, Workspace
from autoens.booster.native.arithmetic import mix, random_below
from autoens.booster.native.jit import inlined, kernel, routine
from autoens.booster.native.memory import by_reference
from autoens.booster.trees import Grown


@kernel
def boost(workspace: Workspace, share: int, first_tree: int, grown: Grown, losses: np.ndarray) -> None:
    """As share 0, grow the trees that `grown` has room for, and fill in `losses[round, validation set]`.

    Any other share helps. One kernel has both parts, so that the jobs are compiled once.
    """
    work = by_reference(workspace)
    if share > 0:
        serve(work, share)
        return
    width, n_shares = work.leaf_values.shape[0], work.tree[0].n_shares
    trees_per_round = work.targets.scores.shape[0] // width
    first_split = 0
    for number in range(grown.n_splits.size):
        round_number, output = divmod(first_tree + number, trees_per_round)
        if output == 0:
            _begin_round(work, round_number)
        _begin_tree(work, first_tree + number, output)
        n_splits = grown.n_splits[number] = grow(work, grown.splits[first_split:])
        fit_leaves(work, n_splits + 1)
        for leaf in range(n_splits + 1):
            grown.covers[first_split + number + leaf] = work.leaves[leaf].count
            for place in range(width):
                grown.values[first_split + number + leaf, place] = work.leaf_values[place, leaf]
        first_split += n_splits
        run(work, UPDATE, n_shares)
        if output == trees_per_round - 1:
            _end_round(work, losses[round_number])


@inlined
def _begin_round(work: Any, round_number: int) -> None:
    policy, n_shares = work.policy, work.tree[0].n_shares
    if round_number == 0 and work.targets.loss == SOFTMAX:
        run(work, NORMALISE, n_shares)
    if round_number == 0 or (policy.row_share < 1 and round_number % policy.resample_every == 0):
        work.tree[0].sample_key = mix(mix(policy.seed, -1), round_number)
        run(work, DRAW, n_shares)
        work.tree[0].n_sampled = work.rows.counts[:n_shares, 0].sum()


@inlined
def _begin_tree(work: Any, number: int, output: int) -> None:
    tree, policy = work.tree[0], work.policy
    tree.output, tree.key = output, mix(policy.seed, number)
    _draw_columns(work)
    _share_bundles(work.table, tree.n_active, tree.n_shares)
    for _ in range(2):
        run(work, QUANTISE, work.tree[0].n_shares)
        if not rescale(work.gradients, output):
            break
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
        drawn = random_below(mix(mix(tree.key, -3), at), table.features.size - at) < n_wanted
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


@inlined
def _end_round(work: Any, losses: np.ndarray) -> None:
    targets, n_shares = work.targets, work.tree[0].n_shares
    if targets.loss == SOFTMAX:
        run(work, NORMALISE, n_shares)
    if losses.size:
        run(work, EVALUATE, n_shares)
    for part in range(losses.size):
        start, stop = targets.set_starts[part + 1 : part + 3]
        losses[part] = targets.chunk_losses[start // CHUNK : stop // CHUNK].sum()
