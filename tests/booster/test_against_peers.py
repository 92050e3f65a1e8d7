"""Whole models beside LightGBM and scikit-learn.

Trees agree exactly only where bins do (few distinct values), no splits tie, and no step on a log scale is
long enough to be capped. Elsewhere, losses are compared.
"""

import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble, metrics, tree
from sklearn.datasets import load_diabetes, load_digits

from autoens import booster
from autoens.booster import BoosterClassifier, BoosterRegressor

QUIET = {"verbose": -1, "n_jobs": 1, "min_data_in_bin": 1}


def coarse(seed):
    random = np.random.default_rng(seed)
    X = random.integers(1, 12, size=(1500, 4)).astype(float)
    score = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 60 + random.normal(size=1500) / 2
    X[random.random(1500) < 0.1, 0] = np.nan
    return X, score, random.uniform(0.5, 2, 1500)


@pytest.mark.parametrize("objective", ["regression", "poisson", "gamma", "tweedie", "binary", "multiclass"])
@given(seed=st.integers(0, 1000), penalty=st.sampled_from([0.0, 2.0]))
def test_small_models_equal_lightgbm(objective, seed, penalty):
    X, score, weight = coarse(seed)
    y = {"binary": score > 0.5, "multiclass": np.digitize(score, [0, 1])}.get(objective, np.exp(score / 2))
    settings = {"objective": objective, "n_estimators": 3, "num_leaves": 6, "min_child_samples": 0}
    settings |= {"min_child_weight": 5, "reg_alpha": penalty, "reg_lambda": penalty}
    is_regression = y.dtype == float
    ours = (BoosterRegressor if is_regression else BoosterClassifier)(**settings).fit(X, y, weight)
    theirs = (lightgbm.LGBMRegressor if is_regression else lightgbm.LGBMClassifier)(**settings, **QUIET)
    theirs.fit(X, y, sample_weight=weight)
    for kind in "raw_score", "pred_contrib":
        np.testing.assert_allclose(
            ours.predict(X, **{kind: True}), theirs.predict(X, **{kind: True}), atol=2e-4
        )
    np.testing.assert_allclose(
        ours.feature_importances_, theirs.booster_.feature_importance("gain"), rtol=2e-3
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"objective": "l1"},
        {"objective": "huber"},
        {"objective": "quantile", "alpha": 0.8},
        {"subsample": 0.5, "subsample_freq": 2, "colsample_bytree": 0.7},
        {"extra_trees": True, "min_child_samples": 5},
        {"max_depth": 3},
        {"num_leaves": 400, "min_child_samples": 5},
        {"min_split_gain": 10.0, "max_bin": 16},
        {"monotone_constraints": [0, 0, 1, 0, 0, 0, -1]},
    ],
    ids=str,
)
def test_error_with_blanks_and_categories_is_level_with_lightgbm(settings, mixed):
    (X_test, y_test), errors = mixed(8000, seed=9), np.zeros(2)
    for seed in range(3):
        for at, model in enumerate(
            [BoosterRegressor(**settings), lightgbm.LGBMRegressor(**settings, **QUIET)]
        ):
            predicted = model.fit(*mixed(8000, seed), categorical_feature=[0, 1]).predict(X_test)
            errors[at] += metrics.mean_pinball_loss(y_test, predicted, alpha=settings.get("alpha", 0.5))
    assert errors[0] < 1.03 * errors[1]


def test_thousands_of_levels_are_learnt_as_well_as_by_lightgbm(random):
    levels = random.integers(2000, size=(80_000, 1))
    y = random.normal(size=2000)[levels[:, 0]] + random.normal(size=80_000) / 2
    models = BoosterRegressor(), lightgbm.LGBMRegressor(**QUIET)
    ours, theirs = (
        m.fit(levels[:60_000], y[:60_000], categorical_feature=[0]).score(levels[60_000:], y[60_000:])
        for m in models
    )
    assert ours > max(theirs - 0.01, 0.75)


@pytest.mark.parametrize(
    "limits", [{"max_depth": 4}, {"max_leaf_nodes": 12}, {"min_samples_leaf": 60}], ids=str
)
@given(seed=st.integers(0, 1000))
def test_cart_equals_scikit_learn(limits, seed):
    X, y, weight = coarse(seed)
    ours, theirs = (library.DecisionTreeRegressor(**limits).fit(X, y, weight) for library in (booster, tree))
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-5)


@pytest.mark.parametrize(
    "name", ["RandomForestClassifier", "ExtraTreesClassifier", "RandomForestRegressor", "ExtraTreesRegressor"]
)
def test_forests_and_their_out_of_bag_scores_are_level_with_scikit_learn(name):
    X, y = (load_digits if "Classifier" in name else load_diabetes)(return_X_y=True)
    settings = {
        "n_estimators": 150,
        "max_features": "sqrt",
        "bootstrap": True,
        "oob_score": True,
        "random_state": 0,
    }
    ours, theirs = (getattr(library, name)(**settings).fit(X[::2], y[::2]) for library in (booster, ensemble))
    assert ours.score(X[1::2], y[1::2]) == pytest.approx(theirs.score(X[1::2], y[1::2]), abs=0.03)
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.04)
