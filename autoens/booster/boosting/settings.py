"""What shapes a boosted model, checked and free of any estimator's interface."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The names are LightGBM's; docs/booster.md says what each does."""

    n_estimators: int
    learning_rate: float
    num_leaves: int
    max_depth: int | None
    min_child_samples: int
    min_child_weight: float
    min_split_gain: float
    reg_alpha: float
    reg_lambda: float
    subsample: float
    subsample_freq: int
    colsample_bytree: float
    extra_trees: bool
    cat_smooth: float
    cat_l2: float
    max_cat_threshold: int
    min_data_per_group: int
    early_stopping_rounds: int | None
    monotone_constraints: tuple[int, ...]  # one for each feature
    vector_leaves: bool
    seed: int
    n_threads: int
