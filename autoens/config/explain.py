"""The settings of explanations and of the report."""

from dataclasses import dataclass

from pydantic import PositiveInt


@dataclass(frozen=True)
class ExplainSettings:
    reasons: PositiveInt
