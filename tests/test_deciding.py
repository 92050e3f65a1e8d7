"""Calibration, decision rules and intervals, against scikit-learn and against known truths."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from autoens import AutoEnsembleClassifier, AutoEnsembleRegressor, load, save
from autoens.automl.deciding import finish_model, scorable_out_of_fold
from autoens.automl.problem import problem_from_arrays
from autoens.automl.rules import tune_rule
from autoens.config.parse import compose
from autoens.data.truth import Truth
from autoens.ensemble.blend import Blend
from autoens.ensemble.combine import Combined
from autoens.errors import AutoensError, ConfigError
from autoens.metrics import choose_metric
from autoens.model.calibration import Calibration
from autoens.model.intervals import Intervals

QUICK = ["baseline=null", "learners=booster"]


@pytest.fixture(scope="module")
def settings():
    return compose([])


def both(chance):
    return np.column_stack([1 - chance, chance])


def draw(rng, proba):
    return (rng.random((len(proba), 1)) > proba.cumsum(axis=1)).sum(axis=1)


def finish(y, proba, settings):
    """Finish a model whose ensemble predicted `proba` out of fold."""
    X = np.random.default_rng(0).normal(size=(len(y), 1))
    problem = problem_from_arrays(X, y, None, "classification", settings, lambda _: None)
    combined = Combined(Blend(np.ones(1)), np.zeros(1, int), proba[problem.data.validated])
    return problem, *finish_model(problem, [], combined, settings, lambda _: None)


def test_two_classes_are_calibrated_as_by_logistic_regression():
    rng = np.random.default_rng(0)
    logit, weight = rng.normal(size=5000), rng.exponential(size=5000)
    y = draw(rng, both(expit(1.6 * logit - 0.7)))
    calibration = Calibration.fit(both(expit(logit)), Truth(y, weight))
    oracle = LogisticRegression(C=1e6).fit(logit[:, None], y, weight).predict_proba(logit[:, None])
    np.testing.assert_allclose(calibrated := calibration(both(expit(logit))), oracle, atol=0.005)
    np.testing.assert_array_equal(calibrated[:, 1].argsort(), logit.argsort())


@pytest.mark.parametrize("power", [0.6, 1.5])
def test_a_temperature_is_recovered_from_a_sample_of_many_classes(power):
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3, (8000, 40))
    y = draw(rng, softmax(power * scores, axis=1))
    assert Calibration.fit(softmax(scores, axis=1), Truth(y)).power == pytest.approx(power, rel=0.06)


def test_calibration_is_kept_only_where_it_helps(settings):
    chance = np.repeat([0.2, 0.8], 500)
    y = np.r_[np.arange(500) < 100, np.arange(500) < 400].astype(int)
    assert finish(y, both(chance), settings)[1].calibration is None
    timid = both((chance + 0.5) / 2)
    problem, model, judged = finish(y, timid, settings)
    np.testing.assert_allclose(model.calibration(timid)[:, 1], chance, atol=0.03)
    assert metrics.log_loss(problem.data.validated_truth.y, judged) < metrics.log_loss(y, timid) - 0.03
    off = replace(settings, decision=replace(settings.decision, calibrate=False))
    assert finish(y, timid, off)[1].calibration is None


def test_the_mean_of_folds_is_sharpened_where_noise_is_low():
    X, y = load_digits(return_X_y=True)
    X, X_new, y, y_new = train_test_split(X, y, train_size=500, random_state=0)
    overrides = [*QUICK, "learners.booster=null", "learners.extra_trees={}"]
    model = AutoEnsembleClassifier(None, trials=1, overrides=overrides).fit(X, y).model_
    raw = replace(model, calibration=None).predict_proba(X_new)
    assert metrics.log_loss(y_new, model.predict_proba(X_new)) < 0.7 * metrics.log_loss(y_new, raw)
    np.testing.assert_array_equal(model.predict(X_new), raw.argmax(axis=1))
    codes = np.arange(100) % 2
    sure, unsure = (both(np.where(codes, right, 1 - right)) for right in (0.99, 0.6))
    assert Calibration().for_mean_of_folds(sure, Truth(codes)).power > 1.1
    assert Calibration().for_mean_of_folds(unsure, Truth(codes)) == Calibration()


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("name", ["balanced_accuracy", "mcc", "accuracy"])
def test_a_threshold_is_as_good_as_any_by_scikit_learn(name, positive):
    rng = np.random.default_rng(0)
    proba, weight = both(expit(rng.normal(-2.5, 1.5, 20_000))), rng.exponential(size=20_000)
    y = draw(rng, proba)
    rule = tune_rule(proba, Truth(y, weight), choose_metric(name, "binary"), positive)
    oracle = metrics.matthews_corrcoef if name == "mcc" else getattr(metrics, f"{name}_score")
    best = max(oracle(y, proba[:, 1] >= cut, sample_weight=weight) for cut in np.geomspace(0.05, 0.7, 15))
    assert oracle(y, rule(proba), sample_weight=weight) > best - 0.004


def test_rare_classes_are_favoured_for_balanced_accuracy_and_not_for_accuracy():
    rng = np.random.default_rng(0)
    proba = softmax(rng.normal([0, -2, -4], 1, (20_000, 3)), axis=1)
    y = draw(rng, proba)
    balanced, plain = (
        tune_rule(proba, Truth(y), choose_metric(name, "multiclass"), None)
        for name in ("balanced_accuracy", "accuracy")
    )
    bayes = metrics.balanced_accuracy_score(y, (proba / proba.mean(axis=0)).argmax(axis=1))
    assert metrics.balanced_accuracy_score(y, balanced(proba)) > bayes - 0.005
    np.testing.assert_array_equal(plain(proba), proba.argmax(axis=1))


def test_tuning_a_threshold_on_noise_does_not_flatter_the_estimate(settings):
    settings = replace(settings, metric="mcc", decision=replace(settings.decision, calibrate=False))

    def scores(rng):
        problem, model, judged = finish(rng.integers(0, 2, 1000), both(rng.normal(0.5, 0.02, 1000)), settings)
        honest = scorable_out_of_fold(problem, judged, settings)
        y = problem.data.validated_truth.y
        return [
            problem.metric.score(y, each, None) for each in (honest, model.scorable(judged, problem.metric))
        ]

    honest, flattered = np.mean([scores(np.random.default_rng(seed)) for seed in range(20)], axis=0)
    assert honest < 0.015 < flattered


def test_f1_moves_the_threshold_for_a_rare_class_that_sorts_first(make_table, tmp_path):
    (X, y), (X_new, y_new) = (make_table("regression", 3000, seed) for seed in (0, 1))
    noise = np.random.default_rng(0).normal(0, 25, (2, 3000))
    y, y_new = np.where(np.array([y, y_new]) + noise > 145, "churn", "stay")
    fitted = AutoEnsembleClassifier(None, trials=1, metric="f1", overrides=QUICK).fit(X, y)
    save(fitted, tmp_path / "model")
    note = re.search(
        r"'churn' from a threshold of ([\d.]+), with precision 0.*recall 0", " ".join(fitted.notes_)
    )
    expected = np.where(fitted.predict_proba(X_new)[:, 0] >= float(note[1]), "churn", "stay")
    assert (
        fitted.predict(X_new).tolist() == load(tmp_path / "model").predict(X_new).tolist() == list(expected)
    )
    assert float(note[1]) < 0.3
    f1 = metrics.f1_score(y_new, expected, pos_label="churn")
    assert min(f1, fitted.scores_.estimate.value) > 0.2  # a threshold of 0.5 gives about 0.05


@pytest.mark.parametrize(
    ("costs", "threshold"),
    [({"yes": 9}, 0.1), ({True: {False: 3}, False: {True: 1}}, 0.25), ({"yes": {"yes": -7}, "no": 2}, 0.2)],
)
def test_costs_set_the_threshold_of_least_expected_cost(settings, costs, threshold):
    costly = replace(settings, decision=replace(settings.decision, costs=costs))
    _, model, _ = finish(np.tile(["no", "yes"], 20), np.full((40, 2), 0.5), costly)
    assert model.rule.threshold == pytest.approx(threshold)


def test_costs_decide_among_many_classes(make_table):
    X, y = make_table("multiclass")
    overrides = [*QUICK, "decision.costs={top: {low: 20, mid: 5}}"]
    fitted = AutoEnsembleClassifier(None, trials=1, overrides=overrides).fit(X, y)
    expected_costs = fitted.predict_proba(X) @ [[0, 1, 1], [1, 0, 1], [20, 5, 0]]
    assert fitted.predict(X).tolist() == fitted.classes_[expected_costs.argmin(axis=1)].tolist()
    assert "mean cost" in " ".join(fitted.notes_)


@pytest.mark.parametrize(
    ("task", "override", "message"),
    [
        ("multiclass", "decision.threshold=0.3", "needs a binary task"),
        ("multiclass", "decision.costs={tpo: 3}", "Did you mean 'top'"),
        ("binary", "decision.costs={yes: much}", "must be a number"),
        ("binary", "decision.costs={yes: {yes: 5}}", "mistakes cost more"),
        ("binary", "decision.coverage=0.8", "is for amounts"),
        ("regression", "decision.costs={1: 2}", "is for classes"),
    ],
)
def test_a_decision_that_does_not_suit_the_target_is_refused(make_table, task, override, message):
    make = AutoEnsembleRegressor if task == "regression" else AutoEnsembleClassifier
    with pytest.raises(ConfigError, match=message):
        make(None, trials=1, overrides=[*QUICK, override]).fit(*make_table(task, 60))


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_intervals_cover_the_weight_at_every_level_of_prediction(coverage):
    rng = np.random.default_rng(0)
    predicted, heavy = rng.uniform(1, 100, (2, 40_000)), rng.random((2, 40_000)) < 0.2
    y, weight = predicted * (1 + rng.standard_t(4, heavy.shape) * np.where(heavy, 0.3, 0.1)), 1 + 9.0 * heavy
    lower, upper = Intervals.fit(predicted[0], Truth(y[0], weight[0]), 0.9)(predicted[1], coverage).T
    inside = (lower <= y[1]) & (y[1] <= upper)
    for band in (predicted[1] < 30, predicted[1] > 70):
        assert np.average(inside[band], weights=weight[1][band]) == pytest.approx(coverage, abs=0.025)


def test_a_few_rows_are_enough_for_the_promise_to_hold_on_average():
    def covered(errors):
        (bounds,) = Intervals.fit(np.zeros(14), Truth(errors[:14]), 0.8)(np.zeros(1))
        return np.mean((bounds[0] <= errors[14:]) & (errors[14:] <= bounds[1]))

    assert 0.79 < np.mean([*map(covered, np.random.default_rng(0).normal(size=(500, 100)))]) < 0.88


def test_a_regressor_gives_intervals(make_table, tmp_path):
    fitted = AutoEnsembleRegressor(None, trials=1, overrides=QUICK).fit(*make_table("regression", 1000))
    X, y = make_table("regression", 3000, seed=1)
    for coverage in (0.6, 0.9):
        assert y.between(*fitted.predict_interval(X, coverage).T).mean() == pytest.approx(coverage, abs=0.06)
    save(fitted, tmp_path / "model")
    expected = pd.DataFrame(np.c_[fitted.predict(X), fitted.predict_interval(X, 0.9)])
    expected.columns = ["prediction", "lower", "upper"]
    pd.testing.assert_frame_equal(load(tmp_path / "model").predict_frame(X), expected)
    with pytest.warns(UserWarning, match="too few rows for 99.99%"):
        fitted.predict_interval(X, 0.9999)
    with pytest.raises(AutoensError, match="below 1"):
        fitted.predict_interval(X, 90)
