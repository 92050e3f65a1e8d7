from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict

from autoens.automl.combining import Combining, Entrant
from autoens.config.parse import compose
from autoens.data.folds import Structure
from autoens.data.matrix import Matrix
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.ensemble.blend import Blend
from autoens.ensemble.crossfit import CrossFitter, Limits
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.member import Candidate
from autoens.ensemble.nnls import least_squares_blend
from autoens.ensemble.stack import Stack
from autoens.execution.threads import open_threads
from autoens.features import Table
from autoens.learners.members import predict_member
from autoens.metrics.losses import LOG, SQUARED, SQUARED_LOG
from autoens.metrics.scores import choose_metric, roc_auc
from autoens.storing import pack, unpack

NO_CLOCK = Deadline()


@pytest.fixture
def workers():
    with open_threads(2) as opened:
        yield opened


def dataset(X, y, structure=None, count=5, share=None):
    truth, table = Truth(y), Table(Matrix(X, np.zeros(X.shape[1], dtype=bool)), structure=structure)
    return Dataset(table, truth, table.structure.split(truth.strata, count, 0, share))


settings_for = cache(lambda overrides: compose(overrides.split()))


def combined_by(overrides, candidates, data, workers, learners=None, deadline=NO_CLOCK, replay=None):
    """Each candidate has a prediction for every row of the table."""
    names = learners or ["booster"] * len(candidates)
    entrants = [
        Entrant(f"{name}_{at}", name, True, each[data.validated])
        for at, (name, each) in enumerate(zip(names, candidates, strict=True))
    ]
    metric = choose_metric("auto", "multiclass" if data.truth.classify else "regression")
    return Combining(data, metric, settings_for(overrides), deadline, workers, print, replay)(entrants)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    return dataset(X, X[:, 0] + rng.normal(size=300))


def test_cross_fit_matches_scikit_learn(data, workers):
    result = CrossFitter(data, SQUARED, workers)(Candidate("a", "linear", {"l2": 1e-6}, 0), Limits())
    splits = [(fold.train, fold.valid) for fold in data.folds]
    expected = cross_val_predict(LinearRegression(), data.table.matrix.values, data.truth.y, cv=splits)
    np.testing.assert_allclose(result.predictions, expected[data.validated], atol=1e-4)


@pytest.mark.parametrize("kind", ["booster", "lightgbm"])
def test_folds_stop_at_one_round_and_the_member_is_what_was_scored(data, workers, kind):
    candidate = Candidate("a", kind, {"n_estimators": 150, "early_stopping_rounds": 150}, 0)
    result = CrossFitter(data, SQUARED, workers)(candidate, Limits())
    estimators = result.member.estimators
    assert {estimator.n_iter_ for estimator in estimators} == {result.rounds}
    assert len({np.argmin(estimator.validation_losses_) for estimator in estimators}) > 1
    again = [
        predict_member(estimator, data.table[fold.valid])
        for estimator, fold in zip(estimators, data.folds, strict=True)
    ]
    np.testing.assert_allclose(result.predictions, np.concatenate(again))


def test_a_pruned_candidate_has_no_member(data, workers):
    result = CrossFitter(data, SQUARED, workers)(
        Candidate("a", "linear", {}, 0), Limits(), lambda loss, _: loss > 0
    )
    assert (result.status, result.member) == ("pruned", None)


def test_a_blend_weighs_independent_errors_by_their_precision():
    y, first, second = np.random.default_rng(0).normal(size=(3, 20_000))
    blend = Blend.fit([y + first, y + 2 * second, y + 50], Truth(y, None), SQUARED, NO_CLOCK, rounds=40)
    np.testing.assert_allclose(blend.weights, [0.8, 0.2, 0], atol=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_a_blend_is_never_worse_than_its_best_candidate(seed):
    rng = np.random.default_rng(seed)
    truth, candidates = (
        Truth(rng.integers(0, 3, 80), rng.exponential(size=80)),
        rng.dirichlet([1, 1, 1], (6, 80)),
    )
    blended = Blend.fit(candidates, truth, LOG, NO_CLOCK, rounds=10)(candidates)
    np.testing.assert_allclose(blended.sum(axis=1), 1)
    assert LOG(truth.y, blended, truth.weight) <= min(LOG(truth.y, each, truth.weight) for each in candidates)


def test_a_stack_of_amounts_is_non_negative_least_squares():
    rng = np.random.default_rng(0)
    signal, noise, weight = rng.normal(size=500), rng.normal(size=(3, 500)), rng.exponential(size=500)
    y, candidates = 1e6 + 100 * signal, 1e6 + 100 * (np.array([[1], [0.5], [-1]]) * signal + noise)
    stack = Stack.fit(candidates, Truth(y, weight), SQUARED, NO_CLOCK, l2=0)
    oracle = LinearRegression(positive=True).fit(candidates.T, y, weight)
    np.testing.assert_allclose(stack(candidates), oracle.predict(candidates.T), atol=0.5, rtol=0)
    assert stack.weights[2] == 0


def test_a_stack_of_two_classes_is_logistic_regression_on_logits():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 500)
    logits = y + rng.normal(size=(2, 500))
    candidates = [softmax(np.column_stack([0 * logit, logit]), axis=1) for logit in logits]
    stack = Stack.fit(candidates, Truth(y, None), LOG, NO_CLOCK, l2=0)
    oracle = LogisticRegression(C=1e9, tol=1e-8).fit(logits.T, y)
    np.testing.assert_allclose(stack(candidates), oracle.predict_proba(logits.T), atol=2e-3)


@pytest.mark.parametrize("classify", [False, True])
def test_non_negative_weights_are_the_best_that_add_up_to_one(classify):
    rng = np.random.default_rng(0)
    y, weight = rng.integers(0, 3, 300), rng.exponential(size=300)
    right = np.eye(3)[y] if classify else y[:, None] * 1.0
    candidates = np.array([right + rng.normal(0, noise, right.shape) for noise in (1, 2, 3)])
    candidates = np.array([*candidates, 2 * candidates[0] - right, candidates[1]])
    oracle = minimize(
        lambda weights: np.average(
            np.square(np.tensordot(weights, candidates, 1) - right).sum(1), weights=weight
        ),
        np.full(5, 0.2),
        bounds=[(0, 1)] * 5,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    )
    truth = Truth(y if classify else y * 1.0, weight)
    weights = least_squares_blend(candidates if classify else candidates[..., 0], truth).weights
    np.testing.assert_allclose(
        *(np.tensordot(each, candidates, 1) for each in (weights, oracle.x)), atol=1e-3
    )
    assert weights[3] == 0


def vote_of(overrides, answers, y, workers, learners=None):
    data = dataset(np.zeros((len(y), 1)), y)
    candidates = np.array([[answer] * len(y) for answer in answers])
    combined = combined_by(f"ensemble=vote {overrides}", candidates, data, workers, learners)
    return combined.combiner(candidates[combined.used])[0]


def test_three_votes_beat_two_however_sure_the_two_are(workers):
    answers, y = [[0.6, 0.4]] * 3 + [[0.0, 1.0]] * 2, np.arange(20) % 2
    assert vote_of("ensemble.voters=all ensemble.voting=majority", answers, y, workers) == pytest.approx(
        [0.6, 0.4]
    )
    assert vote_of("ensemble.voters=all", answers, y, workers) == pytest.approx([0.36, 0.64])


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("ensemble.voters=all ensemble.voting=mean", 21.078),
        ("ensemble.voters=all ensemble.voting=median", 21.01),
        ("", (20.67 + 20.82) / 2),
        ("ensemble.weights.mlp=3", (20.67 + 3 * 20.82) / 4),
        ("ensemble.weights=learned", np.average([20.67, 20.82], weights=[0.67**-2, 0.82**-2])),
    ],
)
def test_votes_on_an_amount(overrides, expected, workers):
    answers, learners = [21.23, 20.67, 21.66, 21.01, 20.82], ["booster"] * 3 + ["mlp"] * 2
    assert vote_of(overrides, answers, np.full(20, 20.0), workers, learners) == pytest.approx(expected)


@pytest.mark.parametrize("ensemble", ["blend", "nnls", "stack"])
def test_the_estimate_does_not_inherit_the_luck_of_the_chosen(ensemble, workers):
    """Among 60 random candidates some look good. Only rows that took no part in choosing can tell."""
    flattering, honest = [], []
    for rng in map(np.random.default_rng, range(6)):
        data = dataset(np.zeros((200, 1)), rng.integers(0, 2, 200))
        candidates = rng.dirichlet([5, 5], (60, 200))
        combined = combined_by(f"ensemble={ensemble}", candidates, data, workers)
        flattering.append(roc_auc(data.truth.y, combined.combiner(candidates[combined.used]), None))
        honest.append(roc_auc(data.validated_truth.y, combined.predictions, None))
    assert np.mean(flattering) > 0.6
    assert np.mean(honest) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("ensemble", ["blend", "nnls", "stack", "vote ensemble.weights=learned"])
def test_no_later_period_has_a_say_in_an_earlier_ones_weights(ensemble, workers):
    rng = np.random.default_rng(0)
    y, months = rng.normal(size=600), Structure(times=np.arange(600.0) // 50)
    candidates = y + rng.normal(size=(2, 600))
    before, after = (
        combined_by(
            f"ensemble={ensemble}", candidates, dataset(y[:, None], each, months), workers, ["booster", "mlp"]
        ).predictions
        for each in (y, np.where(months.times < 11, y, candidates[0]))
    )
    np.testing.assert_array_equal(before, after)


def test_trees_stacked_on_trees_find_nothing_in_copied_coin_flips(workers):
    scores = []
    for rng in map(np.random.default_rng, range(10)):
        copies = rng.integers(0, 100, 300)
        X, y = rng.normal(size=(100, 4))[copies], rng.integers(0, 2, 100)[copies]
        data, candidates = dataset(X, y, Structure(copies)), np.empty((2, 300, 2))
        for out, kind in zip(candidates, ("forest", "extra_trees"), strict=True):
            fit = CrossFitter(data, LOG, workers)(Candidate(kind, kind, {"n_estimators": 20}, 0), Limits())
            out[data.validated] = fit.predictions
        layers = "ensemble.layers=[[tree,{kind:forest,n_estimators:20}],[{kind:forest,n_estimators:20}]]"
        combined = combined_by(
            f"ensemble=stack ensemble.passthrough=true {layers}", candidates, data, workers
        )
        scores.append(roc_auc(data.validated_truth.y, combined.predictions, None))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    "split",
    [{}, {"count": 1, "share": 0.5}, {"structure": Structure(times=np.arange(1200.0))}],
    ids=["folds", "holdout", "time"],
)
def test_layers_learn_which_member_to_trust_where(split, workers):
    rng = np.random.default_rng(0)
    X, y, noise = rng.normal(size=(1200, 1)), rng.normal(size=1200), rng.normal(0, 2, 1200)
    candidates = np.array([np.where(X[:, 0] > 0, y, noise), np.where(X[:, 0] > 0, noise, y)])
    data = dataset(X, y, **split)
    overrides = "ensemble=stack ensemble.passthrough=true ensemble.layers=[[booster,tree],[linear]]"
    combined = combined_by(overrides, candidates, data, workers)
    stack, blend = (
        SQUARED(data.validated_truth.y, each) for each in (combined.predictions, combined.rivals["blend"])
    )
    assert stack < 0.5 * blend
    assert SQUARED(y, unpack(pack(combined.combiner))(candidates, data.table)) < 0.2 * blend


def test_layers_keep_a_class_that_no_fold_could_validate(workers):
    y = np.array([0, 2] * 30 + [1])
    data, candidates = dataset(np.zeros((61, 1)), y), np.array([0.1 + 0.7 * np.eye(3)[y]])
    combined = combined_by("ensemble=stack ensemble.layers=[[linear]]", candidates, data, workers)
    predicted = combined.combiner(candidates)
    np.testing.assert_allclose(predicted.sum(axis=1), 1, rtol=1e-6)
    assert predicted.argmax(axis=1).tolist() == y.tolist()


@pytest.mark.parametrize("overrides", ["ensemble=blend", "ensemble=stack"])
def test_a_hurried_combiner_is_repeated_from_its_readings(overrides, data, workers):
    candidates = data.truth.y + np.random.default_rng(1).normal(size=(4, 300))
    hurried = combined_by(overrides, candidates, data, workers, deadline=Deadline(0))
    again = combined_by(overrides, candidates, data, workers, replay=hurried.readings)
    np.testing.assert_array_equal(again.predictions, hurried.predictions)
    np.testing.assert_array_equal(again.combiner.weights, hurried.combiner.weights)
    assert not np.array_equal(
        combined_by(overrides, candidates, data, workers).predictions, again.predictions
    )


def test_hurried_layers_are_repeated_from_their_readings(data, workers):
    candidates = data.truth.y + np.random.default_rng(1).normal(size=(4, 300))
    overrides = "ensemble=stack ensemble.layers=[[{kind:forest,n_estimators:500000,max_depth:2}]]"
    hurried = combined_by(overrides, candidates, data, workers, deadline=Deadline(0.5))
    again = combined_by(overrides, candidates, data, workers, replay=hurried.readings)
    np.testing.assert_array_equal(again.predictions, hurried.predictions)


def test_a_stack_finds_the_best_member_of_amounts_that_span_many_magnitudes():
    rng = np.random.default_rng(0)
    y = np.exp(3 + 3 * rng.normal(size=2000))
    candidates = [y * np.exp(rng.normal(0, spread, 2000)) for spread in (0.2, 1, 1.5)]
    stack = Stack.fit(candidates, Truth(y), SQUARED_LOG, NO_CLOCK, l2=1)
    assert SQUARED_LOG(y, stack(candidates)) < 1.01 * SQUARED_LOG(y, candidates[0])
