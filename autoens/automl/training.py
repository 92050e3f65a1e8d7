"""Search, combine, estimate."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import numpy as np

from autoens.automl.outcome import Outcome, Scores
from autoens.automl.problem import Problem
from autoens.config.settings import Settings
from autoens.data.folds import deal
from autoens.deadline import Deadline
from autoens.ensemble.combine import COMBINERS, Combined, combine
from autoens.ensemble.crossfit import CrossFitter
from autoens.events import Listener, SearchStarted
from autoens.execution import EXECUTORS, Workers, count_workers
from autoens.metrics import jackknife
from autoens.model import Model
from autoens.search import Record, Search

# What the search leaves for combining and saving.
_RESERVE_SECONDS = 0.4
_RESERVE_SHARE = 0.03
_SAVED_BYTES_A_SECOND = 80e6  # written, flushed, and copied to MLflow
_SHORTEST_COMBINING_SECONDS = 0.3
_JACKKNIFE_PARTS = 20


def train(
    problem: Problem,
    settings: Settings,
    deadline: Deadline,
    listener: Listener,
    backlog: Callable[[], float] = lambda: 0.0,
) -> Outcome:
    """`backlog` gives the seconds that the caller will need afterwards, beyond saving the model."""
    open_workers = partial(EXECUTORS[settings.executor.kind], count_workers(settings.n_jobs))
    rows, columns = problem.rows.matrix.shape
    listener(SearchStarted(problem.target.task, problem.metric.name, rows, columns, problem.data_hash))
    with open_workers() as workers:
        fitter = CrossFitter(problem.data, problem.metric.loss, workers)

        def reserve(record: Record) -> float:
            return backlog() + _seconds_to_finish(problem, settings, workers, record)

        record = Search(settings, fitter, problem.metric, deadline, reserve, listener).run()
    with open_workers() as workers:  # afresh: a fit that overran may still hold one of the search's
        combined = _combine(problem, record, settings, deadline, workers)
        model = _assemble(problem, record, combined, settings)
        scores = _score(problem, record, combined, _score_test(problem, model, workers), settings.seed)
    return Outcome(problem, record, model, combined.predictions, scores)


def _seconds_to_finish(problem: Problem, settings: Settings, workers: Workers, record: Record) -> float:
    seconds = _RESERVE_SECONDS + _RESERVE_SHARE * (settings.budget.seconds or 0)
    # Large members tend to be near-copies of one another, so an ensemble seldom keeps more than one.
    seconds += (
        max((finalist.member.stored_bytes for finalist in record.finalists), default=0)
        / _SAVED_BYTES_A_SECOND
    )
    if problem.test is not None:  # each fold's model predicts each test row
        passes = len(problem.data.folds) * len(problem.test.matrix) / len(problem.data.validated)
        seconds += passes * sum(finalist.predict_seconds for finalist in record.finalists) / workers.count
    return seconds


def _combine(
    problem: Problem, record: Record, settings: Settings, deadline: Deadline, workers: Workers
) -> Combined:
    options = asdict(settings.ensemble)
    combiner = COMBINERS[options.pop("kind")]
    limit = Deadline(max(deadline.remaining(), _SHORTEST_COMBINING_SECONDS))
    fit = partial(combiner.fit, loss=problem.metric.loss, deadline=limit, **options)
    return combine(fit, [finalist.predictions for finalist in record.finalists], problem.data, workers)


def _assemble(problem: Problem, record: Record, combined: Combined, settings: Settings) -> Model:
    members = tuple(record.finalists[index].member for index in combined.used)
    encoders = {member.view: problem.data.views.encoders[member.view] for member in members}
    ids = tuple(problem.schema[name].name for name in settings.data.id)
    return Model(problem.schema, problem.target, ids, encoders, members, combined.combiner)


def _score_test(problem: Problem, model: Model, workers: Workers) -> float | None:
    if (test := problem.test) is None:
        return None
    return problem.metric.score(
        test.truth.y, model.predict_matrix(test.matrix, workers.pool.map), test.truth.weight
    )


def _score(problem: Problem, record: Record, combined: Combined, test: float | None, seed: int) -> Scores:
    metric, truth = problem.metric, problem.data.validated_truth
    groups = problem.groups[problem.data.validated]

    def parts(count: int) -> np.ndarray:
        return deal(truth.strata[:count], groups[:count], _JACKKNIFE_PARTS, seed)

    def score(predictions: np.ndarray, mask: np.ndarray) -> float:
        rows = np.flatnonzero(mask)
        kept = truth[rows]
        return metric.score(kept.y, predictions[rows], kept.weight)

    estimate = jackknife(partial(score, combined.predictions), parts(len(groups)), metric.bounds)
    if (baseline := record.baseline) is None:
        return Scores(metric.name, estimate, None, None, test)

    def gain(mask: np.ndarray) -> float:
        return metric.error(score(baseline.predictions, mask) - score(combined.predictions, mask))

    # The baseline may have had time for the first folds only, whose rows come first.
    paired = jackknife(gain, parts(len(baseline.predictions)), (-np.inf, np.inf))
    return Scores(metric.name, estimate, baseline.trial.score, paired, test, baseline.trial.detail)
