import io
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from autoens import booster
from autoens.booster import (
    Binner,
    BoosterClassifier,
    BoosterRegressor,
    DecisionTreeRegressor,
    RandomForestClassifier,
)
from autoens.booster.threads import count_threads
from autoens.deadline import Deadline
from autoens.errors import AutoensError, ConfigError, DataError, ModelError

ESTIMATORS = [
    getattr(booster, name)() for name in booster.__all__ if name.endswith(("Classifier", "Regressor"))
]
for estimator in ESTIMATORS:
    if "bootstrap" in estimator.get_params():
        estimator.set_params(n_estimators=10)


def expected_failures(estimator):
    if isinstance(estimator, BoosterClassifier | BoosterRegressor):
        return {}
    return {
        "check_sample_weight_equivalence_on_dense_data": "samples, bins and ties depend on the rows given"
    }


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.fixture
def frame(random):
    colour = random.choice(["red", "green", "blue"], 600, p=[0.6, 0.2, 0.2])
    X = pd.DataFrame(
        {
            "colour": colour,
            "size": random.normal(size=600),
            "shop": pd.Categorical(random.choice([10, 20, 30], 600)),
        }
    )
    return X, (colour == "green") * 3 + X["size"].to_numpy() + (X["shop"] == 20).to_numpy()


def test_frames_are_read_by_name_and_by_value(frame):
    X, y = frame
    model = BoosterRegressor().fit(X, y)
    expected = model.predict(X)
    assert metrics.r2_score(y, expected) > 0.97
    for same in (
        X[["shop", "size", "colour"]].assign(extra="x"),
        X.astype({"colour": pd.CategoricalDtype(["red", "pink", "green", "blue"]), "shop": float}),
        X.astype({"shop": str, "size": "Float64"}),
        X.to_numpy(),
        pl.from_pandas(X.astype({"shop": int})).with_columns(pl.col("colour").cast(pl.Categorical)),
        pl.from_pandas(X.astype({"shop": int})).lazy(),
    ):
        np.testing.assert_array_equal(model.predict(same), expected)
    np.testing.assert_array_equal([model.predict(X[row : row + 1])[0] for row in range(20)], expected[:20])
    from_polars = BoosterRegressor().fit(
        pl.from_pandas(X.astype({"shop": int})), pl.Series(y), categorical_feature=["shop"]
    )
    np.testing.assert_array_equal(from_polars.predict(X), expected)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: X.drop(columns="size"), "'size'.* is missing"),
        (lambda X: X.assign(size="large"), "'size' held numbers"),
        (lambda X: X.assign(colour=1), "'colour' held text"),
        (lambda X: X.assign(size=pd.Timestamp("2020-01-01")), "'size' holds datetime"),
    ],
)
def test_a_frame_that_does_not_fit_is_refused(frame, spoil, message):
    with pytest.raises(DataError, match=message):
        BoosterRegressor().fit(*frame).predict(spoil(frame[0]))


@pytest.mark.parametrize("model", [BoosterRegressor(), DecisionTreeRegressor()], ids=repr)
@pytest.mark.parametrize("majority", [0, 1])
def test_new_blanks_and_levels_follow_the_larger_branch(model, majority):
    y = np.repeat([majority, 1 - majority], [300, 100])
    assert model.fit(y[:, None], y).predict([[np.nan]]) == pytest.approx(majority, abs=1e-3)
    model.fit(pd.DataFrame({"level": np.array(["a", "b"])[y]}), y)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"level": ["new", None]})), majority, atol=1e-3)


@pytest.mark.parametrize(
    ("objective", "loss"),
    [
        ("l2", metrics.mean_squared_error),
        ("l1", metrics.mean_absolute_error),
        (
            "quantile",
            lambda y, p, sample_weight: metrics.mean_pinball_loss(
                y, p, sample_weight=sample_weight, alpha=0.9
            ),
        ),
        ("poisson", lambda y, p, sample_weight: np.average(p - y * np.log(p), weights=sample_weight)),
        ("gamma", lambda y, p, sample_weight: np.average(np.log(p) + y / p, weights=sample_weight)),
        (
            "tweedie",
            lambda y, p, sample_weight: np.average(2 * p**0.5 + 2 * y / p**0.5, weights=sample_weight),
        ),
        ("binary", metrics.log_loss),
        ("multiclass", metrics.log_loss),
    ],
)
def test_validation_losses_are_those_of_the_staged_predictions(objective, loss, mixed, random):
    X, score = mixed(1500)
    y = {"binary": score > 0, "multiclass": np.digitize(score, [-1, 1])}.get(objective, np.exp(score / 2))
    model = (BoosterRegressor if y.dtype == float else BoosterClassifier)(
        objective=objective, n_estimators=8, subsample=0.7
    )
    weight, sets = random.random(500), [(X[:1000], y[:1000]), (X[1000:], y[1000:])]
    model.fit(*sets[0], eval_set=sets, eval_sample_weight=[None, weight], categorical_feature=[0, 1])
    stages = getattr(model, "staged_predict_proba", model.staged_predict)
    for (rows, target), weights, result in zip(
        sets, [None, weight], model.evals_result_.values(), strict=True
    ):
        expected = [loss(target, stage, sample_weight=weights) for stage in stages(rows)]
        np.testing.assert_allclose(result["loss"], expected, rtol=1e-4)


def test_threads_that_share_out_classes_validate_and_stop_alike(mixed, monkeypatch):
    monkeypatch.setattr(BoosterClassifier, "_n_threads", property(lambda self: self.n_jobs))
    train, held_out = (
        (X, np.digitize(score, np.linspace(-3, 3, 8))) for X, score in (mixed(30_000), mixed(900, 1))
    )
    settings = {"learning_rate": 0.5, "early_stopping_rounds": 2}
    one, two = (BoosterClassifier(**settings, n_jobs=n).fit(*train, eval_set=[held_out]) for n in (1, 2))
    np.testing.assert_array_equal(one.validation_losses_, two.validation_losses_)
    assert one.n_iter_ == two.n_iter_ < 50


def test_early_stopping_keeps_the_best_round_and_another_can_be_chosen(mixed):
    (X, y), held_out = mixed(500), mixed(500, seed=1)
    model = BoosterRegressor(n_estimators=5000, learning_rate=0.3, early_stopping_rounds=10).fit(
        X, y, eval_set=[held_out]
    )
    assert len(model.validation_losses_) == model.best_iteration_ + 10
    assert metrics.mean_squared_error(held_out[1], model.predict(held_out[0])) == pytest.approx(
        min(model.validation_losses_)
    )
    longer = BoosterRegressor(n_estimators=model.n_iter_ + 5, learning_rate=0.3).fit(X, y)
    np.testing.assert_array_equal(model.keep_rounds(model.n_iter_ + 5).predict(X), longer.predict(X))


@pytest.mark.parametrize(
    "model", [BoosterClassifier(n_estimators=10**7), RandomForestClassifier(n_estimators=10**7)], ids=repr
)
@pytest.mark.parametrize("seconds", [0, 0.2])
def test_a_deadline_leaves_a_usable_model(model, seconds, mixed):
    X, score = mixed(2000)
    y = np.digitize(score, [-1, 1])
    assert model.fit(X, y, deadline=Deadline(seconds)).stopped_by_deadline_
    assert model.score(X, y) > np.bincount(y).max() / len(y)


@pytest.mark.parametrize("extra_trees", [False, True])
def test_monotone_constraints_hold_on_every_row(extra_trees, mixed):
    X, y = mixed(4000)
    model = BoosterRegressor(monotone_constraints={3: 1, 5: -1}, extra_trees=extra_trees, reg_alpha=0.1).fit(
        X, y
    )
    for column, direction in (3, 1), (5, -1):
        curves = [
            model.predict(np.where(np.arange(7) == column, value, X[:300]))
            for value in np.linspace(-3, 3, 60)
        ]
        steps = direction * np.diff(curves, axis=0)
        assert steps.min() >= 0 < steps.max()


def test_rows_of_no_weight_have_no_say(mixed):
    X, y = mixed(2000)
    weight = np.arange(2000) % 2
    for model in BoosterRegressor(), booster.RandomForestRegressor(n_estimators=5, random_state=0):
        expected = model.fit(X, y, weight).predict(X)
        np.testing.assert_allclose(model.fit(X, np.where(weight, y, -y), weight).predict(X), expected)


def test_class_weights_are_row_weights(mixed):
    X, score = mixed(1000)
    y = np.where(score > 1.5, "rare", "common")
    by_row = BoosterClassifier().fit(X, y, np.where(y == "rare", 5, 1)).predict_proba(X)
    np.testing.assert_array_equal(
        BoosterClassifier(class_weight={"rare": 5}).fit(X, y).predict_proba(X), by_row
    )
    np.testing.assert_allclose(
        BoosterClassifier(class_weight="balanced").fit(np.ones((1000, 1)), y).predict_proba([[1]]), 0.5
    )


def test_boosting_goes_on_from_initial_scores(mixed):
    X, y = mixed(1000)
    first = BoosterRegressor(n_estimators=3).fit(X, y).predict(X)
    rest = BoosterRegressor(n_estimators=3).fit(X, y, init_score=first).predict(X)
    np.testing.assert_allclose(first + rest, BoosterRegressor(n_estimators=6).fit(X, y).predict(X), atol=1e-4)


def test_depth_and_leaf_limits_hold(mixed):
    X, y = mixed(3000)
    assert BoosterRegressor(num_leaves=9).fit(X, y).trees_.n_splits.max() == 8
    assert BoosterRegressor(max_depth=3).fit(X, y).trees_.n_splits.max() == 7
    assert BoosterRegressor(min_child_samples=50).fit(X, y).trees_.covers.min() == 50
    assert DecisionTreeRegressor().fit(X, y).score(X, y) == pytest.approx(1)


def test_shared_bins_give_the_model_that_their_matrix_gives(mixed):
    X, y = mixed(1000)
    before = X.copy()
    model = BoosterRegressor().fit(Binner.fit(X).transform(X), y)
    np.testing.assert_array_equal(model.predict(X), BoosterRegressor().fit(X, y).predict(X))
    np.testing.assert_array_equal(X, before)
    with pytest.raises(DataError, match="another Binner"):
        model.predict(Binner.fit(X + 1).transform(X))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"num_leaves": 1}, "num_leaves must be a whole number from 2"),
        ({"learning_rate": np.nan}, "learning_rate must be a number above 0"),
        ({"objective": "mape"}, "objective must be .*got 'mape'"),
        ({"early_stopping_rounds": 5}, "needs an eval_set"),
        ({"monotone_constraints": [1]}, "for each of 3 columns"),
        ({"monotone_constraints": [[1], [0], [0]]}, "must be -1, 0 or 1"),
        ({"monotone_constraints": {"sise": 1}}, "Did you mean 'size'"),
        ({"monotone_constraints": {"colour": 1}}, "categories have no order"),
        ({"monotone_constraints": {"size": 1}, "objective": "l1"}, "cannot hold"),
    ],
    ids=str,
)
def test_a_wrong_parameter_is_refused_by_name(parameters, message, frame):
    with pytest.raises(ConfigError, match=message):
        BoosterRegressor(**parameters).fit(*frame)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sample_weight": np.full(600, 1e306)}, "finite sum"),
        ({"sample_weight": -np.ones(600)}, "not negative; row 0"),
        ({"eval_set": [np.eye(3), np.ones(3)]}, "list of .X, y. pairs"),
        ({"deadline": 5}, "Deadline"),
        ({"categorical_feature": ["shopp"]}, "Did you mean 'shop'"),
        ({"y": pd.date_range("2020", periods=600)}, "holds datetime"),
        ({"y": np.full(600, 1e-40)}, "smaller unit"),
        ({"X": pd.DataFrame({"month": pd.period_range("2020", periods=600)})}, "'month' holds period"),
        ({"X": pd.DataFrame({"tags": [["a"]] * 600})}, "'tags' must hold numbers or text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_argument_to_fit_is_explained(arguments, message, frame):
    with pytest.raises(AutoensError, match=message), np.errstate(over="ignore"):
        BoosterRegressor().fit(**{"X": frame[0], "y": frame[1]} | arguments)


@pytest.mark.parametrize(
    "arguments", [{"max_bins": 256}, {"categorical": [0, 1, 2]}, {"categorical": [True]}], ids=str
)
def test_a_binner_refuses_what_it_would_misread(arguments):
    with pytest.raises(ConfigError, match=next(iter(arguments))):
        Binner.fit(np.eye(3), **arguments)


def test_a_count_of_rounds_is_whole_and_zero_means_all(frame):
    X, model = frame[0], BoosterRegressor().fit(*frame)
    for everything in 0, -1, 1000:
        np.testing.assert_array_equal(model.predict(X, num_iteration=everything), model.predict(X))
    with pytest.raises(ConfigError, match="whole number"):
        model.predict(X, num_iteration=2.5)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, "x", 2, "y"], dtype=object),
        pd.Series([2**60, 2**60 + 1, 2**60 + 2, 2**60 + 3], dtype="category"),
    ],
    ids=["mixed", "past floats"],
)
def test_odd_levels_are_learnt_and_read_alike_one_row_at_a_time(column):
    X = pd.DataFrame({"level": column.repeat(50)})
    model = DecisionTreeRegressor().fit(X, np.arange(4).repeat(50))
    assert [model.predict(X[row : row + 1])[0] for row in range(0, 200, 50)] == [0, 1, 2, 3]


@pytest.mark.parametrize("model", [BoosterRegressor(), DecisionTreeRegressor()], ids=repr)
def test_a_new_level_is_not_a_blank(model):
    X = pd.DataFrame({"level": np.repeat(["a", "b", None], [950, 950, 100])})
    model.fit(X, X["level"].isna() * 100)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"level": ["new", None]})), [0, 100], atol=0.01)


def test_penalties_shrink_huber_s_leaves(frame):
    assert BoosterRegressor(objective="huber", reg_lambda=1e7).fit(*frame).predict(frame[0]).std() < 0.01


def test_nothing_of_an_earlier_fit_is_left(frame):
    model = booster.RandomForestRegressor(oob_score=True).fit(*frame)
    assert not hasattr(model.set_params(oob_score=False).fit(*frame), "oob_score_")


def test_a_parameter_that_only_lightgbm_has_is_refused_by_name():
    with pytest.raises(TypeError, match="boosting_type"):
        BoosterRegressor(boosting_type="dart")


def through_files(state):
    """What is left of a state once its arrays have been saved without pickle and the rest as JSON."""
    if isinstance(state, dict):
        return {name: through_files(value) for name, value in state.items()}
    if not isinstance(state, np.ndarray):
        return json.loads(json.dumps(state))
    np.save(file := io.BytesIO(), state, allow_pickle=False)
    return np.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_stored_model_predicts_the_same(estimator, frame):
    X, y = frame
    model = clone(estimator).fit(
        X, np.array(["c", "a", "b"])[np.digitize(y, [0, 2])] if "Classifier" in repr(estimator) else y
    )
    expected = model.predict(X)
    for copy in type(model).from_state(through_files(model.to_state())), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict(X), expected)
        assert copy.get_params() == model.get_params()


@pytest.mark.parametrize(
    "path",
    ["trees.n_splits", "trees.leaf", "trees.column", "trees.rule", "binner.feature", "binner.n_codes"],
)
@pytest.mark.parametrize(
    "spoil", [lambda a: a + 10_000, lambda a: ~a, lambda a: a[1:], lambda a: a / 2, lambda a: None]
)
def test_a_damaged_state_never_reaches_a_kernel(path, spoil, frame):
    state, (part, name) = BoosterRegressor(n_estimators=3).fit(*frame).to_state(), path.split(".")
    state[part][name] = spoil(state[part][name])
    with pytest.raises(ModelError, match="damaged"):
        BoosterRegressor.from_state(state)


def test_an_empty_eval_set_is_none(frame):
    assert BoosterRegressor(n_estimators=1).fit(*frame, eval_set=()).evals_result_ == {}


def test_in_a_parallel_search_each_fit_takes_only_its_share_of_the_cores(monkeypatch):
    monkeypatch.setattr("autoens.cores.cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert count_threads.__wrapped__(-1) == 8
    monkeypatch.setattr("multiprocessing.parent_process", object)
    assert [count_threads.__wrapped__(n_jobs) for n_jobs in (-1, 1, 8)] == [2, 1, 2]
