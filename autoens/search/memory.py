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

_LEAST_ROOM = 50e6


class MemoryGuard:
    def __init__(self, limit: int | None, fitter: CrossFitter, listener: Listener) -> None:
        self._fitter, self._listener, self._told = fitter, listener, set[str]()
        self._floor = memory_in_use()
        self._limit = limit or self._floor + max(memory_free(), _LEAST_ROOM)
        self._room = self._limit - self._floor
        if self._room < _LEAST_ROOM:
            raise ConfigError(
                f"budget.memory is {_gigabytes(self._limit)}, but the program and the table take "
                f"{_gigabytes(self._floor)} before any fit. Raise it, or use fewer rows or columns."
            )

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
