"""Search, combine, refit, decide, estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from autoens.automl.alternatives import estimate_others
from autoens.automl.collapsing import Collapsing, refit_seconds
from autoens.automl.combining import combine_finalists, combining_seconds
from autoens.automl.deciding import check_decision, finish_model, scorable_out_of_fold
from autoens.automl.estimating import estimate_scores
from autoens.automl.latency import combine_within_latency
from autoens.automl.outcome import Outcome
from autoens.automl.preparing import prepare_learners
from autoens.automl.problem import Problem
from autoens.config.settings import Settings
from autoens.deadline import Deadline
from autoens.ensemble.combine import Combined
from autoens.ensemble.crossfit import CrossFitter
from autoens.events import Event, Listener, Note, SearchStarted
from autoens.execution import EXECUTORS, Workers, count_workers
from autoens.metrics import Metric
from autoens.model import Model
from autoens.search import Cache, Context, Entry, Journal, Plan, Record, Search, Step

# What the search leaves for deciding, estimating and saving.
_RESERVE_SECONDS = 0.15
_RESERVE_SHARE = 0.01
_SECONDS_A_PREDICTION = 1.5e-6  # for each validated row and class
_SAVED_BYTES_A_SECOND = 150e6  # written, flushed, and copied to MLflow
_SHORTEST_COMBINING_SECONDS = 0.3


@dataclass(frozen=True)
class Surroundings:
    """What the command line adds to a run."""

    backlog: Callable[[], float] = lambda: 0.0  # the seconds that it needs afterwards, beyond saving
    journal: Journal | None = None
    resumed: Sequence[Entry] = ()
    cache: Cache | None = None
    plan: Plan | None = None  # to replay, in place of a search
    search: Callable[[Settings, CrossFitter, Metric, Context], Record] = lambda *given: Search(*given).run()


def train(
    problem: Problem,
    settings: Settings,
    deadline: Deadline,
    listener: Listener,
    around: Surroundings = Surroundings(),
) -> Outcome:
    check_decision(problem, settings)
    notes, plan = list[str](), around.plan

    def tell(event: Event) -> None:
        notes.extend([event.text] if isinstance(event, Note) else [])
        listener(event)

    settings = prepare_learners(problem, settings, tell)
    open_workers = partial(EXECUTORS[settings.executor.kind], count_workers(settings.n_jobs))
    shape = len(problem.data.truth), len(problem.schema.features)
    tell(SearchStarted(problem.target.task, problem.metric.name, *shape, problem.data_hash))
    with open_workers() as workers:
        others = workers.pool.submit(estimate_others, problem, settings)
        fitter = CrossFitter(problem.data, problem.metric.loss, workers)

        def reserve(record: Record) -> float:
            return around.backlog() + _seconds_to_finish(problem, settings, workers, record)

        def search(listener: Listener) -> Record:
            context = Context(deadline, reserve, listener, around.journal, around.resumed, around.cache)
            return around.search(settings, fitter, problem.metric, context)

        if plan:
            record = plan.replay(settings, fitter, problem.metric, tell)
        else:
            record = around.cache.search(search, tell, deadline) if around.cache else search(tell)
        alternatives = others.result()
    with open_workers() as workers:  # afresh: a fit that overran may still hold one of the search's
        combined, offered = _combine(problem, record, settings, deadline, workers, tell, plan)
        fitter = CrossFitter(problem.data, problem.metric.loss, workers)
        limit = Deadline(deadline.remaining() - around.backlog() - _RESERVE_SECONDS, deadline)
        chosen = [record.finalists[index] for index in combined.used]
        members, refits = Collapsing(problem, settings, fitter, tell, around.cache)(chosen, limit, plan)
        model, predictions = finish_model(problem, members, combined, settings, tell)
        test = _score_test(problem, model, workers)
    scorable = partial(scorable_out_of_fold, problem, settings=settings)
    scores = estimate_scores(
        problem, _decided(problem, record, scorable), scorable(predictions), test, settings.seed, alternatives
    )
    steps = [Step.of(finalist) for finalist in (*offered.finalists, record.baseline) if finalist]
    rivals = {name: scorable(each) for name, each in combined.rivals.items()}
    model = model.with_estimate(scores.estimate)
    return Outcome(
        problem,
        record,
        model,
        predictions,
        scores,
        tuple(notes),
        Plan(steps, combined.readings, refits),
        rivals,
    )


def _combine(
    problem: Problem,
    record: Record,
    settings: Settings,
    deadline: Deadline,
    workers: Workers,
    listener: Listener,
    plan: Plan | None,
) -> tuple[Combined, Record]:
    """Also gives the finalists that were on offer, which `budget.latency` may have thinned."""
    offers = []

    def combine(offer: Record) -> Combined:
        offers.append(offer)
        limit = Deadline(max(deadline.remaining(), _SHORTEST_COMBINING_SECONDS))
        return combine_finalists(
            problem, offer, settings, limit, workers, listener, plan.combining if plan else None
        )

    combined = (
        combine(record) if plan else combine_within_latency(problem, record, settings, combine, listener)
    )
    return combined, offers[-1]


def _decided(problem: Problem, record: Record, scorable: Callable[[np.ndarray], np.ndarray]) -> Record:
    """The baseline gets a decision rule too, or the comparison would be unfair."""
    if not (problem.metric.decides and (baseline := record.baseline)):
        return record
    decided, truth = scorable(baseline.predictions), problem.data.validated_truth[: len(baseline.predictions)]
    trial = replace(baseline.trial, score=problem.metric.score(truth.y, decided, truth.weight))
    return replace(record, baseline=replace(baseline, trial=trial, predictions=decided))


def _seconds_to_finish(problem: Problem, settings: Settings, workers: Workers, record: Record) -> float:
    data, likely = problem.data, list(record.weights)
    seconds = _RESERVE_SECONDS + _RESERVE_SHARE * (settings.budget.seconds or 0)
    seconds += _SECONDS_A_PREDICTION * len(data.validated) * max(1, len(problem.target.classes))
    seconds += combining_seconds(problem, settings, record.finalists)
    seconds += refit_seconds(problem, settings, likely, workers.count)
    seconds += sum(finalist.stored_bytes for finalist in likely) / _SAVED_BYTES_A_SECOND
    if problem.test is not None:  # each fold's model predicts each test row
        passes = len(problem.test.truth) / len(data.folds[0].valid)
        seconds += 1.5 * passes * sum(finalist.predict_seconds for finalist in likely) / workers.count
    return seconds


def _score_test(problem: Problem, model: Model, workers: Workers) -> float | None:
    if (test := problem.test) is None:
        return None
    predictions = model.scorable(model.predict_table(test.table, workers.pool.map), problem.metric)
    return problem.metric.score(test.truth.y, predictions, test.truth.weight)
