"""The folder that a run fills."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from autoens.automl.outcome import Outcome
from autoens.data import write_table
from autoens.errors import ConfigError
from autoens.model import save
from autoens.tracking import Logged

_LEADERBOARD, _OUT_OF_FOLD, _CONFIG, _METRICS = (
    "leaderboard.csv",
    "oof.parquet",
    "config.yaml",
    "metrics.json",
)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def files(self) -> list[Path]:
        return [self.path / name for name in (_LEADERBOARD, _OUT_OF_FOLD, _CONFIG, _METRICS)]

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep the folder to this run, and refuse one in which it would overwrite anything."""
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise ConfigError(
                f"Another run is writing to {self.path}. Choose another hydra.run.dir."
            ) from None
        try:
            for taken in (self.model, *self.files):
                if taken.exists():
                    raise ConfigError(f"{taken} already exists. Choose another hydra.run.dir.")
            yield
        finally:
            lock.release()
            Path(lock.lock_file).unlink(missing_ok=True)

    def write_results(self, outcome: Outcome, config: dict[str, Any]) -> None:
        save(outcome.model, self.model)  # first, as nothing else is worth as much
        write_table(outcome.leaderboard(), self.path / _LEADERBOARD)
        write_table(outcome.out_of_fold(), self.path / _OUT_OF_FOLD)
        shareable = {
            key: value for key, value in config.items() if key != "tracking"
        }  # it may hold a password
        text = yaml.safe_dump(shareable, sort_keys=False, allow_unicode=True)
        (self.path / _CONFIG).write_text(text, encoding="utf-8")

    def write_metrics(self, outcome: Outcome, seconds: float, logged: Logged | None = None) -> None:
        metrics = outcome.scores.to_json() | {
            "weights": outcome.model.weights,
            "seconds": round(seconds, 2),
            "mlflow_run_id": logged and logged.run_id,
            "model_uri": logged and logged.model_uri,
        }
        strict = json.loads(json.dumps(metrics), parse_constant=lambda _: None)  # JSON has no NaN or infinity
        (self.path / _METRICS).write_text(json.dumps(strict, indent=2) + "\n", encoding="utf-8")
