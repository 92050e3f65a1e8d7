"""`command=evaluate`: score a saved model on labelled rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from autoens.automl.evaluating import Evaluation, evaluate_model
from autoens.automl.recipe import trained_group, trusted_metric
from autoens.cli.display import Display
from autoens.cli.invocation import key_of
from autoens.cli.job import Job
from autoens.cli.run_folder import strict_json
from autoens.cli.scoring import Scoring, open_model
from autoens.config.settings import Settings
from autoens.data import Schema, select
from autoens.data.column import Column
from autoens.data.groups import read_groups
from autoens.data.text import normalised
from autoens.data.truth import Truth
from autoens.data.wording import counted
from autoens.errors import ConfigError, DataError
from autoens.features import Table
from autoens.metrics import Estimate, Metric, choose_metric
from autoens.model import Model


class _Names(NamedTuple):
    """Of the columns that training used, unless the settings name others."""

    weight: str | None
    group: str | None

    @classmethod
    def of(cls, model: Model, job: Job) -> "_Names":
        settings, typed = job.settings, set(map(key_of, job.invocation.overrides))
        weight = None if "data.weight" in typed else model.recipe["data"]["weight"]
        group = None if "validation.group" in typed else trained_group(model)
        return cls(settings.data.weight or weight, settings.validation.named_group or group)


class _Chunk(NamedTuple):
    predictions: np.ndarray
    y: np.ndarray  # NaN where it is blank
    weights: np.ndarray
    groups: np.ndarray
    found: _Names  # those that the table has
    seen: bool  # in training


def evaluate(job: Job) -> None:
    settings, output, model = job.settings, _output(job), open_model(job.settings)
    target, scoring = model.target, Scoring(model, settings)
    metric = choose_metric(trusted_metric(model, settings), target.task, target.positive, target.classes)
    names = _Names.of(model, job)
    chunks = list(scoring.map(partial(_read_chunk, model, metric, settings, names)))
    predictions, y, weights, groups = map(np.concatenate, zip(*(each[:4] for each in chunks), strict=True))
    if not (kept := ~np.isnan(y) & (weights > 0)).any():
        raise DataError(f"No row has both a value of {target.name!r} and a weight above zero.")
    truth = Truth(y[kept].astype(np.intp if target.classes else float), weights[kept])
    evaluation = evaluate_model(model, metric, predictions[kept], truth, groups[kept])

    display = Display(settings, lambda: 0.0)
    scoring.tell(display)
    for warning in _warnings(model, names, chunks, truth):
        display.warn(warning)
    if not kept.all():
        display.say(f"Left out {counted(np.sum(~kept), 'row')} with no target or no weight.")
    for line in _describe(evaluation):
        display.say(line)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(strict_json(evaluation.to_json() | {"drift": scoring.alarms()}), encoding="utf-8")


def _output(job: Job) -> Path | None:
    """`output=`, or else `metrics.json` in a folder that the user chose."""
    if job.settings.output is None and job.folder.resolve() == Path.cwd():
        return None
    output = Path(job.settings.output or job.folder / "metrics.json").expanduser()
    if output.suffix != ".json" or output.exists():
        raise ConfigError(f"command=evaluate writes a new .json file, which {output} is not. Set output.")
    return output


def _read_chunk(
    model: Model, metric: Metric, settings: Settings, names: _Names, table: Table, predictions: np.ndarray
) -> _Chunk:
    data, frame = settings.data, table.source
    schema = model.schema.respelled(data.types, data.missing)
    column = replace(model.target.column, missing=model.target.column.missing + data.missing)
    for name, type_name in data.types.items():
        if normalised(name) == normalised(column.name) and not model.target.classes:
            column = column.declared(type_name)
    target = replace(model.target, column=column)
    y = target.encode(labels := select(frame, [data.target or target.name]).iloc[:, 0])
    target.require_at_least(labels, metric.lowest_target, f"metric={metric.name}")

    weight = data.weight or _present(names.weight, frame)
    group = settings.validation.named_group or _present(names.group, frame)
    return _Chunk(
        predictions,
        y,
        _weights(frame, weight, schema, ~np.isnan(y)),
        _groups(frame, Column(group, "id", missing=column.missing)) if group else np.full(len(y), None),
        found=_Names(weight, group),
        seen=model.was_fitted_on(table),
    )


def _weights(frame: pd.DataFrame, name: str | None, schema: Schema, labelled: np.ndarray) -> np.ndarray:
    if name is None or not labelled.any():
        return np.ones(len(frame))
    if name not in schema.names or schema[name].role != "number":
        schema = Schema.infer(select(frame, [name]), types={name: "number"})
    return schema.weights(frame, name, unused=~labelled)


def _groups(frame: pd.DataFrame, column: Column) -> np.ndarray:
    """By name, as codes differ from one chunk to the next."""
    codes, names = read_groups(frame, column)
    return np.append(names, np.full(1, None))[codes]


def _present(name: str | None, frame: pd.DataFrame) -> str | None:
    return name if name is not None and normalised(name) in map(normalised, frame.columns) else None


def _warnings(model: Model, names: _Names, chunks: list[_Chunk], truth: Truth) -> Iterator[str]:
    if any(each.seen for each in chunks):
        yield "The model was trained on many of these rows, so this score is too hopeful."
    if model.target.classes and not np.ptp(truth.y):
        yield f"Every row is {model.target.classes[truth.y[0]]!r}, so these scores say little."
    found = chunks[0].found
    if names.weight and not found.weight:
        yield f"Training weighed rows by {names.weight!r}. This table lacks it, so all rows count alike."
    elif model.recipe.get("sample_weight") and not found.weight:
        yield "Training weighed rows by sample_weight. Here all count alike, unless you set data.weight."
    if names.group and not found.group:
        yield f"Training grouped rows by {names.group!r}. Without it, the interval may be too narrow."


def _describe(evaluation: Evaluation) -> list[str]:
    def spelled(estimate: Estimate) -> str:
        return f"{estimate.value:.5g} (95% interval {estimate.low:.5g} to {estimate.high:.5g})"

    lines = [f"{evaluation.metric.name} {spelled(evaluation.score)} on {counted(evaluation.rows, 'row')}."]
    if evaluation.expected:
        lines.append(
            f"That is {evaluation.verdict} the estimate from training, {spelled(evaluation.expected)}."
        )
    others = ", ".join(f"{name} {value:.5g}" for name, value in evaluation.others.items())
    return [*lines, f"Also: {others}.", evaluation.decisions]
