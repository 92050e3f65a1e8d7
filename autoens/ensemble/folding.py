"""One candidate's fit on one fold: the unit of work, which runs alike on a thread or in another process."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autoens.booster import compile_kernels
from autoens.deadline import Deadline, Tape
from autoens.ensemble.dataset import Dataset
from autoens.execution.sandbox import Sandbox
from autoens.features import Examples, Table
from autoens.learners.engineered import make_features
from autoens.learners.members import fit_member, is_boosted, predict_member, was_hurried
from autoens.learners.net import compile_net

OVERRUN = 2.0  # times its allowance, after which a fold that cannot stop early is given up
GRACE_SECONDS = 0.25
_LEAST_PATIENCE = 1.0
_CHUNK_ROWS = 32_768  # predicted between two looks at the clock
_LONGEST_SECONDS = 1e7  # a fit with no clock can still be cancelled, and only a finite time can be taped


@dataclass(frozen=True)
class FoldFit:
    estimator: Any
    predictions: np.ndarray | None  # a boosted fit can predict later, when its last round is known
    readings: list[int]  # of the clock, if it shaped the fit
    seconds: float
    predict_seconds: float  # the part of `seconds` that went on `predictions`
    whole_seconds: float = 0.0  # with making its features


@dataclass(frozen=True)
class FoldLimits:
    seconds: float  # after which the fit stops growing
    part: float  # of the time that is left when its features are made, which it may take at most
    required: bool
    replay: Sequence[int] | None

    def seconds_within(self, deadline: Deadline) -> float:
        return min(self.seconds, self.part * deadline.remaining())


@dataclass(frozen=True)
class FoldTask:
    """It names its rows rather than holds them, so that it is cheap to send to where the data is."""

    estimator: Any
    fold: int | None  # None is all rows, with none held out
    limits: FoldLimits
    most_rows: int | None = None
    predicts: bool = True

    def __call__(self, data: Dataset, sandbox: Sandbox, deadline: Deadline) -> FoldFit:
        """On this thread, or for others' code in the sandbox."""
        started, limits = time.perf_counter(), self.limits
        patience = math.inf if limits.required else OVERRUN * limits.seconds
        within = Deadline() if limits.required else deadline
        if within.expired():
            raise TimeoutError
        train, valid = self._rows(data)
        if self.estimator.isolated:
            if limits.required:  # others' code may never end, and the next learner needs time too
                patience = max(deadline.remaining() / 2, _LEAST_PATIENCE)
            arguments = self, train, valid, limits.seconds_within(deadline)
            fit = sandbox.call(_fit_apart, arguments, patience + GRACE_SECONDS, within)
        else:
            make_features(self.estimator, train, valid)
            hurry = Deadline(limits.seconds_within(deadline), deadline)
            fit = _fit(self, train, valid, hurry, Deadline(patience, within))
        return replace(fit, whole_seconds=time.perf_counter() - started)

    def _rows(self, data: Dataset) -> tuple[Examples, Examples]:
        if self.fold is None:
            return data.examples, data.examples[:0]
        return data.sample(self.fold, self.most_rows), data.split(self.fold)[1]


def load_kernels(on_compile: Callable[[], object] = lambda: None) -> None:
    """Ahead of a process's first fit, whose allowance would otherwise pay for it."""
    compile_kernels(on_compile)
    compile_net(on_compile)


def _fit(task: FoldTask, train: Examples, valid: Examples, hurry: Deadline, give_up: Deadline) -> FoldFit:
    started, tape, estimator, replay = time.perf_counter(), Tape(), task.estimator, task.limits.replay
    watched = tape.record(Deadline(_LONGEST_SECONDS, hurry)) if replay is None else Tape.replay(replay)
    fit_member(estimator, train, watched, valid if len(valid) else None)
    fitted, predictions = time.perf_counter(), None
    at_once = task.fold == 0 or not is_boosted(estimator)  # the first fold is judged before the others run
    if task.predicts and len(valid) and at_once:
        predictions = predict_rows(estimator, valid.table, give_up)
    readings, now = list(replay or tape.readings) if was_hurried(estimator) else [], time.perf_counter()
    return FoldFit(estimator, predictions, readings, now - started, now - fitted)


def _fit_apart(task: FoldTask, train: Examples, valid: Examples, seconds: float) -> FoldFit:
    """In the sandbox, whose owner does the giving up."""
    return _fit(task, train, valid, Deadline(seconds), Deadline())


def predict_rows(estimator: Any, table: Table, deadline: Deadline) -> np.ndarray:
    step = _CHUNK_ROWS // 8 if estimator.holds_rows else _CHUNK_ROWS
    chunks = []
    for start in range(0, len(table), step):
        if start and deadline.expired():
            raise TimeoutError
        chunks.append(predict_member(estimator, table if len(table) <= step else table[start : start + step]))
    predictions = np.concatenate(chunks)
    if not np.isfinite(predictions).all():
        raise FloatingPointError("the predictions hold NaN or infinity")
    # Probabilities take half the memory as float32; amounts may need all their digits.
    return predictions.astype(np.float32 if predictions.ndim == 2 else np.float64)
