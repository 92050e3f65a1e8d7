"""What a run tells its listeners, such as the console and the tracker, while it works."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Status = Literal["complete", "pruned", "timed out", "failed"]


@dataclass(frozen=True)
class Note:
    """A decision or a finding that the user should see."""

    text: str


@dataclass(frozen=True)
class SearchStarted:
    task: str
    metric: str
    rows: int
    columns: int
    data_hash: str


@dataclass(frozen=True)
class TrialFinished:
    name: str
    learner: str
    params: dict[str, Any]
    status: Status
    seconds: float  # of work, summed over its folds
    score: float | None = None  # out of fold; only a complete trial has one
    best_score: float | None = None  # of all candidates so far
    rounds: int | None = None
    detail: str = ""
    finished: float = 0.0  # seconds into the search


Event = Note | SearchStarted | TrialFinished
Listener = Callable[[Event], None]
