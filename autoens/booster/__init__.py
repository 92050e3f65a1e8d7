"""The tree engine: boosted trees, forests and CART on one binning, grower, format and predictor."""

from autoens.booster.binning import Binner, Bins
from autoens.booster.compiling import compile_kernels
from autoens.booster.estimators.boosters import BoosterClassifier, BoosterRegressor
from autoens.booster.estimators.forests import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

__all__ = [
    "Binner",
    "Bins",
    "BoosterClassifier",
    "BoosterRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "compile_kernels",
]
