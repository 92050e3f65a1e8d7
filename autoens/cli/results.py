"""Put a run's results in its folder and in MLflow. The model comes first, and nothing else can cost it."""

import math
import shlex
import shutil
import tempfile
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import yaml

from autoens.automl.clock import Clock
from autoens.automl.outcome import Outcome
from autoens.cli.display import Display
from autoens.cli.job import Job
from autoens.cli.run_folder import CONFIG, LEADERBOARD, METRICS, OUT_OF_FOLD, REPORT, RunFolder, strict_json
from autoens.cli.summary import show_summary
from autoens.config.settings import Settings
from autoens.data import write_table
from autoens.deadline import Deadline
from autoens.errors import DataError
from autoens.model import save
from autoens.report.page import write_report
from autoens.tracking import Logged, Tracker, TrackingError

_REPORT_SHARE, _LONGEST_REPORT_SECONDS = 0.02, 1.0
_REPORT_SHARE_OF_A_QUICK_RUN = 0.1  # one that ends early, such as a sweep's job whose fits were all cached


def report_seconds(settings: Settings) -> float:
    return min(_REPORT_SHARE * (settings.budget.seconds or math.inf), _LONGEST_REPORT_SECONDS)


@dataclass(frozen=True)
class Results:
    job: Job
    outcome: Outcome
    display: Display
    clock: Clock

    def deliver(self, tracker: Tracker | None, deadline: Deadline) -> bool:
        """Gives whether the folder is now complete."""
        model = self._save_model()
        written = self._write_files(deadline)
        show_summary(self.outcome, self.display, self.job.settings.baseline is not None)
        self.display.say(f"Saved the model in {self._shown(model)}")
        if (report := self._folder.path / REPORT).exists():
            self.display.say(f"Read the report: {self._shown(report)}")
        if not self.job.sweep:
            scoring = f"command=predict model={self._shown(model)} data.path=new.csv output=scored.csv"
            self.display.say(f"Score new rows with: autoens {scoring}")
        if tracker:
            self._log(tracker, model)
        return written and model == self._folder.model

    @property
    def _folder(self) -> RunFolder:
        return RunFolder(self.job.folder)

    def _save_model(self) -> Path:
        """Gives where it is: in the system's temporary folder, if the run's own disk is full."""
        try:
            self._save_in_place()
        except OSError as error:
            spare = Path(tempfile.gettempdir(), f"autoens-{uuid.uuid4().hex[:8]}-model")
            advice = f"Make room, then run resume={self._shown(self.job.folder)}"
            try:
                save(self.outcome.model, spare)
            except OSError:
                raise OSError(f"The model cannot be saved: {error}. {advice}") from error
            self.display.warn(f"The model is in {spare}, as the run's folder gave: {error}. {advice}")
            return spare
        return self._folder.model

    def _save_in_place(self) -> None:
        """A resumed run replaces the model that it saved when it was interrupted, once it has a new one."""
        model = self._folder.model
        new, old = model.with_name(".model.new"), model.with_name(".model.old")
        for leftover in (new, old, *model.parent.glob(f".{new.name}.*")):  # of a run that was killed here
            shutil.rmtree(leftover, ignore_errors=True)
        save(self.outcome.model, new)
        if model.exists():
            (self._folder.path / METRICS).unlink(missing_ok=True)
            model.rename(old)
        new.rename(model)
        shutil.rmtree(old, ignore_errors=True)

    def _write_files(self, deadline: Deadline) -> bool:
        folder, outcome = self._folder, self.outcome
        # A tracking address may hold a password.
        config = {key: value for key, value in self.job.config.items() if key != "tracking"}
        try:
            folder.add_to_plan(asdict(outcome.plan) if outcome.plan else {})
            write_table(outcome.leaderboard(), folder.path / LEADERBOARD)
            write_table(outcome.out_of_fold(), folder.path / OUT_OF_FOLD)
            folder.write(CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
            quick = _REPORT_SHARE_OF_A_QUICK_RUN * self.clock.elapsed()
            seconds = min(report_seconds(self.job.settings), quick)
            for failure in write_report(outcome, folder.path, Deadline(seconds, deadline)):
                self.display.warn(failure)
            self._write_metrics()
        except (OSError, DataError) as error:
            self.display.warn(f"The model is saved, but not all of the run's other files: {error}")
            return False
        return True

    def _write_metrics(self, logged: Logged | None = None) -> None:
        metrics = self.outcome.scores.to_json() | {
            "decision": self.outcome.decisions(),
            "weights": self.outcome.model.weights,
            "seconds": round(self.clock.elapsed(), 2),
            "mlflow_run_id": logged and logged.run_id,
            "model_uri": logged and logged.model_uri,
        }
        self._folder.write(METRICS, strict_json(metrics))

    def _log(self, tracker: Tracker, model: Path) -> None:
        try:
            logged = tracker.finish(self._tracked(), self.outcome.model.weights, model, self._folder.files)
        except TrackingError as error:
            self.display.warn(f"The model is saved, but MLflow did not log the run: {error}")
            return
        with suppress(OSError):  # a full disk was reported already
            self._write_metrics(logged)
        for line in tracker.directions(logged):
            self.display.say(line)

    def _tracked(self) -> dict[str, float | None]:
        """Named alike whatever the metric, so that any two runs line up in MLflow."""
        outcome, scores = self.outcome, self.outcome.scores
        return {
            "score": scores.estimate.value,
            "score_low": scores.estimate.low,
            "score_high": scores.estimate.high,
            "baseline_score": scores.baseline,
            "gain": scores.gain.value if scores.gain else None,
            "test_score": scores.test,
            "seconds": round(self.clock.elapsed(), 1),
            "trials": len(outcome.record.trials),
            "members": len(outcome.model.members),
        }

    def _shown(self, path: Path) -> str:
        inside = path.is_relative_to(self.job.folder)
        return shlex.quote(str(self.job.shown_folder / path.relative_to(self.job.folder) if inside else path))
