"""A Shapley value is a weighted sum of what a player adds to coalitions. These are the terms of that sum.

A coalition is a set of bits: the players that keep the row's values while the others take a background row's.
"""

import math
from typing import NamedTuple

import numpy as np

_EXACT_COALITIONS = 32  # for each background row and pass
_ORDERS = 16  # of the players in each pass; each is walked forwards and backwards


class Steps(NamedTuple):
    """`player` joins `coalition` in `game`. The games take the background rows in turn."""

    game: np.ndarray
    coalition: np.ndarray
    player: np.ndarray
    weight: np.ndarray


def is_exact(players: int, passes: int) -> bool:
    return 2**players <= _EXACT_COALITIONS * passes


def plan_steps(players: int, backgrounds: int, passes: int) -> Steps:
    if is_exact(players, passes):
        return _every_step(players, backgrounds)
    return _sampled_steps(players, backgrounds * math.ceil(_ORDERS * passes / backgrounds))


def _every_step(players: int, backgrounds: int) -> Steps:
    game, coalition, player = np.indices((backgrounds, 2**players, players)).reshape(3, -1)
    outside = (coalition >> player) & 1 == 0
    by_size = np.array([1 / (players * math.comb(players - 1, size)) for size in range(players)])
    weight = by_size[np.bitwise_count(coalition[outside])] / backgrounds
    return Steps(game[outside], coalition[outside], player[outside], weight)


def _sampled_steps(players: int, games: int) -> Steps:
    """Along any order the steps add up to the whole. With its reverse, they are exact for pairs of players.

    The seed is fixed, so that a row's reasons depend on nothing but the row and the model.
    """
    orders = np.random.default_rng(0).random((games, players)).argsort(axis=1)
    walks = np.concatenate([orders, orders[:, ::-1]])
    before = (1 << walks).cumsum(axis=1) - (1 << walks)
    weight = np.full(walks.size, 1 / len(walks))
    return Steps(np.tile(np.arange(games), 2).repeat(players), before.ravel(), walks.ravel(), weight)
