"""The rows of a table that can be learned from or scored."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from autoens.automl.tables import read
from autoens.config.data import DataSettings
from autoens.data import Schema, Target, select
from autoens.data.frames import counted
from autoens.data.truth import Truth
from autoens.errors import DataError
from autoens.features import Table


@dataclass(frozen=True)
class Source:
    table: pd.DataFrame
    labels: Any
    weights: np.ndarray | None


@dataclass(frozen=True)
class Labelled:
    """The rows of a table that have a target and a weight above zero."""

    positions: np.ndarray  # in the table
    table: Table
    truth: Truth
    notes: tuple[str, ...] = ()


def read_weights(table: pd.DataFrame, schema: Schema, data: DataSettings) -> np.ndarray | None:
    return None if data.weight is None else schema.weights(table, data.weight)


def label(source: Source, schema: Schema, target: Target) -> Labelled:
    matrix, notes = schema.encode(source.table)
    y, weights = target.encode(source.labels), source.weights
    for name, values in (("targets", y), ("weights", weights)):
        if values is not None and len(values) != len(matrix):
            raise DataError(f"There are {counted(len(matrix), 'row')} but {len(values):,} {name}.")
    if weights is not None and not weights.all():
        notes = (*notes, f"Left out {counted(np.sum(weights == 0), 'row')} with a weight of zero.")
    kept = np.flatnonzero(~np.isnan(y) & (weights is None or weights > 0))
    if len(kept) == 0:
        raise DataError(f"No row has both a value of {target.name!r} and a weight above zero.")
    # With a mean weight of one, penalties and leaf sizes mean what they do without weights.
    scaled = None if weights is None else weights[kept] / weights[kept].mean()
    truth = Truth(y[kept].astype(np.intp if target.classes else np.float64), scaled)
    if len(kept) == len(matrix):
        return Labelled(kept, Table(matrix, source.table), truth, notes)
    return Labelled(kept, Table(matrix[kept], source.table.iloc[kept]), truth, notes)


def read_test(path: str, data: DataSettings, schema: Schema, target: Target) -> Labelled:
    try:
        raw = read(path, data, schema)
        labels = select(raw.frame, [target.name]).iloc[:, 0]
        test = label(Source(raw.frame, labels, read_weights(raw.frame, schema, data)), schema, target)
    except DataError as error:
        raise DataError(f"data.test_path: {error}") from error
    notes = [*raw.notes, *test.notes]
    if unscored := len(raw.frame) - len(test.positions):
        notes.append(f"Scoring all but {counted(unscored, 'row')}, which lack a target or a weight.")
    return Labelled(test.positions, test.table, test.truth, tuple(f"data.test_path: {n}" for n in notes))
