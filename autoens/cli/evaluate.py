"""`command=evaluate`: score a saved model on labelled rows."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from autoens.automl.evaluating import Evaluation, evaluate_model
from autoens.automl.recipe import trusted_metric
from autoens.cli.display import Display
from autoens.cli.job import Job
from autoens.cli.scoring import Scoring, open_model
from autoens.config.settings import Settings
from autoens.data import Schema, select
from autoens.data.frames import counted, fold
from autoens.data.truth import Truth
from autoens.errors import ConfigError, DataError
from autoens.metrics import Estimate, Metric, choose_metric
from autoens.model import Model


def evaluate(job: Job) -> None:
    settings, output, model = job.settings, _output(job), open_model(job.settings)
    target, scoring = model.target, Scoring(model, settings)
    metric = choose_metric(trusted_metric(model, settings), target.task, target.positive, target.classes)
    parts, seen = list[tuple[np.ndarray, ...]](), False
    for frame, predicted in scoring:
        seen = seen or (not parts and model.was_fitted_on(frame))
        parts.append((predicted, *_answers(frame, model, metric, settings)))
    predictions, y, weights, groups = map(np.concatenate, zip(*parts, strict=True))
    if not (kept := ~np.isnan(y) & (weights > 0)).any():
        raise DataError(f"No row has both a value of {target.name!r} and a weight above zero.")
    truth = Truth(y[kept].astype(np.intp if target.classes else float), weights[kept])
    evaluation = evaluate_model(model, metric, predictions[kept], truth, groups[kept])

    display = Display(settings, lambda: 0.0)
    scoring.tell(display)
    if seen:
        display.warn("The model was trained on many of these rows, so this score is too hopeful.")
    if target.classes and not np.ptp(truth.y):
        display.warn(f"Every row is {target.classes[truth.y[0]]!r}, so these scores say little.")
    if (weight := model.recipe["data"]["weight"]) and not (settings.data.weight or _present(weight, frame)):
        display.warn(f"Training weighed rows by {weight!r}. This table lacks it, so all rows count alike.")
    if not kept.all():
        display.say(f"Left out {counted(np.sum(~kept), 'row')} with no target or no weight.")
    for line in _describe(evaluation):
        display.say(line)
    if output:
        results = json.dumps(evaluation.to_json() | {"drift": scoring.alarms()})
        strict = json.loads(results, parse_constant=lambda _: None)  # JSON has no NaN or infinity
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(json.dumps(strict, indent=2) + "\n", encoding="utf-8")


def _output(job: Job) -> Path | None:
    """`output=`, or else `metrics.json` in a folder that the user chose."""
    if job.settings.output is None and job.folder.resolve() == Path.cwd():
        return None
    output = Path(job.settings.output or job.folder / "metrics.json").expanduser()
    if output.suffix != ".json" or output.exists():
        raise ConfigError(f"command=evaluate writes a new .json file, which {output} is not. Set output.")
    return output


def _answers(frame: pd.DataFrame, model: Model, metric: Metric, settings: Settings) -> tuple[np.ndarray, ...]:
    """Each row's target, weight and group, from the columns that training used unless the settings differ."""
    data, column = settings.data, model.target.column
    target = replace(model.target, column=replace(column, missing=column.missing + data.missing))
    y = target.encode(labels := select(frame, [data.target or target.name]).iloc[:, 0])
    target.require_at_least(labels, metric.lowest_target, f"metric={metric.name}")
    weights, labelled = np.ones(len(frame)), ~np.isnan(y)
    if (name := data.weight or _present(model.recipe["data"]["weight"], frame)) and labelled.any():
        known = name in model.schema.names and model.schema[name].role == "number"
        schema = model.schema if known else Schema.infer(select(frame, [name]), types={name: "number"})
        weights[labelled] = schema.weights(frame[labelled], name)
    if name := settings.validation.named_group or _present(model.recipe["validation"]["group"], frame):
        return y, weights, select(frame, [name]).iloc[:, 0].to_numpy(dtype=object, na_value=None)
    return y, weights, np.full(len(frame), None)


def _present(name: str | None, frame: pd.DataFrame) -> str | None:
    return name if name is not None and fold(name) in map(fold, frame.columns) else None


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
