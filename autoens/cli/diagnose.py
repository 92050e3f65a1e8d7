"""`command=diagnose`: show where the members' errors come from, and what combining them gains."""

import shlex

import numpy as np
import pandas as pd

from autoens.automl.clock import Clock
from autoens.automl.diagnosing import diagnose_ensemble
from autoens.automl.diagnosis import ENSEMBLE, Diagnosis
from autoens.automl.preparing import prepare_learners
from autoens.automl.problem import problem_from_files
from autoens.cli.diagnosis_plots import PLOTS, write_plots
from autoens.cli.display import Display
from autoens.cli.job import Job
from autoens.cli.run_folder import RunFolder
from autoens.data import write_table
from autoens.data.wording import counted
from autoens.deadline import Deadline
from autoens.errors import ConfigError
from autoens.events import Event
from autoens.search import check_learners
from autoens.tracking import Tracker, TrackingError

_TABLES = {
    "bias_variance.csv": Diagnosis.bias_and_variance,
    "error_correlation.csv": lambda diagnosis: _labelled(diagnosis.error_correlation()),
    "disagreement.csv": lambda diagnosis: _labelled(diagnosis.disagreement()),
    "complexity.csv": Diagnosis.complexity,
    "ensemble_size.csv": Diagnosis.ensemble_size,
}
_PLOTTING_SECONDS = 1.5
_SHORTEST_SECONDS = 1.0  # granted to the fits, even where the budget is spent


def diagnose(job: Job, tracker: Tracker | None) -> None:
    settings, clock = job.settings, Clock(job.started)
    if settings.model is not None or settings.output is not None:
        raise ConfigError(
            "diagnose fits the learners afresh, and takes no model or output. See hydra.run.dir."
        )
    check_learners(settings)
    display, files = Display(settings, clock.elapsed), [job.folder / name for name in (*_TABLES, *PLOTS)]

    def listener(event: Event) -> None:
        display(event)
        if tracker:
            tracker(event)

    with RunFolder(job.folder).claimed(job.folder_key):
        if taken := next((file for file in files if file.exists()), None):
            raise ConfigError(f"{taken} already exists. Choose another hydra.run.dir.")
        problem = problem_from_files(settings, listener)
        settings = prepare_learners(problem, settings, listener)
        clock.load_kernels(listener)
        reserve = _PLOTTING_SECONDS + (tracker.backlog_seconds() if tracker else 0)
        seconds = max(clock.deadline(settings.budget.seconds).remaining() - reserve, _SHORTEST_SECONDS)
        diagnosis = diagnose_ensemble(problem, settings, Deadline(seconds), listener)
        for name, tabulate in _TABLES.items():
            write_table(tabulate(diagnosis), job.folder / name)
        write_plots(diagnosis, job.folder)
    for line in _describe(diagnosis):
        display.say(line)
    display.say(f"Saved the tables and plots in {shlex.quote(str(job.shown_folder))}")
    if tracker:
        metrics = diagnosis.bias_and_variance().set_index("model").loc[ENSEMBLE].to_dict()
        try:
            for line in tracker.directions(tracker.finish(metrics, {}, None, files)):
                display.say(line)
        except TrackingError as error:
            display.warn(f"The diagnosis is saved, but MLflow did not log it: {error}")


def _labelled(square: pd.DataFrame) -> pd.DataFrame:
    return square.reset_index(names="(member)")


def _describe(diagnosis: Diagnosis) -> list[str]:
    table = diagnosis.bias_and_variance().set_index("model").rename_axis(None)
    for name, square in (
        ("correlation", diagnosis.error_correlation()),
        ("disagreement", diagnosis.disagreement()),
    ):
        table[name] = square.mask(np.eye(len(square), dtype=bool)).mean()
    return [
        "",
        *table.to_string(float_format="{:#.4g}".format, na_rep="").splitlines(),
        "",
        f"From {counted(len(diagnosis.resamples), 'resample')} (budget.trials), each two fits on disjoint "
        f"halves of a fold's training rows. The error is the {diagnosis.error_name}.",
        "The last two columns are means over the other members: of the correlation of errors, and of the "
        f"{diagnosis.disagreement_name}.",
    ]
