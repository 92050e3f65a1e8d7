"""From a learner's measured fit to a longer one: how many rows the time affords, and with which setting."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoens.config.learners import Params
from autoens.features.made import BASIC_FEATURES
from autoens.learners.net.training import ROUNDS
from autoens.search.record import Finalist
from autoens.search.tuner import FASTEST_RATE, Tuner, pace

_GROWTH = 1.2  # a booster's time to converge goes as this power of the rows
_HURRIED_RATE, _SLOWEST_RATE = 0.2, 0.02  # fewer rows at a slower rate would do worse than the first
_NET_PASSES = 4  # over its rows, encoding them included: it makes more of new rows than of further epochs
_FEWEST_ROUNDS = 100
_MARGIN = 0.7  # for a learner that cannot hurry

_LEAVES_A_ROOT_OF_ROWS, _LEAVES = 0.03, (24, 256)
_LEVEL_GUARD_A_ROW, _LEVEL_GUARD = 3e-4, (10, 600)


def rows_of(finalist: Finalist, all_rows: int) -> int:
    return finalist.member.candidate.most_rows or all_rows


@dataclass(frozen=True)
class Promotion:
    tuner: Tuner
    last: Finalist
    all_rows: int
    seconds: float  # of work, for one fold

    @cached_property
    def setting(self) -> Params:
        """The last fit's. Where the choice was left to the portfolio, only with features that are cheap."""
        params = self.last.member.candidate.params
        if not self.tuner.follows_portfolio or "features" in self.tuner.learner.fixed:
            return params
        return params | {"features": [name for name in params.get("features", ()) if name in BASIC_FEATURES]}

    @property
    def affordable_rows(self) -> float:
        if self._pace:
            growth = (self.seconds * _HURRIED_RATE / self._pace) ** (1 / _GROWTH)
        elif self._is_net:
            net = self.last.member.estimators[0]
            passes = 1 + getattr(net, "estimator_", net).epochs_
            growth = self._more_time * max(passes / _NET_PASSES, 1)
        else:
            growth = self._more_time * _MARGIN
        return min(max(growth, 1) * self._last_rows, self.all_rows)

    def params(self, rows: int) -> Params:
        """A setting that takes up the time on these rows."""
        params, growth = dict(self.setting), rows / self._last_rows
        if self._pace:
            needed = self._pace * growth**_GROWTH / self.seconds
            params["learning_rate"] = round(float(np.clip(needed, _SLOWEST_RATE, FASTEST_RATE)), 3)
        elif self._is_net and self._is_free("duration"):
            params["duration"] = round(params["duration"] * max(self._more_time / growth, 1), 2)
        if self._is_net:  # a long schedule gains little until its steps shrink, near its end
            params["early_stopping_rounds"] = ROUNDS
        if self.tuner.follows_portfolio and self.tuner.learner.kind == "booster":
            params |= _trees_for(rows)
        return params

    @cached_property
    def _pace(self) -> float | None:
        trial, params = self.last.trial, self.last.member.candidate.params
        if not (trial.rounds and self._is_free("learning_rate") and params.get("early_stopping_rounds")):
            return None
        cut_short = any(self.last.readings)
        measured = pace(self._last_seconds, trial.rounds, params, cut_short)
        # A fit that the clock stopped after a few rounds says little of how many it needed.
        least = self._last_seconds / trial.rounds * _FEWEST_ROUNDS * params["learning_rate"]
        return max(measured, least) if cut_short else measured

    @property
    def _last_rows(self) -> int:
        return rows_of(self.last, self.all_rows)

    @property
    def _last_seconds(self) -> float:
        member = self.last.member
        return self.last.trial.seconds * member.candidate.threads / len(member.estimators)

    @property
    def _more_time(self) -> float:
        return self.seconds / self._last_seconds

    @property
    def _is_net(self) -> bool:
        return self.tuner.learner.kind == "mlp"

    def _is_free(self, name: str) -> bool:
        return name in self.setting and name not in self.tuner.learner.fixed


def _trees_for(rows: int) -> Params:
    """The portfolio was learned on far smaller tables.

    Many rows bear larger trees. But their many leaves would find chance patterns among a category's levels.
    """
    guard = float(round(np.clip(_LEVEL_GUARD_A_ROW * rows, *_LEVEL_GUARD)))
    return {
        "num_leaves": int(np.clip(_LEAVES_A_ROOT_OF_ROWS * rows**0.5, *_LEAVES)),
        "subsample": 0.6,
        "colsample_bytree": 0.6,
        "min_child_samples": 100,
        "reg_lambda": 10.0,
        "cat_smooth": guard,
        "cat_l2": guard,
        "extra_trees": False,
    }
