"""Each kernel against its naive twin. test_builds.py runs this file again under other compiler settings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from autoens.booster import (
    Binner,
    BoosterClassifier,
    BoosterRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    RandomForestRegressor,
)
from autoens.booster.narrowing import narrowed
from autoens.booster.native.arithmetic import exp, log
from autoens.booster.native.jit import kernel
from autoens.booster.native.lanes import LANES, load, store
from tests.booster import twins

seeds = st.integers(0, 10_000)


def coarse_table(seed, n_rows=300):
    """Few distinct values, so that the twin can try every split."""
    random = np.random.default_rng(seed)
    X = random.integers([2, 5, 20, 40], size=(n_rows, 4)).astype(float)
    y = X @ random.normal(size=4) / 10 + random.normal(size=n_rows)
    X[:, 1:3][random.random((n_rows, 2)) < 0.15] = np.nan
    return Binner.fit(X).transform(X), y, random.uniform(0.5, 2, n_rows)


def assert_splits_are_best(trees, bins, gradients, hessians, allowed=lambda inside, right: True, **penalties):
    """Returns the first tree's true gains."""
    gains = []
    for _, inside, right in twins.replay(trees, 0, bins):
        rivals = [other for other in twins.numeric_divisions(bins, inside) if allowed(inside, other)]
        best = max(twins.gain(gradients, hessians, inside, other, **penalties) for other in rivals)
        gains.append(twins.gain(gradients, hessians, inside, right, **penalties))
        assert allowed(inside, right)
        assert gains[-1] == pytest.approx(best, rel=1e-3, abs=1e-6)
    assert gains
    return gains


def test_exp_and_log_match_numpy():
    @kernel
    def both(values, results):
        for at in range(0, values.size, LANES):
            store(results, (0, at), exp(load(values, at, LANES)))
            store(results, (1, at), log(load(results, (0, at), LANES)))

    values, results = np.linspace(-60, 60, 4096, dtype=np.float32), np.empty((2, 4096), np.float32)
    both(values, results)
    np.testing.assert_allclose(results[0], np.exp(values), rtol=1e-5)
    np.testing.assert_allclose(results[1], np.log(results[0]), rtol=1e-6, atol=1e-6)


@given(
    arrays(st.sampled_from([np.float32, np.float64]), st.tuples(st.integers(1, 600), st.just(2))),
    st.booleans(),
    st.sampled_from([5, 40]),
)
def test_codes_match_a_binary_search(X, by_column, max_bins):
    X = np.asfortranarray(X) if by_column else X
    binner = Binner.fit(X, max_bins=max_bins)
    codes = binner.transform(X).codes
    for column, feature in enumerate(binner.feature):
        edges = binner.edges[column, : binner.n_codes[column] - 2]
        expected = np.where(np.isnan(X[:, feature]), 0, 1 + np.searchsorted(edges, X[:, feature]))
        np.testing.assert_array_equal(codes[column, : len(X)], expected)
        assert len(edges) == min(len(np.unique(X[~np.isnan(X[:, feature]), feature])), max_bins) - 1


def test_each_listed_level_has_one_code_of_its_own(random):
    X = random.permutation(np.repeat(np.arange(700.0) * 3, 12))[:, None]
    codes = Binner.fit(X, [True]).transform(np.array([[*np.arange(700.0) * 3, 1, np.inf, np.nan]]).T).codes
    assert ((codes[:, :700] >= 2).sum(axis=0) == 1).all()
    assert len(np.unique(codes[:, :700], axis=1).T) == 700
    assert codes[:, 700:703].tolist() == [[1, 1, 0]] * 3


@given(seeds, st.sampled_from([0.0, 3.0]), st.sampled_from([0.0, 10.0]))
def test_boosted_splits_and_leaves_are_the_best_possible(seed, l1, l2):
    bins, y, weight = coarse_table(seed)
    settings = {
        "num_leaves": 6,
        "min_child_samples": 1,
        "min_child_weight": 8,
        "reg_alpha": l1,
        "reg_lambda": l2,
    }
    model = BoosterRegressor(n_estimators=1, learning_rate=0.5, **settings).fit(bins, y, weight)
    gradients = weight * (np.average(y, weights=weight) - y)

    def heavy_enough(inside, right):
        return min(weight[right].sum(), weight[inside & ~right].sum()) >= 8

    gains = assert_splits_are_best(
        model.trees_, bins, gradients[:, None], weight[:, None], heavy_enough, l1=l1, l2=l2
    )
    np.testing.assert_allclose(model.trees_.gain, gains, rtol=1e-3, atol=1e-3)
    leaves = twins.leaves_of(model.trees_, 0, bins)
    sums = np.bincount(leaves, gradients)
    values = -0.5 * (sums - sums.clip(-l1, l1)) / (np.bincount(leaves, weight) + l2)
    np.testing.assert_allclose(model.trees_.values[:, 0], values, atol=1e-5)
    np.testing.assert_array_equal(model.trees_.covers, np.bincount(leaves))


@given(seeds, st.sampled_from([3, 6]))
def test_vector_leaf_splits_are_best_for_all_classes_together(seed, n_classes):
    bins, y, _ = coarse_table(seed)
    y = y.argsort().argsort() * n_classes // len(y)
    model = BoosterClassifier(
        n_estimators=1, num_leaves=5, min_child_samples=1, multi_strategy="multi_output_tree"
    )
    gradients = 1 / n_classes - np.eye(n_classes)[y]
    assert_splits_are_best(model.fit(bins, y).trees_, bins, gradients, np.full_like(gradients, 1 / n_classes))


@given(seeds, st.integers(2, 9))
def test_a_category_split_is_the_best_of_all_subsets(seed, n_levels):
    random = np.random.default_rng(seed)
    levels = random.integers(n_levels, size=400)
    y = random.normal(size=n_levels)[levels] + random.normal(size=400)
    unpenalised = {"cat_smooth": 0, "cat_l2": 0, "min_data_per_group": 1, "min_child_samples": 1}
    model = BoosterRegressor(n_estimators=1, num_leaves=2, **unpenalised)
    model.fit(levels[:, None], y, categorical_feature=[0])
    everyone, gradients = np.ones(400, bool), (y.mean() - y)[:, None]
    subsets = ((bits >> levels) % 2 == 1 for bits in range(1, 2**n_levels - 1))
    best = max(twins.gain(gradients, np.ones((400, 1)), everyone, right) for right in subsets)
    assert model.trees_.gain[0] == pytest.approx(best, rel=1e-4)
    assert np.var(model.predict(levels[:, None])) * 400 == pytest.approx(best * 0.1**2, rel=1e-4)


@given(seeds, st.sampled_from([1, 2, 3, 7]), st.sampled_from([1, 4]))
def test_cart_splits_are_the_best_possible(seed, n_classes, min_rows):
    bins, y, weight = coarse_table(seed, n_rows=120)
    model, targets = DecisionTreeRegressor, y[:, None]
    if n_classes > 1:
        y = y.argsort().argsort() * n_classes // len(y)
        model, targets = DecisionTreeClassifier, np.eye(n_classes)[y]
    trees = model(min_samples_leaf=min_rows, max_depth=5, random_state=0).fit(bins, y, weight).trees_

    def large_enough(inside, right):
        return min(right.sum(), (inside & ~right).sum()) >= min_rows

    assert_splits_are_best(trees, bins, targets * weight[:, None], weight[:, None], large_enough)


MODELS = [
    BoosterRegressor(n_estimators=6, subsample=0.6, colsample_bytree=0.6, min_data_per_group=10),
    BoosterRegressor(n_estimators=2, num_leaves=300, min_child_samples=1, objective="huber"),
    BoosterClassifier(
        n_estimators=3, extra_trees=True, subsample=0.7, subsample_freq=2, min_data_per_group=10
    ),
    BoosterClassifier(n_estimators=3, multi_strategy="multi_output_tree", min_data_per_group=10),
    RandomForestRegressor(n_estimators=2, random_state=0),
    ExtraTreesClassifier(n_estimators=2, random_state=0),
]


def fit_on_bins(model, X, score):
    bins = Binner.fit(X, np.arange(X.shape[1]) < 2).transform(X)
    return model.fit(bins, np.digitize(score, [-1, 1]) if hasattr(model, "predict_proba") else score), bins


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("n_rows", [1, 5, 70, 2500])
def test_the_predictor_matches_replaying_each_split(model, n_rows, mixed):
    model, bins = fit_on_bins(model, *mixed(2500))
    rows = bins[:n_rows]
    np.testing.assert_array_equal(
        model._sum_of_trees(rows, len(model.trees_)), twins.sum_of_trees(model.trees_, rows)
    )


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_narrowed_trees_reach_the_same_leaves(model, mixed):
    X, score = mixed(600)
    model, bins = fit_on_bins(model, X, score + 3 * np.isnan(X[:, 6]))
    on_edges = bins.binner.edges.T
    X = np.vstack([X, mixed(600, seed=1)[0] * 2, on_edges, -on_edges])
    for trees in model.trees_, model.trees_.part(0, 1):
        few_trees, few_bins = narrowed(trees, bins.binner)
        np.testing.assert_array_equal(
            twins.sum_of_trees(few_trees, few_bins.transform(X)),
            twins.sum_of_trees(trees, bins.binner.transform(X)),
        )


@pytest.mark.parametrize("n_splits", [0, 30])
def test_a_wide_table_is_predicted_as_its_bins_are(n_splits, random):
    X = random.normal(size=(2500, 60))
    model = BoosterRegressor(n_estimators=5, num_leaves=7).fit(X, X[:, 50] * X[:, 3] * n_splits)
    assert len(model.trees_.column) == n_splits
    np.testing.assert_array_equal(model.predict(X), model.predict(model.binner_.transform(X)))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_shap_values_match_the_definition(model, mixed):
    X, score = mixed(300)
    model, bins = fit_on_bins(model, X[:, :5], score)
    found = getattr(model, "predict_proba", model.predict)(bins, pred_contrib=True).reshape(300, -1, 6)
    is_forest = hasattr(model, "bootstrap")
    scale, start = (len(model.trees_), 0) if is_forest else (1, model.start_)
    np.testing.assert_allclose(
        found.sum(axis=2), start + twins.sum_of_trees(model.trees_, bins) / scale, atol=1e-10
    )
    for row in 0, 299:
        np.testing.assert_allclose(
            found[row, :, :-1] * scale, twins.shapley_values(model.trees_, bins, row), atol=1e-10
        )


@pytest.mark.parametrize("objective", ["l1", "quantile"])
@given(seed=seeds)
def test_leaves_take_weighted_quantiles(objective, seed):
    bins, y, weight = coarse_table(seed)
    y = y.round(1)  # with ties
    model = BoosterRegressor(objective=objective, alpha=0.8, n_estimators=1, learning_rate=1).fit(
        bins, y, weight
    )
    leaves, level = twins.leaves_of(model.trees_, 0, bins), 0.5 if objective == "l1" else 0.8
    for leaf, value in enumerate(model.trees_.values[:, 0] + model.start_):
        expected = np.quantile(
            y[leaves == leaf], level, weights=weight[leaves == leaf], method="inverted_cdf"
        )
        assert value == pytest.approx(expected)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_model_is_the_same_on_any_number_of_threads(model, mixed, monkeypatch):
    monkeypatch.setattr(type(model), "_n_threads", property(lambda self: self.n_jobs))  # even past the cores
    X, score = mixed(80_000)
    one, *others = (
        fit_on_bins(type(model)(**model.get_params() | {"n_jobs": n}), X, score)[0] for n in (1, 2, 3)
    )
    for other in others:
        np.testing.assert_equal(other.trees_.to_state(), one.trees_.to_state())
        np.testing.assert_array_equal(other.predict(X), one.predict(X))
