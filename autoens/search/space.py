"""A learner's search space and starting points, in Optuna's terms."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from autoens.config.learners import LearnerSettings, Params, Range
from autoens.config.settings import Settings
from autoens.ensemble.building import build
from autoens.errors import ConfigError


def distributions(learner: LearnerSettings) -> dict[str, BaseDistribution]:
    ranges = {name: _distribution(span) for name, span in learner.ranges.items()}
    return ranges | {
        name: CategoricalDistribution([to_optuna(learner, {name: value})[name] for value in values])
        for name, values in learner.choices.items()
    }


def to_optuna(learner: LearnerSettings, params: Mapping[str, Any]) -> Params:
    """The searched ones of these parameters, at the nearest point of `distributions`."""
    searched = [name for name in params if name in learner.ranges or name in learner.choices]
    point = {name: _nearest(learner, name, params[name]) for name in searched}
    return {name: json.dumps(value) if _as_text(learner, name) else value for name, value in point.items()}


def from_optuna(learner: LearnerSettings, point: Mapping[str, Any]) -> Params:
    texts = [name for name in point if _as_text(learner, name)]  # parsing them would turn keys into text
    choices = {name: {json.dumps(value): value for value in learner.choices[name]} for name in texts}
    return {name: choices[name][value] if name in texts else value for name, value in point.items()}


def confine(learner: LearnerSettings, params: Mapping[str, Any]) -> Params:
    return {**params, **learner.fixed}


def starting_points(learner: LearnerSettings) -> list[Params]:
    """Each start in full, moved to the nearest point of the search space. Equal ones count once."""
    points: dict[str, Params] = {}
    for start in learner.start:
        moved = {name: _nearest(learner, name, value) for name, value in (learner.start[0] | start).items()}
        point = confine(learner, moved)
        points.setdefault(repr(sorted(point.items())), point)
    return list(points.values())


def moved_starts(learner: LearnerSettings) -> list[str]:
    """The parameters whose start lies outside the search space."""
    values = [item for start in learner.start for item in start.items()]
    return sorted({name for name, value in values if _nearest(learner, name, value) != value})


def check_learners(settings: Settings, classify: bool | None = None) -> None:
    """Refuse a parameter that a learner does not have, or a value that it cannot take.

    Until the task is known, a learner need only suit one of them.
    """
    recipes = list(_recipes(settings))
    refusals = []
    for task in (True, False) if classify is None else (classify,):
        try:
            for key, kind, params in recipes:
                build(kind, params, task, seed=0, key=key)
        except ConfigError as error:
            refusals.append(error)
        else:
            return
    if len(set(map(str, refusals))) == 1:  # else it is for the task to say which holds
        raise refusals[0]


def _recipes(settings: Settings) -> Iterator[tuple[str, str, Params]]:
    entries = {f"learners.{name}": learner for name, learner in settings.learners.items()}
    for key, entry in (entries | ({"baseline": settings.baseline} if settings.baseline else {})).items():
        starts = starting_points(entry)
        # A kind's own starts and search space are sound, so one point tests what the user added.
        points = starts[:1] if entry.portfolio else [*starts, *(starts[0] | at for at in _extremes(entry))]
        yield from ((key, entry.kind, point) for point in points)
    for number, layer in enumerate(getattr(settings.ensemble, "layers", None) or ()):
        yield from ((f"ensemble.layers.{number}.{name}", one.kind, one.params) for name, one in layer.items())


def _extremes(learner: LearnerSettings) -> Iterator[Params]:
    """As few points as hold every choice, and both ends of every range."""
    values = learner.choices | {
        name: tuple(_nearest(learner, name, bound) for bound in (span.low, span.high))
        for name, span in learner.ranges.items()
    }
    for at in range(max(map(len, values.values()), default=0)):
        yield {name: options[at % len(options)] for name, options in values.items()}


def _as_text(learner: LearnerSettings, name: str) -> bool:
    """Optuna's choices must be scalars, so it is shown lists and mappings as JSON."""
    return any(isinstance(value, list | dict) for value in learner.choices.get(name, ()))


def _is_whole(span: Range) -> bool:
    return isinstance(span.low, int) and isinstance(span.high, int)


def _distribution(span: Range) -> BaseDistribution:
    return (IntDistribution if _is_whole(span) else FloatDistribution)(span.low, span.high, log=span.log)


def _nearest(learner: LearnerSettings, name: str, value: Any) -> Any:
    if span := learner.ranges.get(name):
        inside = min(max(value, span.low), span.high) if isinstance(value, int | float) else span.low
        return round(inside) if _is_whole(span) else float(inside)
    choices = learner.choices.get(name, (value,))
    return choices[choices.index(value) if value in choices else 0]
