"""The values that each estimator parameter accepts."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from autoens.booster.binning import MAX_BINS
from autoens.errors import ConfigError


class _Rule(NamedTuple):
    wording: str
    accepts: Callable[[Any], object]

    def __or__(self, other: "_Rule") -> "_Rule":
        return _Rule(
            f"{self.wording}, or {other.wording}", lambda value: self.accepts(value) or other.accepts(value)
        )


def whole(low: int, high: int = 2**31 - 1) -> _Rule:
    return _Rule(
        f"a whole number from {low} to {high:,}",
        lambda value: isinstance(value, int | np.integer) and low <= value <= high,
    )


def _real(wording: str, holds: Callable[[Any], bool]) -> _Rule:
    return _Rule(wording, lambda value: isinstance(value, Real) and holds(value))


def one_of(*options: str | None) -> _Rule:
    return _Rule(
        " or ".join(map(repr, options)), lambda value: isinstance(value, str | None) and value in options
    )


_NONE = one_of(None)
_FLAG = _Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
_POSITIVE = _real("a number above 0", lambda value: 0 < value < math.inf)
_PENALTY = _real("a number of 0 or more", lambda value: 0 <= value < math.inf)
_SHARE = _real("a share above 0 and at most 1", lambda value: 0 < value <= 1)

_RULES = {
    "alpha": _POSITIVE,
    "bootstrap": _FLAG,
    "cat_l2": _PENALTY,
    "cat_smooth": _PENALTY,
    "class_weight": one_of(None, "balanced")
    | _Rule(
        "a mapping from class to weight",
        lambda value: isinstance(value, Mapping) and all(map(_PENALTY.accepts, value.values())),
    ),
    "colsample_bytree": _SHARE,
    "early_stopping_rounds": whole(0) | _NONE,
    "extra_trees": _FLAG,
    "importance_type": one_of("gain", "split"),
    "learning_rate": _POSITIVE,
    "max_bin": whole(2, MAX_BINS),
    "max_cat_threshold": whole(1),
    "max_depth": whole(-1) | _NONE,
    "max_features": one_of("sqrt", "log2", None) | whole(1) | _SHARE,
    "max_leaf_nodes": whole(2) | _NONE,
    "max_samples": whole(1) | _SHARE | _NONE,
    "min_child_samples": whole(0),
    "min_child_weight": _PENALTY,
    "min_data_per_group": whole(1),
    "min_samples_leaf": whole(1) | _SHARE,
    "min_samples_split": whole(2) | _SHARE,
    "min_split_gain": _PENALTY,
    "min_weight_fraction_leaf": _real("a share from 0 to 0.5", lambda value: 0 <= value <= 0.5),
    "monotone_constraints": _Rule(
        "a list, or a mapping from column name,",
        lambda value: isinstance(value, list | tuple | np.ndarray | Mapping),
    )
    | _NONE,
    "multi_strategy": one_of("one_output_per_tree", "multi_output_tree"),
    "n_estimators": whole(1),
    "n_jobs": whole(-(2**15)) | _NONE,
    "num_leaves": whole(2, 2**16),
    "oob_score": _FLAG,
    "random_state": whole(0, 2**63 - 1)
    | _NONE
    | _Rule("a RandomState", lambda value: isinstance(value, np.random.RandomState)),
    "reg_alpha": _PENALTY,
    "reg_lambda": _PENALTY,
    "splitter": one_of("best", "random"),
    "subsample": _SHARE,
    "subsample_freq": whole(0),
    "tweedie_variance_power": _real("a number from 1 to 2", lambda value: 1 <= value <= 2),
}


def check_parameters(parameters: dict[str, Any], **own_rules: _Rule) -> None:
    for name, value in parameters.items():
        rule = own_rules.get(name) or _RULES[name]
        if not rule.accepts(value):
            raise ConfigError(f"{name} must be {rule.wording}; got {value!r}.")
