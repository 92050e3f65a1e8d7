"""A small neural net: an embedding of each column, then dense layers."""

from autoens.learners.net.estimators import NetClassifier, NetRegressor, compile_net
from autoens.learners.registry import register

register("mlp", NetClassifier, NetRegressor)

__all__ = ["NetClassifier", "NetRegressor", "compile_net"]
