"""How a saved model does on rows whose answers have since become known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from autoens.automl.rules import describe_rule
from autoens.data.folds import deal
from autoens.data.groups import own_where_blank
from autoens.data.truth import Truth
from autoens.errors import DataError
from autoens.metrics import Estimate, Metric, choose_metric, jackknife
from autoens.model import Model

_JACKKNIFE_PARTS = 50
_FAR = 1.0  # times the estimate, from which a score is not called in line with it, however wide its interval
_ALSO = {
    "binary": ("roc_auc", "log_loss", "accuracy", "f1"),
    "multiclass": ("log_loss", "accuracy", "balanced_accuracy"),
    "regression": ("rmse", "mae", "r2"),
}


@dataclass(frozen=True)
class Evaluation:
    metric: Metric
    rows: int
    score: Estimate
    expected: Estimate | None  # what training estimated, if these rows and this metric can be set against it
    others: dict[str, float]
    decisions: str  # how the rule, or the intervals, did

    @property
    def verdict(self) -> str | None:
        """A difference counts where the two intervals do not meet."""
        if self.expected is None:
            return None
        if self.score.low <= self.expected.high and self.expected.low <= self.score.high:
            far = abs(self.score.value - self.expected.value) > _FAR * abs(self.expected.value)
            return "too uncertain to set against" if far else "in line with"
        return (
            "worse than" if self.metric.error(self.score.value - self.expected.value) > 0 else "better than"
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "metric": self.metric.name,
            "estimate": self.score.value,
            "interval": [self.score.low, self.score.high],
            "expected": self.expected and self.expected.value,
            "rows": self.rows,
            "others": self.others,
        }


def evaluate_model(
    model: Model, metric: Metric, predictions: np.ndarray, truth: Truth, groups: np.ndarray
) -> Evaluation:
    """Rows of one group are left out together when the interval is found. A row in none has None."""
    scorable, task, positive = model.scorable(predictions, metric), model.target.task, model.target.positive
    groups = own_where_blank(pd.factorize(groups)[0])

    def score(mask: np.ndarray) -> float:
        kept = truth[mask]
        return metric.score(kept.y, scorable[mask], kept.weight) if mask.any() else np.nan

    estimate = jackknife(score, deal(truth.strata, groups, _JACKKNIFE_PARTS, 0)).estimate(metric.bounds)
    if np.isnan(estimate.value):
        raise DataError(
            f"{metric.name} is not defined for these values of {model.target.name!r}. Set metric."
        )
    others = {
        other.name: other.score(truth.y, model.scorable(predictions, other), truth.weight)
        for other in (choose_metric(name, task, positive) for name in _ALSO[task] if name != metric.name)
    }
    if model.intervals:
        lower, upper = model.intervals(predictions).T
        others["coverage"] = float(truth.shares @ ((lower <= truth.y) & (truth.y <= upper)))
        decisions = (
            f"The {100 * model.intervals.coverage:g}% intervals cover {others['coverage']:.1%} of rows."
        )
    else:
        decisions = f"Decision: {describe_rule(model.rule, model.target, predictions, truth)}."
    comparable = metric.name == model.metric and (np.ptp(truth.y) > 0 or not truth.classify)
    expected = Estimate(*model.estimate) if model.estimate and comparable else None
    return Evaluation(metric, len(truth), estimate, expected, others, decisions)
