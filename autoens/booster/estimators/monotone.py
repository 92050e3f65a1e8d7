"""`monotone_constraints` as one direction for each feature."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from autoens.booster.binning import Binner
from autoens.booster.boosting.losses import SOFTMAX, Loss
from autoens.errors import ConfigError, did_you_mean


def directions(given: Any, names: Sequence[Any], binner: Binner, loss: Loss) -> tuple[int, ...]:
    """-1, 0 or 1 for each of `names`, from a list, a mapping by name, or None."""
    if given is None:
        return (0,) * len(names)
    if isinstance(given, Mapping):
        for name in given.keys() - set(names):
            raise ConfigError(f"monotone_constraints names no column {name!r}.{did_you_mean(name, names)}")
        given = [given.get(name, 0) for name in names]
    if len(given) != len(names) or not all(isinstance(each, Real) and each in (-1, 0, 1) for each in given):
        raise ConfigError(
            f"monotone_constraints must be -1, 0 or 1 for each of {len(names)} columns; got {given}."
        )
    if any(given) and (loss.kind == SOFTMAX or loss.fits_leaves_by_quantile):
        raise ConfigError(
            "monotone_constraints cannot hold with many classes, or the l1, huber or quantile loss."
        )
    for feature in binner.feature[binner.categorical]:
        if given[feature]:
            raise ConfigError(
                f"monotone_constraints cannot apply to {names[feature]!r}: categories have no order."
            )
    return tuple(given)
