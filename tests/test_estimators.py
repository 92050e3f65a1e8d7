"""The whole job from Python, on the small inputs that break AutoML tools."""

import random

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

from autoens import AutoEnsembleClassifier, AutoEnsembleRegressor
from autoens.errors import ConfigError, DataError, ModelError


def classifier(*overrides, trials=5, **arguments):
    """Five trials reach most of the default learners."""
    return AutoEnsembleClassifier(None, trials=trials, overrides=overrides, **arguments)


def regressor(*overrides, trials=5, **arguments):
    return AutoEnsembleRegressor(None, trials=trials, overrides=overrides, **arguments)


@pytest.fixture(scope="module")
def fitted(make_table):
    X, y = make_table()
    return classifier("ensemble=stack").fit(X, y), X


@pytest.mark.parametrize("ensemble", ["blend", "stack"])
@pytest.mark.parametrize(("task", "floor"), [("binary", 0.85), ("multiclass", 0.72), ("regression", 0.8)])
def test_it_learns_and_its_estimate_holds_on_new_rows(make_table, task, floor, ensemble):
    make, metric = (regressor, "r2") if task == "regression" else (classifier, "accuracy")
    model = make(f"ensemble={ensemble}", metric=metric).fit(*make_table(task, rows=400))
    score, estimate = model.score(*make_table(task, rows=3000, seed=1)), model.scores_.estimate
    assert score > floor
    assert estimate.low - 0.02 < score < estimate.high + 0.04  # the mean over folds beats any one fold
    gain = estimate.value - model.scores_.baseline
    assert model.scores_.gain.low < model.scores_.gain.value == pytest.approx(gain)


def test_it_is_a_scikit_learn_estimator(make_table):
    X, y = make_table("regression")
    model = regressor(trials=1)
    assert cross_val_score(model, X[["age", "spend"]].to_numpy(), y, cv=2).min() > 0
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("task=binary", "cannot do task=binary"),
        ("resume=RUN", "resume=RUN works only on the command line"),
        ("command=diagnose", "command=diagnose works only on the command line"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(make_table, override, message):
    with pytest.raises(ConfigError, match=message):
        regressor(override).fit(*make_table("regression"))


def test_a_second_fit_forgets_the_first_one_s_columns(make_table):
    X, y = make_table("regression")
    model = regressor("baseline=null", trials=1).fit(X, y)
    assert model.feature_names_in_.tolist() == X.columns.tolist()
    assert model.fit(X[["age", "spend"]].to_numpy(), y).n_features_in_ == 2
    assert not hasattr(model, "feature_names_in_")


def test_a_pretrained_member_s_address_is_looked_up_in_mlflow(make_table, tmp_path):
    member = "learners.old={kind: pretrained, model: 'models:/churn/1'}"
    with pytest.raises(ModelError, match=r"no MLflow store at .*absent.db in which to find models:/churn/1"):
        classifier(member, f"tracking.uri={tmp_path / 'absent.db'}").fit(*make_table())


def test_fitting_has_no_side_effects(make_table, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    X, y = make_table()
    before = X.copy(), y.copy(), random.getstate(), str(np.random.get_state())  # noqa: NPY002
    classifier().fit(X, y)
    assert X.equals(before[0]) and y.equals(before[1])
    assert (random.getstate(), str(np.random.get_state())) == before[2:]  # noqa: NPY002
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("ensemble", ["blend", "stack"])
def test_a_class_with_one_row(ensemble):
    y = np.repeat(["a", "b", "c"], [50, 50, 1])
    X = np.random.default_rng(0).normal(size=(101, 3)) + (y == "b")[:, None]
    model = classifier(f"ensemble={ensemble}").fit(X, y)
    assert model.predict_proba(X).shape == (101, 3)
    assert set(model.leaderboard_.status) == {"complete"}
    assert np.isfinite([*model.leaderboard_.score, model.scores_.estimate.high]).all()


@pytest.mark.parametrize("labels", [["c", "a", "b"], ["1", "10", "2"], [7, -1, 300], [True, False]])
def test_labels_are_sorted_and_keep_their_type(labels):
    codes = np.arange(120) % len(labels)
    X, y = codes[:, None] + np.random.default_rng(0).normal(0, 0.05, (120, 2)), np.array(labels)[codes]
    model = classifier(trials=1).fit(X, y)
    assert model.classes_.tolist() == sorted(labels)
    assert (
        model.predict(X).tolist() == y.tolist() == model.classes_[model.predict_proba(X).argmax(1)].tolist()
    )


def test_blank_targets_and_weightless_rows_are_left_out_and_counted(make_table):
    X, y = make_table("regression")
    spoiled, weight = y.mask(y.index < 10).mask(y.index >= 200, 1e6), (y.index < 200) * 1.0
    model = regressor().fit(X, spoiled, sample_weight=weight)
    assert model.score(X, y) > 0.7
    assert "10 rows with a blank target" in (notes := " ".join(model.notes_))
    assert "100 rows with a weight of zero" in notes


def test_weights_count_in_training_and_in_the_estimate():
    X, y = np.random.default_rng(0).normal(size=(300, 2)), np.arange(300) % 2 * 10.0
    model = regressor().fit(X, y, sample_weight=np.where(y > 0, 9, 1))
    assert model.predict(X).mean() == pytest.approx(9, abs=0.5)
    assert model.scores_.estimate.value == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize(
    ("y", "weight", "message"),
    [
        ([0, 1] * 9, None, "20 rows but 18 targets"),
        ([0, 1] * 10, [1] * 5, "20 rows but 5 weights"),
        ([0, 1] * 10, [1] * 19 + [-1], "negative.*row 19"),
        ([0, 1] * 10, [0, 1] * 10, "class 0 has a weight of zero"),
        ([0] * 19 + [1], None, "two classes with at least two"),
        ([1] * 20, None, "only one class"),
    ],
)
def test_bad_input_is_refused(y, weight, message):
    with pytest.raises(DataError, match=message):
        classifier().fit(np.random.default_rng(0).normal(size=(20, 2)), y, weight)


def test_the_smallest_tables_and_a_constant_target():
    X = np.array([[0.5], [1.5], [2.5], [3.5]])
    assert classifier().fit(X, [0, 0, 1, 1]).predict_proba(X).shape == (4, 2)
    np.testing.assert_allclose(regressor("ensemble=stack").fit(X, [7.0] * 4).predict(X), 7)


def test_any_column_name_works_with_every_learner():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 6)), columns=["a:b", "a,b", "a_b", "x[0]", "цена", 0])
    model = classifier().fit(X, X["цена"] > 0)
    assert set(model.leaderboard_.status) == {"complete"}
    assert model.score(X, X["цена"] > 0) > 0.9


def test_columns_are_matched_by_name_and_by_value(fitted):
    model, X = fitted
    expected = model.predict_proba(X)
    for same in (X.iloc[:, ::-1].assign(extra=1), X.astype({"age": float}), X.astype({"age": str})):
        np.testing.assert_array_equal(model.predict_proba(same), expected)
    with pytest.raises(DataError, match="no column 'spend'"):
        model.predict(X.drop(columns="spend"))


def test_a_row_scores_the_same_in_any_batch(fitted):
    model, X = fitted
    expected, pro = model.predict_proba(X), X.plan == "pro"
    np.testing.assert_allclose(model.predict_proba(X[pro]), expected[pro], atol=1e-12)
    np.testing.assert_allclose(model.predict_proba(X[:1]), expected[:1], atol=1e-12)
    np.testing.assert_allclose(model.predict_proba(pd.concat([X] * 15))[-300:], expected, atol=1e-12)


def test_a_new_level_is_counted_and_a_new_blank_is_not_zero(fitted):
    model, X = fitted
    with pytest.warns(UserWarning, match="plan"):
        assert np.isfinite(model.predict_proba(X.assign(plan="gold"))).all()
    blank, zero = (model.predict_proba(X.assign(age=age))[:, 1].mean() for age in (np.nan, 0))
    assert blank > zero + 0.1


def test_copied_rows_with_coin_flip_labels_score_as_chance():
    def estimate(rng):
        X, y, rows = rng.normal(size=(100, 4)), rng.integers(0, 2, 100), rng.integers(0, 100, 300)
        return classifier("ensemble=stack", "baseline=null").fit(X[rows], y[rows]).scores_.estimate.value

    assert np.mean([estimate(np.random.default_rng(seed)) for seed in range(8)]) == pytest.approx(
        0.5, abs=0.07
    )


def test_more_trials_do_not_make_a_noisy_table_worse():
    def test_loss(trials, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(4200, 6))
        y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(0, 1.5, 4200) > 0
        model = classifier("baseline=null", "learners=booster", "learners.linear={}", trials=trials).fit(
            X[:200], y[:200]
        )
        return log_loss(y[200:], model.predict_proba(X[200:]))

    assert np.mean([test_loss(200, seed) / test_loss(5, seed) for seed in range(2)]) < 1.02


def test_what_is_left_out_unasked_is_warned_of_and_y_is_never_a_feature(make_table):
    X, y = make_table()
    labels = y.mask(X.index < 5, "N/A")
    table = X.assign(outcome=labels, dose=range(300), code=[f"C{row}" for row in X.index])
    with pytest.warns(UserWarning) as caught:
        model = classifier("baseline=null", trials=1, random_state=np.random.RandomState(0)).fit(
            table, labels
        )
    said = " ".join(str(each.message) for each in caught)
    assert (
        "(id): 'code'" in said and "'dose', which counts the rows" in said and "5 rows with a blank" in said
    )
    assert [column.name for column in model.model_.schema.features] == list(X.columns)
