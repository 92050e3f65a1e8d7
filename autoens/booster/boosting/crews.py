"""The two ways in which threads grow trees. Both give the model that one thread would."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from autoens.booster.boosting.allocating import another
from autoens.booster.boosting.pacing import Pace
from autoens.booster.boosting.rounds import boost
from autoens.booster.boosting.team import DISMISSED, IDLE
from autoens.booster.boosting.workspace import Workspace
from autoens.booster.threads import spans
from autoens.booster.trees import Grown, Trees

_BATCH_VALUES = 100_000  # leaf values that the kernel may write in one call
_BATCH_CELLS = 20_000_000  # of the table, times trees: about 20 ms


class _Hand:
    """A workspace, and room for the trees grown in it."""

    def __init__(self, work: Workspace, losses: np.ndarray) -> None:
        width, max_leaves = work.leaf_values.shape
        self.work, self.room, self._losses = work, max(_BATCH_VALUES // (width * max_leaves), 1), losses
        self._buffers = Grown.allocate(self.room, max_leaves, width)
        work.tree["n_shares"] = 1

    def grow(self, first: int, count: int, closes_rounds: bool) -> Grown:
        grown = self._buffers._replace(n_splits=self._buffers.n_splits[:count])
        boost(self.work, 0, first, grown, self._losses, closes_rounds)
        return grown

    def close_round(self, n_grown: int) -> None:
        self.grow(n_grown, 0, closes_rounds=True)

    def help(self, share: int) -> None:
        boost(self.work, share, 0, self._buffers, self._losses, False)


class SharingTrees:
    """All threads work on each tree. Helpers watch the board while that pays, and otherwise sleep."""

    def __init__(self, work: Workspace, losses: np.ndarray, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._hand, self._board, self._pace = _Hand(work, losses), work.board, Pace(len(work.board))
        self._hand.close_round(0)
        self._employed, self._closed = threading.Event(), False
        shares = range(1, len(work.board))
        self._helpers = [threading.Thread(target=self._help, args=[share]) for share in shares]
        for helper in self._helpers:
            helper.start()

    def grow(self, first: int, most: int) -> list[Trees]:
        batch = self._pace.next_batch()
        batch = batch._replace(n_trees=min(batch.n_trees, most, self._hand.room))
        self._hand.work.tree["n_shares"] = batch.n_threads
        if batch.n_threads > 1:
            self._board[:, 0] = IDLE
            self._employed.set()
        else:
            self._board[:, 0] = DISMISSED
            self._employed.clear()
        began = self._clock()
        grown = self._hand.grow(first, batch.n_trees, closes_rounds=True)
        self._pace.record(batch, self._clock() - began)
        return [grown.to_trees(len(self._hand.work.targets.scores))]

    def _help(self, share: int) -> None:
        while self._employed.wait() and not self._closed:
            self._hand.help(share)

    def close(self) -> None:
        self._closed, self._board[:, 0] = True, DISMISSED
        self._employed.set()
        for helper in self._helpers:
            helper.join()


class SharingClasses:
    """Each thread grows whole trees, for classes of its own, and they meet only at the end of a round."""

    def __init__(self, work: Workspace, losses: np.ndarray, n_threads: int) -> None:
        self._hands = [_Hand(another(work) if number else work, losses) for number in range(n_threads)]
        self._hands[0].close_round(0)
        self._n_classes, self._pool = len(work.targets.scores), ThreadPoolExecutor(n_threads - 1)
        self._most_each = min(1 + _BATCH_CELLS // work.table.codes.size, self._hands[0].room)

    def grow(self, first: int, most: int) -> list[Trees]:
        count = min(most, self._n_classes - first % self._n_classes, self._most_each * len(self._hands))

        def grow_part(hand: _Hand, part: tuple[int, int]) -> Trees:
            start, stop = part
            return hand.grow(first + start, stop - start, closes_rounds=False).to_trees(self._n_classes)

        own, *others = spans(count, len(self._hands), 1)
        helped = self._pool.map(grow_part, self._hands[1:], others)
        parts = [grow_part(self._hands[0], own), *helped]
        if (first + count) % self._n_classes == 0:
            self._hands[0].close_round(first + count)
        return parts

    def close(self) -> None:
        self._pool.shutdown()
