"""The metrics that a run can be judged by."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from autoens.errors import ConfigError, did_you_mean
from autoens.metrics import confusion
from autoens.metrics.imported import Score, import_score
from autoens.metrics.losses import ABSOLUTE, BRIER, LOG, SQUARED, SQUARED_LOG, Loss, pinball

Weight = np.ndarray | None


@dataclass(frozen=True)
class Metric:
    name: str
    score: Score
    loss: Loss  # what pruning and blending minimise in its place
    higher_is_better: bool = False
    bounds: tuple[float, float] = (0.0, math.inf)
    params: Mapping[str, Any] = field(default_factory=dict)  # that aim a learner at it
    decides: bool = False  # whether it scores the labels that the decision rule gives
    of_confusion: Callable[[np.ndarray], np.ndarray] | None = None  # by which that rule can be tuned
    lowest_target: float = -math.inf

    def error(self, score: float) -> float:
        """A score turned so that lower is better."""
        return -score if self.higher_is_better else score


def _masses(y: np.ndarray, predicted: np.ndarray, weight: Weight, positive: int) -> list[np.ndarray]:
    """The weight of the positive rows, and of the others, at each distinct score from the lowest."""
    _, rank = np.unique(predicted[:, positive], return_inverse=True)
    mass = np.ones(len(y)) if weight is None else weight
    return [np.bincount(rank, mass * marked) for marked in (y == positive, y != positive)]


def roc_auc(y: np.ndarray, predicted: np.ndarray, weight: Weight) -> float:
    """The chance that a positive row outranks a negative one; NaN where a class is absent."""
    positives, negatives = _masses(y, predicted, weight, positive=1)
    pairs = positives.sum() * negatives.sum()
    return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else math.nan


def average_precision(y: np.ndarray, predicted: np.ndarray, weight: Weight, positive: int) -> float:
    positives, negatives = (mass[::-1] for mass in _masses(y, predicted, weight, positive))
    if not (found := positives > 0).any():
        return math.nan
    precision = positives.cumsum()[found] / (positives + negatives).cumsum()[found]
    return float(np.average(precision, weights=positives[found]))


def rmse(y: np.ndarray, predicted: np.ndarray, weight: Weight) -> float:
    return math.sqrt(SQUARED(y, predicted, weight))


def r2(y: np.ndarray, predicted: np.ndarray, weight: Weight) -> float:
    """NaN where the target does not vary."""
    y_from_first = y - y[0]  # so that a constant's variance is not its mean's rounding
    variance = SQUARED(y_from_first, np.asarray(np.average(y_from_first, weights=weight)), weight)
    return 1 - SQUARED(y, predicted, weight) / variance if variance else math.nan


def rmsle(y: np.ndarray, predicted: np.ndarray, weight: Weight) -> float:
    return math.sqrt(SQUARED_LOG(y, np.maximum(predicted, 0), weight))


def _of_labels(name: str, of_confusion: Callable[[np.ndarray], np.ndarray], lowest: float = 0.0) -> Metric:
    def score(y: np.ndarray, predicted: np.ndarray, weight: Weight) -> float:
        return float(of_confusion(confusion.tally(y, predicted.argmax(axis=1), weight, predicted.shape[1])))

    return Metric(name, score, LOG, True, (lowest, 1.0), decides=True, of_confusion=of_confusion)


def _of_ranks(positive: int) -> list[Metric]:
    scores: dict[str, Score] = {
        "roc_auc": roc_auc,
        "average_precision": partial(average_precision, positive=positive),
    }
    return [
        Metric(name, score, LOG, higher_is_better=True, bounds=(0.0, 1.0)) for name, score in scores.items()
    ]


def _pinball(quantile: float) -> Metric:
    loss = pinball(quantile)
    return Metric(f"pinball:{quantile:g}", loss, loss, params={"objective": "quantile", "alpha": quantile})


def _suited(task: str, positive: int | None) -> list[Metric]:
    """The default comes first."""
    if task == "regression":
        return [
            Metric("rmse", rmse, SQUARED),
            Metric("mae", ABSOLUTE, ABSOLUTE, params={"objective": "l1"}),
            Metric("rmsle", rmsle, SQUARED_LOG, params={"target": "log1p"}, lowest_target=0.0),
            Metric("r2", r2, SQUARED, higher_is_better=True, bounds=(-math.inf, 1.0)),
            _pinball(0.5),
        ]
    return [
        *([] if positive is None else _of_ranks(positive)),
        Metric("log_loss", LOG, LOG),
        Metric("brier", BRIER, BRIER),
        _of_labels("accuracy", confusion.accuracy),
        _of_labels("balanced_accuracy", confusion.balanced_accuracy),
        _of_labels("f1", partial(confusion.f1, positive=positive)),
        _of_labels("mcc", confusion.mcc, lowest=-1.0),
    ]


def aims_of(name: str) -> Collection[str]:
    """The parameters by which the metric of this name sets a learner's loss."""
    suited = {metric.name.partition(":")[0]: metric.params for metric in _suited("regression", None)}
    return suited.get(name.partition(":")[0], {}).keys()


def choose_metric(name: str, task: str, positive: int | None = None, classes: Sequence[Any] = ()) -> Metric:
    """`name` is `auto`, one of ours, `pinball:QUANTILE` or an import path. `positive` is a class's code."""
    if task == "binary" and positive is None:
        positive = 1
    suited = {metric.name.partition(":")[0]: metric for metric in _suited(task, positive)}
    if name == "auto" or name in suited:
        return suited.get(name) or next(iter(suited.values()))
    if name.startswith("pinball:") and task == "regression":
        if not re.fullmatch(r"pinball:0?\.\d*[1-9]\d*", name):
            raise ConfigError(f"metric needs a quantile between 0 and 1, as in pinball:0.9; got {name!r}.")
        return _pinball(float(name.partition(":")[2]))
    if "." in name and ":" not in name:
        score, higher_is_better, decides = import_score(name, classes, positive)
        loss = LOG if classes else SQUARED
        return Metric(name, score, loss, higher_is_better, (-math.inf, math.inf), decides=decides)
    raise ConfigError(
        f"metric must be one of {', '.join(suited)} or an import path for a {task} task, got {name!r}."
        + did_you_mean(name, suited)
    )
