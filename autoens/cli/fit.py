"""`command=fit`: train, and fill the run's folder."""

import shlex
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, replace

from autoens.automl.clock import Clock
from autoens.automl.problem import Problem
from autoens.automl.training import Surroundings
from autoens.cli.display import Display
from autoens.cli.earlier import EarlierRun, Identity
from autoens.cli.interruptions import cancelled_by_signals, forgiving_output
from autoens.cli.job import Job
from autoens.cli.results import Results, report_seconds
from autoens.cli.run_folder import RunFolder
from autoens.config.settings import Settings
from autoens.deadline import Deadline
from autoens.errors import ConfigError
from autoens.events import Event, Note
from autoens.execution import ClusterLost
from autoens.partitioned.choosing import Trainer, pose_problem
from autoens.search import Cache, Entry, Journal, check_learners
from autoens.tracking import Tracker

_SHORTEST_RESUMED_SECONDS = 6.0


def fit(job: Job, tracker: Tracker | None) -> None:
    if job.settings.model is not None or job.settings.output is not None:
        raise ConfigError(
            "model and output need a command, such as command=predict. A fit writes to hydra.run.dir."
        )
    check_learners(job.settings)
    with forgiving_output(), closing(run := _Run(job, tracker)):
        run.fit()


class _Run:
    def __init__(self, job: Job, tracker: Tracker | None) -> None:
        self._job, self._settings, self._tracker = job, job.settings, tracker
        self._folder, self._earlier = RunFolder.named(job.folder), EarlierRun.of(job.settings)
        self._journal, self._clock = Journal(self._folder.journal), Clock(job.started)
        self._display, self._notes = Display(job.settings, self._clock.elapsed), list[str]()
        self._resources = ExitStack()

    def fit(self) -> None:
        problem, train = self._read_problem()
        if self._folder.is_finished:
            model = shlex.quote(str(self._job.shown_folder / self._folder.model.name))
            self._display.say(f"That run has finished. Its model is {model}")
            return
        self._clock.load_kernels(self._tell)
        cache = self._open_cache(problem)
        with cancelled_by_signals(interrupt := Deadline()):
            around = replace(self._surroundings(), cache=cache)
            self._train(train, problem, around, interrupt)
        if interrupt.cancelled:
            raise KeyboardInterrupt

    def close(self) -> None:
        self._resources.close()
        self._display.close()

    def _read_problem(self) -> tuple[Problem, Trainer]:
        sizing = self._earlier.sizing(self._settings) if self._earlier else self._settings
        problem, train = pose_problem(sizing, self._tell, self._resources)
        identity = Identity.of(problem)
        if self._earlier:
            self._earlier.check_same_problem(identity)
        if not self._folder.is_finished:
            with suppress(OSError):  # a full disk costs only the means to resume
                self._folder.add_to_plan(self._job.invocation.to_plan() | asdict(identity))
        return problem, train

    def _open_cache(self, problem: Problem) -> Cache | None:
        """Waiting for another job's search does not count against the budget."""
        wanted, sweep = self._settings.cache.enabled, self._job.sweep
        if self._earlier or not (sweep if wanted == "auto" else wanted):
            return None
        cache = Cache(self._settings, problem.data_hash, sweep.id if sweep else uuid.uuid4().hex)
        self._resources.callback(cache.close)
        asked = time.monotonic()
        cache.await_turn()
        self._clock.started += time.monotonic() - asked
        return cache

    def _surroundings(self) -> Surroundings:
        if self._earlier and self._earlier.key == "replay":
            return Surroundings(plan=self._earlier.plan())
        resumed = self._earlier.trials(self._settings, self._journal, self._tell) if self._earlier else []
        return Surroundings(self._seconds_to_deliver, self._journal, resumed)

    def _train(self, train: Trainer, problem: Problem, around: Surroundings, interrupt: Deadline) -> None:
        seconds = None if around.plan else _seconds_left(self._settings, around.resumed)
        deadline = self._clock.deadline(seconds, interrupt)
        folder = shlex.quote(str(self._job.shown_folder))
        try:
            outcome = train(problem, self._settings, deadline, self._tell, around)
        except ClusterLost as error:
            hint = "with a new executor.address or, if it has no partitions, with executor=threads"
            raise ClusterLost(f"{error} To go on: resume={folder}, {hint}.") from error
        self._display.close()
        if cut_short := interrupt.cancelled:
            self._tell(Note(f"Interrupted: this is the best ensemble so far. To go on: resume={folder}"))
        results = Results(self._job, replace(outcome, notes=tuple(self._notes)), self._display, self._clock)
        if results.deliver(self._tracker, deadline) and not cut_short:
            self._journal.remove()

    def _tell(self, event: Event) -> None:
        if isinstance(event, Note):
            self._notes.append(event.text)
        self._display(event)
        if self._tracker:
            self._tracker(event)

    def _seconds_to_deliver(self) -> float:
        return report_seconds(self._settings) + (self._tracker.backlog_seconds() if self._tracker else 0.0)


def _seconds_left(settings: Settings, resumed: Sequence[Entry]) -> float | None:
    """A resumed run has what the earlier one left of the budget."""
    if (seconds := settings.budget.seconds) is None:
        return None
    spent = max((entry.finished for entry in resumed), default=0.0)
    return max(seconds - spent, min(seconds, _SHORTEST_RESUMED_SECONDS))
