"""Shapley values of a whole model, which is only ever asked to predict."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from autoens.errors import ModelError
from autoens.explain.coalitions import is_exact, plan_steps
from autoens.explain.mixing import Mixed, one_fold
from autoens.explain.screening import screen
from autoens.features import Table
from autoens.model import Model

_MOST_PLAYERS = 32  # in a wider table, each row's weaker columns play as one
_BATCH_ROWS = 32
_ROUNDING = 1e-6  # of all shares: float32 members give an unused column less than this
_CALL_STEPS, _CALL_CELLS = 6000, 2_000_000  # asked of a model at once


class Shares(NamedTuple):
    """For each row, `base + contributions + pooled` is `explained`."""

    predictions: np.ndarray  # as the model gives them
    explained: np.ndarray  # the amount, or the probability of the positive class, else of the predicted one
    base: np.ndarray  # the mean of the same over the background
    contributions: np.ndarray  # [row, feature]; NaN for a column that was pooled
    pooled: np.ndarray


class Shapley:
    """Where orders are sampled, so are folds: each game asks only one fold's models.

    They differ far less than orders do, so that adds little error, and it divides the time by their number.
    """

    def __init__(self, model: Model, passes: int = 1) -> None:
        if model.background is None:
            raise ModelError("The model holds no background to explain it against. Train it again.")
        self._model, self._width = model, len(model.schema.features)
        self._players, backgrounds = min(self._width, _MOST_PLAYERS), len(model.background.values)
        self._steps = plan_steps(self._players, backgrounds, passes)
        games = np.arange(self._steps.game.max() + 1)
        folds = range(max(len(member.estimators) for member in model.members))[: len(games)]
        self._judges = [model] if is_exact(self._players, passes) else [one_fold(model, at) for at in folds]
        # Each further turn through the background shifts the folds by one, so that its rows meet other folds.
        self._judge_of_game = (games + games // backgrounds) % len(self._judges)
        self._background = model.background.table(model.schema)[games % backgrounds]
        self._extremes = model.background.extremes().table(model.schema)

    def __call__(self, table: Table, mapper: Callable[..., Iterable[Shares]] = map) -> Shares:
        """`mapper` may be a pool's `map`."""
        if len(table) == 0:
            none = np.empty(0)
            return Shares(self._model.predict_table(table), none, none, np.empty((0, self._width)), none)
        steps = len(self._judges) * min(_CALL_STEPS, _CALL_CELLS // self._width)
        size = int(np.clip(steps // len(self._steps.player), 1, _BATCH_ROWS))
        batches = (table[start : start + size] for start in range(0, len(table), size))
        return Shares(*map(np.concatenate, zip(*mapper(self._explain, batches), strict=True)))

    def _explain(self, rows: Table) -> Shares:
        predictions, target = self._model.predict_table(rows), self._model.target
        outputs = np.full(len(rows), target.positive or 0)
        if target.task == "multiclass":
            outputs = self._model.decide(predictions)
        explained, players = _pick(predictions, outputs), self._assign_players(rows, outputs)
        steps, count = self._steps, len(self._steps.player)
        before, after, empty = np.hsplit(self._play(rows, players, outputs), [count, 2 * count])
        shares = np.array([np.bincount(steps.player, gains) for gains in (after - before) * steps.weight])
        base = empty.mean(axis=1)
        shares, pooled = _settle(shares, explained - base)
        contributions = np.take_along_axis(shares, players, axis=1)
        if self._width > self._players:
            contributions[players == self._players - 1] = np.nan
            pooled += shares[:, -1]
        return Shares(predictions, explained, base, contributions, pooled)

    def _play(self, rows: Table, players: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """For each row, the worth of the coalitions before each step, after each, and of the empty ones."""
        distinct = [self._distinct(*each) for each in zip(rows.matrix.values, players, strict=True)]
        swaps, games, places = zip(*distinct, strict=True)
        sizes = np.array([len(each) for each in games])
        row, game, swapped = np.arange(len(rows)).repeat(sizes), np.concatenate(games), np.concatenate(swaps)
        worth = np.empty(len(row))
        for index, judge in enumerate(self._judges):
            if (at := self._judge_of_game[game] == index).any():
                mixed = Mixed(judge.schema, rows[row[at]], self._background[game[at]], swapped[at])
                worth[at] = _pick(judge.predict_table(mixed), outputs[row[at]])
        return worth[np.array(places) + (sizes.cumsum() - sizes)[:, None]]

    def _distinct(self, row: np.ndarray, players: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells to swap and the game of each distinct mixed row, and which of them each coalition is.

        A player whose values the background row shares changes nothing by joining, so costs nothing.
        """
        steps, background = self._steps, self._background.matrix.values
        games = len(background)
        same = (row == background) | (np.isnan(row) & np.isnan(background))
        differing = np.bitwise_or.reduce(np.where(same, 0, 1 << players), axis=1)
        game = np.r_[steps.game, steps.game, np.arange(games)]
        present = np.r_[steps.coalition, steps.coalition | (1 << steps.player), np.zeros(games, np.int64)]
        keys, places = np.unique((differing[game] & ~present) * games + game, return_inverse=True)
        absent, game = np.divmod(keys, games)
        return ((absent[:, None] >> players) & 1).astype(bool), game, places

    def _assign_players(self, rows: Table, outputs: np.ndarray) -> np.ndarray:
        """The player of each cell: its column, or in a wide table that column's rank for this row."""
        if self._width == self._players:
            return np.tile(np.arange(self._width), (len(rows), 1))
        judge, last = self._judges[0], self._players - 1
        actual = _pick(judge.predict_table(rows), outputs)

        def effects(masks: np.ndarray) -> np.ndarray:
            row, group, extreme = np.indices((*masks.shape[:2], len(self._extremes))).reshape(3, -1)
            mixed = Mixed(judge.schema, rows[row], self._extremes[extreme], masks[row, group])
            moved = _pick(judge.predict_table(mixed), outputs[row]) - actual[row]
            return np.abs(moved).reshape(*masks.shape[:2], -1).sum(axis=2)

        players = np.full((len(rows), self._width), last)
        np.put_along_axis(players, screen(effects, len(rows), self._width, last), np.arange(last), axis=1)
        return players


def _pick(predictions: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Each row's amount, or its probability of the class in `outputs`."""
    return predictions.reshape(len(outputs), -1)[np.arange(len(outputs)), outputs].astype(np.float64)


def _settle(shares: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Share out what the sampled folds miss of each total, by size, so that zeros stay zero.

    Also gives what is left, which is all of it for a row whose shares are all zero.
    """
    shares = np.where(np.abs(shares) > _ROUNDING * np.abs(shares).sum(axis=1, keepdims=True), shares, 0)
    sizes, missed = np.abs(shares).sum(axis=1), totals - shares.sum(axis=1)
    settled = shares + np.abs(shares) * (missed / np.where(sizes > 0, sizes, np.inf))[:, None]
    return settled, np.where(sizes > 0, 0, missed)
