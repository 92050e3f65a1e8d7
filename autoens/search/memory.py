"""Keep a search within `budget.memory`, by shedding candidates rather than dying."""

from collections.abc import Sequence

from autoens.deadline import Deadline
from autoens.events import Listener, Note
from autoens.execution.memory import memory_allowed, memory_in_use
from autoens.search.record import Record

# Parts of the room between what the data took and the limit.
_FOR_FINALISTS = 0.2  # saving them takes as much again
_TIGHT = 0.55
_FULL = 0.75


class MemoryGuard:
    def __init__(self, limit: int | None, listener: Listener) -> None:
        self._floor, self._listener = memory_in_use(), listener
        self._room = (limit or memory_allowed()) - self._floor
        self._told = False

    def is_tight(self) -> bool:
        """Whether candidates had better run one at a time."""
        return memory_in_use() - self._floor > _TIGHT * self._room

    def restrain(self, running: Sequence[Deadline]) -> None:
        """Stop the fits under way from growing, if memory is nearly full."""
        if memory_in_use() - self._floor > _FULL * self._room:
            self._tell()
            for deadline in running:
                deadline.cancel()

    def shed(self, record: Record) -> bool:
        if dropped := record.shed(_FOR_FINALISTS * self._room):
            self._tell()
        return bool(dropped)

    def _tell(self) -> None:
        if not self._told:
            limit = (self._floor + self._room) / 1e9
            self._listener(Note(f"Shedding candidates, to stay within {limit:.2g} GB (budget.memory)."))
        self._told = True
