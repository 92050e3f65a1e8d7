"""A 95% interval for any statistic of a set of rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def jackknife(
    statistic: Callable[[np.ndarray], float], parts: np.ndarray, bounds: tuple[float, float]
) -> Estimate:
    """Leave out each part of the rows in turn. `statistic` takes a mask of the rows to use.

    Twenty parts cost twenty evaluations, where a bootstrap would need hundreds.
    """
    value = statistic(np.ones(len(parts), dtype=bool))
    replicates = np.array([statistic(parts != part) for part in np.unique(parts)])
    replicates = replicates[np.isfinite(replicates)]
    freedom = len(replicates) - 1
    margin = stdtrit(freedom, 0.975) * np.sqrt(freedom * replicates.var()) if freedom > 0 else np.inf
    low, high = np.clip([value - margin, value + margin], *bounds)
    return Estimate(value, float(low), float(high))
