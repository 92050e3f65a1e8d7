"""The base learners, by the `kind` that names them in YAML."""

from autoens.booster import BoosterClassifier, BoosterRegressor, RandomForestClassifier, RandomForestRegressor
from autoens.learners.learner import Learner
from autoens.learners.lightgbm import LightGBMClassifier, LightGBMRegressor
from autoens.learners.linear import LinearClassifier, LinearRegressor
from autoens.learners.neighbours import NeighboursClassifier, NeighboursRegressor

LEARNERS = {
    "booster": Learner(BoosterClassifier, BoosterRegressor, view="bins", boosted=True),
    "forest": Learner(RandomForestClassifier, RandomForestRegressor, view="bins"),
    "knn": Learner(NeighboursClassifier, NeighboursRegressor, view="scaled"),
    "lightgbm": Learner(LightGBMClassifier, LightGBMRegressor, view="matrix", boosted=True),
    "linear": Learner(LinearClassifier, LinearRegressor, view="scaled"),
}

__all__ = ["LEARNERS", "Learner"]
