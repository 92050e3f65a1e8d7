"""Types of value that several groups of settings share."""

from typing import Annotated, Any

from pydantic import BeforeValidator


def single(noun: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if isinstance(value, list | dict):
            raise ValueError(f"should be {noun}, got {value}")
        return value

    return BeforeValidator(check)


Scalar = Annotated[Any, single("a single value")]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]
