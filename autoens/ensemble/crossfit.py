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
from autoens.ensemble.folding import FoldFit, FoldTask, fit_fold, fit_fold_apart, predict_rows
from autoens.ensemble.member import Candidate, Member
from autoens.ensemble.rounds import pool_rounds
from autoens.events import Status
from autoens.execution import Workers
from autoens.learners.engineered import make_features
from autoens.learners.members import is_boosted, was_hurried
from autoens.metrics import Loss
from autoens.storing import Stored

_FITTING_PART = 0.85  # of the time left; the rest is for predicting
_OVERRUN = 2.0  # times its allowance, after which a fold that cannot stop early is given up
_GRACE_SECONDS = 0.25
_LEAST_PATIENCE = 1.0
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Limits:
    deadline: Deadline = field(default_factory=Deadline)
    fold_seconds: float = math.inf  # a fit stops growing after this long
    required: bool = False  # hurry, but never give up: the run has no other model
    fewer_folds: bool = False  # where time is short, finish the first folds rather than hurry them all
    replay: Sequence[Sequence[int]] | None = None  # an earlier result's `readings`, in place of the clock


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
        started, spent = time.perf_counter(), list[float]()
        count = len(self.data.folds if limits.replay is None else limits.replay)
        allowance = count * limits.fold_seconds
        if limits.fewer_folds:
            limits = replace(limits, fold_seconds=allowance)
        try:
            (first,) = self._run_folds(candidate, [0], limits, spent)
            truth = self.data.split(0)[1].truth
            assert first.predictions is not None
            loss = self.loss(truth.y, first.predictions, truth.weight)
            if prune and prune(loss, first.predictions):
                return CrossFit(
                    "pruned",
                    seconds=sum(spent),
                    fold_seconds=first.seconds,
                    cut_short=was_hurried(first.estimator),
                    first_loss=loss,
                )
            if limits.fewer_folds:
                count = int(
                    np.clip(1 if was_hurried(first.estimator) else allowance / first.seconds, 1, count)
                )
                limits = replace(limits, fold_seconds=_OVERRUN * allowance / count)
            fits = [first, *self._run_folds(candidate, range(1, count), limits, spent)]
            return replace(self._gather(candidate, fits, sum(spent)), first_loss=loss)
        except TimeoutError:
            return CrossFit("timed out", seconds=time.perf_counter() - started)
        except Exception as error:  # whatever a learner raises costs only its own candidate
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            return CrossFit("failed", cause, time.perf_counter() - started)

    def run(self, task: FoldTask, seconds: Callable[[], float], limits: Limits) -> FoldFit:
        """On this thread, or for others' code in the sandbox. `seconds` is asked when the fit can begin."""
        patience = math.inf if limits.required else _OVERRUN * limits.fold_seconds
        within = Deadline() if limits.required else limits.deadline
        if within.expired():
            raise TimeoutError
        if task.estimator.isolated:
            if limits.required:  # others' code may never end, and the next learner needs time too
                patience = max(limits.deadline.remaining() / 2, _LEAST_PATIENCE)
            return self.workers.sandbox.call(
                fit_fold_apart, (task, seconds()), patience + _GRACE_SECONDS, within
            )
        make_features(task.estimator, task.train, task.valid)
        return fit_fold(task, Deadline(seconds(), limits.deadline), Deadline(patience, within))

    def _run_folds(
        self, candidate: Candidate, indices: Sequence[int], limits: Limits, spent: list[float]
    ) -> list[FoldFit]:
        futures = [self.workers.pool.submit(self._fit_fold, candidate, at, limits, spent) for at in indices]
        grace = None
        try:
            while not (grace and grace.expired()):
                done, waiting = wait(futures, _POLL_SECONDS, return_when="FIRST_EXCEPTION")
                for future in done:
                    future.result()
                if not waiting:
                    return [future.result() for future in futures]
                if grace is None and not limits.required and limits.deadline.expired():
                    grace = Deadline(_GRACE_SECONDS)
            raise TimeoutError
        finally:
            for future in futures:
                future.cancel()

    def _fit_fold(self, candidate: Candidate, index: int, limits: Limits, spent: list[float]) -> FoldFit:
        def seconds() -> float:
            """The fold's allowance, less where waiting for a worker has eaten the later folds' time."""
            waves = math.ceil((len(self.data.folds) - max(index, 1)) / self.workers.count) + (index == 0)
            waves = 1 if limits.fewer_folds and index == 0 else waves
            return min(limits.fold_seconds, _FITTING_PART * limits.deadline.remaining() / waves)

        started = time.perf_counter()
        train, valid = self.data.sample(index, candidate.most_rows), self.data.split(index)[1]
        seed = int(np.random.SeedSequence([candidate.seed, index]).generate_state(1)[0] >> 1)
        estimator = build(candidate.kind, candidate.params, train.truth.classify, seed)
        replay = None if limits.replay is None else limits.replay[index]
        fit = self.run(FoldTask(estimator, train, valid, index == 0, replay), seconds, limits)
        spent.append(time.perf_counter() - started)
        return fit

    def _gather(self, candidate: Candidate, fits: list[FoldFit], seconds: float) -> CrossFit:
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
            seconds=seconds + late,
            predict_seconds=late if rounds else sum(fit.predict_seconds for fit in fits),
            fold_seconds=sum(fit.seconds for fit in fits) / len(fits),
            cut_short=any(map(was_hurried, estimators)),
            rounds=rounds,
            member=Member(candidate, estimators, rounds),
            predictions=self.data.out_of_fold(parts),
            readings=[fit.readings for fit in fits],
        )
