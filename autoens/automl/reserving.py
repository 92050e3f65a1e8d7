"""What the search must leave of the budget, for the stages after it."""

from autoens.automl.collapsing import refit_seconds
from autoens.automl.combining import combining_seconds
from autoens.automl.problem import Problem
from autoens.config.settings import Settings
from autoens.cores import count_workers
from autoens.search import Record

DECIDING_SECONDS = 0.15  # for calibrating, estimating and saving, on the smallest table
_BUDGET_SHARE = 0.01
_SECONDS_A_PREDICTION = 1.5e-6  # for each validated row and class
_SAVED_BYTES_A_SECOND = 150e6  # written, flushed, and copied to MLflow
_TEST_MARGIN = 1.5


def seconds_to_finish(problem: Problem, settings: Settings, workers: int, record: Record) -> float:
    """The members are taken to be those of the search's quick blend."""
    data, likely = problem.data, list(record.weights)
    seconds = DECIDING_SECONDS + _BUDGET_SHARE * (settings.budget.seconds or 0)
    seconds += _SECONDS_A_PREDICTION * len(data.validated) * max(1, len(problem.target.classes))
    seconds += combining_seconds(problem, settings, record.finalists)
    seconds += refit_seconds(problem, settings, likely, workers)
    seconds += sum(finalist.stored_bytes for finalist in likely) / _SAVED_BYTES_A_SECOND
    if problem.test is not None:  # each fold's model predicts each test row
        passes = len(problem.test.truth) / len(data.folds[0].valid)
        work = passes * sum(finalist.predict_seconds for finalist in likely)
        seconds += _TEST_MARGIN * work / count_workers(settings.n_jobs)
    return seconds
