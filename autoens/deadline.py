"""The moment by which work must stop."""

import math
import time


class Deadline:
    """Passes after `seconds`, when cancelled, or when the deadline that it lies `within` passes."""

    def __init__(self, seconds: float | None = None, within: "Deadline | None" = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._within = within

    def remaining(self) -> float:
        """Seconds left; infinite when there is no clock."""
        own = max(0.0, self._end - time.monotonic())
        return own if self._within is None else min(own, self._within.remaining())

    def expired(self) -> bool:
        return self.remaining() == 0

    def cancel(self) -> None:
        self._end = -math.inf
