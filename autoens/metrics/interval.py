"""A 95% interval for any statistic of a set of rows, from how it varies over parts of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

Statistic = Callable[[np.ndarray], float]  # of the rows in a mask
Bounds = tuple[float, float]

UNBOUNDED = -math.inf, math.inf


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def corrected(self, by: float, bounds: Bounds = UNBOUNDED) -> "Estimate":
        """For a bias that is known only roughly: the interval allows for none of it, and for double."""
        moved = self.value + by, self.low + min(0, 2 * by), self.high + max(0, 2 * by)
        return Estimate(*np.clip(moved, *bounds).tolist())


@dataclass(frozen=True)
class Replicates:
    """A statistic on all rows, and once for each part. Two on the same parts subtract to their paired gap."""

    value: float
    by_part: Sequence[float]
    left_out: bool  # whether each is of the rows outside its part, or of those inside
    inflation: float = 1.0  # of the variance, for rows that are not independent

    def __sub__(self, other: Self) -> Self:
        gaps = np.array(self.by_part, float) - np.array(other.by_part, float)
        return replace(self, value=self.value - other.value, by_part=gaps.tolist())

    def estimate(self, bounds: Bounds = UNBOUNDED) -> Estimate:
        defined, margin = np.array([each for each in self.by_part if np.isfinite(each)]), math.inf
        if (freedom := len(defined) - 1) > 0:
            variance = self.inflation * defined.var() * (freedom if self.left_out else 1 / freedom)
            margin = stdtrit(freedom, 0.975) * math.sqrt(variance)
        return Estimate(self.value, *np.clip([self.value - margin, self.value + margin], *bounds).tolist())


def jackknife(statistic: Statistic, parts: np.ndarray, inflation: float = 1.0) -> Replicates:
    """Leave out each part in turn. Twenty parts cost twenty scores, where a bootstrap would need hundreds."""
    by_part = [statistic(parts != part) for part in np.unique(parts)]
    return Replicates(statistic(np.ones(len(parts), dtype=bool)), by_part, True, inflation)


def batch_means(statistic: Statistic, parts: np.ndarray, inflation: float = 1.0) -> Replicates:
    """Take each part alone. For large parts this agrees with the jackknife, in one pass over the rows."""
    by_part = [statistic(parts == part) for part in np.unique(parts)]
    return Replicates(statistic(np.ones(len(parts), dtype=bool)), by_part, False, inflation)
