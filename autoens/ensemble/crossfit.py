"""Fit one candidate on every fold, and predict each row from the fold that did not see it."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from autoens.deadline import Deadline
from autoens.ensemble.building import build
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.member import Candidate, Member
from autoens.ensemble.rounds import pool_rounds
from autoens.events import Status
from autoens.execution import Workers
from autoens.features import Table
from autoens.learners.members import fit_member, is_boosted, predict_member, was_hurried
from autoens.metrics import Loss

_FITTING_PART = 0.85  # of the time left; the rest is for predicting
_OVERRUN = 2.0  # times its allowance, after which a fold that cannot stop early is given up
_GRACE_SECONDS = 0.25
_CHUNK_ROWS = 1024  # predicted between two looks at the clock


@dataclass(frozen=True)
class Limits:
    deadline: Deadline = field(default_factory=Deadline)
    fold_seconds: float = math.inf  # a fit stops growing after this long
    required: bool = False  # hurry, but never give up: the run has no other model
    fewer_folds: bool = False  # where time is short, finish the first folds rather than hurry them all


@dataclass
class CrossFit:
    """How a candidate fared. Only a complete one has a member and predictions."""

    status: Status = "complete"
    detail: str = ""
    seconds: float = 0.0
    predict_seconds: float = 0.0  # the part of `seconds` that went on predicting every row once
    cut_short: bool = False
    rounds: int | None = None
    member: Member | None = None
    predictions: np.ndarray | None = None  # for the validated rows of the folds that were fitted


@dataclass(frozen=True)
class _FoldFit:
    estimator: Any
    predictions: np.ndarray | None  # a boosted fit predicts later, when its last round is known
    loss: float
    seconds: float
    predict_seconds: float = 0.0


@dataclass(frozen=True)
class CrossFitter:
    data: Dataset
    loss: Loss
    workers: Workers

    def __call__(
        self, candidate: Candidate, limits: Limits, prune: Callable[[float], bool] = lambda loss: False
    ) -> CrossFit:
        """The first fold runs alone, and `prune` judges its loss; then the others run side by side."""
        result, started = CrossFit(), time.perf_counter()
        count = len(self.data.folds)
        allowance = count * limits.fold_seconds
        if limits.fewer_folds:
            limits = replace(limits, fold_seconds=allowance)
        try:
            fits = self._run_folds(candidate, [0], limits)
            if prune(fits[0].loss):
                return CrossFit("pruned", seconds=fits[0].seconds)
            if limits.fewer_folds:
                affordable = 1 if was_hurried(fits[0].estimator) else allowance / fits[0].seconds
                count = int(np.clip(affordable, 1, count))
                limits = replace(limits, fold_seconds=_OVERRUN * allowance / count)
            fits += self._run_folds(candidate, range(1, count), limits)
            self._gather(candidate, fits, result)
        except TimeoutError:
            return CrossFit("timed out", seconds=time.perf_counter() - started)
        except Exception as error:  # whatever a learner raises costs only its own candidate
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            return CrossFit("failed", cause, time.perf_counter() - started)
        return result

    def _run_folds(self, candidate: Candidate, indices: Sequence[int], limits: Limits) -> list[_FoldFit]:
        futures = [self.workers.pool.submit(self._fit_fold, candidate, index, limits) for index in indices]
        patience = math.inf if limits.required else limits.deadline.remaining() + _GRACE_SECONDS
        wait(futures, None if patience == math.inf else patience, return_when="FIRST_EXCEPTION")
        for future in futures:
            future.cancel()
        for future in futures:  # a fold's own error says more than its siblings' cancellation
            if future.done() and not future.cancelled():
                future.result()
        if not all(future.done() and not future.cancelled() for future in futures):
            raise TimeoutError
        return [future.result() for future in futures]

    def _fit_fold(self, candidate: Candidate, index: int, limits: Limits) -> _FoldFit:
        train, valid = self.data.split(index)
        started = time.perf_counter()
        give_up = Deadline() if limits.required else Deadline(_OVERRUN * limits.fold_seconds, limits.deadline)
        if give_up.expired():
            raise TimeoutError
        seed = int(np.random.SeedSequence([candidate.seed, index]).generate_state(1)[0] >> 1)
        estimator = build(candidate.kind, candidate.params, train.truth.classify, seed)
        fit_member(estimator, train, self._fit_deadline(index, limits), valid)
        fitted = time.perf_counter()
        if is_boosted(estimator):
            return _FoldFit(estimator, None, float(np.min(estimator.validation_losses_)), fitted - started)
        predictions = _predict_rows(estimator, valid.table, give_up)
        loss, now = self.loss(valid.truth.y, predictions, valid.truth.weight), time.perf_counter()
        return _FoldFit(estimator, predictions, loss, now - started, now - fitted)

    def _fit_deadline(self, index: int, limits: Limits) -> Deadline:
        """The fold's allowance, less where waiting for a worker has eaten the later folds' time."""
        waves = math.ceil((len(self.data.folds) - max(index, 1)) / self.workers.count) + (index == 0)
        fair = _FITTING_PART * limits.deadline.remaining() / waves
        return Deadline(min(limits.fold_seconds, fair), within=limits.deadline)

    def _gather(self, candidate: Candidate, fits: list[_FoldFit], result: CrossFit) -> None:
        started = time.perf_counter()
        estimators = tuple(fit.estimator for fit in fits)
        if is_boosted(estimators[0]):
            result.rounds = pool_rounds(estimators)
        parts = [
            _predict_rows(fit.estimator, self.data.split(index)[1].table, Deadline())
            if fit.predictions is None
            else fit.predictions
            for index, fit in enumerate(fits)
        ]
        result.member = Member(candidate, estimators, result.rounds)
        result.predictions = self.data.out_of_fold(parts)
        result.cut_short = any(map(was_hurried, estimators))
        late = time.perf_counter() - started
        result.seconds = late + sum(fit.seconds for fit in fits)
        result.predict_seconds = late + sum(fit.predict_seconds for fit in fits)


def _predict_rows(estimator: Any, table: Table, deadline: Deadline) -> np.ndarray:
    chunks = []
    for start in range(0, len(table), _CHUNK_ROWS):
        if start and deadline.expired():
            raise TimeoutError
        chunks.append(predict_member(estimator, table[start : start + _CHUNK_ROWS]))
    predictions = np.concatenate(chunks)
    if not np.isfinite(predictions).all():
        raise FloatingPointError("the predictions hold NaN or infinity")
    # Probabilities take half the memory as float32; amounts may need all their digits.
    return predictions.astype(np.float32 if predictions.ndim == 2 else np.float64)
