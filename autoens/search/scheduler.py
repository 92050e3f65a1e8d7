"""Decide which candidate runs next, and for how long.

Under a clock, candidates start as others end, and learners share the seconds. With no clock,
they are proposed in batches and recorded in order, and learners share the trials: nothing then
depends on timing, so the result is the same for any number of workers.
"""

import math
import statistics
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from autoens.config.settings import Settings
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFit, CrossFitter, Limits
from autoens.ensemble.member import Candidate
from autoens.errors import AutoensError
from autoens.events import Listener, Note, TrialFinished
from autoens.metrics import Metric
from autoens.search.record import Finalist, Record
from autoens.search.space import moved_starts
from autoens.search.tuner import Proposal, Tuner

_LARGEST_SHARE = 0.25  # of all work, for one candidate of a learner that has more to try
_SMALLEST_CHARGE = 0.005  # of all work, for any trial, or a cheap learner would flood the search
_FIRST_MODEL_SECONDS = 0.4  # granted to the first candidate, even where the budget is spent
_SHORTEST_SECONDS = 0.05  # that are worth starting a candidate for


@dataclass(frozen=True)
class _Running:
    tuner: Tuner
    proposal: Proposal
    candidate: Candidate
    expected_seconds: float
    future: Future[CrossFit]


class Search:
    """`reserve` says how many seconds before the deadline to stop, given the finalists so far."""

    def __init__(
        self,
        settings: Settings,
        fitter: CrossFitter,
        metric: Metric,
        deadline: Deadline,
        reserve: Callable[[Record], float],
        listener: Listener,
    ) -> None:
        self._settings, self._fitter, self._metric = settings, fitter, metric
        self._deadline, self._reserve, self._listener = Deadline(within=deadline), reserve, listener
        self._record = Record(settings.search.keep)
        self._tuners = [
            Tuner(name, learner, settings.search, self._seed(name))
            for name, learner in settings.learners.items()
        ]
        self._baseline = (
            Tuner("baseline", settings.baseline, settings.search, 0) if settings.baseline else None
        )
        self._timed = settings.budget.seconds is not None
        # A candidate's first fold runs alone, so several must be under way to keep every worker busy.
        self._width = fitter.workers.count // 2 + 1 if self._timed else settings.search.batch
        self._total_work = max(self._seconds_left(), _FIRST_MODEL_SECONDS) * fitter.workers.count
        self._running: list[_Running] = []
        self._since_best = 0

    def run(self) -> Record:
        for tuner in self._tuners:
            if names := moved_starts(tuner.learner):
                self._listener(Note(f"{tuner.name} starts within its search space for {', '.join(names)}."))
        # These threads only hand folds to the workers and wait for them.
        with ThreadPoolExecutor(self._width, thread_name_prefix="autoens-candidate") as drivers:
            try:
                while self._launch(drivers):
                    self._collect()
            finally:
                self._deadline.cancel()
        self._conclude()
        return self._record

    def _launch(self, drivers: ThreadPoolExecutor) -> bool:
        """Fill the free places. Gives whether anything is running."""
        while len(self._running) < self._width and (tuner := self._next_tuner()):
            required = self._proposed == 0
            if proposal := tuner.ask():
                limits = self._limits(tuner, required)
                allowance = limits.fold_seconds * len(self._fitter.data.folds)
                name = tuner.name if tuner is self._baseline else f"{tuner.name}_{proposal.number}"
                params = tuner.fit_to_time(proposal.params, allowance)
                candidate = Candidate(name, tuner.learner.kind, params, self._seed(name))
                future = drivers.submit(
                    self._fitter, candidate, limits, partial(tuner.should_prune, proposal)
                )
                expected = statistics.mean(tuner.costs) if tuner.costs else allowance
                self._running.append(_Running(tuner, proposal, candidate, expected, future))
        return bool(self._running)

    def _next_tuner(self) -> Tuner | None:
        if self._proposed == 0:
            return self._tuners[0]
        if self._seconds_left() < _SHORTEST_SECONDS:
            return None
        if self._baseline and self._baseline.proposed == 0:
            return self._baseline
        if self._proposed == self._settings.budget.trials or self._stalled:
            return None
        able = [tuner for tuner in self._tuners if tuner.has_more and self._can_finish(tuner)]
        return min(able, key=lambda tuner: self._spent(tuner) / tuner.learner.share, default=None)

    def _spent(self, tuner: Tuner) -> float:
        if not self._timed:
            return tuner.proposed
        costs = [*tuner.costs, *(each.expected_seconds for each in self._running if each.tuner is tuner)]
        return sum(max(cost, _SMALLEST_CHARGE * self._total_work) for cost in costs)

    def _can_finish(self, tuner: Tuner) -> bool:
        """A fit can hurry, so half of what the cheapest one took is enough."""
        return min(tuner.costs, default=0) / 2 < self._seconds_left() * self._fitter.workers.count

    def _limits(self, tuner: Tuner, required: bool) -> Limits:
        if not self._timed:
            return Limits(self._deadline, required=required)
        everyone = [*self._tuners, *filter(None, [self._baseline])]
        share = tuner.learner.share / sum(each.learner.share for each in everyone)
        if tuner.has_more and not tuner.starved and self._settings.budget.trials != 1:
            share = min(share, _LARGEST_SHARE)
        folds, left = len(self._fitter.data.folds), max(self._seconds_left(), _SHORTEST_SECONDS)
        if required and left < _FIRST_MODEL_SECONDS:
            return Limits(Deadline(_FIRST_MODEL_SECONDS), required=True)
        waves = 1 + math.ceil((folds - 1) * self._width / self._fitter.workers.count)
        fold_seconds = min(share * self._total_work / folds, left / waves)
        return Limits(Deadline(left, within=self._deadline), fold_seconds, required, tuner is self._baseline)

    def _collect(self) -> None:
        futures = [each.future for each in self._running]
        done, _ = wait(futures, return_when="FIRST_COMPLETED" if self._timed else "ALL_COMPLETED")
        for each in [each for each in self._running if each.future in done]:
            self._running.remove(each)
            self._enter(each, each.future.result())

    def _enter(self, ended: _Running, result: CrossFit) -> None:
        record, best_before = self._record, self._record.best
        trial = self._describe(ended, result)
        error = None if trial.score is None else self._metric.error(trial.score)
        ended.tuner.tell(ended.proposal, result, error)
        if result.member and result.predictions is not None and error is not None:
            is_start = ended.proposal.is_start
            finalist = Finalist(
                trial, result.member, result.predictions, error, result.predict_seconds, is_start
            )
            if ended.tuner is self._baseline:
                record.baseline = finalist
            else:
                record.admit(finalist)
        if not self._stalled:
            self._since_best = self._since_best + 1 if record.best is best_before else 0
        record.trials.append(trial)
        self._listener(replace(trial, best_score=record.best.trial.score if record.best else None))

    def _describe(self, ended: _Running, result: CrossFit) -> TrialFinished:
        score, detail = None, result.detail
        if result.member and result.predictions is not None:
            truth = self._fitter.data.validated_truth[np.arange(len(result.predictions))]
            score = self._metric.score(truth.y, result.predictions, truth.weight)
            fitted, folds = len(result.member.estimators), len(self._fitter.data.folds)
            remarks = {"stopped by the clock": result.cut_short, f"{fitted} of {folds} folds": fitted < folds}
            detail = ", ".join(remark for remark, holds in remarks.items() if holds)
        return TrialFinished(
            ended.candidate.name,
            ended.tuner.name,
            ended.candidate.params,
            result.status,
            result.seconds,
            score=score,
            rounds=result.rounds,
            detail=detail,
        )

    def _conclude(self) -> None:
        if not self._record.finalists:
            first = next(trial for trial in self._record.trials if trial.name != "baseline")
            raise AutoensError(
                f"No candidate could be fitted. The first, {first.name}: {first.detail or first.status}"
            )
        if self._stalled:
            patience = self._settings.search.patience
            self._listener(
                Note(f"Stopped early, as {patience} trials found nothing better (search.patience).")
            )
        finalists = self._record.finalists
        wanted_more = self._proposed != self._settings.budget.trials and any(t.has_more for t in self._tuners)
        if self._timed and ((len(finalists) == 1 and wanted_more) or all(f.trial.detail for f in finalists)):
            self._listener(Note("The budget was too short for a real search. Raise budget.seconds."))

    @property
    def _proposed(self) -> int:
        return sum(tuner.proposed for tuner in self._tuners)

    @property
    def _stalled(self) -> bool:
        return self._settings.budget.trials is None and self._since_best >= self._settings.search.patience

    def _seconds_left(self) -> float:
        return self._deadline.remaining() - self._reserve(self._record)

    def _seed(self, name: str) -> int:
        return zlib.crc32(name.encode(), self._settings.seed)
