"""From a table to a problem: typed, encoded, audited and split. Bad input ends here, before training."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from autoens.automl.labelling import Labelled, Source, label, read_test
from autoens.automl.tables import read
from autoens.automl.validation import Validation, plan_validation
from autoens.config.settings import Settings
from autoens.data import Schema, Target, select
from autoens.data.audit import LEFT_OUT, Finding, audit_columns
from autoens.data.frames import as_frame, as_series, locate
from autoens.data.lazy import LargeFrame
from autoens.data.limits import is_large
from autoens.data.schema import left_out_note
from autoens.data.text import normalised
from autoens.data.truth import Truth
from autoens.data.wording import counted, listing
from autoens.ensemble.dataset import Dataset
from autoens.errors import ConfigError, DataError
from autoens.events import Listener, Note
from autoens.features.large import as_table
from autoens.metrics import Metric, choose_metric
from autoens.sketch import Sketch

_NAMES_SHOWN = 40  # for each role
_SEEN = "data.test_path shares many rows with the training table, so its score is too hopeful."


@dataclass(frozen=True)
class Problem:
    table: pd.DataFrame
    schema: Schema
    target: Target
    metric: Metric
    rows: Labelled
    data: Dataset
    validation: Validation
    findings: tuple[Finding, ...]
    test: Labelled | None = None

    @property
    def needs_refit(self) -> bool:
        return self.validation.needs_refit

    @cached_property
    def data_hash(self) -> str:
        """Covers all that a fit can depend on: cells, targets, weights, structure and folds."""
        matrix, truth, structure = self.data.table.matrix, self.data.truth, self.data.table.structure
        digest = hashlib.sha256(repr((self.schema.features, self.target.classes, structure.gap)).encode())
        texts = (pd.util.hash_array(text, categorize=False) for text in matrix.texts.values())
        folds = (rows for each in self.data.folds for rows in (each.train, each.valid))
        known = truth.y, truth.weight, structure.groups, structure.times
        for array in chain(matrix.values.T, texts, known, folds):
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
            digest.update(b"|")
        return digest.hexdigest()[:16]


def problem_from_files(settings: Settings, listener: Listener) -> Problem:
    data = settings.data
    if data.path is None or data.target is None:
        raise ConfigError(
            "Name a table and its target: data.path=train.csv data.target=COLUMN. Or try experiment=tabular."
        )
    raw = read(data.path, data)
    _tell(listener, raw.notes)
    return problem_from_frame(raw.frame, settings, listener)


def problem_from_frame(frame: pd.DataFrame, settings: Settings, listener: Listener) -> Problem:
    """The cells are as a file had them, and the target is among the columns."""
    frame, data = _lazy_if_large(frame), settings.data
    schema = _infer_schema(frame, settings, data.target)
    column = schema[data.target]
    labels = select(frame, [column.name]).iloc[:, 0]
    target = Target.infer(labels, settings.task, data.positive, column=column)
    return _pose(Source(frame, labels, data.weight), schema, target, settings, listener)


def problem_from_arrays(
    X: Any, y: Any, sample_weight: Any, task: str, settings: Settings, listener: Listener
) -> Problem:
    """A column of `X` that `data.target` names is no feature, and stands in for a `y` of None."""
    table, data, inside = _lazy_if_large(as_frame(X)), settings.data, settings.data.target
    if sample_weight is not None and data.weight is not None:
        raise ConfigError(f"Give sample_weight or data.weight={data.weight}, not both.")
    # An experiment file names its own table's target, which `y` has taken the place of.
    taken_out = y is not None and (data.path is not None or str(getattr(y, "name", "")) == inside)
    if inside is not None and taken_out and normalised(inside) not in map(normalised, table.columns):
        listener(Note(f"y is the target, as X has no column {inside!r} (data.target)."))
        inside = None
    if inside is None and (inside := _column_that_is(y, table)) is not None:
        listener(Note(f"X holds y itself, so its column {inside!r} is no feature."))
    schema = _infer_schema(table, settings, inside)
    if y is None and inside is not None:
        y = select(table, [inside]).iloc[:, 0]
    target = Target.infer(y, task, data.positive, missing=data.missing)
    return _pose(Source(table, y, data.weight, sample_weight), schema, target, settings, listener)


def _column_that_is(y: Any, table: pd.DataFrame) -> str | None:
    """As in `fit(frame, frame["y"])`."""
    name = getattr(y, "name", None)
    if name is None or table.columns.tolist().count(name) != 1:
        return None
    cells, labels = select(table, [name]).iloc[:, 0], as_series(y)
    return str(name) if cells.reset_index(drop=True).equals(labels.reset_index(drop=True)) else None


def _lazy_if_large(frame: pd.DataFrame) -> pd.DataFrame:
    return LargeFrame.of(frame) if isinstance(frame, pd.DataFrame) and is_large(*frame.shape) else frame


def _infer_schema(table: pd.DataFrame, settings: Settings, target: str | None) -> Schema:
    data, validation = settings.data, settings.validation
    named = {
        "data.target": target,
        "data.weight": data.weight,
        "validation.group": validation.named_group,
        "validation.time": validation.time,
        "validation.column": validation.column,
    }
    places = {key: locate([name], table.columns, key)[0] for key, name in named.items() if name is not None}
    for key, place in places.items():
        if key != "data.target" and place == places.get("data.target"):
            raise ConfigError(f"{key} cannot be the target, {target!r}.")
    return Schema.infer(
        table,
        aside=[name for name in (target, data.weight) if name is not None],
        ids=data.id,
        drop=data.drop,
        keep=data.keep,
        splits=[name for name in (validation.named_group, validation.column) if name is not None],
        types=data.types,
        missing=data.missing,
    )


def _pose(source: Source, schema: Schema, target: Target, settings: Settings, listener: Listener) -> Problem:
    target = target.spelled_as(settings.data.classes)
    _tell(listener, (*schema.notes, *target.notes))
    metric = choose_metric(settings.metric, target.task, target.positive, target.classes)
    if metric.lowest_target > -np.inf:
        target.require_at_least(source.labels, metric.lowest_target, f"metric={metric.name}")
    rows = label(source, schema, target)
    _tell(listener, rows.notes)
    schema, rows, findings = _audit(schema, rows, settings)
    validation = plan_validation(rows, schema, settings)
    findings += validation.findings
    _tell(listener, (finding.text for finding in findings if finding.text not in schema.notes))
    rows.table.structure = validation.question.structure
    data = Dataset(rows.table, rows.truth, validation.folds)
    if target.classes:
        _check_classes(data, target)
    _check_scorable(data.validated_truth, target, metric, "metric")
    test = None
    if settings.data.test_path is not None:
        test = read_test(settings.data.test_path, settings.data, schema, target, metric)
        _check_scorable(test.truth, target, metric, "data.test_path")
        if Sketch.of(rows.table.matrix.values).overlaps(test.table.matrix.values):
            findings.append(Finding("seen", _SEEN))
            test = replace(test, notes=(*test.notes, _SEEN))
    problem = Problem(source.table, schema, target, metric, rows, data, validation, tuple(findings), test)
    _tell(listener, (*_describe(problem), *(test.notes if test else ())))
    return problem


def _audit(schema: Schema, rows: Labelled, settings: Settings) -> tuple[Schema, Labelled, list[Finding]]:
    """The schema and the rows without the columns that would flatter the model."""
    keep = {schema[name].name for name in (*settings.data.keep, settings.validation.time) if name is not None}
    findings = audit_columns(schema.features, rows.table.matrix, rows.truth, keep, settings.seed)
    if reasons := {found.columns[0]: LEFT_OUT[found.kind] for found in findings if found.kind in LEFT_OUT}:
        kept = np.flatnonzero([column.name not in reasons for column in schema.features])
        rows = replace(rows, table=as_table(rows.table.matrix.select(kept), rows.table.source))
        schema = schema.without(reasons)
    if ids := tuple(column.name for column in schema.columns if column.left_out == "id"):
        findings.insert(0, Finding("id", left_out_note(ids, "id"), ids))
    return schema, rows, findings


def _check_classes(data: Dataset, target: Target) -> None:
    if weightless := np.flatnonzero(np.bincount(data.truth.y, minlength=len(target.classes)) == 0).tolist():
        raise DataError(f"Every row of class {target.classes[weightless[0]]!r} has a weight of zero.")
    if np.ptp(data.validated_truth.y) == 0:
        raise DataError(
            f"The target {target.name!r} needs two classes with at least two distinct rows each, "
            "and both among the rows that validation scores."
        )


def _check_scorable(truth: Truth, target: Target, metric: Metric, key: str) -> None:
    if np.ptp(truth.y):
        return
    classes = len(target.classes)
    guess = np.broadcast_to(1 / classes, (len(truth), classes)) if classes else truth.y
    if np.isnan(metric.score(truth.y, guess, truth.weight)):
        raise DataError(f"{key}: {metric.name} needs more than one value of {target.name!r}.")


def _describe(problem: Problem) -> list[str]:
    data, target, features = problem.data, problem.target, problem.schema.features
    sizes = f"{counted(len(data.truth), 'row')} and {counted(len(features), 'column')}"
    lines = [f"Learning {target.name!r} from {sizes} (data.types):"]
    for role in dict.fromkeys(column.role for column in features):
        names = [column.name for column in features if column.role == role]
        lines.append(f"  {role}: {listing(names, _NAMES_SHOWN)}")
    task = f"Task: {target.task} (task)"
    if target.positive is not None:
        task += f", with the positive class {target.classes[target.positive]!r} (data.positive)"
    elif target.classes:
        task += f", with {len(target.classes)} classes"
    lines += [
        f"{task}.",
        f"Metric: {problem.metric.name} (metric). Validation: {problem.validation.summary}.",
    ]
    if unscored := len(data.truth) - len(data.validated):
        why = "" if problem.needs_refit else " that no fold can hold out, such as those of a very rare class"
        lines.append(f"Learning from, but not scoring, {counted(unscored, 'row')}{why}.")
    return lines


def _tell(listener: Listener, notes: Iterable[str]) -> None:
    for note in notes:
        listener(Note(note))
