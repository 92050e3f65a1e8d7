"""A 95% interval for any statistic of a set of rows, from how it varies over parts of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

Statistic = Callable[[np.ndarray], float]  # of the rows in a mask
Bounds = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def corrected(self, by: float, bounds: Bounds = (-np.inf, np.inf)) -> "Estimate":
        """For a bias that is known only roughly: the interval allows for none of it, and for double."""
        moved = self.value + by, self.low + min(0, 2 * by), self.high + max(0, 2 * by)
        return Estimate(*np.clip(moved, *bounds).tolist())


def jackknife(statistic: Statistic, parts: np.ndarray, bounds: Bounds, inflation: float = 1.0) -> Estimate:
    """Leave out each part in turn. `inflation` multiplies the variance, for rows that are not independent.

    Twenty parts cost twenty evaluations, where a bootstrap would need hundreds.
    """
    replicates = _finite([statistic(parts != part) for part in np.unique(parts)])
    return _around(statistic, parts, replicates, inflation * (len(replicates) - 1), bounds)


def batch_means(statistic: Statistic, parts: np.ndarray, bounds: Bounds, inflation: float = 1.0) -> Estimate:
    """Take each part alone. For large parts this agrees with the jackknife, in one pass over the rows."""
    replicates = _finite([statistic(parts == part) for part in np.unique(parts)])
    return _around(statistic, parts, replicates, inflation / max(len(replicates) - 1, 1), bounds)


def _finite(values: list[float]) -> np.ndarray:
    return np.array([value for value in values if np.isfinite(value)])


def _around(
    statistic: Statistic, parts: np.ndarray, replicates: np.ndarray, scale: float, bounds: Bounds
) -> Estimate:
    value, freedom = statistic(np.ones(len(parts), dtype=bool)), len(replicates) - 1
    margin = stdtrit(freedom, 0.975) * np.sqrt(scale * replicates.var()) if freedom > 0 else np.inf
    low, high = np.clip([value - margin, value + margin], *bounds)
    return Estimate(value, float(low), float(high))
