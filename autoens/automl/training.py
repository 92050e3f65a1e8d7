"""Search, combine, refit, decide, estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from autoens.automl.alternatives import Alternative, estimate_others
from autoens.automl.collapsing import Collapsing
from autoens.automl.combining import combine_finalists
from autoens.automl.deciding import check_decision, finish_model, scorable_out_of_fold
from autoens.automl.estimating import estimate_scores
from autoens.automl.executing import open_executor
from autoens.automl.latency import combine_within_latency
from autoens.automl.outcome import Outcome
from autoens.automl.preparing import prepare_learners
from autoens.automl.problem import Problem
from autoens.automl.reserving import DECIDING_SECONDS, seconds_to_finish
from autoens.config.settings import Settings
from autoens.cores import count_workers
from autoens.deadline import Deadline
from autoens.ensemble.combine import Combined
from autoens.ensemble.crossfit import CrossFitter
from autoens.events import Event, Listener, Note, SearchStarted
from autoens.execution import Workers, open_threads
from autoens.metrics import Metric
from autoens.model import Model
from autoens.search import Cache, Context, Entry, Journal, Plan, Record, Search, Step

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
    notes: list[str] = []

    def tell(event: Event) -> None:
        notes.extend([event.text] if isinstance(event, Note) else [])
        listener(event)

    check_decision(problem, settings)
    settings = prepare_learners(problem, settings, tell)
    stages = _Stages(problem, settings, deadline, tell, around)
    shape = len(problem.data.truth), len(problem.schema.features)
    tell(SearchStarted(problem.target.task, problem.metric.name, *shape, problem.data_hash))
    with open_executor(settings, problem.data, deadline, tell) as open_workers:
        with open_workers() as workers:
            estimating = workers.pool.submit(estimate_others, problem, settings)
            record, others = stages.search(workers), estimating.result()
        # Afresh: a fit that overran may still hold one of the search's threads.
        with open_workers() as workers, open_threads(count_workers(settings.n_jobs)) as here:
            outcome = stages.conclude(record, others, workers, here)
    return replace(outcome, notes=tuple(notes))


@dataclass(frozen=True)
class _Stages:
    problem: Problem
    settings: Settings
    deadline: Deadline
    tell: Listener
    around: Surroundings

    def search(self, workers: Workers) -> Record:
        problem, settings, around = self.problem, self.settings, self.around
        fitter = CrossFitter(problem.data, problem.metric.loss, workers)

        def reserve(record: Record) -> float:
            return around.backlog() + seconds_to_finish(problem, settings, workers.count, record)

        def run(listener: Listener) -> Record:
            context = Context(self.deadline, reserve, listener, around.journal, around.resumed, around.cache)
            return around.search(settings, fitter, problem.metric, context)

        if around.plan:
            return around.plan.replay(settings, fitter, problem.metric, self.tell)
        return around.cache.search(run, self.tell, self.deadline) if around.cache else run(self.tell)

    def conclude(
        self, record: Record, others: tuple[Alternative, ...], workers: Workers, here: Workers
    ) -> Outcome:
        """Refits go to the `workers`, which may be a cluster's. All else runs `here`."""
        problem, settings, around = self.problem, self.settings, self.around
        combined, offered = self._combine(record, here)

        fitter = CrossFitter(problem.data, problem.metric.loss, workers)
        collapse = Collapsing(problem, settings, fitter, self.tell, around.cache)
        limit = Deadline(self.deadline.remaining() - around.backlog() - DECIDING_SECONDS, self.deadline)
        members, refits = collapse([record.finalists[index] for index in combined.used], limit, around.plan)
        model, predictions = finish_model(problem, members, combined, settings, self.tell)

        scorable = partial(scorable_out_of_fold, problem, settings=settings)
        judged, test = _with_decided_baseline(problem, record, scorable), _score_test(problem, model, here)
        scores = estimate_scores(problem, judged, scorable(predictions), test, settings.seed, others)

        steps = [Step.of(finalist) for finalist in (*offered.finalists, record.baseline) if finalist]
        plan = Plan(steps, combined.readings, refits)
        rivals = {name: scorable(each) for name, each in combined.rivals.items()}
        model = model.with_estimate(scores.estimate)
        return Outcome(problem, record, model, predictions, scores, plan=plan, rivals=rivals)

    def _combine(self, record: Record, workers: Workers) -> tuple[Combined, Record]:
        """Also gives the finalists that were on offer, which `budget.latency` may have thinned."""
        problem, settings, plan, offers = self.problem, self.settings, self.around.plan, []

        def combine(offer: Record) -> Combined:
            offers.append(offer)
            limit = Deadline(max(self.deadline.remaining(), _SHORTEST_COMBINING_SECONDS))
            readings = plan.combining if plan else None
            return combine_finalists(problem, offer, settings, limit, workers, self.tell, readings)

        if plan:
            return combine(record), record
        return combine_within_latency(problem, record, settings, combine, self.tell), offers[-1]


def _with_decided_baseline(
    problem: Problem, record: Record, scorable: Callable[[np.ndarray], np.ndarray]
) -> Record:
    """The baseline gets a decision rule too, or the comparison would be unfair."""
    if not (problem.metric.decides and (baseline := record.baseline)):
        return record
    decided, truth = scorable(baseline.predictions), problem.data.validated_truth[: len(baseline.predictions)]
    trial = replace(baseline.trial, score=problem.metric.score(truth.y, decided, truth.weight))
    return replace(record, baseline=replace(baseline, trial=trial, predictions=decided))


def _score_test(problem: Problem, model: Model, workers: Workers) -> float | None:
    if (test := problem.test) is None:
        return None
    predicted = np.concatenate(
        [model.predict_table(block, workers.pool.map) for block in test.table.blocks()]
    )
    predictions = model.scorable(predicted, problem.metric)
    return problem.metric.score(test.truth.y, predictions, test.truth.weight)
