"""Scores for people, and the smooth losses that stand in for them in fitting.

Targets are class codes or numbers. Predictions have one column per class, or are a vector of numbers.
"""

from autoens.metrics.interval import Estimate, jackknife
from autoens.metrics.losses import Loss
from autoens.metrics.scores import Metric, choose_metric

__all__ = ["Estimate", "Loss", "Metric", "choose_metric", "jackknife"]
