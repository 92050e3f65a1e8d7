"""How much validation a table and a budget call for."""

import math
from dataclasses import dataclass

# A model of what one fit takes, measured on the booster. It reads no clock, so that a run can be repeated.
_SECONDS_A_CELL = 3e-10  # in one round
_CELLS_A_ROW = 20  # beside its columns
_ROUNDS_A_ROOT_OF_ROWS = 4
_SHORTEST_FIT_SECONDS = 0.08  # what nets and kernels take on the smallest tables

_AMPLE_FITS = 150  # that the budget pays for, on each core
_FEWEST_FITS_FOR_FOLDS = 25
_FEWEST_ROWS_FOR_HOLDOUT = 30_000
_HELD_ROWS = 5000, 50_000
_TINY_TABLE, _SMALL_TABLE = 400, 3000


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
    cells = rows * (columns + _CELLS_A_ROW) * max(1, classes / 2)
    fits = budget_seconds / max(
        _SECONDS_A_CELL * cells * _ROUNDS_A_ROOT_OF_ROWS * math.sqrt(rows), _SHORTEST_FIT_SECONDS
    )
    if fits < _FEWEST_FITS_FOR_FOLDS and rows >= _FEWEST_ROWS_FOR_HOLDOUT:
        fewest, most = _HELD_ROWS
        return Sizing(folds=5, holdout=round(min(max(0.08 * rows, fewest), most) / rows, 2) or 0.01)
    if fits < _AMPLE_FITS or rows >= _SMALL_TABLE:
        return Sizing(folds=5)
    return Sizing(folds=5, repeats=2) if rows < _TINY_TABLE else Sizing(folds=8)
