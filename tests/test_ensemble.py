from functools import partial

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict

from autoens.data.folds import make_folds
from autoens.deadline import Deadline
from autoens.ensemble.blend import Blend
from autoens.ensemble.combine import combine
from autoens.ensemble.crossfit import CrossFitter, Limits
from autoens.ensemble.dataset import Dataset, Truth
from autoens.ensemble.member import Candidate
from autoens.ensemble.stack import Stack
from autoens.execution.threads import open_threads
from autoens.features import Matrix, Views
from autoens.metrics import METRICS
from autoens.metrics.losses import LOG, SQUARED

NO_CLOCK = Deadline()


@pytest.fixture
def workers():
    with open_threads(2) as opened:
        yield opened


def dataset(X, y):
    truth = Truth(y, None)
    views = Views(Matrix(X, np.zeros(X.shape[1], dtype=bool)))
    return Dataset(views, truth, make_folds(truth.strata, np.arange(len(y)), 5, seed=0))


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    return dataset(X, X[:, 0] + rng.normal(size=300))


def test_cross_fit_matches_scikit_learn(data, workers):
    result = CrossFitter(data, SQUARED, workers)(Candidate("a", "linear", {"l2": 2}, 0), Limits())
    splits = [(fold.train, fold.valid) for fold in data.folds]
    expected = cross_val_predict(Ridge(2), data.views["scaled"], data.truth.y, cv=splits)
    np.testing.assert_allclose(result.predictions, expected[data.validated], atol=1e-5)


@pytest.mark.parametrize("kind", ["booster", "lightgbm"])
def test_folds_stop_at_one_round_and_the_member_is_what_was_scored(data, workers, kind):
    candidate = Candidate("a", kind, {"n_estimators": 150, "early_stopping_rounds": 150}, 0)
    result = CrossFitter(data, SQUARED, workers)(candidate, Limits())
    estimators, view = result.member.estimators, data.views[result.member.view]
    assert {estimator.n_iter_ for estimator in estimators} == {result.rounds}
    assert len({np.argmin(estimator.validation_losses_) for estimator in estimators}) > 1
    again = [
        estimator.predict(view[fold.valid]) for estimator, fold in zip(estimators, data.folds, strict=True)
    ]
    np.testing.assert_allclose(result.predictions, np.concatenate(again))


def test_a_pruned_candidate_has_no_member(data, workers):
    result = CrossFitter(data, SQUARED, workers)(
        Candidate("a", "linear", {}, 0), Limits(), lambda loss: loss > 0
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


@pytest.mark.parametrize("fit", [partial(Blend.fit, rounds=20), partial(Stack.fit, l2=1)])
def test_the_estimate_does_not_inherit_the_luck_of_the_chosen(fit, workers):
    """Among 60 random candidates some look good. Only rows that took no part in choosing can tell."""
    flattering, honest = [], []
    for rng in map(np.random.default_rng, range(8)):
        data, candidates = (
            dataset(np.zeros((200, 1)), rng.integers(0, 2, 200)),
            rng.dirichlet([5, 5], (60, 200)),
        )
        combined = combine(partial(fit, loss=LOG, deadline=NO_CLOCK), candidates, data, workers)
        auc = partial(METRICS["roc_auc"].score, data.validated_truth.y, weight=None)
        flattering.append(auc(combined.combiner(candidates[combined.used])))
        honest.append(auc(combined.predictions))
    assert np.mean(flattering) > 0.6
    assert np.mean(honest) == pytest.approx(0.5, abs=0.05)
