"""Parameters that name classes or columns. Users write names, but learners know only codes and positions."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from autoens.automl.rules import class_code
from autoens.config.learners import LearnerSettings, Params
from autoens.data import Schema, Target
from autoens.data.frames import locate
from autoens.errors import ConfigError

_WEIGHTS, _DIRECTIONS = "class_weight", "monotone_constraints"


def with_codes(
    key: str, learner: LearnerSettings, schema: Schema, target: Target, expected: Collection[object]
) -> LearnerSettings:
    """A class that was `expected` but is absent needs no weight."""
    names = [column.name for column in schema.features]

    def code(parameter: str, name: object) -> int | None:
        if parameter == _WEIGHTS:
            absent = name in expected and name not in target.classes
            return None if absent else class_code(f"{key}.{parameter}", name, target)
        return locate([name], names, f"{key}.{parameter}")[0]

    def coded(params: Params) -> Params:
        return _turned(_renamed(params, code), target)

    def choices(name: str, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(coded({name: value})[name] for value in values)

    return replace(
        learner,
        fixed=coded(learner.fixed) | _keeping_directions(key, learner),
        start=tuple(map(coded, learner.start)),
        choices={name: choices(name, values) for name, values in learner.choices.items()},
    )


def with_names(params: Params, schema: Schema, target: Target) -> Params:
    """A fitted candidate's parameters, as a user would write them."""
    names = {_WEIGHTS: target.classes, _DIRECTIONS: [column.name for column in schema.features]}
    return _turned(_renamed(params, lambda parameter, code: names[parameter][code]), target)


def from_json(params: Params) -> Params:
    """JSON has turned the codes into text."""
    return _renamed(params, lambda _, code: int(code))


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


def _turned(params: Params, target: Target) -> Params:
    """A user's direction is that of the positive class, and a booster's is that of the second."""
    if target.positive != 0 or not (directions := params.get(_DIRECTIONS)):
        return params
    if isinstance(directions, Mapping):
        return params | {_DIRECTIONS: {name: _opposite(each) for name, each in directions.items()}}
    return (
        params | {_DIRECTIONS: list(map(_opposite, directions))} if isinstance(directions, list) else params
    )


def _opposite(direction: Any) -> Any:
    """What is no direction stays, for the booster to refuse."""
    return -direction if direction in (-1, 1) else direction


def _renamed(params: Params, rename: Callable[[str, Any], Any]) -> Params:
    """Also within nested learners, and within the `params` of another library's estimator."""
    renamed = dict(params)
    for path, value in params.items():
        parameter = re.split(r"\.|__", path)[-1]
        if isinstance(value, Mapping) and parameter in (_WEIGHTS, _DIRECTIONS):
            pairs = ((rename(parameter, name), each) for name, each in value.items())
            renamed[path] = {name: each for name, each in pairs if name is not None}
        elif isinstance(value, dict) and parameter == "params":
            renamed[path] = _renamed(value, rename)
    return renamed
