"""The settings that turn scores into decisions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DecisionSettings:
    calibrate: bool
