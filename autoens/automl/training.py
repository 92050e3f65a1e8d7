"""Search, combine, estimate."""

from collections.abc import Callable
from functools import partial

from autoens.automl.combining import combine_finalists
from autoens.automl.deciding import finish_model
from autoens.automl.estimating import estimate_scores
from autoens.automl.outcome import Outcome
from autoens.automl.problem import Problem
from autoens.config.settings import Settings
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFitter
from autoens.events import Listener, SearchStarted
from autoens.execution import EXECUTORS, Workers, count_workers
from autoens.model import Model
from autoens.search import Record, Search

# What the search leaves for combining and saving.
_RESERVE_SECONDS = 0.4
_RESERVE_SHARE = 0.03
_SAVED_BYTES_A_SECOND = 80e6  # written, flushed, and copied to MLflow
_SHORTEST_COMBINING_SECONDS = 0.3


def train(
    problem: Problem,
    settings: Settings,
    deadline: Deadline,
    listener: Listener,
    backlog: Callable[[], float] = lambda: 0.0,
) -> Outcome:
    """`backlog` gives the seconds that the caller will need afterwards, beyond saving the model."""
    open_workers = partial(EXECUTORS[settings.executor.kind], count_workers(settings.n_jobs))
    rows, columns = len(problem.data.truth), len(problem.schema.features)
    listener(SearchStarted(problem.target.task, problem.metric.name, rows, columns, problem.data_hash))
    with open_workers() as workers:
        fitter = CrossFitter(problem.data, problem.metric.loss, workers)

        def reserve(record: Record) -> float:
            return backlog() + _seconds_to_finish(problem, settings, workers, record)

        record = Search(settings, fitter, problem.metric, deadline, reserve, listener).run()
    with open_workers() as workers:  # afresh: a fit that overran may still hold one of the search's
        limit = Deadline(max(deadline.remaining(), _SHORTEST_COMBINING_SECONDS))
        combined = combine_finalists(problem, record, settings, limit, workers, listener)
        members = [record.finalists[index].member for index in combined.used]
        model, predictions = finish_model(problem, members, combined, settings, listener)
        scores = estimate_scores(
            problem, record, predictions, _score_test(problem, model, workers), settings.seed
        )
    return Outcome(problem, record, model, predictions, scores)


def _seconds_to_finish(problem: Problem, settings: Settings, workers: Workers, record: Record) -> float:
    seconds = _RESERVE_SECONDS + _RESERVE_SHARE * (settings.budget.seconds or 0)
    # Large members tend to be near-copies of one another, so an ensemble seldom keeps more than one.
    seconds += (
        max((finalist.stored_bytes for finalist in record.finalists), default=0) / _SAVED_BYTES_A_SECOND
    )
    if problem.test is not None:  # each fold's model predicts each test row
        passes = len(problem.data.folds) * len(problem.test.truth) / len(problem.data.validated)
        seconds += passes * sum(finalist.predict_seconds for finalist in record.finalists) / workers.count
    return seconds


def _score_test(problem: Problem, model: Model, workers: Workers) -> float | None:
    if (test := problem.test) is None:
        return None
    return problem.metric.score(
        test.truth.y, model.predict_table(test.table, workers.pool.map), test.truth.weight
    )
