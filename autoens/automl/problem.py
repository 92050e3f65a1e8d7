"""From a table to a problem: typed, encoded, checked and split. Bad input ends here, before training."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from autoens.automl.tables import read
from autoens.config.data import DataSettings
from autoens.config.settings import Settings
from autoens.data import Schema, Target, select
from autoens.data.folds import Structure, group_copies
from autoens.data.frames import as_frame, counted
from autoens.data.truth import Truth
from autoens.ensemble.dataset import Dataset
from autoens.errors import ConfigError, DataError
from autoens.events import Listener, Note
from autoens.features import Table
from autoens.metrics import Metric, choose_metric


@dataclass(frozen=True)
class Labelled:
    """The rows of a table that have a target and a weight above zero."""

    positions: np.ndarray  # in the table
    table: Table
    truth: Truth


@dataclass(frozen=True)
class Problem:
    table: pd.DataFrame
    schema: Schema
    target: Target
    metric: Metric
    rows: Labelled
    groups: np.ndarray  # rows of one group are copies of each other
    data: Dataset
    test: Labelled | None = None

    @cached_property
    def data_hash(self) -> str:
        truth = self.rows.truth
        digest = hashlib.sha256(repr((self.schema.features, self.target.classes)).encode())
        for column in (*self.rows.table.matrix.values.T, truth.y, truth.shares):
            digest.update(column.tobytes())
        return digest.hexdigest()[:16]


def problem_from_files(settings: Settings, listener: Listener) -> Problem:
    data = settings.data
    if data.path is None or data.target is None:
        raise ConfigError(
            "Name a table and its target: data.path=train.csv data.target=COLUMN. Or try experiment=tabular."
        )
    raw = read(data.path, data)
    _tell(listener, raw.notes)
    schema = _infer_schema(raw.frame, data, aside=[data.target])
    column = schema[data.target]
    labels = select(raw.frame, [column.name]).iloc[:, 0]
    target = Target.infer(labels, settings.task, data.positive, column=column)
    _tell(listener, (*schema.notes, *target.notes))
    rows = _label(_Source(raw.frame, labels, _weights(raw.frame, schema, data)), schema, target, listener)
    return _pose(raw.frame, schema, target, rows, settings, listener)


def problem_from_arrays(
    X: Any, y: Any, sample_weight: Any, task: str, settings: Settings, listener: Listener
) -> Problem:
    table = as_frame(X)
    schema = _infer_schema(table, settings.data, aside=[])
    target = Target.infer(y, task, settings.data.positive)
    _tell(listener, (*schema.notes, *target.notes))
    if sample_weight is None:
        weights = _weights(table, schema, settings.data)
    else:
        given = pd.DataFrame({"sample_weight": np.asarray(sample_weight, dtype=float)})
        weights = Schema.infer(given, types={"sample_weight": "number"}).weights(given, "sample_weight")
    rows = _label(_Source(table, y, weights), schema, target, listener)
    return _pose(table, schema, target, rows, settings, listener)


@dataclass(frozen=True)
class _Source:
    table: pd.DataFrame
    labels: Any
    weights: np.ndarray | None


def _infer_schema(table: pd.DataFrame, data: DataSettings, aside: list[str]) -> Schema:
    aside = aside if data.weight is None else [*aside, data.weight]
    return Schema.infer(
        table, aside=aside, ids=data.id, drop=data.drop, types=data.types, missing=data.missing
    )


def _weights(table: pd.DataFrame, schema: Schema, data: DataSettings) -> np.ndarray | None:
    return None if data.weight is None else schema.weights(table, data.weight)


def _label(source: _Source, schema: Schema, target: Target, listener: Listener) -> Labelled:
    matrix, notes = schema.encode(source.table)
    _tell(listener, notes)
    y, weights = target.encode(source.labels), source.weights
    for name, values in (("targets", y), ("weights", weights)):
        if values is not None and len(values) != len(matrix):
            raise DataError(f"There are {counted(len(matrix), 'row')} but {len(values):,} {name}.")
    if weights is not None and not weights.all():
        listener(Note(f"Left out {counted(np.sum(weights == 0), 'row')} with a weight of zero."))
    kept = np.flatnonzero(~np.isnan(y) & (weights is None or weights > 0))
    if len(kept) == 0:
        raise DataError(f"No row has both a value of {target.name!r} and a weight above zero.")
    # With a mean weight of one, penalties and leaf sizes mean what they do without weights.
    scaled = None if weights is None else weights[kept] / weights[kept].mean()
    truth = Truth(y[kept].astype(np.intp if target.classes else np.float64), scaled)
    table = (
        Table(matrix, source.table)
        if len(kept) == len(matrix)
        else Table(matrix[kept], source.table.iloc[kept])
    )
    return Labelled(kept, table, truth)


def _pose(
    table: pd.DataFrame,
    schema: Schema,
    target: Target,
    rows: Labelled,
    settings: Settings,
    listener: Listener,
) -> Problem:
    metric = choose_metric(settings.metric, target.task)
    groups = group_copies(rows.table.matrix.values, settings.seed)
    if copies := len(groups) - len(np.unique(groups)):
        listener(Note(f"Each copy of a row shares the fold of its original: {counted(copies, 'row')}."))
    rows.table.structure = Structure(groups)
    folds = rows.table.structure.folds(rows.truth.strata, settings.validation.folds, settings.seed)
    data = Dataset(rows.table, rows.truth, folds)
    if target.classes:
        _check_classes(data, target, listener)
    _tell(listener, _describe(data, schema, target, metric))
    test = _read_test(settings.data, schema, target, listener)
    if test:
        _check_scorable(test.truth, target, metric)
    return Problem(table, schema, target, metric, rows, groups, data, test)


def _check_classes(data: Dataset, target: Target, listener: Listener) -> None:
    if weightless := np.setdiff1d(np.arange(len(target.classes)), data.truth.y).tolist():
        raise DataError(f"Every row of class {target.classes[weightless[0]]!r} has a weight of zero.")
    if len(np.unique(data.validated_truth.y)) < 2:
        raise DataError(f"The target {target.name!r} needs two classes with at least two distinct rows each.")
    if unscored := len(data.truth.y) - len(data.validated):
        listener(
            Note(f"Learning from, but not scoring, {counted(unscored, 'row')} of classes too rare to split.")
        )


def _check_scorable(test: Truth, target: Target, metric: Metric) -> None:
    classes = len(target.classes)
    guess = np.broadcast_to(1 / classes, (len(test.y), classes)) if classes else test.y
    if np.isnan(metric.score(test.y, guess, test.weight)):
        raise DataError(f"data.test_path: {metric.name} needs more than one value of {target.name!r}.")


def _describe(data: Dataset, schema: Schema, target: Target, metric: Metric) -> list[str]:
    counts = Counter(column.role for column in schema.features)
    roles = ", ".join(f"{role} {count:,}" for role, count in counts.most_common())
    task = f"Task: {target.task} (task)"
    if target.positive is not None:
        task += f", with the positive class {target.classes[target.positive]!r} (data.positive)"
    elif target.classes:
        task += f", with {len(target.classes)} classes"
    return [
        f"Learning {target.name!r} from {counted(len(data.truth.y), 'row')} and "
        f"{counted(len(schema.features), 'column')}. Types: {roles} (data.types).",
        f"{task}.",
        f"Metric: {metric.name} (metric). Folds: {len(data.folds)} (validation.folds).",
    ]


def _read_test(data: DataSettings, schema: Schema, target: Target, listener: Listener) -> Labelled | None:
    if data.test_path is None:
        return None
    notes: list[Any] = []
    try:
        raw = read(data.test_path, data, schema)
        labels = select(raw.frame, [target.name]).iloc[:, 0]
        test = _label(
            _Source(raw.frame, labels, _weights(raw.frame, schema, data)), schema, target, notes.append
        )
    except DataError as error:
        raise DataError(f"data.test_path: {error}") from error
    texts = [*raw.notes, *(note.text for note in notes)]
    if unscored := len(raw.frame) - len(test.positions):
        texts.append(f"Scoring all but {counted(unscored, 'row')}, which lack a target or a weight.")
    _tell(listener, (f"data.test_path: {text}" for text in texts))
    return test


def _tell(listener: Listener, notes: Iterable[str]) -> None:
    for note in notes:
        listener(Note(note))
