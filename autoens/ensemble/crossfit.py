"""Fit one candidate on every fold, and predict each row from the fold that did not see it."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field, replace

import numpy as np

from autoens.deadline import Deadline
from autoens.ensemble.building import build
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.folding import GRACE_SECONDS, OVERRUN, FoldFit, FoldLimits, FoldTask, predict_rows
from autoens.ensemble.member import Candidate, Member, has_pretrained
from autoens.ensemble.resharing import reshared
from autoens.ensemble.rounds import pool_rounds
from autoens.ensemble.spreading import Work, count_parts, fit_in_parts
from autoens.errors import one_line
from autoens.events import Status
from autoens.execution import ClusterLost, Workers
from autoens.learners.members import is_boosted, was_hurried
from autoens.metrics import Loss
from autoens.storing import Stored

_FITTING_PART = 0.85  # of the time left; the rest is for predicting
_LARGE_FITTING_PART = 0.97  # as a large table's holdout is a small share of it
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Limits:
    deadline: Deadline = field(default_factory=Deadline)
    fold_seconds: float = math.inf  # a fit stops growing after this long
    required: bool = False  # hurry, but never give up: the run has no other model
    fewer_folds: bool = False  # where time is short, finish the first folds rather than hurry them all
    replay: Sequence[Sequence[int]] | None = None  # an earlier result's `readings`, in place of the clock

    def of_fold(self, index: int, part: float) -> FoldLimits:
        replay = None if self.replay is None else self.replay[index]
        return FoldLimits(self.fold_seconds, part, self.required, replay)


@dataclass
class CrossFit(Stored):
    """How a candidate fared. Only a complete one has a member and predictions."""

    status: Status = "complete"
    detail: str = ""
    seconds: float = 0.0
    predict_seconds: float = 0.0  # the part of `seconds` that went on predicting every row once
    fold_seconds: float = 0.0  # of one fold's fit, without making its features
    cut_short: bool = False
    first_loss: float | None = None
    rounds: int | None = None
    member: Member | None = None
    predictions: np.ndarray | None = None  # for the validated rows of the folds that were fitted
    readings: Sequence[Sequence[int]] = ()  # of the clock, for each fold that was fitted


@dataclass(frozen=True)
class CrossFitter:
    data: Dataset
    loss: Loss
    workers: Workers

    def __call__(
        self, candidate: Candidate, limits: Limits, prune: Callable[[float, np.ndarray], bool] | None = None
    ) -> CrossFit:
        """The first fold runs alone, and `prune` judges its loss and predictions; then the others run."""
        started = time.perf_counter()
        count = len(self.data.folds if limits.replay is None else limits.replay)
        allowance = count * limits.fold_seconds
        if limits.fewer_folds:
            limits = replace(limits, fold_seconds=allowance)
        try:
            (first,) = self._run_folds(candidate, [0], limits)
            truth = self.data.split(0)[1].truth
            assert first.predictions is not None
            loss = self.loss(truth.y, first.predictions, truth.weight)
            if prune and prune(loss, first.predictions):
                return CrossFit(
                    "pruned",
                    seconds=first.whole_seconds,
                    fold_seconds=first.seconds,
                    cut_short=was_hurried(first.estimator),
                    first_loss=loss,
                )
            if limits.fewer_folds:
                affordable = 1 if was_hurried(first.estimator) else allowance / first.seconds
                count = int(np.clip(affordable, 1, count))
                limits = replace(limits, fold_seconds=OVERRUN * allowance / count)
            fits = [first, *self._run_folds(candidate, range(1, count), limits)]
            return replace(self._gather(candidate, fits), first_loss=loss)
        except ClusterLost:
            raise
        except TimeoutError:
            return CrossFit("timed out", seconds=time.perf_counter() - started)
        except Exception as error:  # whatever a learner raises costs only its own candidate
            return CrossFit("failed", one_line(error), time.perf_counter() - started)

    def run(self, candidate: Candidate, task: FoldTask, deadline: Deadline, fellows: int = 1) -> FoldFit:
        """Where the data is on a cluster, there. A pretrained model is here, so its fits stay here.

        Workers that are idle are shared among the `fellows` that start together, this task included.
        """
        cluster, sandbox = self.workers.cluster, self.workers.sandbox
        if cluster and (cluster.data is not self.data or has_pretrained(candidate.kind, candidate.params)):
            cluster = None

        def here(work: Work) -> FoldFit:
            return work(self.data, sandbox, deadline)

        def on_worker(work: Work) -> FoldFit:
            return cluster.call(work, sandbox, deadline, task.limits.required) if cluster else here(work)

        parts = count_parts(task, (self.workers.count - cluster.busy) // fellows if cluster else 1)
        fit = on_worker(task) if parts == 1 else fit_in_parts(task, parts, on_worker, here)
        return replace(fit, estimator=reshared(fit.estimator)) if cluster else fit

    def _run_folds(self, candidate: Candidate, indices: Sequence[int], limits: Limits) -> list[FoldFit]:
        pool, fellows = self.workers.pool, len(indices)
        futures = [pool.submit(self._fit_fold, candidate, at, limits, fellows) for at in indices]
        grace = None
        try:
            while not (grace and grace.expired()):
                done, waiting = wait(futures, _POLL_SECONDS, return_when="FIRST_EXCEPTION")
                for future in done:
                    future.result()
                if not waiting:
                    return [future.result() for future in futures]
                if grace is None and not limits.required and limits.deadline.expired():
                    grace = Deadline(GRACE_SECONDS)
            raise TimeoutError
        finally:
            for future in futures:
                future.cancel()

    def _fit_fold(self, candidate: Candidate, index: int, limits: Limits, fellows: int) -> FoldFit:
        seed = int(np.random.SeedSequence([candidate.seed, index]).generate_state(1)[0] >> 1)
        estimator = build(candidate.kind, candidate.params, self.data.truth.classify, seed)
        if candidate.threads > 1:
            names = (name for name in estimator.get_params() if name.endswith("n_jobs"))
            estimator.set_params(**dict.fromkeys(names, candidate.threads))
        part = (
            _LARGE_FITTING_PART if self.data.table.is_large and len(self.data.folds) == 1 else _FITTING_PART
        )
        # Where waiting for a worker has eaten the time, each wave of folds still gets its part.
        waves = math.ceil((len(self.data.folds) - max(index, 1)) / self.workers.count) + (index == 0)
        waves = 1 if limits.fewer_folds and index == 0 else waves
        task = FoldTask(estimator, index, limits.of_fold(index, part / waves), candidate.most_rows)
        return self.run(candidate, task, limits.deadline, fellows)

    def _gather(self, candidate: Candidate, fits: list[FoldFit]) -> CrossFit:
        started, estimators = time.perf_counter(), tuple(fit.estimator for fit in fits)
        rounds = pool_rounds(estimators) if is_boosted(estimators[0]) else None
        parts = [
            fit.predictions
            if rounds is None and fit.predictions is not None
            else predict_rows(fit.estimator, self.data.split(index)[1].table, Deadline())
            for index, fit in enumerate(fits)
        ]
        late = time.perf_counter() - started
        return CrossFit(
            seconds=sum(fit.whole_seconds for fit in fits) + late,
            predict_seconds=late if rounds else sum(fit.predict_seconds for fit in fits),
            fold_seconds=sum(fit.seconds for fit in fits) / len(fits),
            cut_short=any(map(was_hurried, estimators)),
            rounds=rounds,
            member=Member(candidate, estimators, rounds),
            predictions=self.data.out_of_fold(parts),
            readings=[fit.readings for fit in fits],
        )
