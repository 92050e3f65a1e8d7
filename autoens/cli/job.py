"""One job of the command line."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autoens.config.loader import GROUPS
from autoens.config.settings import Settings
from autoens.errors import ConfigError

PLAN_FILE = "plan.json"


def read_plan(folder: Path, key: str) -> dict[str, Any]:
    """How an earlier run was started, and once it has finished, what it fitted. `key` names it."""
    try:
        return dict(json.loads((folder / PLAN_FILE).read_text(encoding="utf-8")))
    except FileNotFoundError:
        if key == "resume" and folder.is_dir():  # it was killed before it began
            return {}
        raise ConfigError(f"{key}={folder} is not the folder of a run: it has no {PLAN_FILE}.") from None
    except (ValueError, TypeError) as error:
        raise ConfigError(f"{key}={folder} has a damaged {PLAN_FILE}: {error}") from error


@dataclass(frozen=True)
class Job:
    settings: Settings
    config: dict[str, Any]  # the same, resolved and as the user would write it
    swept: list[str]  # its overrides of the keys that a sweep varies
    folder: Path
    started: float  # on the monotonic clock
    command: dict[str, Any] = field(default_factory=dict)  # `overrides` and `config_dir`, to repeat it by

    @property
    def name(self) -> str:
        """What tells the job from the others of its sweep comes first, as MLflow's list cuts names short."""
        table = Path(self.settings.data.path or "").stem.removeprefix("sklearn:")
        pairs = [override.lstrip("+").replace("'", "").split("=", 1) for override in self.swept]
        return " ".join([*(value if key in GROUPS else f"{key}={value}" for key, value in pairs), table])

    @property
    def shown_folder(self) -> Path:
        return self.folder.relative_to(Path.cwd()) if self.folder.is_relative_to(Path.cwd()) else self.folder
