"""Shapley values of a whole model, which is only ever asked to predict."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from autoens.errors import ModelError
from autoens.explain.coalitions import plan_steps
from autoens.explain.mixing import Mixed
from autoens.explain.screening import screen
from autoens.features import Table
from autoens.model import Model

MOST_PLAYERS = 32  # in a wider table, each row's weaker columns play as one
_BATCH_STEPS = 6000
_BATCH_CELLS = 2_000_000


class Shares(NamedTuple):
    """For each row, `base + contributions + pooled` is `explained`."""

    predictions: np.ndarray  # as the model gives them
    explained: np.ndarray  # the amount, or the probability of the positive class, else of the predicted one
    base: np.ndarray  # the mean of the same over the background
    contributions: np.ndarray  # [row, feature]; NaN for a column that was pooled
    pooled: np.ndarray


class Shapley:
    def __init__(self, model: Model, passes: int = 1) -> None:
        if model.background is None:
            raise ModelError("The model holds no background to explain it against. Train it again.")
        self._model, self._width = model, len(model.schema.features)
        self._background = model.background.table(model.schema)
        self._extremes = model.background.extremes().table(model.schema)
        self._players = min(self._width, MOST_PLAYERS)
        self._steps = plan_steps(self._players, len(self._background), passes)

    def __call__(self, table: Table, mapper: Callable[..., Iterable[Shares]] = map) -> Shares:
        """`mapper` may be a pool's `map`."""
        if len(table) == 0:
            nothing = np.empty(0)
            return Shares(
                self._model.predict_table(table), nothing, nothing, np.empty((0, self._width)), nothing
            )
        size = max(1, min(_BATCH_STEPS, _BATCH_CELLS // self._width) // len(self._steps.player))
        batches = (table[start : start + size] for start in range(0, len(table), size))
        return Shares(*map(np.concatenate, zip(*mapper(self._explain, batches), strict=True)))

    def _explain(self, rows: Table) -> Shares:
        players, steps, count = self._cast(rows), self._steps, len(self._background)
        predicted, places = self._play(rows, players)
        predictions = predicted[places[:, -1]]
        outputs = self._explained_outputs(predictions)
        worth = predicted.reshape(len(predicted), -1)[places, outputs[:, None]].astype(np.float64)
        before, after = np.hsplit(worth[:, : -count - 1], 2)
        shares = np.array([np.bincount(steps.player, gains) for gains in (after - before) * steps.weight])
        contributions, pooled = np.take_along_axis(shares, players, axis=1), np.zeros(len(rows))
        if self._width > self._players:
            contributions[players == self._players - 1], pooled[:] = np.nan, shares[:, -1]
        return Shares(
            predictions, worth[:, -1], worth[:, -count - 1 : -1].mean(axis=1), contributions, pooled
        )

    def _play(self, rows: Table, players: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Predictions for every distinct mixed row, and for each row where its coalitions are among them."""
        games = [self._distinct(*each) for each in zip(rows.matrix.values, players, strict=True)]
        swapped, against, places = zip(*games, strict=True)
        sizes = np.array([len(each) for each in against])
        own, other = rows[np.arange(len(rows)).repeat(sizes)], self._background[np.concatenate(against)]
        mixed = Mixed(self._model.schema, own, other, np.concatenate(swapped))
        return self._model.predict_table(mixed), np.array(places) + (sizes.cumsum() - sizes)[:, None]

    def _distinct(self, row: np.ndarray, players: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The coalitions before and after each step, the empty ones, and last the full one, without repeats.

        A player whose values the background row shares changes nothing by joining, so costs nothing.
        """
        steps, background, everyone = self._steps, self._background.matrix.values, 2**self._players - 1
        count = len(background)
        same = (row == background) | (np.isnan(row) & np.isnan(background))
        differing = np.bitwise_or.reduce(np.where(same, 0, 1 << players), axis=1)
        against = np.concatenate([steps.against, steps.against, np.arange(count), [0]])
        joined = steps.coalition | 1 << steps.player
        absent = ~np.concatenate([steps.coalition, joined, np.zeros(count, np.int64), [everyone]])
        absent &= differing[against]
        keys, places = np.unique(np.where(absent == 0, 0, absent * count + against), return_inverse=True)
        return (keys[:, None] // count >> players & 1).astype(bool), keys % count, places

    def _cast(self, rows: Table) -> np.ndarray:
        """The player of each cell: its column, or in a wide table that column's rank for this row."""
        if self._width == self._players:
            return np.tile(np.arange(self._width), (len(rows), 1))
        predictions = self._model.predict_table(rows)
        outputs = self._explained_outputs(predictions)
        actual = predictions.reshape(len(rows), -1)[np.arange(len(rows)), outputs]

        def effects(masks: np.ndarray) -> np.ndarray:
            row, group, extreme = np.indices((*masks.shape[:2], len(self._extremes))).reshape(3, -1)
            mixed = Mixed(self._model.schema, rows[row], self._extremes[extreme], masks[row, group])
            moved = self._model.predict_table(mixed).reshape(len(row), -1)[np.arange(len(row)), outputs[row]]
            return np.abs(moved - actual[row]).reshape(*masks.shape[:2], -1).sum(axis=2)

        last = self._players - 1
        players = np.full((len(rows), self._width), last)
        np.put_along_axis(players, screen(effects, len(rows), self._width, last), np.arange(last), axis=1)
        return players

    def _explained_outputs(self, predictions: np.ndarray) -> np.ndarray:
        target = self._model.target
        if target.task == "multiclass":
            return self._model.decide(predictions)
        return np.full(len(predictions), target.positive or 0)
