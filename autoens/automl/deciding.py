"""From an ensemble to a model that someone can act on. Nothing here needs more than stored predictions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autoens.automl.problem import Problem
from autoens.automl.recipe import recipe_of
from autoens.automl.rules import describe_rule, given_rule, plain_rule, tune_rule
from autoens.config.settings import Settings
from autoens.data import select
from autoens.ensemble.combine import Combined, combiner_folds
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.member import Member
from autoens.events import Listener, Note
from autoens.features import Examples
from autoens.metrics.losses import LOG
from autoens.model import Model
from autoens.model.background import Background
from autoens.model.calibration import Calibration
from autoens.model.drift import Profile
from autoens.model.intervals import Intervals
from autoens.model.rule import Rule
from autoens.model.slimming import slimmed
from autoens.sketch import Sketch

_COVERAGE = 0.9
_NEGLIGIBLE_LOSS = 1e-9
_LOST_AS_A_NUMBER = r"\s*(\+\d+|0\d+|\d{16,}|\d*\.\d*0|\d+[eE]\d+)\s*"


def check_decision(problem: Problem, settings: Settings) -> None:
    """Refuse, before any training, a threshold or costs that do not suit the target."""
    given_rule(settings.decision, problem.target)


def finish_model(
    problem: Problem, members: Sequence[Member], combined: Combined, settings: Settings, listener: Listener
) -> tuple[Model, np.ndarray]:
    """The model, and its out-of-fold predictions, each calibrated without its own fold."""
    schema, data, predictions = problem.schema, problem.data, combined.predictions
    ids, values = tuple(schema[name].name for name in settings.data.id), data.table.matrix.values
    model = Model(
        schema,
        problem.target,
        ids,
        tuple(map(slimmed, members)),
        combined.combiner,
        problem.metric.name,
        Profile.fit(schema, values),
        background=Background.fit(schema, Examples(data.table, data.truth), settings.seed),
        sketch=Sketch.of(values),
        verbatim=_verbatim_columns(problem, ids),
        recipe=_recipe(problem, settings),
        n_jobs=settings.n_jobs,
    )
    if model.holds_rows:
        listener(
            Note("The model holds training rows, so share it as you would the table (search.hold_rows).")
        )
    if not problem.target.classes:
        intervals = Intervals.fit(predictions, data.validated_truth, settings.decision.coverage or _COVERAGE)
        if shortfall := intervals.shortfall(intervals.coverage):
            listener(Note(shortfall))
        return replace(model, intervals=intervals), predictions
    counts_votes = getattr(settings.ensemble, "voting", None) in ("majority", "hard")
    if settings.decision.calibrate and not counts_votes:  # or the majority might lose
        calibration, predictions = _calibrate(predictions, data, listener)
        if (
            not settings.collapse
            and len(data.folds) > 1
            and any(len(each.estimators) > 1 and each.candidate.kind != "pretrained" for each in members)
        ):
            calibration = calibration.for_mean_of_folds(predictions, data.validated_truth)
        model = replace(model, calibration=None if calibration == Calibration() else calibration)
    return replace(model, rule=_choose_rule(problem, predictions, settings, listener)), predictions


def scorable_out_of_fold(problem: Problem, predictions: np.ndarray, settings: Settings) -> np.ndarray:
    """As `Model.scorable`, but each fold is decided by a rule that was tuned without it.

    It also takes the baseline's predictions, which may be those of the first folds only.
    """
    if not problem.metric.decides:
        return predictions
    certain, data = np.eye(predictions.shape[1]), problem.data
    if rule := given_rule(settings.decision, problem.target):
        return certain[rule(predictions)]
    if not problem.metric.of_confusion:
        return certain[plain_rule(problem.target)(predictions)]
    if len(predictions) < len(data.validated):
        data = Dataset(data.table, data.truth, data.folds[: data.validated_fold[len(predictions)]])
    truth, decided = data.validated_truth, np.empty(len(predictions), np.intp)
    for fold in combiner_folds(data):
        rule = tune_rule(predictions[fold.train], truth[fold.train], problem.metric, problem.target.positive)
        decided[fold.valid] = rule(predictions[fold.valid])
    return certain[decided]


def _recipe(problem: Problem, settings: Settings) -> dict[str, Any]:
    """With the group by name, where the run found it among the ids."""
    recipe = recipe_of(settings)
    recipe["sample_weight"] = problem.data.truth.weight is not None and settings.data.weight is None
    if problem.validation.group is not None:
        recipe["validation"]["group"] = problem.validation.group
    return recipe


def _calibrate(proba: np.ndarray, data: Dataset, listener: Listener) -> tuple[Calibration, np.ndarray]:
    truth, nested = data.validated_truth, np.empty(proba.shape)
    for fold in combiner_folds(data):
        nested[fold.valid] = Calibration.fit(proba[fold.train], truth[fold.train])(proba[fold.valid])
    before, after = (LOG(truth.y, each, truth.weight) for each in (proba, nested))
    if not after < before - _NEGLIGIBLE_LOSS:
        return Calibration(), proba
    listener(
        Note(f"Calibrated the probabilities: log loss {before:.5g} to {after:.5g} (decision.calibrate).")
    )
    return Calibration.fit(proba, truth), nested


def _choose_rule(problem: Problem, proba: np.ndarray, settings: Settings, listener: Listener) -> Rule:
    target, metric, truth = problem.target, problem.metric, problem.data.validated_truth
    keys = "decision.costs" if target.positive is None else "decision.threshold, decision.costs"
    if rule := given_rule(settings.decision, target):
        keys = "decision.costs" if settings.decision.costs else "decision.threshold"
    elif metric.of_confusion:
        rule = tune_rule(proba, truth, metric, target.positive)
        keys = f"chosen for {metric.name}; {keys}"
    else:
        rule = plain_rule(target)
    listener(Note(f"Decision: {describe_rule(rule, target, proba, truth)} out of fold ({keys})."))
    return rule


def _verbatim_columns(problem: Problem, ids: Sequence[str]) -> tuple[str, ...]:
    """Ids such as 007, levels that differ only as text, and numbers in which 1.250 is over a thousand."""
    cells = select(problem.table, ids).select_dtypes(exclude="number").astype("str")
    names = [str(name) for name, text in cells.items() if text.str.fullmatch(_LOST_AS_A_NUMBER).any()]
    for column in problem.schema.features:
        digits = [level for level in column.levels if level.replace(".", "", 1).isdecimal()]
        if column.style == "comma" or len(set(map(float, digits))) < len(digits):
            names.append(column.name)
    return tuple(dict.fromkeys(names))
