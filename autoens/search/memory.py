"""Keep a search within `budget.memory`, by shedding candidates rather than dying."""

from collections.abc import Sequence

from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFitter
from autoens.errors import ConfigError
from autoens.events import Listener, Note
from autoens.execution.memory import memory_free, memory_in_use, release_memory
from autoens.search.record import Record

# Parts of the room between what the data took and the limit.
_FOR_FINALISTS = 0.15  # combining and saving them take several times as much
_TIGHT = 0.5
_FULL = 0.75

_PLANNED = 0.65  # for the fits on a large table, which leaves a margin below `_FULL`

_LEAST_ROOM = 50e6
# With no limit given, a run on a large table aims at twice the table's size as float32, and this much more.
_BYTES_A_CELL, _FURTHER_BYTES = 8, 1e9
_AIM_FOR_COPIES = 6e9
_LEAST_AIMED_ROOM = 400e6  # or the aim would cost a table of a few megabytes most of its rows
_PROGRAM_BYTES, _HELD_BYTES_A_ROW = 850e6, 32  # with MLflow's process; targets and folds


class MemoryGuard:
    def __init__(self, limit: int | None, fitter: CrossFitter, listener: Listener) -> None:
        self._fitter, self._listener, self._told = fitter, listener, set[str]()
        if fitter.data.table.is_large:
            release_memory()  # of reading it
        self._floor, self._given, self._kept = memory_in_use(), limit, 0
        self._limit = limit or self._floor + max(memory_free(), _LEAST_ROOM)
        self._room = self._limit - self._floor
        self._least_room = _LEAST_ROOM if limit else _LEAST_AIMED_ROOM
        if self._room < _LEAST_ROOM:
            raise ConfigError(
                f"budget.memory is {_gigabytes(self._limit)}, but the program and the table take "
                f"{_gigabytes(self._floor)} before any fit. Raise it, or use fewer rows or columns."
            )

    def planned_room(self, copies: bool) -> float:
        """The bytes that the fits on a large table may take between them, whatever the machine.

        Fits that need `copies` of their rows as floats could learn from few within the usual aim.
        """
        rows, columns = self._fitter.data.table.matrix.values.shape
        aim = self._given or max(_BYTES_A_CELL * rows * columns + _FURTHER_BYTES, _AIM_FOR_COPIES * copies)
        return max(aim - _PROGRAM_BYTES - _HELD_BYTES_A_ROW * rows, self._least_room)

    def present_room(self, idle: bool, copies: bool) -> float:
        """The same, but within what the machine has, and less what the finalists have taken."""
        if idle:
            release_memory()
            self._kept = max(memory_in_use() - self._floor, 0)
        aimed = max(self.planned_room(copies) - self._kept, self._least_room)
        return max(min(aimed, _PLANNED * self._room - self._kept), _LEAST_ROOM)

    def tell_of_sample(self, learner: str, rows: int, all_rows: int) -> None:
        """Once for each learner, and only where memory costs it most of the rows."""
        if 2 * rows < all_rows and learner not in self._told:
            self._told.add(learner)
            text = f"Memory limits {learner} to {rows:,} of {all_rows:,} rows. Raise budget.memory for more."
            self._listener(Note(text))

    def admits_another(self, running: int) -> bool:
        """Where memory is tight, candidates run one at a time, and each makes its features afresh."""
        if not self._exceeds(_TIGHT):
            return True
        if running:
            return False
        self._fitter.data.forget_features()
        release_memory()
        if full := self._exceeds(_FULL):
            self._tell("Ended the search")
        return not full

    def restrain(self, running: Sequence[Deadline]) -> None:
        """Stop the fits under way from growing, if memory is nearly full."""
        if self._exceeds(_FULL):
            self._tell("Stopped some fits early")
            for deadline in running:
                deadline.cancel()

    def shed(self, record: Record) -> bool:
        """Gives whether any finalist was dropped."""
        if dropped := record.shed(_FOR_FINALISTS * self._room):
            self._tell("Shedding the least useful candidates")
        return dropped

    def _exceeds(self, part: float) -> bool:
        in_use = memory_in_use() + self._fitter.workers.sandbox.memory_in_use()
        return in_use - self._floor > part * self._room

    def _tell(self, action: str) -> None:
        if action not in self._told:
            self._told.add(action)
            self._listener(Note(f"{action}, to stay within {_gigabytes(self._limit)} (budget.memory)."))


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:.3g} GB"
