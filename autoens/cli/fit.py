"""`command=fit`: train, and fill the run's folder."""

import json
import shlex
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from filelock import FileLock, Timeout

from autoens.cli.display import Display
from autoens.cli.job import Job
from autoens.deadline import Deadline
from autoens.errors import ConfigError
from autoens.events import Event, Note
from autoens.tracking import Tracker, TrackingError

if TYPE_CHECKING:
    from autoens.automl.outcome import Outcome


def fit(job: Job) -> None:
    settings, interrupt = job.settings, Deadline()
    if settings.model is not None or settings.output is not None:
        raise ConfigError("model and output are for command=predict. A fit writes to hydra.run.dir.")
    with ExitStack() as stack:
        stack.enter_context(_claimed(job.folder))
        tracker = None
        if settings.tracking.enabled:
            tracker = stack.enter_context(
                closing(Tracker(settings.tracking, job.config, job.name, job.folder))
            )
        # Imported only now, so that the tracker's process imports MLflow meanwhile.
        from autoens.automl.clock import Clock
        from autoens.automl.problem import problem_from_files
        from autoens.automl.training import train
        from autoens.search import check_learners

        clock = Clock(job.started)
        display = stack.enter_context(closing(Display(settings, clock.elapsed)))

        def listener(event: Event) -> None:
            for each in filter(None, [display, tracker]):
                each(event)

        check_learners(settings)
        problem = problem_from_files(settings, listener)
        clock.load_kernels(listener)
        with _cancelled_by_signals(interrupt):
            deadline = clock.deadline(settings.budget.seconds, interrupt)
            backlog = tracker.backlog_seconds if tracker else lambda: 0.0
            outcome = train(problem, settings, deadline, listener, backlog)
            if interrupt.expired():
                listener(Note("Interrupted: this is the best ensemble so far."))
            files = _write_results(outcome, job)
        summary = outcome.scores.to_json() | {
            "weights": outcome.model.weights,
            "mlflow_run_id": None,
            "model_uri": None,
        }
        files.append(_write_metrics(job.folder, summary, clock.elapsed()))
        display.show(outcome)
        display.say(f"Saved the model in {shlex.quote(str(job.shown_folder / 'model'))}")
        if tracker:
            summary |= _log(tracker, outcome, clock.elapsed(), files, display)
            _write_metrics(job.folder, summary, clock.elapsed())
    if interrupt.expired():
        raise KeyboardInterrupt


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Keep the folder to this run."""
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ConfigError(f"Another run is writing to {folder}. Choose another hydra.run.dir.") from None
    try:
        if (folder / "model").exists():
            raise ConfigError(f"{folder} already holds a model. Choose another hydra.run.dir.")
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


@contextmanager
def _cancelled_by_signals(deadline: Deadline) -> Iterator[None]:
    """A first Ctrl-C or SIGTERM ends the search and keeps its work; a second acts as usual."""

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def cancel(*_: object) -> None:
        deadline.cancel()
        restore()

    usual = {number: signal.signal(number, cancel) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        restore()


def _write_results(outcome: "Outcome", job: Job) -> list[Path]:
    """Save the model, then the files that describe it. Gives those files."""
    from autoens.data import write_table
    from autoens.model import save

    save(outcome.model, job.folder / "model")
    leaderboard, oof, config = (
        job.folder / name for name in ("leaderboard.csv", "oof.parquet", "config.yaml")
    )
    write_table(outcome.leaderboard(), leaderboard)
    write_table(outcome.out_of_fold(), oof)
    # The address of a store may hold a password.
    shareable = {key: value for key, value in job.config.items() if key != "tracking"}
    config.write_text(yaml.safe_dump(shareable, sort_keys=False, allow_unicode=True), encoding="utf-8")
    return [leaderboard, oof, config]


def _write_metrics(folder: Path, summary: dict[str, Any], seconds: float) -> Path:
    file = folder / "metrics.json"
    strict = json.loads(json.dumps(summary | {"seconds": round(seconds, 2)}), parse_constant=lambda _: None)
    file.write_text(json.dumps(strict, indent=2) + "\n", encoding="utf-8")
    return file


def _log(
    tracker: Tracker, outcome: "Outcome", seconds: float, files: list[Path], display: Display
) -> dict[str, str]:
    scores = outcome.scores
    metrics = {
        "score": scores.estimate.value,
        "score_low": scores.estimate.low,
        "score_high": scores.estimate.high,
        "baseline_score": scores.baseline,
        "gain": scores.gain and scores.gain.value,
        "test_score": scores.test,
        "seconds": round(seconds, 1),
        "trials": len(outcome.record.trials),
        "members": len(outcome.model.members),
    }
    try:
        logged = tracker.finish(metrics, outcome.model.weights, files)
    except TrackingError as error:
        display.warn(f"The model is saved, but MLflow did not log the run: {error}")
        return {}
    for line in tracker.directions(logged):
        display.say(line)
    return {"mlflow_run_id": logged.run_id, "model_uri": logged.model_uri}
