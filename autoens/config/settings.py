"""The types and ranges of the settings. Their defaults, and what each means, are in `conf/`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import ByteSize, Field, NonNegativeInt, PositiveFloat, PositiveInt

from autoens.config.data import DataSettings, ValidationSettings
from autoens.config.decision import DecisionSettings
from autoens.config.ensembles import EnsembleSettings
from autoens.config.executor import ExecutorSettings
from autoens.config.explain import ExplainSettings
from autoens.config.learners import LearnerSettings
from autoens.config.values import Names


@dataclass(frozen=True)
class Budget:
    seconds: PositiveFloat | None
    trials: PositiveInt | None
    memory: ByteSize | None
    latency: PositiveFloat | None

    def __post_init__(self) -> None:
        if self.seconds is None and self.trials is None:
            raise ValueError("needs a limit: seconds and trials cannot both be null")


@dataclass(frozen=True)
class SearchSettings:
    sampler: Literal["tpe", "random"]
    prune: bool
    keep: PositiveInt
    patience: PositiveInt
    batch: PositiveInt
    hold_rows: bool
    portfolio: bool


@dataclass(frozen=True)
class CacheSettings:
    enabled: Literal[True, False, "auto"]
    dir: Annotated[str, Field(min_length=1)]
    size: ByteSize


@dataclass(frozen=True)
class TrackingSettings:
    enabled: bool
    uri: Annotated[str, Field(min_length=1)]
    experiment: Annotated[str, Field(min_length=1)]
    timeout: PositiveFloat


@dataclass(frozen=True)
class Settings:
    __pydantic_config__ = {"extra": "forbid", "coerce_numbers_to_str": True, "allow_inf_nan": False}  # noqa: RUF012

    command: Literal["fit", "predict", "evaluate", "explain", "refit", "diagnose"]
    model: str | None
    output: str | None
    trust: Names
    resume: str | None
    replay: str | None
    collapse: bool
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
    ensemble: EnsembleSettings
    decision: DecisionSettings
    explain: ExplainSettings
    executor: ExecutorSettings
    cache: CacheSettings
    tracking: TrackingSettings

    def __post_init__(self) -> None:
        if "baseline" in self.learners:
            raise ValueError(
                "learners.baseline needs another name, as baseline is what a run is compared with"
            )
        if self.n_jobs == 0:
            raise ValueError("n_jobs must be a number of threads, or -1 for every core, got 0")
