"""How much validation a table and a budget call for."""

import math
import time
from dataclasses import dataclass

import numpy as np

from autoens.booster import compile_kernels
from autoens.data.limits import SMALL_TABLE
from autoens.deadline import Deadline
from autoens.ensemble.building import build
from autoens.features import Examples
from autoens.learners.members import fit_member
from autoens.search.costs import cells

# A model of what one fit takes, measured on the booster. It reads no clock, so that a run can be repeated.
_SECONDS_A_CELL = 3e-10  # in one round
_ROUNDS_A_ROOT_OF_ROWS = 4
_SHORTEST_FIT_SECONDS = 0.08  # what nets and kernels take on the smallest tables

_AMPLE_FITS = 150  # that the budget pays for, on each core
_FEWEST_FITS_FOR_FOLDS = 25
_FEWEST_ROWS_FOR_HOLDOUT = 30_000
_HELD_SHARE, _HELD_ROWS = 0.08, (5000, 50_000)
_TINY_TABLE = 400

# On a large table, the model is checked against a fit on a sample.
_PROBE = {"n_estimators": 300, "learning_rate": 0.25, "early_stopping_rounds": 10}
_PROBE_CELLS, _USUAL_RATE = 3_000_000, 0.04
_LARGEST_ERROR = 8  # of the model, as a factor
_LARGE_HELD_SHARES = 0.02, 0.1
_HELD_OF_RARE_CLASS = 1000  # rows, or stopping and blending would go by chance


@dataclass(frozen=True)
class Sizing:
    folds: int
    repeats: int = 1
    holdout: float | None = None  # the share of rows in one validation set, in place of folds


def choose_validation(rows: int, columns: int, classes: int, budget_seconds: float | None) -> Sizing:
    """More folds let each model see more rows, which a small table needs. Each also slows predicting.

    `classes` is zero for amounts.
    """
    if budget_seconds is None:
        return Sizing(folds=5)
    fits = budget_seconds / max(_fit_seconds(rows, columns, classes), _SHORTEST_FIT_SECONDS)
    if fits < _FEWEST_FITS_FOR_FOLDS and rows >= _FEWEST_ROWS_FOR_HOLDOUT:
        fewest, most = _HELD_ROWS
        return Sizing(folds=5, holdout=round(min(max(_HELD_SHARE * rows, fewest), most) / rows, 2) or 0.01)
    if fits < _AMPLE_FITS or rows >= SMALL_TABLE:
        return Sizing(folds=5)
    return Sizing(folds=5, repeats=2) if rows < _TINY_TABLE else Sizing(folds=8)


def least_holdout(strata: np.ndarray) -> float:
    """For a large table, whose candidates differ by little."""
    rare = len(strata) - np.bincount(strata).max()  # none, for amounts
    return round(float(np.clip(_HELD_OF_RARE_CLASS / (rare or math.inf), *_LARGE_HELD_SHARES)), 2)


def measured_budget(examples: Examples, columns: int, classes: int, seconds: float) -> float:
    """What these seconds are worth to `choose_validation`, by how long a fit takes here, on this table.

    Nothing is measured where no answer would make folds affordable.
    """
    if _LARGEST_ERROR * seconds < _FEWEST_FITS_FOR_FOLDS * _fit_seconds(len(examples), columns, classes):
        return seconds
    size = min(int(_PROBE_CELLS / cells(1, columns) / max(1, classes / 2)), len(examples))
    sample = examples[np.sort(np.random.default_rng(0).choice(len(examples), size, replace=False))]
    if np.ptp(sample.truth.y) == 0 or len(sample.table.matrix) < SMALL_TABLE:
        return seconds
    compile_kernels()
    booster, started = build("booster", _PROBE, sample.truth.classify, seed=0), time.thread_time()
    fit_member(booster, sample, Deadline())
    measured = (time.thread_time() - started) * _PROBE["learning_rate"] / _USUAL_RATE
    # In powers of two, so that runs on one machine mostly agree.
    speed = 2.0 ** round(math.log2(_fit_seconds(size, columns, classes) / measured))
    return seconds * float(np.clip(speed, 1 / _LARGEST_ERROR, _LARGEST_ERROR))


def _fit_seconds(rows: int, columns: int, classes: int) -> float:
    work = cells(rows, columns) * max(1, classes / 2)
    return _SECONDS_A_CELL * work * _ROUNDS_A_ROOT_OF_ROWS * math.sqrt(rows)
