"""Parameters that name classes or columns. Users write names, but learners know only codes and positions."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from autoens.automl.rules import class_code
from autoens.config.learners import LearnerSettings, Params
from autoens.data import Schema, Target
from autoens.data.frames import locate
from autoens.errors import ConfigError

_WEIGHTS, _DIRECTIONS = "class_weight", "monotone_constraints"


def with_codes(key: str, learner: LearnerSettings, schema: Schema, target: Target) -> LearnerSettings:
    names = [column.name for column in schema.features]

    def code(parameter: str, name: object) -> int:
        if parameter == _WEIGHTS:
            return class_code(f"{key}.{parameter}", name, target)
        return locate([name], names, f"{key}.{parameter}")[0]

    def choices(name: str, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(_renamed({name: value}, code)[name] for value in values)

    return replace(
        learner,
        fixed=_renamed(learner.fixed, code) | _keeping_directions(key, learner),
        start=tuple(_renamed(start, code) for start in learner.start),
        choices={name: choices(name, values) for name, values in learner.choices.items()},
    )


def with_names(params: Params, schema: Schema, target: Target) -> Params:
    """A fitted candidate's parameters, as a user would write them."""
    names = {_WEIGHTS: target.classes, _DIRECTIONS: [column.name for column in schema.features]}
    return _renamed(params, lambda parameter, code: names[parameter][code])


def refuse_names(key: str, params: Params) -> None:
    """For a stack's layers, whose columns and classes are not the table's."""

    def refuse(parameter: str, name: object) -> None:
        raise ConfigError(f"{key}.{parameter} cannot name {name!r}. Set it for a learner instead.")

    _renamed(params, refuse)


def _keeping_directions(key: str, learner: LearnerSettings) -> Params:
    """A made feature would let a column act against its direction, and a nested learner may lack columns."""
    directed = {name for name, value in learner.given_values() if name.endswith(_DIRECTIONS) and value}
    if directed - {_DIRECTIONS} or (directed and learner.fixed.get("features")):
        raise ConfigError(f"{key}: {_DIRECTIONS} hold only for a booster on its own, with no features.")
    return {"features": []} if directed else {}


def _renamed(params: Params, rename: Callable[[str, Any], Any]) -> Params:
    """Also within nested learners, and within the `params` of another library's estimator."""
    renamed = dict(params)
    for path, value in params.items():
        parameter = re.split(r"\.|__", path)[-1]
        if isinstance(value, Mapping) and parameter in (_WEIGHTS, _DIRECTIONS):
            renamed[path] = {rename(parameter, name): each for name, each in value.items()}
        elif isinstance(value, dict) and parameter == "params":
            renamed[path] = _renamed(value, rename)
    return renamed
