"""Other libraries' boosters, with the deadline, stopping and storage of the package's own."""

from autoens.learners.libraries.catboost import CatBoostClassifier, CatBoostRegressor
from autoens.learners.libraries.lightgbm import LightGBMClassifier, LightGBMRegressor
from autoens.learners.libraries.xgboost import XGBoostClassifier, XGBoostRegressor
from autoens.learners.registry import register

register("lightgbm", LightGBMClassifier, LightGBMRegressor)
register("xgboost", XGBoostClassifier, XGBoostRegressor)
register("catboost", CatBoostClassifier, CatBoostRegressor)
