"""One job of the command line."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoens.config.settings import Settings


@dataclass(frozen=True)
class Job:
    settings: Settings
    config: dict[str, Any]  # the same, resolved and as the user would write it
    overrides: list[str]
    folder: Path
    started: float  # on the monotonic clock

    @property
    def name(self) -> str:
        """The table and the overrides, which are what tells a sweep's jobs apart."""
        shown = [override.lstrip("+").replace("'", "") for override in self.overrides]
        shown = [
            each
            for each in shown
            if not each.startswith(("data.path", "data.target", "experiment=", "tracking"))
        ]
        return " ".join([Path(self.settings.data.path or "").stem.removeprefix("sklearn:"), *shown])

    @property
    def shown_folder(self) -> Path:
        return Path(os.path.relpath(self.folder)) if self.folder.is_relative_to(Path.cwd()) else self.folder
