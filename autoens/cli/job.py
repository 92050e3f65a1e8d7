"""One job of the command line."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoens.cli.invocation import Invocation, key_of
from autoens.config.loader import GROUPS
from autoens.config.settings import Settings


@dataclass(frozen=True)
class Sweep:
    id: str
    keys: Collection[str]  # that it varies


@dataclass(frozen=True)
class Job:
    settings: Settings
    config: dict[str, Any]  # the same, resolved and as the user would write it
    sweep: Sweep | None
    invocation: Invocation
    folder: Path
    started: float  # on the monotonic clock

    @property
    def name(self) -> str:
        """What tells the job from the others of its sweep comes first, as MLflow's list cuts names short."""
        table = Path(self.settings.data.path or "").stem.removeprefix("sklearn:")
        swept = [each for each in self.invocation.overrides if self.sweep and key_of(each) in self.sweep.keys]
        pairs = [override.lstrip("+").replace("'", "").split("=", 1) for override in swept]
        return " ".join([*(value if key in GROUPS else f"{key}={value}" for key, value in pairs), table])

    @property
    def shown_folder(self) -> Path:
        return self.folder.relative_to(Path.cwd()) if self.folder.is_relative_to(Path.cwd()) else self.folder

    @property
    def folder_key(self) -> str:
        return "hydra.sweep.dir" if self.sweep else "hydra.run.dir"
