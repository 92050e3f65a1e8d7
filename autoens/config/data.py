"""The settings that describe a table, and how its rows are split."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from autoens.config.values import Names, Scalar, single


@dataclass(frozen=True)
class DataSettings:
    path: str | None
    target: Annotated[str | None, single("one column")]
    test_path: str | None
    id: Names
    drop: Names
    weight: str | None
    header: bool | None
    types: dict[str, str]
    missing: Names
    positive: Scalar


@dataclass(frozen=True)
class ValidationSettings:
    folds: Annotated[int, Field(ge=2)]
