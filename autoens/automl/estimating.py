"""How well the model will do on new rows."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from autoens.automl.alternatives import Alternative
from autoens.automl.problem import Problem
from autoens.automl.uncertainty import Scorer
from autoens.metrics import Estimate
from autoens.metrics.interval import Replicates
from autoens.search import Record


@dataclass(frozen=True)
class Pairing:
    """What it takes to set a run against another with the same `key`, row for row."""

    key: str
    higher_is_better: bool
    score: Replicates


@dataclass(frozen=True)
class Scores:
    metric: str
    estimate: Estimate  # from rows that neither fitted the members nor weighed them
    baseline: float | None
    gain: Estimate | None  # over the baseline, row for row; above zero is better for any metric
    test: float | None
    baseline_caveat: str = ""  # what the clock cost the baseline
    question: str = "new rows"  # on which the estimate is expected
    others: tuple[Alternative, ...] = ()
    correction: float = 0.0  # for the choice among candidates: the estimate less the out-of-fold score
    pairing: Pairing | None = None

    @property
    def verdict(self) -> str | None:
        """How the ensemble compares with the baseline."""
        if self.gain is None:
            return None
        return "better" if self.gain.low > 0 else "worse" if self.gain.high < 0 else "not clearly different"

    def to_json(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "estimate": self.estimate.value,
            "interval": [self.estimate.low, self.estimate.high],
            "selection_correction": self.correction,
            "question": self.question,
            "other_estimates": [other.to_json() for other in self.others],
            "baseline": self.baseline,
            "baseline_caveat": self.baseline_caveat or None,
            "gain": self.gain and self.gain.value,
            "gain_interval": self.gain and [self.gain.low, self.gain.high],
            "test": self.test,
            "pairing": self.pairing and asdict(self.pairing),
        }


def estimate_scores(
    problem: Problem,
    record: Record,
    predictions: np.ndarray,
    test: float | None,
    seed: int,
    others: tuple[Alternative, ...] = (),
) -> Scores:
    scorer, baseline = Scorer(problem.data, problem.metric, seed), record.baseline
    flattery = scorer.flattery([finalist.predictions for finalist in record.finalists])
    correction, score = problem.metric.error(flattery), scorer.replicates(predictions)
    return Scores(
        problem.metric.name,
        score.estimate(problem.metric.bounds).corrected(correction, problem.metric.bounds),
        baseline.trial.score if baseline else None,
        scorer.gain(predictions, baseline.predictions).corrected(-flattery) if baseline else None,
        test,
        baseline.trial.detail if baseline else "",
        problem.validation.question.text,
        others,
        correction,
        Pairing(scorer.pairing_key(problem.target.positive), problem.metric.higher_is_better, score),
    )
