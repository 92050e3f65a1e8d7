"""A run's clock."""

import time
from dataclasses import dataclass, field

from autoens.deadline import Deadline
from autoens.ensemble.folding import load_kernels
from autoens.events import Listener, Note


@dataclass
class Clock:
    started: float = field(default_factory=time.monotonic)

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def deadline(self, seconds: float | None, within: Deadline | None = None) -> Deadline:
        return Deadline(None if seconds is None else seconds - self.elapsed(), within)

    def load_kernels(self, listener: Listener) -> None:
        """Loading counts against the budget. Compiling, once per installation, does not."""
        paused: list[float] = []

        def pause() -> None:
            if not paused:
                listener(
                    Note("Compiling the kernels. This happens once, and does not count against the budget.")
                )
            paused.append(time.monotonic())

        load_kernels(on_compile=pause)
        if paused:
            self.started += time.monotonic() - paused[0]
