"""Charts of the predictions against what happened."""

from typing import NamedTuple

import numpy as np

from autoens.metrics.confusion import tally
from autoens.report.charts import Axis, Chart, Mark, bars
from autoens.report.judged import Judged
from autoens.report.wording import percent, quote, shorten

_CURVE_ROWS, _CURVE_POINTS, _CURVES = 50_000, 150, 4
_DOTS = 1200
_BANDS, _BAND_ROWS = 10, 25
_TABLED_CLASSES, _DRAWN_CLASSES, _MISTAKES = 5, 100, 6
_SHADES = [0, 0.01, 0.05, 0.2, 0.5, 0.8]


class Confusion(NamedTuple):
    labels: list[object]  # of the classes that are shown
    counts: np.ndarray  # [true, decided]
    shares: np.ndarray  # of each true class
    shades: list[str]  # a path for each shade, where the classes are too many for a table
    mistakes: list[tuple[object, object, float, float]]  # true, decided, count and share


def chart_behaviour(judged: Judged) -> list[Chart]:
    if judged.truth.classify:
        judged = judged.sample(_CURVE_ROWS)
        return [_precision_recall(judged), _calibration(judged)]
    dots = judged.sample(_DOTS)
    return [_actual_against_predicted(dots), _residuals(dots), _spread(judged.sample(_CURVE_ROWS))]


def count_confusion(judged: Judged) -> Confusion | None:
    if not (classes := judged.model.target.classes):
        return None
    counts = tally(judged.truth.y, judged.decided, judged.truth.weight, len(classes))
    totals = counts.sum(axis=1)
    shares = counts / np.where(totals > 0, totals, 1)[:, None]
    if len(classes) <= _TABLED_CLASSES:
        return Confusion(list(classes), counts, shares, [], [])
    wrong = np.argwhere((counts > 0) & ~np.eye(len(classes), dtype=bool))
    worst = wrong[np.argsort(-counts[*wrong.T], kind="stable")[:_MISTAKES]].tolist()
    mistakes = [(classes[row], classes[at], counts[row, at], shares[row, at]) for row, at in worst]
    shown = np.sort(np.argsort(-totals, kind="stable")[:_DRAWN_CLASSES])
    counts, shares = counts[np.ix_(shown, shown)], shares[np.ix_(shown, shown)]
    shade = np.searchsorted(_SHADES, shares)
    shades = [
        "".join(f"M{at} {row}h1v1h-1z" for row, at in np.argwhere(shade == level + 1).tolist())
        for level in range(len(_SHADES))
    ]
    return Confusion([classes[at] for at in shown], counts, shares, shades, mistakes)


def _precision_recall(judged: Judged) -> Chart:
    target, y = judged.model.target, judged.truth.y
    if (positive := target.positive) is None:
        sizes = np.bincount(y)
        missed = np.bincount(y, judged.errors) / (sizes + _BAND_ROWS)  # a few rows prove little
        drawn = np.lexsort((-missed, sizes == 0))[: min(_CURVES, np.count_nonzero(sizes))]
        marks = [
            Mark(f"line c{at}", *_curve(judged, code), shorten(target.classes[code], 24))
            for at, code in enumerate(drawn)
        ]
        which = (
            "Each class" if len(drawn) == len(target.classes) else f"The {len(drawn)} hardest classes, each"
        )
        caption = f"{which} against all others. The nearer the top right, the better."
    else:
        cases, flagged = judged.mean(y == positive), judged.decided == positive
        marks = [Mark("line guide", [0, 1], [cases, cases], "guessing")]
        marks.append(Mark("line c0", *_curve(judged, positive)))
        if cases and flagged.any():
            hits, threshold = judged.mean(flagged & (y == positive)), judged.model.rule.threshold
            label = "the model's decision" if threshold is None else f"threshold {threshold:.3g}"
            marks.append(Mark("dots large c1", [hits / cases], [hits / judged.mean(flagged)], label))
        caption = (
            f"A lower threshold finds more of {quote(target.classes[positive])}, with more false alarms."
        )
    x_axis, y_axis = Axis.of_shares("Recall: the share found"), Axis.of_shares("Precision: the share right")
    return Chart("Precision and recall", caption, x_axis, y_axis, marks)


def _curve(judged: Judged, code: int) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision, at thresholds that are evenly spread in recall."""
    order = np.argsort(-judged.predictions[:, code])
    proba, weight = judged.predictions[order, code], judged.truth.weight_or_ones[order]
    ends = np.flatnonzero(np.diff(proba, append=-1))  # no threshold parts rows that tie
    found, flagged = (weight * (judged.truth.y[order] == code)).cumsum()[ends], weight.cumsum()[ends]
    recall = found / (found[-1] or 1)
    kept = np.unique(np.searchsorted(recall[:-1], np.linspace(0, 1, _CURVE_POINTS + 1)[1:]))
    precision = found[kept] / flagged[kept]
    return np.r_[0, recall[kept]], np.r_[precision[0], precision]


def _calibration(judged: Judged) -> Chart:
    actual, proba = judged.pairs
    count = int(np.clip(len(proba) // _BAND_ROWS, 1, _BANDS))
    # Halfway between bands of equal rows and of equal width, so that neither end of the scale is lost.
    spread = (np.searchsorted(np.sort(proba), proba) / len(proba) + proba / (proba.max() or 1)) / 2
    _, band = np.unique((spread * count).astype(int).clip(max=count - 1), return_inverse=True)
    said, seen, rows = judged.means(band, proba), judged.means(band, actual), judged.sizes(band)
    centre = (seen * rows + 2) / (rows + 4)  # Agresti and Coull's interval
    margin = 1.96 * np.sqrt(centre * (1 - centre) / (rows + 4))
    top, target = min(1.0, max(said.max(), (centre + margin).max())), judged.model.target
    event = (
        "its answer is right"
        if target.positive is None
        else f"a row is {quote(target.classes[target.positive])}"
    )
    x_axis, y_axis = (
        Axis.of_shares("Predicted probability", top),
        Axis.of_shares("How often it happened", top),
    )
    marks = [
        Mark("line guide", [0, x_axis.high], [0, x_axis.high], "perfect"),
        bars("c0", said, centre - margin, centre + margin, "95% interval"),
        Mark("dots c0", said, seen),
    ]
    caption = f"Near the diagonal, the probability that {event} can be taken at face value."
    return Chart("Calibration", caption, x_axis, y_axis, marks)


def _actual_against_predicted(judged: Judged) -> Chart:
    actual, predicted = judged.pairs
    both = _bulk(np.r_[actual, predicted])
    x_axis, y_axis = Axis.around("Predicted", both), Axis.around("Actual", both)
    ends = [x_axis.low, x_axis.high]
    marks = [Mark("dots cloud c0", predicted, actual), Mark("line guide", ends, ends, "perfect")]
    caption = f"A dot for each of {len(actual):,} rows. The nearer the diagonal, the better."
    return Chart("Actual against predicted", caption, x_axis, y_axis, marks)


def _residuals(judged: Judged) -> Chart:
    actual, predicted = judged.pairs
    residuals = actual - predicted
    x_axis = Axis.around("Predicted", _bulk(predicted))
    y_axis = Axis.around("Actual minus predicted", np.r_[_bulk(residuals), 0])
    marks = [
        Mark("dots cloud c0", predicted, residuals),
        Mark("line guide", [x_axis.low, x_axis.high], [0, 0]),
    ]
    if intervals := judged.model.intervals:
        levels = np.linspace(*_bulk(predicted), 40)
        lower, upper = intervals(levels).T - levels
        label = f"{percent(intervals.coverage)} range"
        marks += [Mark("line c1", levels, lower, label), Mark("line c1", levels, upper)]
    caption = "A fan means that errors grow with the prediction; a bend, that it is biased there."
    return Chart("Residuals", caption, x_axis, y_axis, marks)


def _spread(judged: Judged) -> Chart:
    residuals = np.subtract(*judged.pairs)
    x_axis = Axis.around("Actual minus predicted", np.r_[_bulk(residuals), 0])
    shares, edges = np.histogram(x_axis.place(residuals), 30, (0, 100), weights=judged.truth.shares)
    steps = (x_axis.low + edges / 100 * (x_axis.high - x_axis.low)).repeat(2)
    marks = [Mark("line area c0", steps, np.r_[0, shares.repeat(2), 0]), Mark("line guide", [0, 0], [0, 1])]
    caption = "Right of zero, the model said too little; left of it, too much."
    return Chart("Spread of errors", caption, x_axis, Axis.of_shares("Rows", shares.max()), marks)


def _bulk(values: np.ndarray) -> tuple[float, float]:
    """The range of all but the wildest values, which would squeeze the others into a corner."""
    low, high = np.quantile(values, [0.002, 0.998], method="nearest")
    return low, high
