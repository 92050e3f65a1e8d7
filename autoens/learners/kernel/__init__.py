"""Gaussian-process regression that learns its own distance, also as a calibrated classifier."""

from autoens.learners.kernel.estimators import KernelClassifier, KernelRegressor
from autoens.learners.registry import register

register("kernel", KernelClassifier, KernelRegressor)
