"""`command=fit`: train, and fill the run's folder."""

import shlex
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager

from autoens.automl.clock import Clock
from autoens.automl.outcome import Outcome
from autoens.automl.problem import problem_from_files
from autoens.automl.training import train
from autoens.cli.display import Display
from autoens.cli.job import Job
from autoens.cli.run_folder import RunFolder
from autoens.deadline import Deadline
from autoens.errors import ConfigError
from autoens.events import Event, Note
from autoens.search import check_learners
from autoens.tracking import Tracker, TrackingError


def fit(job: Job, tracker: Tracker | None) -> None:
    settings, folder, clock, interrupt = job.settings, RunFolder(job.folder), Clock(job.started), Deadline()
    if settings.model is not None or settings.output is not None:
        raise ConfigError("model and output are for command=predict. A fit writes to hydra.run.dir.")
    check_learners(settings)
    display = Display(settings, clock.elapsed)

    def listener(event: Event) -> None:
        display(event)
        if tracker:
            tracker(event)

    with folder.claimed(), closing(display):
        problem = problem_from_files(settings, listener)
        clock.load_kernels(listener)
        with _cancelled_by_signals(interrupt):
            deadline = clock.deadline(settings.budget.seconds, interrupt)
            backlog = tracker.backlog_seconds if tracker else lambda: 0.0
            outcome = train(problem, settings, deadline, listener, backlog)
            folder.write_results(outcome, job.config)
            folder.write_metrics(outcome, clock.elapsed())
    if interrupt.expired():
        listener(Note("Interrupted: this is the best ensemble so far."))
    display.show(outcome)
    display.say(f"Saved the model in {shlex.quote(str(job.shown_folder / folder.model.name))}")
    if tracker:
        _finish_tracking(tracker, outcome, folder, clock, display)
    if interrupt.expired():
        raise KeyboardInterrupt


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


def _finish_tracking(
    tracker: Tracker, outcome: Outcome, folder: RunFolder, clock: Clock, display: Display
) -> None:
    try:
        logged = tracker.finish(
            _tracked_metrics(outcome, clock.elapsed()), outcome.model.weights, folder.model, folder.files
        )
    except TrackingError as error:
        display.warn(f"The model is saved, but MLflow did not log the run: {error}")
        return
    folder.write_metrics(outcome, clock.elapsed(), logged)
    for line in tracker.directions(logged):
        display.say(line)


def _tracked_metrics(outcome: Outcome, seconds: float) -> dict[str, float | None]:
    """Named alike whatever the metric, so that any two runs line up in MLflow."""
    scores = outcome.scores
    return {
        "score": scores.estimate.value,
        "score_low": scores.estimate.low,
        "score_high": scores.estimate.high,
        "baseline_score": scores.baseline,
        "gain": scores.gain.value if scores.gain else None,
        "test_score": scores.test,
        "seconds": round(seconds, 1),
        "trials": len(outcome.record.trials),
        "members": len(outcome.model.members),
    }
