"""The settings of a learner."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, PositiveFloat

from autoens.config.values import Scalar


@dataclass(frozen=True)
class Range:
    low: Any
    high: Any
    log: bool = False

    def __post_init__(self) -> None:
        if not all(type(bound) in (int, float) for bound in (self.low, self.high)) or self.low > self.high:
            raise ValueError(f"needs numbers in rising order, got low={self.low} and high={self.high}")
        if self.log and self.low <= 0:
            raise ValueError(f"is a log range and must lie above zero, got low={self.low}")


@dataclass(frozen=True)
class LearnerSettings:
    kind: str
    share: PositiveFloat
    start: Annotated[tuple[dict[str, Scalar], ...], Field(min_length=1)]
    # An entry's `search` is split into `ranges` and `choices`; its other keys are `fixed`.
    ranges: dict[str, Range]
    choices: dict[str, Annotated[tuple[Scalar, ...], Field(min_length=1)]]
    fixed: dict[str, Scalar]
