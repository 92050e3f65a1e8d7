"""The moment by which work must stop."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

_MICROSECONDS = 1e6  # in a second


class Deadline:
    """Passes after `seconds`, when cancelled, or when the deadline that it lies `within` passes.

    A fit reads the time only here, through `remaining` or `clock`, so that a `Tape` can repeat it.
    """

    def __init__(self, seconds: float | None = None, within: "Deadline | None" = None) -> None:
        self.clock: Callable[[], float] = within.clock if within else time.monotonic
        self._end = math.inf if seconds is None else self.clock() + seconds
        self._within = within

    def remaining(self) -> float:
        """Seconds left; infinite when there is no clock."""
        return max(0.0, self._earliest_end() - self.clock())

    def expired(self) -> bool:
        return self.remaining() == 0

    def cancel(self) -> None:
        self._end = -math.inf

    @property
    def cancelled(self) -> bool:
        return self._earliest_end() == -math.inf

    def _earliest_end(self) -> float:
        return min(self._end, self._within._earliest_end()) if self._within else self._end


@dataclass
class Tape:
    """The microseconds left at each look that a fit took at its deadline.

    Shown the same readings, the fit stops at the same step, however fast the machine is.
    """

    readings: list[int] = field(default_factory=list)

    def record(self, live: Deadline) -> Deadline:
        def read() -> int:
            self.readings.append(round(live.remaining() * _MICROSECONDS))
            return self.readings[-1]

        return live if live.remaining() == math.inf else _counting_down(read)

    @staticmethod
    def replay(readings: Sequence[int]) -> Deadline:
        """With no readings, there is no clock."""
        unread = iter(readings)
        return _counting_down(lambda: next(unread, 0)) if readings else Deadline()


def _counting_down(read_microseconds_left: Callable[[], int]) -> Deadline:
    """A deadline at time 0, on a clock that shows minus the time left."""
    deadline = Deadline()
    deadline.clock, deadline._end = lambda: -read_microseconds_left() / _MICROSECONDS, 0.0
    return deadline
