"""The settings that describe a table, and how its rows are split."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from autoens.config.values import Names, Scalar, single


@dataclass(frozen=True)
class DataSettings:
    path: str | None
    target: Annotated[str | None, single("one column")]
    test_path: str | None
    id: Names
    drop: Names
    keep: Names
    weight: str | None
    header: bool | None
    types: dict[str, str]
    missing: Names
    positive: Scalar
    classes: tuple[bool | int | float | str, ...]


@dataclass(frozen=True)
class ValidationSettings:
    folds: Annotated[int, Field(ge=2)] | Literal["auto"]
    repeats: Annotated[int, Field(ge=1, le=100)] | Literal["auto"]
    holdout: Annotated[float, Field(gt=0, lt=1)] | None
    group: Annotated[str | None, single("one column")]
    time: Annotated[str | None, single("one column")]
    gap: NonNegativeFloat
    column: Annotated[str | None, single("one column")]

    def __post_init__(self) -> None:
        if self.gap and self.time is None:
            raise ValueError("gap needs validation.time")
        if self.column and self.named_group:
            raise ValueError("cannot combine column and group")
        given = [name for name in ("holdout", "time", "column") if getattr(self, name) is not None]
        given += [name for name in ("folds", "repeats") if getattr(self, name) not in ("auto", 1)]
        if len(given) > 1 and set(given) not in (
            {"folds", "repeats"},
            {"folds", "time"},
            {"holdout", "time"},
        ):
            raise ValueError(f"cannot combine {' and '.join(given)}")

    @property
    def named_group(self) -> str | None:
        return None if self.group == "auto" else self.group
