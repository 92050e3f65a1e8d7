"""The made-up rows that an explanation compares a row with."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from autoens.data import Schema
from autoens.data.frames import as_frame
from autoens.data.matrix import Matrix
from autoens.features import Examples, Table
from autoens.storing import Stored

_ROWS = 16
_FEWEST_BEHIND_A_ROW = 10
_SAMPLE_CELLS = 400_000


@dataclass(frozen=True, eq=False)
class Background(Stored):
    """Each column holds its own evenly spaced quantiles, and free text is blank: no row is a real one."""

    values: np.ndarray  # [row, feature]
    cells: list[list[Any]]  # [feature][row]: the same values, as the user spelled them

    @classmethod
    def fit(cls, schema: Schema, examples: Examples, seed: int) -> Self:
        rng, table, width = np.random.default_rng(seed), examples.table, len(schema.features)
        sample = rng.permutation(len(examples))[: max(_SAMPLE_CELLS // width, _ROWS * _FEWEST_BEHIND_A_ROW)]
        sample = sample[np.argsort(examples.truth.y[sample], kind="stable")]
        values = table.matrix.values[sample]
        count = int(np.clip(len(sample) // _FEWEST_BEHIND_A_ROW, 1, _ROWS))
        band, steps = len(sample) / count, np.arange(count)[:, None]
        quantiles = np.argsort(values, axis=0)[((steps[:, 0] + 0.5) * band).astype(int)]
        # Each cell takes its rank from another row of one band of the target, so that columns which
        # rise with the target still rise together.
        drawn = np.take_along_axis(values, ((steps + rng.random((count, width))) * band).astype(int), axis=0)
        ranks = np.lexsort((rng.random(drawn.shape), drawn), axis=0).argsort(axis=0)
        chosen = np.take_along_axis(quantiles, ranks, axis=0)
        values = np.take_along_axis(values, chosen, axis=0)
        values[:, list(table.matrix.texts)] = np.nan
        frame = as_frame(table.source)
        cells = [
            list(map(_plain, frame.iloc[:, position].array[rows], column))
            for position, rows, column in zip(
                schema.positions(frame), sample[chosen].T, values.T, strict=True
            )
        ]
        return cls(values, cells)

    def extremes(self) -> Self:
        """Two rows, of each column's lowest and highest value. Any row differs from at least one."""
        ends = np.argsort(self.values, axis=0)[[0, -1]]
        cells = [[column[at] for at in rows] for column, rows in zip(self.cells, ends.T, strict=True)]
        return type(self)(np.take_along_axis(self.values, ends, axis=0), cells)

    def table(self, schema: Schema) -> Table:
        features = list(enumerate(schema.features))
        dates = tuple(at for at, column in features if column.role == "date")
        texts = {
            at: np.full(len(self.values), "", object) for at, column in features if column.role == "text"
        }
        source = pd.DataFrame(self.cells, [column.name for column in schema.features], dtype=object).T
        return Table(
            Matrix(self.values, schema.categorical, dates, texts), source.reindex(columns=schema.names)
        )


def _plain(cell: Any, value: float) -> Any:
    if np.isnan(value):
        return None
    if isinstance(cell, np.number | np.bool_):
        return cell.item()
    return cell if isinstance(cell, str | int | float) else str(cell)
