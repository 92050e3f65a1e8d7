"""The settings of the `ensemble` group."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveInt

from autoens.config.learners import FixedLearner
from autoens.errors import did_you_mean


@dataclass(frozen=True)
class BlendSettings:
    kind: Literal["blend"]
    rounds: PositiveInt


@dataclass(frozen=True)
class NnlsSettings:
    kind: Literal["nnls"]


def _check_weights(value: Any) -> Any:
    words = ("equal", "learned")
    numbers: Any = value.values() if isinstance(value, dict) else [None]
    if value not in words and not all(type(each) in (int, float) and 0 <= each < 1e300 for each in numbers):
        raise ValueError(
            f"must be equal, learned, or a number of 0 or more for each learner, got {value!r}"
            + (f".{hint}" if (hint := did_you_mean(value, words)) else "")
        )
    return value


@dataclass(frozen=True)
class VoteSettings:
    kind: Literal["vote"]
    voting: Literal["soft", "majority", "hard", "mean", "median"]
    weights: Annotated[str | dict[str, float], BeforeValidator(_check_weights)]
    voters: Literal["best", "all"]


@dataclass(frozen=True)
class StackSettings:
    kind: Literal["stack"]
    rounds: PositiveInt
    l2: NonNegativeFloat
    layers: tuple[dict[str, FixedLearner], ...] | None  # with none at all, the finalists are averaged
    passthrough: bool
    share: Annotated[float, Field(gt=0, lt=1)]

    def __post_init__(self) -> None:
        if self.passthrough and not self.layers:
            raise ValueError("needs layers for its passthrough, such as ensemble.layers=[[linear]]")


EnsembleSettings = Annotated[
    BlendSettings | NnlsSettings | VoteSettings | StackSettings, Field(discriminator="kind")
]
