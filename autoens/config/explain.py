"""The settings of explanations."""

from dataclasses import dataclass

from pydantic import PositiveInt


@dataclass(frozen=True)
class ExplainSettings:
    reasons: PositiveInt
    passes: PositiveInt
