"""Category levels ranked by their mean target, after which a forest cuts them like numbers.

This is done once a tree: ranking them anew in every tiny leaf would overfit.
"""

from typing import Any

import numpy as np

from autoens.booster.encoding import BLANK
from autoens.booster.forest.workspace import ROW_WEIGHT, TARGET
from autoens.booster.native.arithmetic import mix
from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import lanes_of, load, store

UNRANKED = 0  # the blank, and the levels that this tree never saw
_PRIOR_ROWS = 10  # pull a rare level's mean towards the table's


@routine
def rank_levels(work: Any, rows: np.ndarray, key: int) -> None:
    by_row, columns, sums = work.table.by_row, work.table.category_columns, work.level_sums
    if columns.size == 0:
        return
    total_weight = total = 0.0
    for row in rows:
        weight, target = work.samples[row, ROW_WEIGHT], work.samples[row, TARGET]
        if work.values.shape[1] > 1:  # classes have no order, so each tree gives them random scores
            target = mix(key, int(target)) / 2.0**63
        entry = lanes_of((weight, weight * target))
        total_weight, total = total_weight + weight, total + weight * target
        for at in range(columns.size):
            cell = at, by_row[row, columns[at]], 0
            store(sums, cell, load(sums, cell, 2) + entry)
    for at, column in enumerate(columns):
        _rank(sums[at][: work.table.n_codes[column]], total / total_weight, work.ranks[column])


@inlined
def _rank(sums: np.ndarray, mean: float, ranks: np.ndarray) -> None:
    """Ranks count from 1, and an unranked code counts no others, since its mean is NaN. Clears `sums`."""
    for code in range(sums.shape[0]):
        weight, total = sums[code, 0], sums[code, 1]
        seen = weight > 0 and code != BLANK
        sums[code, 1] = (total - mean * weight) / (weight + _PRIOR_ROWS) if seen else np.nan
    for code in range(sums.shape[0]):
        rank = 0
        for other in range(sums.shape[0]):
            rank += (sums[other, 1] < sums[code, 1]) | ((sums[other, 1] == sums[code, 1]) & (other <= code))
        ranks[code] = rank
    ranks[sums.shape[0] :] = UNRANKED
    sums[:] = 0
