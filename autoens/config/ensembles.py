"""The settings of the `ensemble` group."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt


@dataclass(frozen=True)
class BlendSettings:
    kind: Literal["blend"]
    rounds: PositiveInt


@dataclass(frozen=True)
class StackSettings:
    kind: Literal["stack"]
    l2: NonNegativeFloat


EnsembleSettings = Annotated[BlendSettings | StackSettings, Field(discriminator="kind")]
