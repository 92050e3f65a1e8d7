"""The settings of a learner."""

import math
from dataclasses import dataclass
from typing import Any

from pydantic import PositiveFloat

Params = dict[str, Any]  # JSON values; those of a nested learner have dotted names, such as `of.max_depth`


@dataclass(frozen=True)
class Range:
    low: Any = None
    high: Any = None
    log: bool = False

    def __post_init__(self) -> None:
        numbers = all(type(bound) in (int, float) and math.isfinite(bound) for bound in (self.low, self.high))
        if not numbers or self.low > self.high:
            raise ValueError(f"needs numbers in rising order, got low={self.low} and high={self.high}")
        if not isinstance(self.log, bool):
            raise ValueError(f"needs log to be true or false, got {self.log!r}")
        if self.log and self.low <= 0:
            raise ValueError(f"is a log range and must lie above zero, got low={self.low}")


@dataclass(frozen=True)
class LearnerSettings:
    """An entry of `learners`, made flat."""

    kind: str
    share: PositiveFloat
    start: tuple[Params, ...]  # the first gives whatever a later one leaves unset
    # An entry's `search` is split into `ranges` and `choices`; its other keys are `fixed`.
    ranges: dict[str, Range]
    choices: dict[str, tuple[Any, ...]]
    fixed: Params
    portfolio: bool = False  # whether it leaves what to try to its kind
    each: tuple[str, ...] = ()  # the parameters whose listed variants are its starts

    def given_values(self) -> list[tuple[str, Any]]:
        """Each value that is written for a parameter: fixed, in a start, or among its choices."""
        set_out = [item for params in (self.fixed, *self.start) for item in params.items()]
        return set_out + [(name, value) for name, values in self.choices.items() for value in values]


@dataclass(frozen=True)
class FixedLearner:
    """A learner with one setting."""

    kind: str
    params: Params
