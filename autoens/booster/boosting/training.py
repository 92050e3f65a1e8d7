"""A boosting run: batches of trees until the rounds, the patience or the time run out."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from autoens.booster.boosting.allocating import Labelled, allocate
from autoens.booster.boosting.crews import SharingClasses, SharingTrees
from autoens.booster.boosting.gradients import MAX_ROWS
from autoens.booster.boosting.losses import Loss
from autoens.booster.boosting.settings import Settings
from autoens.booster.trees import Trees
from autoens.deadline import Deadline
from autoens.errors import DataError

# The work, in cells of the table, below which a further thread never pays.
_TREE_CELLS_PER_THREAD = 30_000
_ROUND_CELLS_PER_THREAD = 500_000
_CELLS_PER_CODE = 8  # searching one code costs about as much as adding this many cells of the table


@dataclass(frozen=True)
class Boosted:
    start: np.ndarray  # [output]
    trees: Trees
    losses: np.ndarray  # [round, validation set]: mean loss
    stopped_by_deadline: bool


def train(sets: Sequence[Labelled], loss: Loss, settings: Settings, deadline: Deadline) -> Boosted:
    """Fit to `sets[0]` and score the others each round. The last one decides when to stop early."""
    training = sets[0]
    if len(training.y) > MAX_ROWS:
        raise DataError(f"The booster takes at most {MAX_ROWS:,} rows; got {len(training.y):,}.")
    start = np.zeros(loss.n_outputs)
    if training.init_score is None:
        start = loss.starting_scores(training.y, training.weight)
    losses = np.empty((settings.n_estimators, len(sets) - 1))
    per_round = 1 if settings.vector_leaves else loss.n_outputs
    parts, n_grown, n_wanted = [], 0, settings.n_estimators * per_round
    with closing(_crew(sets, start, loss, settings, losses, deadline)) as crew:
        while n_grown < per_round or (n_grown < n_wanted and not deadline.expired()):
            for part in crew.grow(n_grown, n_wanted - n_grown):
                parts.append(part)
                n_grown += len(part)
            n_wanted = _rounds_wanted(losses[: n_grown // per_round], settings) * per_round

    n_rounds = n_grown // per_round
    trees = Trees.join(parts).part(0, n_rounds * per_round)
    if not np.isfinite(trees.values).all():
        raise DataError("Boosting diverged. Lower learning_rate, or raise reg_lambda or min_child_weight.")
    return Boosted(start, trees, losses[:n_rounds] / [len(part.y) for part in sets[1:]], n_grown < n_wanted)


def _crew(
    sets: Sequence[Labelled],
    start: np.ndarray,
    loss: Loss,
    settings: Settings,
    losses: np.ndarray,
    deadline: Deadline,
) -> SharingClasses | SharingTrees:
    bins, n_threads = sets[0].bins, settings.n_threads
    cells = bins.codes.size + _CELLS_PER_CODE * int(bins.binner.n_codes.sum())
    enough_classes = not settings.vector_leaves and 1 < n_threads <= loss.n_outputs
    if enough_classes and cells * loss.n_outputs >= n_threads * _ROUND_CELLS_PER_THREAD:
        return SharingClasses(allocate(sets, start, loss, settings, 1), losses, n_threads)
    n_shares = max(min(n_threads, cells // _TREE_CELLS_PER_THREAD), 1)
    return SharingTrees(allocate(sets, start, loss, settings, n_shares), losses, deadline.clock)


def _rounds_wanted(losses: np.ndarray, settings: Settings) -> int:
    """No batch runs past this, so where a fit stops does not depend on how long its batches took."""
    if not settings.early_stopping_rounds:
        return settings.n_estimators
    best = int(losses[:, -1].argmin()) if len(losses) else 0
    return min(best + 1 + settings.early_stopping_rounds, settings.n_estimators)
