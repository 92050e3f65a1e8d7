"""Where fits run."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ExecutorSettings:
    kind: Literal["threads"]
