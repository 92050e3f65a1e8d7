"""The folder that a run fills."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from autoens.automl.outcome import Outcome
from autoens.cli.job import PLAN_FILE, read_plan
from autoens.data import write_table
from autoens.errors import ConfigError
from autoens.model import save
from autoens.report import FILES as REPORT_FILES
from autoens.search import Journal, Plan
from autoens.tracking import Logged

_LEADERBOARD = "leaderboard.csv"
_OUT_OF_FOLD = "oof.parquet"
_CONFIG = "config.yaml"
_METRICS = "metrics.json"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def journal(self) -> Journal:
        return Journal(self.path / "journal")

    @property
    def files(self) -> list[Path]:
        names = (_LEADERBOARD, _OUT_OF_FOLD, _CONFIG, _METRICS, PLAN_FILE, *REPORT_FILES)
        return [self.path / name for name in names if (self.path / name).exists()]

    @property
    def is_finished(self) -> bool:
        """The metrics are written last."""
        return (self.path / _METRICS).exists()

    @contextmanager
    def claimed(self, resuming: bool = False) -> Iterator[None]:
        """Keep the folder to this run, and refuse one in which it would overwrite another's work."""
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise ConfigError(
                f"Another run is writing to {self.path}. Choose another hydra.run.dir."
            ) from None
        try:
            taken = [path for path in (self.model, self.path / "journal", *self.files) if path.exists()]
            if taken not in ([], [self.path / PLAN_FILE]) and not resuming:
                hint = f", or go on with resume={self.path}" if taken[0].name == "journal" else ""
                raise ConfigError(f"{taken[0]} already exists. Choose another hydra.run.dir{hint}.")
            yield
        finally:
            lock.release()
            Path(lock.lock_file).unlink(missing_ok=True)

    def check_same_problem(self, identity: dict[str, Any], key: str) -> None:
        recorded = read_plan(self.path, key)
        for name, value in identity.items():
            if recorded.get(name, value) != value:
                what = "the data or its folds" if name == "data_hash" else name
                raise ConfigError(
                    f"{key}={self.path} does not fit, as {what} changed: {recorded[name]} is now {value}."
                )

    def read_plan(self) -> Plan:
        try:
            return TypeAdapter(Plan).validate_python(read_plan(self.path, "replay"))
        except ValueError as error:
            raise ConfigError(
                f"replay={self.path} needs a finished run's {PLAN_FILE}. Try resume=."
            ) from error

    def write_plan(self, heading: dict[str, Any], plan: Plan | None = None) -> None:
        self._write(PLAN_FILE, json.dumps(heading | (asdict(plan) if plan else {})))

    def save_model(self, outcome: Outcome, resuming: bool) -> Path:
        """Gives where the model is: on another disk, if the run's own is full."""
        if resuming:  # what the killed run had begun to write
            for leftover in (self.model, *self.path.glob(".model.*")):
                shutil.rmtree(leftover, ignore_errors=True)
        try:
            save(outcome.model, self.model)
        except OSError as error:
            try:
                save(outcome.model, elsewhere := Path(tempfile.mkdtemp(prefix="autoens-")) / "model")
            except OSError:
                raise OSError(
                    f"The model cannot be saved: {error}. Make room, then run resume={self.path}."
                ) from error
            return elsewhere
        return self.model

    def write_tables(self, outcome: Outcome, config: dict[str, Any]) -> None:
        write_table(outcome.leaderboard(), self.path / _LEADERBOARD)
        write_table(outcome.out_of_fold(), self.path / _OUT_OF_FOLD)
        shareable = {
            key: value for key, value in config.items() if key != "tracking"
        }  # it may hold a password
        self._write(_CONFIG, yaml.safe_dump(shareable, sort_keys=False, allow_unicode=True))

    def write_metrics(self, outcome: Outcome, seconds: float, logged: Logged | None = None) -> None:
        metrics = outcome.scores.to_json() | {
            "weights": outcome.model.weights,
            "seconds": round(seconds, 2),
            "mlflow_run_id": logged and logged.run_id,
            "model_uri": logged and logged.model_uri,
        }
        strict = json.loads(json.dumps(metrics), parse_constant=lambda _: None)  # JSON has no NaN or infinity
        self._write(_METRICS, json.dumps(strict, indent=2) + "\n")

    def _write(self, name: str, text: str) -> None:
        """Whole, or not at all."""
        draft = self.path / f".{name}"
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.path / name)
