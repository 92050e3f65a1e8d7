"""How well the model will do on new rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from autoens.automl.problem import Problem
from autoens.data.folds import deal
from autoens.metrics import Estimate, jackknife
from autoens.search import Record

_JACKKNIFE_PARTS = 20


@dataclass(frozen=True)
class Scores:
    metric: str
    estimate: Estimate  # from rows that neither fitted the members nor weighed them
    baseline: float | None
    gain: Estimate | None  # over the baseline, row for row; above zero is better for any metric
    test: float | None
    baseline_caveat: str = ""  # what the clock cost the baseline

    def to_json(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "estimate": self.estimate.value,
            "interval": [self.estimate.low, self.estimate.high],
            "baseline": self.baseline,
            "baseline_caveat": self.baseline_caveat or None,
            "gain": self.gain and self.gain.value,
            "gain_interval": self.gain and [self.gain.low, self.gain.high],
            "test": self.test,
        }


def estimate_scores(
    problem: Problem, record: Record, predictions: np.ndarray, test: float | None, seed: int
) -> Scores:
    metric, truth = problem.metric, problem.data.validated_truth
    structure = problem.data.table.structure[problem.data.validated]

    def parts(count: int) -> np.ndarray:
        return deal(truth.strata[:count], structure[:count].groups, _JACKKNIFE_PARTS, seed)

    def score(predicted: np.ndarray, mask: np.ndarray) -> float:
        rows = np.flatnonzero(mask)
        kept = truth[rows]
        return metric.score(kept.y, predicted[rows], kept.weight)

    estimate = jackknife(partial(score, predictions), parts(len(truth)), metric.bounds)
    if (baseline := record.baseline) is None:
        return Scores(metric.name, estimate, None, None, test)

    def gain(mask: np.ndarray) -> float:
        return metric.error(score(baseline.predictions, mask) - score(predictions, mask))

    # The baseline may have had time for the first folds only, whose rows come first.
    paired = jackknife(gain, parts(len(baseline.predictions)), (-np.inf, np.inf))
    return Scores(metric.name, estimate, baseline.trial.score, paired, test, baseline.trial.detail)
