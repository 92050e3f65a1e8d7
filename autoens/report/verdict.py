"""How good the model is, in plain words."""

from typing import NamedTuple

import numpy as np

from autoens.automl.outcome import Outcome
from autoens.report.charts import Axis
from autoens.report.judged import Judged
from autoens.report.wording import number, percent, quote

_TOP_SHARE = 0.1
MEANINGS = {
    "roc_auc": "how often a positive row is ranked above a negative one, where guessing gives 0.5",
    "log_loss": "how surprised the model is by the true class, where 0 is perfect",
    "rmse": "the typical error, with large errors counting for more",
    "mae": "the mean error",
    "r2": "the share of the variation that the model accounts for",
}


class Comparison(NamedTuple):
    rival: str
    axis: Axis  # on which to draw the gain and its interval
    on_all_rows: bool  # or only on the folds that the rival had time for
    cut_short: bool  # whether the rival had too little time, or only a sample of the rows


def compare(outcome: Outcome) -> Comparison | None:
    baseline, gain = outcome.record.baseline, outcome.scores.gain
    if baseline is None or gain is None:
        return None
    ends = np.abs([gain.low, gain.value, gain.high])
    reach = 1.05 * ends[np.isfinite(ends)].max(initial=0) or 1.0
    rival = baseline.member.candidate.kind.replace("lightgbm", "LightGBM")
    sampled = baseline.member.candidate.most_rows is not None or outcome.row_numbers is not None
    return Comparison(
        rival,
        Axis.tight([-reach, reach]),
        on_all_rows=len(baseline.predictions) == len(outcome.predictions),
        cut_short=sampled or any(baseline.readings),
    )


def plain_facts(judged: Judged) -> list[str]:
    """Sentences that need no knowledge of the metric, each with the figure to beat."""
    target, y = judged.model.target, judged.truth.y
    if not target.classes:
        return _facts_of_amounts(judged)
    commonest = np.bincount(y, judged.truth.weight).argmax()
    facts = [
        f"It is right on {percent(1 - judged.mean(judged.errors))} of rows. Always answering "
        f"{quote(target.classes[commonest])} would be right on {percent(judged.mean(y == commonest))}."
    ]
    return facts if target.positive is None else facts + _facts_of_two_classes(judged, target.positive)


def _facts_of_amounts(judged: Judged) -> list[str]:
    y, intervals = judged.truth.y, judged.model.intervals
    middle = np.quantile(y, 0.5, weights=judged.truth.weight, method="inverted_cdf")
    facts = [
        f"It is off by {number(judged.mean(judged.errors), 3)} on average. Always answering the median, "
        f"{number(middle, 3)}, would be off by {number(judged.mean(np.abs(y - middle)), 3)}."
    ]
    if intervals:
        width = np.median(np.diff(intervals(judged.predictions)))
        facts.append(
            f"Each prediction comes with a range, typically {number(width, 3)} wide, that is made to hold "
            f"the true value {percent(intervals.coverage)} of the time."
        )
    return facts


def _facts_of_two_classes(judged: Judged, positive: int) -> list[str]:
    label, flagged = quote(judged.model.target.classes[positive]), judged.decided == positive
    actual, proba = judged.pairs
    hits, cases = judged.mean(actual * flagged), judged.mean(actual)
    if not flagged.any() or not cases:
        facts = [f"At its threshold it never answers {label}."]
    else:
        facts = [
            f"It finds {percent(hits / cases)} of the {label} rows, and when it answers {label} it is right "
            f"{percent(hits / judged.mean(flagged))} of the time."
        ]
    top = proba >= np.quantile(proba, 1 - _TOP_SHARE)
    if cases and not top.all():
        facts.append(
            f"Of the {percent(judged.mean(top))} of rows that it ranks highest, "
            f"{percent(judged.mean(actual * top) / judged.mean(top))} are {label}, "
            f"against {percent(cases)} of all rows."
        )
    return facts
