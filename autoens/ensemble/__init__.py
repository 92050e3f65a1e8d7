"""Ensembles: the classic methods as estimators, cross-fitted members, and the combiners that join them."""

from autoens.booster import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from autoens.ensemble.methods.adaboost import AdaBoostClassifier, AdaBoostRegressor
from autoens.ensemble.methods.bagging import BaggingClassifier, BaggingRegressor
from autoens.ensemble.methods.stacking import StackingClassifier, StackingRegressor
from autoens.ensemble.methods.voting import VotingClassifier, VotingRegressor

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
]
