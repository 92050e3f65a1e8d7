"""A learner's search space and starting points, in Optuna's terms."""

from collections.abc import Iterator, Mapping
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from autoens.config.learners import LearnerSettings, Range
from autoens.config.settings import Settings
from autoens.errors import ConfigError, did_you_mean
from autoens.learners import LEARNERS


def distributions(learner: LearnerSettings) -> dict[str, BaseDistribution]:
    ranges = {name: _distribution(span) for name, span in learner.ranges.items()}
    return ranges | {name: CategoricalDistribution(values) for name, values in learner.choices.items()}


def starting_points(learner: LearnerSettings) -> list[dict[str, Any]]:
    """Each start in full, moved to the nearest point of the search space. Equal ones count once."""
    points: list[dict[str, Any]] = []
    for start in learner.start:
        point = {name: _confine(learner, name, value) for name, value in (learner.start[0] | start).items()}
        if point | learner.fixed not in points:
            points.append(point | learner.fixed)
    return points


def moved_starts(learner: LearnerSettings) -> list[str]:
    """The parameters whose start lies outside the search space."""
    values = [item for start in learner.start for item in start.items()]
    return sorted({name for name, value in values if _confine(learner, name, value) != value})


def check_learners(settings: Settings) -> None:
    """Refuse a parameter that a learner does not have, or a value that it cannot take."""
    entries = {f"learners.{name}": learner for name, learner in settings.learners.items()}
    for key, entry in (entries | ({"baseline": settings.baseline} if settings.baseline else {})).items():
        learner = LEARNERS[entry.kind]
        known = learner.parameter_names() | {"features", "target"}
        for name, value in _declared_values(entry):
            if name not in known:
                hint = did_you_mean(name, [*known, "search", "start", "share"])
                raise ConfigError(f"{key}: {entry.kind} has no parameter {name!r}.{hint}")
            try:
                for classify in (True, False):
                    learner.build(classify, {name: value}, seed=0)._validate_params()
            except ValueError as error:
                raise ConfigError(f"{key}: {error}") from error


def _declared_values(learner: LearnerSettings) -> Iterator[tuple[str, Any]]:
    parts: list[Mapping[str, Any]] = [learner.fixed, *learner.start]
    yield from (item for part in parts for item in part.items())
    yield from ((name, value) for name, values in learner.choices.items() for value in values)
    for name, span in learner.ranges.items():
        yield from ((name, bound if _is_whole(span) else float(bound)) for bound in (span.low, span.high))


def _is_whole(span: Range) -> bool:
    return isinstance(span.low, int) and isinstance(span.high, int)


def _distribution(span: Range) -> BaseDistribution:
    return (IntDistribution if _is_whole(span) else FloatDistribution)(span.low, span.high, log=span.log)


def _confine(learner: LearnerSettings, name: str, value: Any) -> Any:
    if span := learner.ranges.get(name):
        inside = min(max(value, span.low), span.high) if isinstance(value, int | float) else span.low
        return round(inside) if _is_whole(span) else float(inside)
    choices = learner.choices.get(name, (value,))
    return value if value in choices else choices[0]
