"""One candidate's fit on one fold: the unit of work, which runs alike on a thread or in another process."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.deadline import Deadline, Tape
from autoens.features import Examples, Table
from autoens.learners.members import fit_member, is_boosted, predict_member, was_hurried

_CHUNK_ROWS = 32_768  # predicted between two looks at the clock
_LONGEST_SECONDS = 1e7  # a fit with no clock can still be cancelled, and only a finite time can be taped


@dataclass(frozen=True)
class FoldFit:
    estimator: Any
    predictions: np.ndarray | None  # a boosted fit can predict later, when its last round is known
    readings: list[int]  # of the clock, if it shaped the fit
    seconds: float
    predict_seconds: float  # the part of `seconds` that went on `predictions`


@dataclass(frozen=True)
class FoldTask:
    estimator: Any
    train: Examples
    valid: Examples
    must_predict: bool = True
    replay: Sequence[int] | None = None


def fit_fold(task: FoldTask, deadline: Deadline, give_up: Deadline) -> FoldFit:
    started, tape, estimator = time.perf_counter(), Tape(), task.estimator
    live = Deadline(_LONGEST_SECONDS, within=deadline)
    watched = tape.record(live) if task.replay is None else Tape.replay(task.replay)
    fit_member(estimator, task.train, watched, task.valid if len(task.valid) else None)
    fitted, predictions = time.perf_counter(), None
    if len(task.valid) and (task.must_predict or not is_boosted(estimator)):
        predictions = predict_rows(estimator, task.valid.table, give_up)
    readings, now = list(task.replay or tape.readings) if was_hurried(estimator) else [], time.perf_counter()
    return FoldFit(estimator, predictions, readings, now - started, now - fitted)


def fit_fold_apart(task: FoldTask, seconds: float) -> FoldFit:
    """In the sandbox, whose owner does the giving up."""
    return fit_fold(task, Deadline(seconds), Deadline())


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
