"""Run a job's command. Each imports only what it needs, and a fit does so while MLflow is imported too."""

import gc
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from importlib import import_module

from autoens.cli.job import Job
from autoens.cli.run_folder import PLAN, RunFolder
from autoens.errors import AutoensError
from autoens.tracking import Tracker

SCORING = ("predict", "evaluate", "explain")  # commands that train nothing
_RESUMABLE = ("fit", "refit")


def run_command(job: Job) -> None:
    name = job.settings.command
    if name in SCORING:
        return _command(name)(job)
    with _begun(job) if name in _RESUMABLE else nullcontext(), _tracker(job) as tracker:
        return _command(name)(job, tracker)


def _tracker(job: Job) -> AbstractContextManager[Tracker | None]:
    tracking = job.settings.tracking
    if not tracking.enabled:
        return nullcontext()
    return closing(Tracker(tracking, job.config, job.name, job.folder, in_sweep=job.sweep is not None))


def _command(name: str) -> Callable[..., None]:
    module = import_module(f"autoens.cli.{name}")
    if not gc.isenabled():  # see `run_process`
        gc.freeze()
        gc.enable()
    return getattr(module, name)


@contextmanager
def _begun(job: Job) -> Iterator[None]:
    """Claim the folder and write down the command before the slow imports: from here on it can be resumed."""
    folder, resumed = RunFolder.named(job.folder), job.settings.resume
    in_place = resumed is not None and RunFolder.named(resumed) == folder
    with folder.claimed(job.folder_key, in_place):
        if fresh := not (in_place and folder.read_plan()):
            folder.write(PLAN, json.dumps(job.invocation.to_plan()))
        try:
            yield
        except AutoensError:
            if fresh and not folder.journal.exists():  # bad input leaves nothing behind
                (folder.path / PLAN).unlink(missing_ok=True)
            raise
