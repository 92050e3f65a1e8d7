"""Signs that rows are not independent: copies, repeated entities, and an order in time."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from autoens.data.column import Column
from autoens.data.inference import CODE, ID_NAME, is_whole
from autoens.data.matrix import Matrix
from autoens.data.text import words
from autoens.sketch import ODD

# Repeated rows count as copies where they are this much more common than chance makes them.
EXCESS_OF_COPIES = 3  # times what chance gives
_FEWEST_COPIES = 0.01  # of all rows
_CROWD = 20  # rows alike whose targets differ: a common kind of row, such as an empty form

_ENTITY_NAME = re.compile(
    r"(customer|client|user|patient|subject|person|member|account|student|employee|household|session|device"
    r"|kunde|kunden) ?(no|nr|nbr|num|number|nummer|key|code|name)?"
)
_TIME_NAME = re.compile(
    r"\b(time|timestamp|date|period|year|quarter|month|week|day|datum|jahr|monat|woche|année|mois|año|mes)\b"
)
_BIRTH_NAME = re.compile(r"birth|born|\bdob\b|geburt|naissance|nacimiento")
_SAMPLE_ROWS, _PAIRS, _MOST_CANDIDATES = 20_000, 300, 60
_MOST_COMPARISONS = 10_000  # of a candidate with another column
_FEWEST_ENTITIES, _FEWEST_TIMES = 20, 5
_FEWEST_RETURNS = 0.05  # of all rows, that are not their entity's first
# Shares of pairs of rows that agree in a column: by chance for the first two, and within an entity.
_COMMON_VALUES, _VARIED, _FIXED = 0.1, 0.75, 0.95
_MOSTLY_SORTED, _SORTED = 0.6, 0.9  # rises less falls, as a share of both
_MOST_BLANK_TIMES, _DISTINCT_VISITS = 0.05, 0.99  # of all rows


def find_copies(matrix: Matrix, y: np.ndarray, seed: int) -> np.ndarray | None:
    """A group for each row, shared only by copies: a copy in another fold would give the answer away.

    A table with few distinct rows repeats them by nature, and new rows will repeat them too, so there
    nothing is a copy. Shuffling each column shows how many repeats are natural.
    """
    texts = [pd.factorize(text)[0].astype(float) for text in matrix.texts.values()]
    hashes, rows = _hash_rows(chain(matrix.values.T, texts)), len(matrix)
    if (repeats := rows - _count_distinct(hashes)) <= _FEWEST_COPIES * rows:
        return None
    order = np.random.default_rng(seed).permutation(rows)
    # One shuffle, entered at another place for each column, parts the columns as well as many would.
    shuffled = (column[np.roll(order, at)] for at, column in enumerate(chain(matrix.values.T, texts)))
    if repeats <= EXCESS_OF_COPIES * (rows - _count_distinct(_hash_rows(shuffled))):
        return None
    groups, one_target = pd.factorize(hashes)[0], np.empty(rows, y.dtype)
    one_target[groups] = y
    crowds = (np.bincount(groups) > _CROWD) & (np.bincount(groups, y != one_target[groups]) > 0)
    return pd.factorize(np.where(crowds[groups], rows + np.arange(rows), groups))[0]


def _hash_rows(columns: Iterable[np.ndarray]) -> np.ndarray:
    hashes: Any = np.uint64(0)
    for column in columns:
        hashes ^= (column + 0.0).view(np.uint64)  # adding zero makes -0.0 into 0.0
        hashes ^= hashes >> np.uint64(32)
        hashes *= ODD
    return hashes


def _count_distinct(hashes: np.ndarray) -> int:
    """By sorting, which takes a fraction of a hash table's memory."""
    ordered = np.sort(hashes)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def find_entity(features: Sequence[Column], matrix: Matrix, y: np.ndarray, seed: int) -> int | None:
    """The column that tells whose row it is, where many rows share an owner.

    It has many values, none of them common. And it is named as an id, or it fixes other columns, as a
    customer fixes a birth date and a region.
    """
    random = np.random.default_rng(seed)
    rows = random.permutation(len(y))[:_SAMPLE_ROWS]
    named = [_names_entity(column) for column in features]
    able = [at for at, column in enumerate(features) if column.role in ("number", "category", "text")]
    able.sort(key=lambda at: (not named[at], features[at].role == "number"))
    by_chance = _agreement(matrix, y, random.choice(rows, (2, _PAIRS))).mean(axis=0)
    found = []
    for at in able[: int(np.clip(_MOST_COMPARISONS / len(features), 3, _MOST_CANDIDATES))]:
        values = pd.factorize(matrix.texts[at][rows])[0] if at in matrix.texts else matrix.values[rows, at]
        if (by_chance[at] > _COMMON_VALUES and at not in matrix.texts) or not is_whole(values):
            continue
        order = np.argsort(values)
        steps = np.diff(values[order])
        places = random.permutation(np.flatnonzero(steps == 0))[:_PAIRS]
        same = _agreement(matrix, y, rows[order[np.stack([places, places + 1])]])
        same = same[~same.all(axis=1)]  # copies agree in everything, and show nothing
        distinct = np.count_nonzero(steps > 0) + 1
        if distinct < _FEWEST_ENTITIES or len(same) < _FEWEST_ENTITIES:
            continue
        fixed = np.count_nonzero(np.delete((same.mean(axis=0) > _FIXED) & (by_chance < _VARIED), at))
        if (named[at] or fixed >= (1 if features[at].role == "category" else 3)) and _repeats(matrix, at):
            found.append((named[at], distinct, at))
    return max(found)[-1] if found else None


def _repeats(matrix: Matrix, at: int) -> bool:
    filled = matrix.texts.get(at, matrix.values[:, at])[~np.isnan(matrix.values[:, at])]
    return len(filled) - len(pd.unique(filled)) >= _FEWEST_RETURNS * len(matrix)


def _names_entity(column: Column) -> bool:
    coded = any(CODE.fullmatch(level) and len(level) > 2 for level in column.levels[:50])
    return bool(ID_NAME.search(column.name) or _ENTITY_NAME.fullmatch(words(column.name)) or coded)


def _agreement(matrix: Matrix, y: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each pair of rows, whether it agrees in each column and in the target."""
    first, second = (np.column_stack([matrix.values[rows], y[rows]]) for rows in pairs)
    return (first == second) | (np.isnan(first) & np.isnan(second))


def find_time(features: Sequence[Column], matrix: Matrix, entities: np.ndarray | None) -> int | None:
    """The column that tells when each row was recorded.

    That is a date, unless it belongs to the entity, as a date of joining does. A number must be named as a
    time, and either rise down the table or tell apart the rows of each entity.
    """
    found = []
    for at, column in enumerate(features):
        name = words(column.name)
        times = matrix.values[:, at]
        dated = column.role == "date" or (column.role == "number" and _spell_dates(times))
        if _BIRTH_NAME.search(name) or not (dated or (column.role == "number" and _TIME_NAME.search(name))):
            continue
        if np.isnan(times).mean() > _MOST_BLANK_TIMES or len(pd.unique(times)) < _FEWEST_TIMES:
            continue
        steps = np.diff(times)
        rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
        ordered = abs(rises - falls) / (rises + falls or 1)
        visits = 0 if entities is None else _count_distinct(_hash_rows([entities, times]))
        if entities is not None and visits == len(pd.unique(entities)) and ordered < _SORTED:
            continue
        if dated or ordered > _MOSTLY_SORTED or visits > _DISTINCT_VISITS * len(times):
            found.append((dated, ordered, at))
    return max(found)[-1] if found else None


def _spell_dates(numbers: np.ndarray) -> bool:
    """Whether all are months such as 202403, or days such as 20240328."""
    if not 190_000 < numbers[0] < 21_000_000 or not is_whole(numbers):
        return False
    months = numbers // 100 if numbers[0] > 1e7 else numbers
    return bool(((months > 190_000) & (months < 210_000) & ((months - 1) % 100 < 12)).all())
