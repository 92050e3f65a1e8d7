"""The metrics that a run can be judged by."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from autoens.errors import ConfigError, did_you_mean
from autoens.metrics.losses import ABSOLUTE, LOG, SQUARED, Loss

Weight = np.ndarray | None


@dataclass(frozen=True)
class Metric:
    name: str
    score: Callable[[np.ndarray, np.ndarray, Weight], float]
    loss: Loss  # what pruning and blending minimise in its place
    tasks: tuple[str, ...]
    higher_is_better: bool = False
    bounds: tuple[float, float] = (0.0, math.inf)

    def error(self, score: float) -> float:
        """A score turned so that lower is better."""
        return -score if self.higher_is_better else score


def roc_auc(y: np.ndarray, predicted: np.ndarray, weight: Weight) -> float:
    """The chance that a positive row outranks a negative one; NaN where a class is absent."""
    _, rank = np.unique(predicted[:, 1], return_inverse=True)
    mass = np.ones(len(y)) if weight is None else weight
    positives, negatives = np.bincount(rank, mass * (y == 1)), np.bincount(rank, mass * (y == 0))
    pairs = positives.sum() * negatives.sum()
    return float(positives @ (negatives.cumsum() - negatives / 2) / pairs) if pairs else math.nan


def accuracy(y: np.ndarray, predicted: np.ndarray, weight: Weight) -> float:
    return float(np.average(predicted.argmax(axis=1) == y, weights=weight))


def rmse(y: np.ndarray, predicted: np.ndarray, weight: Weight) -> float:
    return math.sqrt(SQUARED(y, predicted, weight))


def r2(y: np.ndarray, predicted: np.ndarray, weight: Weight) -> float:
    variance = SQUARED(y, np.asarray(np.average(y, weights=weight)), weight)
    return 1 - SQUARED(y, predicted, weight) / variance if variance else math.nan


_CLASSES = ("binary", "multiclass")
METRICS = {
    metric.name: metric
    for metric in [
        Metric("roc_auc", roc_auc, LOG, ("binary",), higher_is_better=True, bounds=(0.0, 1.0)),
        Metric("log_loss", LOG, LOG, _CLASSES),
        Metric("accuracy", accuracy, LOG, _CLASSES, higher_is_better=True, bounds=(0.0, 1.0)),
        Metric("rmse", rmse, SQUARED, ("regression",)),
        Metric("mae", ABSOLUTE, ABSOLUTE, ("regression",)),
        Metric("r2", r2, SQUARED, ("regression",), higher_is_better=True, bounds=(-math.inf, 1.0)),
    ]
}


def choose_metric(name: str, task: str) -> Metric:
    """The named metric; `auto` is the first of `METRICS` that suits the task."""
    suited = [metric.name for metric in METRICS.values() if task in metric.tasks]
    if name != "auto" and name not in suited:
        raise ConfigError(
            f"metric must be one of {', '.join(suited)} for a {task} task, got {name!r}."
            + did_you_mean(name, suited)
        )
    return METRICS[suited[0] if name == "auto" else name]
