"""The types and ranges of the settings. Their defaults, and what each means, are in `conf/`."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt


def _single(noun: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if isinstance(value, list | dict):
            raise ValueError(f"should be {noun}, got {value}")
        return value

    return BeforeValidator(check)


Scalar = Annotated[Any, _single("a single value")]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]


@dataclass(frozen=True)
class DataSettings:
    path: str | None
    target: Annotated[str | None, _single("one column")]
    test_path: str | None
    id: Names
    drop: Names
    weight: str | None
    header: bool | None
    types: dict[str, str]
    missing: Names
    positive: Scalar


@dataclass(frozen=True)
class Budget:
    seconds: PositiveFloat | None
    trials: PositiveInt | None

    def __post_init__(self) -> None:
        if self.seconds is None and self.trials is None:
            raise ValueError("needs a limit: seconds and trials cannot both be null")


@dataclass(frozen=True)
class ValidationSettings:
    folds: Annotated[int, Field(ge=2)]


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


@dataclass(frozen=True)
class SearchSettings:
    sampler: Literal["tpe", "random"]
    prune: bool
    keep: PositiveInt
    patience: PositiveInt
    batch: PositiveInt


@dataclass(frozen=True)
class BlendSettings:
    kind: Literal["blend"]
    rounds: PositiveInt


@dataclass(frozen=True)
class StackSettings:
    kind: Literal["stack"]
    l2: NonNegativeFloat


@dataclass(frozen=True)
class ExecutorSettings:
    kind: Literal["threads"]


@dataclass(frozen=True)
class TrackingSettings:
    enabled: bool
    uri: Annotated[str, Field(min_length=1)]
    experiment: Annotated[str, Field(min_length=1)]
    timeout: PositiveFloat


@dataclass(frozen=True)
class Settings:
    __pydantic_config__ = {"extra": "forbid", "coerce_numbers_to_str": True, "allow_inf_nan": False}  # noqa: RUF012

    command: Literal["fit", "predict"]
    model: str | None
    output: str | None
    task: Literal["auto", "binary", "multiclass", "regression"]
    metric: str
    seed: Annotated[NonNegativeInt, Field(lt=2**32)]
    n_jobs: int
    budget: Budget
    data: DataSettings
    validation: ValidationSettings
    learners: Annotated[dict[str, LearnerSettings], Field(min_length=1)]
    baseline: LearnerSettings | None
    search: SearchSettings
    ensemble: Annotated[BlendSettings | StackSettings, Field(discriminator="kind")]
    executor: ExecutorSettings
    tracking: TrackingSettings

    def __post_init__(self) -> None:
        if self.n_jobs == 0:
            raise ValueError("n_jobs must be a number of threads, or -1 for every core, got 0")
