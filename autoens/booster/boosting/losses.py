"""The losses as Python sees them: their targets, starting scores and links. `derivatives` has the kernels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from autoens.errors import DataError

SQUARED, ABSOLUTE, HUBER, QUANTILE, POISSON, GAMMA, TWEEDIE, LOGISTIC, SOFTMAX = range(9)
FIRST_ON_LOG_SCALE = POISSON  # this loss and those after it

REGRESSION_LOSSES = {
    **dict.fromkeys(["regression", "regression_l2", "l2", "mse"], SQUARED),
    **dict.fromkeys(["regression_l1", "l1", "mae"], ABSOLUTE),
    "huber": HUBER,
    "quantile": QUANTILE,
    "poisson": POISSON,
    "gamma": GAMMA,
    "tweedie": TWEEDIE,
}

_SMALLEST_TARGET, _LARGEST_TARGET = 1e-24, 1e24  # gradients are float32, and must leave room for weights
_SMALLEST_SHARE = 1e-15
_AGAINST_AND_FOR = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class Loss:
    kind: int
    parameter: float = 0.0  # Huber's width, the quantile, or Tweedie's power
    n_outputs: int = 1

    @property
    def has_log_link(self) -> bool:
        return self.kind in (POISSON, GAMMA, TWEEDIE)

    @property
    def fits_leaves_by_quantile(self) -> bool:
        return self.kind in (ABSOLUTE, HUBER, QUANTILE)

    def checked_target(self, y: np.ndarray) -> np.ndarray:
        try:
            y = y.astype(np.float64, copy=False)
        except (TypeError, ValueError) as error:
            raise DataError(f"The target must hold numbers, and no blanks: {error}.") from None
        _require(y, np.abs(y) <= _LARGEST_TARGET, f"finite and within +-{_LARGEST_TARGET:g}")
        if 0 < np.abs(y).max() < _SMALLEST_TARGET:
            raise DataError(
                f"The target is all within +-{_SMALLEST_TARGET:g} of zero; give it a smaller unit."
            )
        if self.kind == GAMMA:
            _require(y, y > 0, "positive for the gamma loss")
        elif self.has_log_link:
            _require(y, y >= 0, "zero or more for the Poisson and Tweedie losses")
        return y

    def starting_scores(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The best constant for each output."""
        if self.kind in (LOGISTIC, SOFTMAX):
            totals = np.bincount(y.astype(np.intp), weight, max(self.n_outputs, 2))
            log_shares = np.log(np.maximum(totals / totals.sum(), _SMALLEST_SHARE))
            return log_shares if self.kind == SOFTMAX else np.diff(log_shares)
        if self.fits_leaves_by_quantile:
            level = self.parameter if self.kind == QUANTILE else 0.5
            return np.quantile(y, [level], weights=weight, method="inverted_cdf")
        mean = np.average(y, weights=weight, keepdims=True)
        if self.has_log_link and mean[0] == 0:
            raise DataError("The target must be above zero in some row for the Poisson and Tweedie losses.")
        return np.log(mean) if self.has_log_link else mean

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """Class probabilities [row, class], or predicted targets [row], from `scores[row, output]`."""
        if self.kind == SOFTMAX:
            odds = np.exp(scores - np.maximum.reduce(scores, 1, keepdims=True))
            return np.divide(odds, np.add.reduce(odds, 1, keepdims=True), out=odds)
        if self.kind == LOGISTIC:
            return expit(scores * _AGAINST_AND_FOR)
        return np.exp(scores[:, 0]) if self.has_log_link else scores[:, 0]


def _require(y: np.ndarray, valid: np.ndarray, rule: str) -> None:
    if not valid.all():
        rows = np.flatnonzero(~valid)
        raise DataError(
            f"The target must be {rule}; row {rows[0]} holds {y[rows[0]]} ({len(rows)} such in all)."
        )
