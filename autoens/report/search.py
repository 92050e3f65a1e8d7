"""How the search went, and the ensemble that came of it."""

from typing import Any, NamedTuple

import numpy as np

from autoens.automl.outcome import Outcome
from autoens.model import Model
from autoens.report.charts import Axis, Chart, Mark
from autoens.search.judging import BASELINE

_STRANDS, _COLOURS = 12, 6
_THICKEST, _ALL_TOGETHER = 0.8, 1.6  # in the units of `Strand.path`
_REACH = 4  # of the history's scale, in distances from the best trial to the median one
_BEST_SHOWN, _MOST_SHOWN = 5, 200


class Strand(NamedTuple):
    name: str
    weight: float
    family: int
    path: str  # 100 wide, with one unit of height for each strand


def draw_ensemble(model: Model) -> list[Strand]:
    """A ribbon from each member to the combiner, as thick as its weight. The lightest may share one."""
    kinds = [member.candidate.kind for member in model.members]
    members = sorted(zip(model.weights.items(), kinds, strict=True), key=lambda each: -abs(each[0][1]))
    if len(members) > _STRANDS:
        rest = [weight for (_, weight), _ in members[_STRANDS - 1 :]]
        members[_STRANDS - 1 :] = [((f"{len(rest)} more", sum(rest)), "")]
    sizes = np.abs([weight for (_, weight), _ in members]) + 1e-9
    widths = sizes * min(_THICKEST / sizes.max(), _ALL_TOGETHER / sizes.sum())
    arrivals = len(members) / 2 - widths.sum() / 2 + widths.cumsum() - widths
    families, strands = list(dict.fromkeys(kind for _, kind in members)), []
    for at, ((name, weight), kind) in enumerate(members):
        start, end = at + 0.5 - widths[at] / 2, arrivals[at]
        a, b, c, d = np.round([start, end, end + widths[at], start + widths[at]], 3)
        path = f"M0 {a}C50 {a} 50 {b} 100 {b}V{c}C50 {c} 50 {d} 0 {d}z"
        strands.append(Strand(name, weight, families.index(kind) % _COLOURS, path))
    return strands


def split_leaderboard(outcome: Outcome) -> dict[str, list[Any]]:
    """The best, the members and the baseline lead. The others are folded away."""
    board = outcome.leaderboard()
    leads = (board.index < _BEST_SHOWN) | (board.weight != 0) | (board.candidate == BASELINE)
    return {
        "leading": list(board[leads].itertuples()),
        "others": list(board[~leads][:_MOST_SHOWN].itertuples()),
    }


def chart_history(outcome: Outcome, rival: str) -> Chart | None:
    metric, scores = outcome.problem.metric, outcome.scores
    trials = [
        trial
        for trial in outcome.record.trials
        if trial.score is not None and np.isfinite(trial.score) and trial.learner != BASELINE
    ]
    if not trials or not np.isfinite(scores.estimate.value):
        return None
    trials.sort(key=lambda trial: trial.finished)
    times, points = np.array([(trial.finished, trial.score) for trial in trials]).T
    best = (np.maximum if metric.higher_is_better else np.minimum).accumulate(points)
    used = np.array([outcome.model.weights.get(trial.name, 0) != 0 for trial in trials])
    levels = [
        level
        for level in (scores.estimate.value, scores.baseline)
        if level is not None and np.isfinite(level)
    ]
    # A few poor trials would flatten the part that matters, so they are drawn at the edge.
    reach = _REACH * max(abs(np.median(points) - best[-1]), np.ptp([*levels, best[-1]]))
    y_axis = Axis.around(metric.name, np.r_[levels, points[np.abs(points - best[-1]) <= reach]])
    x_axis = Axis.around("Seconds", [0, times[-1] or 1])
    span = [x_axis.low, x_axis.high]
    marks = [
        Mark("line quiet", np.r_[times.repeat(2)[1:], times[-1]], best.repeat(2), "best single model"),
        Mark("line c0", span, [scores.estimate.value] * 2, "ensemble"),
        Mark("dots quiet", times[~used], points[~used], "tried"),
        Mark("dots large c0", times[used], points[used], "in the ensemble"),
    ]
    if scores.baseline is not None:
        marks.insert(0, Mark("line dashed c1", span, [scores.baseline] * 2, f"plain {rival}"))
    caption = (
        f"{'Higher' if metric.higher_is_better else 'Lower'} is better. If the best single model was still "
        "improving at the end, more time may help. Scores beyond the scale are drawn at its edge."
    )
    return Chart("Score against time", caption, x_axis, y_axis, marks)
