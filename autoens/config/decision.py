"""The settings that turn scores into decisions."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field


@dataclass(frozen=True)
class DecisionSettings:
    calibrate: bool
    threshold: Annotated[float, Field(ge=0, le=1)] | None
    costs: dict[Any, Any]  # by labels, so they are checked once the classes are known
    coverage: Annotated[float, Field(gt=0, lt=1)] | None

    def __post_init__(self) -> None:
        if self.threshold is not None and self.costs:
            raise ValueError("takes a threshold or costs, not both: the costs decide the threshold")
