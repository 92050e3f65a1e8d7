"""Inputs that would overflow or wash out fixed-point sums, or defeat float32 bins."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, r2_score

from autoens.booster import (
    Binner,
    BoosterClassifier,
    BoosterRegressor,
    DecisionTreeRegressor,
    RandomForestRegressor,
)
from autoens.errors import DataError


def test_one_huge_target_does_not_wash_out_the_rest(random):
    X = random.normal(size=(5000, 3))
    y = 1 + np.sign(X[:, 0]) / 2
    X[0, 1], y[0] = 100, 1e12
    X[1:, 1] = 0
    for model in BoosterRegressor(learning_rate=0.5, min_child_samples=1), DecisionTreeRegressor():
        predicted = model.fit(X, y).predict(X)
        assert predicted[0] == pytest.approx(1e12)
        assert r2_score(y[1:], predicted[1:]) > 0.99


def test_leaves_beside_an_outlier_keep_their_exact_values():
    X, y = np.repeat([[0.0], [1.0]], [1000, 1], axis=0), np.repeat([1.25, 1e12], [1000, 1])
    model = BoosterRegressor(n_estimators=1, learning_rate=1, min_child_samples=1).fit(
        X, y, init_score=np.zeros(1001)
    )
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-6)


@pytest.mark.parametrize("model", [BoosterRegressor(), RandomForestRegressor(random_state=0)], ids=repr)
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e-20, 0), (1e20, 0), (1, 1e12)])
def test_the_target_s_unit_and_origin_do_not_matter(model, scale, offset, mixed):
    (X, y), (X_test, y_test) = mixed(3000), mixed(3000, seed=1)
    usual = model.fit(X, y).score(X_test, y_test)
    assert model.fit(X, y * scale + offset).score(X_test, y_test * scale + offset) == pytest.approx(
        usual, abs=0.02
    )


def test_one_positive_in_100_000_is_found(random):
    X, y = random.normal(size=(100_000, 3)), np.arange(100_000) == 7
    X[:, 0] = y | (np.arange(100_000) % 500 == 0)
    probabilities = BoosterClassifier(reg_lambda=1).fit(X, y).predict_proba(X)[:, 1]
    assert probabilities.argmax() == 7
    assert probabilities[7] > 0.1
    assert np.median(probabilities) < 1e-5


def test_many_rare_classes_do_not_make_boosting_diverge(random):
    X = random.normal(size=(6000, 5))
    y = (X @ random.normal(size=(5, 60)) + random.gumbel(size=(6000, 60))).argmax(axis=1)
    model = BoosterClassifier(n_estimators=30).fit(X[:5000], y[:5000])
    known = np.isin(y[5000:], model.classes_)
    assert log_loss(y[5000:][known], model.predict_proba(X[5000:][known]), labels=model.classes_) < np.log(60)


def test_weights_twelve_orders_apart_are_all_honoured():
    group = np.repeat(np.arange(5.0), 200)
    model = BoosterRegressor(n_estimators=300, learning_rate=0.3, min_child_samples=0)
    np.testing.assert_allclose(
        model.fit(group[:, None], group, 1000.0**group).predict(group[:, None]), group, atol=1e-3
    )


@pytest.mark.parametrize("model", [BoosterRegressor(), DecisionTreeRegressor()], ids=repr)
@pytest.mark.parametrize(
    "values",
    [[-np.inf, -1e308, 0, 1e308, np.inf], 1_700_000_000 + np.arange(5), 1 + np.arange(5) * 2.0**-52],
    ids=["infinities", "epoch seconds", "neighbouring floats"],
)
def test_awkward_values_are_told_apart(model, values):
    X, y = np.repeat(values, 50)[:, None], np.repeat([0, 1, 0, 1, 0], 50)
    np.testing.assert_allclose(model.fit(X, y).predict(X), y, atol=1e-3)


def test_rare_values_keep_their_own_bins(random):
    X = np.concatenate([np.arange(400_000) % 200, np.arange(200.0, 240)])[:, None]
    assert len(np.unique(Binner.fit(X).transform(X).codes[0, : len(X)])) == 240
    X = np.concatenate([np.zeros(50_000), random.lognormal(size=1000)])[:, None]
    assert np.bincount(Binner.fit(X).transform(X).codes[0, 50_000 : len(X)]).max() <= 5


@pytest.mark.parametrize("model", [BoosterRegressor(), RandomForestRegressor(bootstrap=False)], ids=repr)
def test_nothing_to_split_on_gives_the_mean(model):
    X, y = np.column_stack([np.ones(100), np.full(100, np.nan)]), np.arange(100.0)
    np.testing.assert_allclose(model.fit(X, y).predict(X), 49.5, atol=1e-4)


@pytest.mark.parametrize(
    ("objective", "bad", "rule"),
    [
        ("gamma", 0, "positive"),
        ("poisson", -2, "zero or more"),
        ("tweedie", -2, "zero or more"),
        ("l1", np.inf, "finite"),
        ("l2", np.nan, "finite"),
        ("l2", 1e30, "within"),
    ],
)
def test_a_target_outside_the_loss_s_domain_is_refused(objective, bad, rule):
    with pytest.raises(DataError, match=f"{rule}.*row 3 "):
        BoosterRegressor(objective=objective).fit(np.eye(5), [1, 1, 1, bad, 1])
