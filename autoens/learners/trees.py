"""The tree engine's estimators as learners."""

from autoens import booster
from autoens.learners.registry import register

register("booster", booster.BoosterClassifier, booster.BoosterRegressor)
register("forest", booster.RandomForestClassifier, booster.RandomForestRegressor)
register("extra_trees", booster.ExtraTreesClassifier, booster.ExtraTreesRegressor)
register("tree", booster.DecisionTreeClassifier, booster.DecisionTreeRegressor)
