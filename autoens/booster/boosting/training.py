"""A boosting run: batches of trees until the rounds, the patience or the time run out."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from autoens.booster.boosting.gradients import MAX_ROWS
from autoens.booster.boosting.losses import Loss
from autoens.booster.boosting.pacing import Pace
from autoens.booster.boosting.rounds import boost
from autoens.booster.boosting.settings import Settings
from autoens.booster.boosting.team import DISMISSED, IDLE
from autoens.booster.boosting.workspace import Labelled, Workspace, allocate
from autoens.booster.trees import Grown, Trees
from autoens.deadline import Deadline
from autoens.errors import DataError

_BATCH_VALUES = 100_000  # leaf values that the kernel may write in one call
_WORK_PER_THREAD = 30_000  # cells of the table and of its histograms; with fewer, a thread never pays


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
    size = training.bins.codes.size + 8 * int(training.bins.binner.n_codes.sum())
    work = allocate(sets, start, loss, settings, max(min(settings.n_threads, size // _WORK_PER_THREAD), 1))

    losses = np.empty((settings.n_estimators, len(sets) - 1))
    trees, stopped_by_deadline = _grow_rounds(work, losses, settings, deadline)
    if not np.isfinite(trees.values).all():
        raise DataError("Boosting diverged. Lower learning_rate, or raise reg_lambda or min_child_weight.")
    mean_losses = losses[: len(trees) // trees.per_round] / [len(part.y) for part in sets[1:]]
    return Boosted(start, trees, mean_losses, stopped_by_deadline)


def _grow_rounds(
    work: Workspace, losses: np.ndarray, settings: Settings, deadline: Deadline
) -> tuple[Trees, bool]:
    (width, max_leaves), n_outputs = work.leaf_values.shape, len(work.targets.scores)
    buffers = Grown.allocate(max(_BATCH_VALUES // (width * max_leaves), 1), max_leaves, width)
    per_round, pace, parts = n_outputs // width, Pace(len(work.board)), []
    n_grown, n_wanted = 0, settings.n_estimators * per_round
    with _Helpers(work, lambda share: boost(work, share, 0, buffers, losses)) as helpers:
        while n_grown < per_round or (n_grown < n_wanted and not deadline.expired()):
            batch = pace.next_batch()
            grown = buffers._replace(n_splits=buffers.n_splits[: min(batch.n_trees, n_wanted - n_grown)])
            helpers.employ(batch.n_threads)
            began = time.perf_counter()
            boost(work, 0, n_grown, grown, losses)
            pace.record(batch._replace(n_trees=len(grown.n_splits)), time.perf_counter() - began)
            parts.append(grown.to_trees(n_outputs))
            n_grown += len(grown.n_splits)
            n_wanted = _rounds_wanted(losses[: n_grown // per_round], settings) * per_round
    return Trees.join(parts).head(n_grown - n_grown % per_round), n_grown < n_wanted


def _rounds_wanted(losses: np.ndarray, settings: Settings) -> int:
    """No batch runs past this, so where a fit stops does not depend on how long its batches took."""
    if not settings.early_stopping_rounds:
        return settings.n_estimators
    best = int(losses[:, -1].argmin()) if len(losses) else 0
    return min(best + 1 + settings.early_stopping_rounds, settings.n_estimators)


class _Helpers:
    """The threads for shares 1 and up. They watch the board while employed, and otherwise sleep."""

    def __init__(self, work: Workspace, serve: Callable[[int], None]) -> None:
        self._work, self._serve, self._employed, self._finished = work, serve, threading.Event(), False
        self._threads = [
            threading.Thread(target=self._help, args=[share]) for share in range(1, len(work.board))
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def employ(self, n_threads: int) -> None:
        self._work.tree["n_shares"] = n_threads
        self._work.board[:, 0] = IDLE if n_threads > 1 else DISMISSED
        (self._employed.set if n_threads > 1 else self._employed.clear)()

    def _help(self, share: int) -> None:
        while self._employed.wait() and not self._finished:
            self._serve(share)

    def __exit__(self, *_: object) -> None:
        self._finished, self._work.board[:, 0] = True, DISMISSED
        self._employed.set()
        for thread in self._threads:
            thread.join()
