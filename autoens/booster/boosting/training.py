"""A boosting run: batches of trees until the rounds, the patience or the time run out."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from autoens.booster.boosting.gradients import MAX_ROWS
from autoens.booster.boosting.losses import Loss
from autoens.booster.boosting.rounds import boost
from autoens.booster.boosting.settings import Settings
from autoens.booster.boosting.team import DISMISSED
from autoens.booster.boosting.workspace import Labelled, Workspace, allocate
from autoens.booster.trees import Grown, Trees
from autoens.deadline import Deadline
from autoens.errors import DataError

_BATCH_SECONDS = 0.02  # how long the kernel may run, past one tree, between looks at the deadline
_BATCH_VALUES = 100_000
_WORK_PER_THREAD = 20_000  # cells of the table and of a tree's histograms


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
    given_start = training.init_score is not None
    start = np.zeros(loss.n_outputs) if given_start else loss.starting_scores(training.y, training.weight)
    size = training.bins.codes.size + 8 * int(training.bins.binner.n_codes.sum())
    work = allocate(sets, start, loss, settings, max(min(settings.n_threads, size // _WORK_PER_THREAD), 1))
    width, max_leaves = work.leaf_values.shape
    trees_per_round = loss.n_outputs // width
    losses = np.empty((settings.n_estimators, len(sets) - 1))
    buffers = Grown.allocate(max(_BATCH_VALUES // (width * max_leaves), 1), max_leaves, width)

    batches, n_trees, n_next, n_wanted = [], 0, 1, settings.n_estimators * trees_per_round
    with _helpers(work, buffers, losses):
        while n_trees < trees_per_round or (n_trees < n_wanted and not deadline.expired()):
            began = time.perf_counter()
            batch = buffers._replace(n_splits=buffers.n_splits[: min(n_next, n_wanted - n_trees)])
            boost(work, 0, n_trees, batch, losses)
            n_next = 1 + int(len(batch.n_splits) * _BATCH_SECONDS / (time.perf_counter() - began))
            batches.append(batch.to_trees(loss.n_outputs))
            n_trees += len(batch.n_splits)
            n_wanted = _rounds_wanted(losses[: n_trees // trees_per_round], settings) * trees_per_round

    n_rounds = min(n_trees, n_wanted) // trees_per_round
    trees = Trees.join(batches)
    if not np.isfinite(trees.values).all():
        raise DataError("Boosting diverged. Lower learning_rate, or raise reg_lambda or min_child_weight.")
    mean_losses = losses[:n_rounds] / [len(part.y) for part in sets[1:]]
    return Boosted(start, trees.head(n_rounds * trees_per_round), mean_losses, n_trees < n_wanted)


def _rounds_wanted(losses: np.ndarray, settings: Settings) -> int:
    """No batch runs past this, so where a fit stops does not depend on how long its batches took."""
    if not settings.early_stopping_rounds:
        return settings.n_estimators
    best = int(losses[:, -1].argmin()) if len(losses) else 0
    return min(best + 1 + settings.early_stopping_rounds, settings.n_estimators)


@contextmanager
def _helpers(work: Workspace, buffers: Grown, losses: np.ndarray) -> Iterator[None]:
    def help_with(share: int) -> None:
        while work.board[share, 0] != DISMISSED:
            boost(work, share, 0, buffers, losses)
            time.sleep(1e-5)

    with ThreadPoolExecutor(len(work.board)) as pool:
        for share in range(1, len(work.board)):
            pool.submit(help_with, share)
        try:
            yield
        finally:
            work.board[:, 0] = DISMISSED
