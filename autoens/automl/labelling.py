"""The rows of a table that can be learned from or scored."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from autoens.automl.tables import read
from autoens.config.data import DataSettings
from autoens.data import Schema, Target, select
from autoens.data.spilled import Spilled
from autoens.data.truth import Truth
from autoens.data.wording import counted
from autoens.errors import DataError
from autoens.features import Table
from autoens.features.large import as_table
from autoens.metrics import Metric


@dataclass(frozen=True)
class Source:
    table: pd.DataFrame
    labels: Any
    weight_column: str | None
    sample_weight: Any = None  # in its place


@dataclass(frozen=True)
class Labelled:
    """The rows of a table that have a target and a weight above zero."""

    positions: np.ndarray  # in the table
    table: Table
    truth: Truth
    notes: tuple[str, ...] = ()


def label(source: Source, schema: Schema, target: Target) -> Labelled:
    cells = source.table
    matrix, notes = schema.encode(cells)
    y = target.encode(source.labels)
    for name, values in (("targets", y), ("weights", source.sample_weight)):
        if values is not None and np.size(values) != len(matrix):
            raise DataError(f"There are {counted(len(matrix), 'row')} but {np.size(values):,} {name}.")
    weights = _read_weights(source, schema, unused=np.isnan(y))
    if weights is not None and not weights.all():
        notes = (*notes, f"Left out {counted(np.sum(weights == 0), 'row')} with a weight of zero.")
    kept = np.flatnonzero(~np.isnan(y) & (weights is None or weights > 0))
    if len(kept) == 0:
        raise DataError(f"No row has both a value of {target.name!r} and a weight above zero.")
    # With a mean weight of one, penalties and leaf sizes mean what they do without weights.
    scaled = None if weights is None else weights[kept] / weights[kept].mean()
    truth = Truth(y[kept].astype(np.intp if target.classes else np.float64), scaled)
    if len(kept) < len(matrix):
        matrix = matrix.only(kept)
        cells = cells.iloc[kept] if isinstance(matrix.values, Spilled) else cells.iloc[kept, :]
    return Labelled(kept, as_table(matrix, cells), truth, notes)


def _read_weights(source: Source, schema: Schema, unused: np.ndarray) -> np.ndarray | None:
    table, name = source.table, source.weight_column
    if source.sample_weight is not None:
        name = "sample_weight"
        table = pd.DataFrame({name: np.ravel(source.sample_weight)})
        schema = Schema.infer(table, types={name: "number"})
    return None if name is None else schema.weights(table, name, unused)


def read_test(path: str, data: DataSettings, schema: Schema, target: Target, metric: Metric) -> Labelled:
    try:
        raw = read(path, data, schema)
        labels = select(raw.frame, [target.name]).iloc[:, 0]
        target.require_at_least(labels, metric.lowest_target, f"metric={metric.name}")
        test = label(Source(raw.frame, labels, data.weight), schema, target)
    except DataError as error:
        raise DataError(f"data.test_path: {error}") from error
    notes = [*raw.notes, *test.notes]
    if unscored := len(raw.frame) - len(test.positions):
        notes.append(f"Scoring all but {counted(unscored, 'row')}, which lack a target or a weight.")
    return Labelled(test.positions, test.table, test.truth, tuple(f"data.test_path: {n}" for n in notes))
