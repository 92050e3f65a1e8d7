"""The folder that a run fills. It imports little, so that a run can claim its folder as it starts."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from autoens.errors import ConfigError

PLAN = "plan.json"
LEADERBOARD = "leaderboard.csv"
OUT_OF_FOLD = "oof.parquet"
CONFIG = "config.yaml"
METRICS = "metrics.json"
REPORT = "report.html"
_FILES = PLAN, LEADERBOARD, OUT_OF_FOLD, CONFIG, METRICS, REPORT, "importance.csv"


def strict_json(value: Any) -> str:
    """With null for NaN and infinity, which JSON lacks."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=2) + "\n"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def named(cls, path: str | Path) -> "RunFolder":
        return cls(Path(path).expanduser().resolve())

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def journal(self) -> Path:
        return self.path / "journal"

    @property
    def files(self) -> list[Path]:
        return [self.path / name for name in _FILES if (self.path / name).exists()]

    @property
    def is_finished(self) -> bool:
        """The journal goes last, and an interrupted run keeps it."""
        return self.model.exists() and (self.path / METRICS).exists() and not self.journal.exists()

    @contextmanager
    def claimed(self, key: str, resuming: bool = False) -> Iterator[None]:
        """Keep the folder to this run, and refuse one in which it would overwrite another's work."""
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise ConfigError(f"Another run is writing to {self.path}. Choose another {key}.") from None
        try:
            if taken := self._others_work(resuming):
                hint = f", or go on with resume={self.path}" if self.journal.exists() else ""
                raise ConfigError(f"{taken[0]} already exists. Choose another {key}{hint}.")
            yield
        finally:
            Path(lock.lock_file).unlink(missing_ok=True)
            lock.release()

    def read_plan(self) -> dict[str, Any]:
        """How the run was started and, once it has a model, what it fitted. Empty if it never began."""
        try:
            plan = json.loads((self.path / PLAN).read_text(encoding="utf-8"))
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except ValueError:
            plan = None
        overrides = plan.get("overrides") if isinstance(plan, dict) else None
        if not (isinstance(overrides, list) and all(isinstance(each, str) for each in overrides)):
            raise ConfigError(f"{self.path / PLAN} is damaged, or is not the plan of a run.")
        return plan

    def add_to_plan(self, entries: dict[str, Any]) -> None:
        self.write(PLAN, json.dumps(self.read_plan() | entries))

    def write(self, name: str, text: str) -> None:
        """Whole, or not at all."""
        draft = self.path / f".{name}"
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(self.path / name)
        finally:
            draft.unlink(missing_ok=True)

    def _others_work(self, resuming: bool) -> list[Path]:
        """A plan alone is that of a run which fitted nothing."""
        taken = [path for path in (self.model, self.journal, *self.files) if path.exists()]
        return [] if (resuming or taken == [self.path / PLAN]) and self.read_plan() else taken
