"""A tuner for each learner, with its openings, and with its settings adapted to the table and the metric."""

import math
import zlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from autoens.config.learners import LearnerSettings, Params
from autoens.config.settings import Settings
from autoens.ensemble.building import build
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.member import has_pretrained
from autoens.errors import ConfigError
from autoens.events import Listener, Note
from autoens.features.made import BASIC_FEATURES, FEATURES
from autoens.learners import LEARNERS
from autoens.metrics import Metric
from autoens.search.judging import BASELINE
from autoens.search.portfolio import Opening, openings, portfolio_kinds
from autoens.search.space import confine, moved_starts, starting_points
from autoens.search.tuner import Tuner, create_study

_LATER = 1000  # a rank after the whole portfolio
_WIDE_TABLE = 2500  # columns, from which made features would cost each fold its own copy and bins of them all
_LEAVES_TIMES_COLUMNS, _USUAL_LEAVES = 300_000, 31  # a booster keeps a histogram of 2 kB for each


def seed_of(name: str, settings: Settings) -> int:
    return zlib.crc32(name.encode(), settings.seed)


def aimed(kind: str, params: Params, metric: Metric) -> Params:
    """With the loss that the metric calls for, where this kind of learner has a choice."""
    can_aim = LEARNERS[kind].takes_objective or "objective" not in metric.params
    return {**metric.params, **params} if can_aim else params


def plain_starts(learner: LearnerSettings, data: Dataset, metric: Metric) -> list[Params]:
    """The learner's own starts, as a search would fit them."""
    starts = starting_points(learner)
    engineered = not build(learner.kind, starts[0], data.truth.classify, seed=0).isolated
    return [_adapt(learner, metric, _Suited.to(data), engineered, start) for start in starts]


def line_up(settings: Settings, data: Dataset, metric: Metric, listener: Listener) -> list[Tuner]:
    """The portfolio serves the first entry of each kind that leaves the choice to it."""
    unclaimed = openings(data.examples) if settings.search.portfolio else []
    if metric.params:  # the metric decides the loss, and a transformed target would aim elsewhere
        unclaimed = [opening for opening in unclaimed if "target" not in opening.params]
    tuners: list[Tuner] = []
    suited = _Suited.to(data)
    for name, learner in settings.learners.items():
        starts = starting_points(learner)
        estimator = build(learner.kind, starts[0], data.truth.classify, seed=0)
        if estimator.holds_rows and not settings.search.hold_rows:
            continue
        if names := moved_starts(learner):
            listener(Note(f"{name} starts within its search space for {', '.join(names)}."))
        claimed = [each for each in unclaimed if learner.portfolio and each.kind == learner.kind]
        unclaimed = [each for each in unclaimed if each not in claimed]
        rank = _rank(learner, estimator.isolated) + len(tuners) / len(settings.learners)
        own = [Opening(start, rank + _LATER * at) for at, start in enumerate(starts)]
        chosen = [replace(each, params=starts[0] | each.params) for each in claimed] or own
        adapt = partial(_adapt, learner, metric, suited, not estimator.isolated)
        tuners.append(
            Tuner(name, learner, chosen, adapt, create_study(settings.search, seed_of(name, settings)))
        )
    if not tuners:
        raise ConfigError("Every learner holds training rows, and search.hold_rows=false leaves those out.")
    return tuners


def _rank(learner: LearnerSettings, isolated: bool) -> float:
    """A learner that the portfolio knows nothing of comes early, as the user asked for it.

    Others' code may crash or hang, so ours gives the run its first model.
    """
    passed_over = learner.portfolio and learner.kind in portfolio_kinds()
    return _LATER if passed_over else 0.5 + isolated


def baseline_tuner(settings: Settings, data: Dataset, metric: Metric) -> Tuner | None:
    if (learner := settings.baseline) is None:
        return None
    adapt = partial(_adapt, learner, metric, _Suited.to(data), False)
    start = Opening(starting_points(learner)[0], rank=0)
    return Tuner(BASELINE, learner, [start], adapt, create_study(settings.search, 0))


@dataclass(frozen=True)
class _Suited:
    """What a table can bear."""

    features: dict[str, bool]  # any that is not named suits it
    most_leaves: float

    @classmethod
    def to(cls, data: Dataset) -> Self:
        row = data.table[:1].matrix
        present = {"dates": bool(row.dates), "words": bool(row.texts)}
        if (columns := row.values.shape[1]) < _WIDE_TABLE:
            return cls(present, math.inf)
        return cls(
            dict.fromkeys(FEATURES, False) | present, max(_LEAVES_TIMES_COLUMNS // columns, _USUAL_LEAVES)
        )


def _adapt(
    learner: LearnerSettings, metric: Metric, suited: _Suited, engineered: bool, params: Params
) -> Params:
    if has_pretrained(learner.kind, params):
        return confine(learner, params)
    named = params.get("features", list(BASIC_FEATURES) if engineered else [])
    features = (
        [name for name in named if suited.features.get(name, True)] if isinstance(named, list) else named
    )
    adapted = {**aimed(learner.kind, params, metric), "features": features}
    if learner.portfolio and params.get("num_leaves", 0) > suited.most_leaves:
        adapted["num_leaves"] = suited.most_leaves
    return confine(learner, {name: value for name, value in adapted.items() if name != "features" or value})
