"""How much worse a model predicts rows that it has not seen, when one column is shuffled."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from autoens.deadline import Deadline
from autoens.explain.mixing import Mixed
from autoens.explain.screening import count_levels, screen
from autoens.features import Examples
from autoens.metrics import Loss
from autoens.model import Model

_MOST_MIXED = 60_000  # mixed rows to predict
_MOST_CELLS = 12_000_000  # in them
_MOST_ROWS = 4000  # held-out rows to try
_ROWS_WANTED = 100  # for each column; with less time, fewer columns are measured
_FEWEST_ROWS = 10  # in a batch
_FEWEST_COLUMNS = 16
_PROBE_ROWS = 16, 64, 256  # rising, so that a very slow model shows itself cheaply
_PROBE_CELLS = 100_000
_BATCHES = 5
_UPPER_QUANTILE = 0.975  # of a 95% interval


@dataclass(frozen=True)
class Holdout:
    """A model, and labelled rows on which to try it."""

    model: Model
    examples: Examples

    @property
    def width(self) -> int:
        return len(self.model.schema.features)

    def shuffled(self, rows: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Predictions [1 + mask, row, ...]: as they are, then with each mask's columns from other rows."""
        table, masks = self.examples.table, np.pad(masks, ((1, 0), (0, 0)))
        own = np.tile(rows, len(masks))
        others = (own + rng.integers(1, max(2, len(table)), len(own))) % len(table)
        mixed = Mixed(self.model.schema, table[own], table[others], masks.repeat(len(rows), axis=0))
        predicted = self.model.predict_table(mixed)
        return predicted.reshape(len(masks), len(rows), *predicted.shape[1:]).astype(np.float64)


class _Batch(NamedTuple):
    rises: np.ndarray  # [row, column]: of the loss
    effects: np.ndarray  # [row, column]: how far the prediction moved
    strata: np.ndarray
    weights: np.ndarray


def measure_importance(holdouts: Sequence[Holdout], loss: Loss, deadline: Deadline) -> pd.DataFrame:
    """A line for each column, the most important first. One that was not measured has 0 `rows`.

    `importance` is the rise in the mean loss, between `low` and `high` with 95% confidence. `effect` is
    the mean change in the amount, or the mean probability that moves between classes.
    """
    rng, names = np.random.default_rng(0), [column.name for column in holdouts[0].model.schema.features]
    figures, counts = np.full((len(names), 4), np.nan), np.zeros(len(names), int)
    if affordable := _affordable(holdouts[0], deadline, rng):
        columns, keep = np.arange(len(names)), max(_FEWEST_COLUMNS, affordable // _ROWS_WANTED // 2)
        if 2 * keep < len(names):  # half the time goes to choosing which columns to measure
            affordable //= 2
            columns = _strongest(holdouts[0], keep, affordable, deadline, rng)
        masks = columns[:, None] == np.arange(len(names))
        size = max(_FEWEST_ROWS, min(affordable // (len(masks) + 1), _MOST_ROWS) // _BATCHES)
        if batches := list(_measure(holdouts, masks, size, loss, deadline, rng)):
            measured = _Batch(*map(np.concatenate, zip(*batches, strict=True)))
            all_strata = np.concatenate([each.examples.truth.strata for each in holdouts])
            figures[columns], counts[columns] = _summarise(measured, all_strata), len(measured.weights)
    table = pd.DataFrame(figures, columns=["importance", "low", "high", "effect"]).assign(rows=counts)
    table.insert(0, "column", names)
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _most_mixed(width: int) -> int:
    return min(_MOST_MIXED, _MOST_CELLS // width)


def _affordable(holdout: Holdout, deadline: Deadline, rng: np.random.Generator) -> int:
    """How many mixed rows there is time to predict, or 0 if they are too few to be of use."""
    width, pace = holdout.width, 0.0
    for count in np.minimum(_PROBE_ROWS, _PROBE_CELLS // width + 1):
        if pace and count / pace > deadline.remaining():
            break
        started = time.perf_counter()
        holdout.shuffled(np.arange(count) % len(holdout.examples), np.empty((0, width), bool), rng)
        pace = max(pace, count / (time.perf_counter() - started))
    affordable = int(min(_most_mixed(width), pace * deadline.remaining()))
    return affordable if affordable >= _FEWEST_ROWS * min(width, _FEWEST_COLUMNS) else 0


def _strongest(
    holdout: Holdout, keep: int, affordable: int, deadline: Deadline, rng: np.random.Generator
) -> np.ndarray:
    """Chosen without the target, so the choice does not flatter the losses that are measured next."""
    count = max(2, affordable // (2 * keep * count_levels(holdout.width, keep)))

    def effects(masks: np.ndarray) -> np.ndarray:
        if deadline.expired():
            return np.zeros(masks.shape[:2])
        rows = _rare_first(holdout.examples.truth.strata, rng)[:count]
        return _movement(holdout.shuffled(rows, masks[0], rng)).mean(axis=1)[None]

    return screen(effects, 1, holdout.width, keep)[0]


def _measure(
    holdouts: Sequence[Holdout],
    masks: np.ndarray,
    size: int,
    loss: Loss,
    deadline: Deadline,
    rng: np.random.Generator,
) -> Iterator[_Batch]:
    """Batches of rows from each holdout in turn, while there is time for another like the last."""
    orders = [_rare_first(each.examples.truth.strata, rng) for each in holdouts]
    left, seconds = min(_MOST_ROWS, _most_mixed(masks.shape[1]) // len(masks)), 0.0
    for start in range(0, max(map(len, orders)), size):
        for holdout, order in zip(holdouts, orders, strict=True):
            if left <= 0 or deadline.remaining() <= seconds:
                return
            if len(rows := order[start : start + size]):
                started, truth = time.perf_counter(), holdout.examples.truth[rows]
                predicted = holdout.shuffled(rows, masks, rng)
                losses = np.array([loss.penalty(loss.residual(truth.y, each)) for each in predicted])
                rises = losses[1:] - losses[0]
                yield _Batch(rises.T, _movement(predicted).T, truth.strata, truth.weight_or_ones)
                left, seconds = left - len(rows), time.perf_counter() - started


def _rare_first(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random order that favours rare classes, as most of the loss is theirs. Weights undo it later."""
    return np.argsort(rng.random(len(strata)) * np.sqrt(np.bincount(strata))[strata])


def _movement(predicted: np.ndarray) -> np.ndarray:
    """What one class loses another gains, so the sum over classes counts it twice."""
    change = np.abs(predicted[1:] - predicted[0])
    return change.sum(axis=2) / 2 if change.ndim == 3 else change


def _summarise(measured: _Batch, all_strata: np.ndarray) -> np.ndarray:
    """[column, (importance, low, high, effect)], with each class weighted back to its share of all rows."""
    rises, effects, strata, weights = measured
    weights = weights * (np.bincount(all_strata)[strata] / np.bincount(strata)[strata])
    shares, freedom = weights / weights.sum(), max(1, len(weights) - 1)
    mean = shares @ rises
    error = np.sqrt(np.square(shares) @ np.square(rises - mean) * len(weights) / freedom)
    margin = stdtrit(freedom, _UPPER_QUANTILE) * error
    return np.column_stack([mean, mean - margin, mean + margin, shares @ effects])
