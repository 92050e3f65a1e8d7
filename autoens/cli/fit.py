"""`command=fit`: train, and fill the run's folder."""

import math
import shlex
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoens.automl.clock import Clock
from autoens.automl.outcome import Outcome
from autoens.automl.problem import problem_from_files
from autoens.automl.training import Surroundings, train
from autoens.cli.display import Display
from autoens.cli.job import Job
from autoens.cli.run_folder import RunFolder
from autoens.config.settings import Settings
from autoens.data.frames import counted
from autoens.deadline import Deadline
from autoens.errors import ConfigError, DataError
from autoens.events import Event, Listener, Note
from autoens.report import FILES as REPORT_FILES
from autoens.report import write_report
from autoens.search import check_learners
from autoens.tracking import Tracker, TrackingError
from autoens.tracking.fetching import opener

_REPORT_SHARE, _LONGEST_REPORT_SECONDS = 0.02, 1.0
_SHORTEST_RESUMED_SECONDS = 6.0


def fit(job: Job, tracker: Tracker | None) -> None:
    settings, folder, clock, interrupt = job.settings, RunFolder(job.folder), Clock(job.started), Deadline()
    if settings.model is not None or settings.output is not None:
        raise ConfigError("model and output are for command=predict. A fit writes to hydra.run.dir.")
    check_learners(settings)
    display, early_notes = Display(settings, clock.elapsed), list[str]()
    in_place = settings.resume is not None and _earlier(settings.resume).path == folder.path.resolve()
    if in_place and folder.is_finished:
        display.say(
            f"That run has finished. Its model is {shlex.quote(str(job.shown_folder / folder.model.name))}"
        )
        return

    def listener(event: Event) -> None:
        display(event)
        if tracker:
            tracker(event)

    def note_early(event: Event) -> None:
        early_notes.extend([event.text] if isinstance(event, Note) else [])
        listener(event)

    with folder.claimed(in_place), closing(display):
        problem = problem_from_files(settings, note_early)
        clock.load_kernels(listener)
        identity = {"data_hash": problem.data_hash, "metric": problem.metric.name}
        around = replace(_surroundings(job, identity, tracker, listener), open_model=opener(settings))
        if not in_place:
            folder.write_plan(job.command | identity)
        with _cancelled_by_signals(interrupt):
            deadline = clock.deadline(_seconds(settings, around), interrupt)
            outcome = train(problem, settings, deadline, listener, around)
            outcome = replace(outcome, notes=(*early_notes, *outcome.notes))
            model = folder.save_model(outcome, in_place)  # first, as nothing else is worth as much
            _write_results(job, outcome, identity, deadline, display, clock)
    if interrupt.expired():
        listener(Note("Interrupted: this is the best ensemble so far."))
    display.show(outcome)
    shown = job.shown_folder / model.name if model == folder.model else model
    display.say(f"Saved the model in {shlex.quote(str(shown))}")
    if (report := folder.path / REPORT_FILES[0]).exists():
        display.say(f"Read the report: {shlex.quote(str(job.shown_folder / report.name))}")
    if tracker:
        _finish_tracking(tracker, outcome, folder, model, clock, display)
    if interrupt.expired():
        raise KeyboardInterrupt


def _earlier(folder: str) -> RunFolder:
    return RunFolder(Path(folder).expanduser().resolve())


def _surroundings(
    job: Job, identity: dict[str, Any], tracker: Tracker | None, listener: Listener
) -> Surroundings:
    settings, journal = job.settings, RunFolder(job.folder).journal
    report_seconds = min(_REPORT_SHARE * (settings.budget.seconds or 0), _LONGEST_REPORT_SECONDS)
    around = Surroundings(lambda: report_seconds + (tracker.backlog_seconds() if tracker else 0.0), journal)
    if settings.replay is not None:
        (earlier := _earlier(settings.replay)).check_same_problem(identity, "replay")
        return Surroundings(plan=earlier.read_plan())
    if settings.resume is None:
        return around
    (earlier := _earlier(settings.resume)).check_same_problem(identity, "resume")
    resumed, _ = earlier.journal.read(settings.trust)
    listener(Note(f"Resuming: reusing {counted(len(resumed), 'finished trial')}."))
    if earlier.path != job.folder.resolve():
        for entry in resumed:
            journal.write(entry)
    return replace(around, resumed=resumed)


def _seconds(settings: Settings, around: Surroundings) -> float | None:
    """A resumed run has what the killed one left of the budget."""
    if (seconds := settings.budget.seconds) is None or around.plan:
        return None
    spent = max((entry.finished for entry in around.resumed), default=0.0)
    return max(seconds - spent, min(seconds, _SHORTEST_RESUMED_SECONDS))


def _write_results(
    job: Job, outcome: Outcome, identity: dict[str, Any], deadline: Deadline, display: Display, clock: Clock
) -> None:
    folder = RunFolder(job.folder)
    try:
        folder.write_plan(job.command | identity, outcome.plan)
        folder.write_tables(outcome, job.config)
        longest = min(_REPORT_SHARE * (job.settings.budget.seconds or math.inf), _LONGEST_REPORT_SECONDS)
        for failure in write_report(outcome, folder.path, Deadline(longest, deadline)):
            display.warn(failure)
        folder.write_metrics(outcome, clock.elapsed())
    except (OSError, DataError) as error:
        display.warn(f"The model is saved, but not all of the run's other files: {error}")
    if not deadline.cancelled:
        folder.journal.remove()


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
    tracker: Tracker, outcome: Outcome, folder: RunFolder, model: Path, clock: Clock, display: Display
) -> None:
    try:
        logged = tracker.finish(
            _tracked_metrics(outcome, clock.elapsed()), outcome.model.weights, model, folder.files
        )
    except TrackingError as error:
        display.warn(f"The model is saved, but MLflow did not log the run: {error}")
        return
    with suppress(OSError):  # a full disk was reported already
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
