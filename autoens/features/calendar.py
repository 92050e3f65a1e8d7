"""The parts of dates, and the days between them."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from autoens.data.matrix import Matrix
from autoens.features.large import as_table
from autoens.features.table import Table
from autoens.storing import Stored

_MOST_COMPARED = 6
_FARTHEST_DAY = 1e7


@dataclass(frozen=True, eq=False)
class Calendar(Stored):
    """Its view is a table, so the further columns are binned and scaled once for all folds."""

    kept: np.ndarray  # those of `_parts` that vary, and are not the date itself

    blockwise = True

    @classmethod
    def fit(cls, matrix: Matrix) -> Self:
        if not matrix.dates:
            return cls(np.empty(0, np.intp))
        parts, dates = _parts(matrix), matrix.values[:, matrix.dates].T
        varies = np.fmin.reduce(parts) < np.fmax.reduce(parts)
        new = [not any(np.array_equal(part, date, equal_nan=True) for date in dates) for part in parts.T]
        return cls(np.flatnonzero(varies & new))

    @property
    def adds_columns(self) -> bool:
        return len(self.kept) > 0

    def transform(self, matrix: Matrix) -> Table:
        return as_table(matrix.extend_by(lambda rows: _parts(rows)[:, self.kept]))


def _parts(matrix: Matrix) -> np.ndarray:
    moments = matrix.values[:, matrix.dates]
    whole = np.floor(moments)
    days = np.nan_to_num(whole).clip(-_FARTHEST_DAY, _FARTHEST_DAY).astype(np.int64).astype("datetime64[D]")
    months, years = days.astype("datetime64[M]"), days.astype("datetime64[Y]")
    counted = [(days - months).astype(float), (days - years).astype(float), (months - years).astype(float)]
    blank = whole * 0
    hour, weekday = np.round((moments - whole) * 24, 3), (whole + 3) % 7
    pairs = combinations(moments.T[:_MOST_COMPARED], 2)
    gaps = [(later - earlier)[:, None] for earlier, later in pairs]
    return np.hstack([whole, hour, weekday, *(part + blank for part in counted), *gaps])
