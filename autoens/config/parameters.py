"""The names of each kind's parameters, so that a typo is refused without importing any learner.

That import takes five times as long as all else before the error. `ensemble/building.py` has the last word,
and a test keeps these names equal to those that it accepts. A kind that is not listed here is left to it.
"""

from collections.abc import Iterable

from autoens.errors import ConfigError, did_you_mean

KEYWORDS = {"kind", "share", "start", "search", "each"}  # any other key of a learner is a parameter
_OF_ANY_KIND = {"features", "target"}
_NAMES = {
    "adaboost": "learning_rate loss n_estimators of sampling",
    "bagging": (
        "bootstrap bootstrap_features max_features max_samples n_estimators of oob_score sampling vote"
    ),
    "booster": (
        "alpha cat_l2 cat_smooth class_weight colsample_bytree early_stopping_rounds extra_trees "
        "importance_type learning_rate max_bin max_cat_threshold max_depth min_child_samples "
        "min_child_weight min_data_per_group min_split_gain monotone_constraints multi_strategy "
        "n_estimators num_leaves objective reg_alpha reg_lambda subsample subsample_freq "
        "tweedie_variance_power"
    ),
    "catboost": (
        "alpha colsample_bylevel depth early_stopping_rounds l2_leaf_reg learning_rate max_ctr_complexity "
        "n_estimators objective one_hot_max_size random_strength"
    ),
    "extra_trees": (
        "bootstrap class_weight max_depth max_features max_leaf_nodes max_samples min_samples_leaf "
        "min_samples_split min_weight_fraction_leaf n_estimators oob_score"
    ),
    "forest": (
        "bootstrap class_weight max_depth max_features max_leaf_nodes max_samples min_samples_leaf "
        "min_samples_split min_weight_fraction_leaf n_estimators oob_score"
    ),
    "kernel": "expert_rows kernel max_rows mixing relevance ridge steps",
    "knn": "max_rows n_neighbors power",
    "lightgbm": (
        "alpha colsample_bytree early_stopping_rounds extra_trees learning_rate max_depth min_child_samples "
        "n_estimators num_leaves objective reg_alpha reg_lambda subsample"
    ),
    "linear": "l2 penalty",
    "mlp": (
        "alpha batch_size category_decay dropout duration early_stopping_rounds embedding_rate "
        "embedding_size epochs layers number_decay objective rounds smoothing step_size weight_decay"
    ),
    "naive_bayes": "alpha bins temperature var_smoothing",
    "pretrained": "model",
    "sklearn": "columns estimator holds_rows input params",
    "spline": "l2 penalty",
    "stacking": "cv layers of passthrough",
    "tree": (
        "class_weight max_depth max_features max_leaf_nodes min_samples_leaf min_samples_split "
        "min_weight_fraction_leaf splitter"
    ),
    "voting": "cv of voting weights",
    "xgboost": (
        "alpha colsample_bytree early_stopping_rounds learning_rate max_depth min_child_weight n_estimators "
        "objective reg_alpha reg_lambda subsample"
    ),
}
PARAMETERS = {kind: {*names.split(), *_OF_ANY_KIND} for kind, names in _NAMES.items()}


def check_parameters(key: str, kind: str, names: Iterable[str]) -> None:
    """Of a dotted name, such as `params.C`, only the first word."""
    if kind not in PARAMETERS:
        return
    for name in (dotted.partition(".")[0] for dotted in names):
        if name not in (known := PARAMETERS[kind] | KEYWORDS):
            raise ConfigError(
                f"Unknown setting '{key}.{name}': {kind} has no such parameter.{did_you_mean(name, known)}"
            )
