"""How many trees to grow in the next call of the kernel, and on how many threads.

Whether threads help depends on the table, on how far apart the cores are, and on what else is running; on a
small table or a busy machine they can halve the speed. The model is the same either way, so both ways are
timed as the fit goes, and the quicker is used.
"""

from typing import NamedTuple

_LONGEST_BATCH = 0.02  # seconds, past one tree, between looks at the deadline
_TRIAL = 0.001  # seconds for which the other way is tried
_SHARE_FOR_TRIALS = 0.03  # of the fit's time


class Batch(NamedTuple):
    n_trees: int
    n_threads: int


class Pace:
    def __init__(self, n_threads: int) -> None:
        self._seconds_per_tree = dict.fromkeys([1, n_threads], 0.0)  # 0 until it is measured
        self._elapsed = self._saved_for_trials = 0.0

    def next_batch(self) -> Batch:
        per_tree = self._seconds_per_tree
        if not self._elapsed:
            return Batch(1, max(per_tree))
        quick, slow = min(per_tree, key=per_tree.__getitem__), max(per_tree, key=per_tree.__getitem__)
        if not per_tree[quick]:  # this way has yet to be measured
            return Batch(1 + int(_TRIAL / (per_tree[slow] or self._elapsed)), quick)
        if slow != quick and self._saved_for_trials > max(per_tree[slow], _TRIAL):
            self._saved_for_trials = 0.0
            return Batch(1 + int(_TRIAL / per_tree[slow]), slow)
        seconds = _LONGEST_BATCH if slow == quick else min(self._elapsed, _LONGEST_BATCH)
        return Batch(1 + int(seconds / per_tree[quick]), quick)

    def record(self, batch: Batch, seconds: float) -> None:
        if self._elapsed:  # the first tree also pays for touching fresh memory
            self._seconds_per_tree[batch.n_threads] = seconds / batch.n_trees
        self._elapsed += seconds
        self._saved_for_trials += _SHARE_FOR_TRIALS * seconds
