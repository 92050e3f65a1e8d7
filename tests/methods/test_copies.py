"""Bagging and AdaBoost."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree
from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import autoens
from autoens.booster import BoosterClassifier, DecisionTreeClassifier, DecisionTreeRegressor
from autoens.deadline import Deadline
from autoens.ensemble import AdaBoostClassifier, AdaBoostRegressor, BaggingClassifier, BaggingRegressor
from autoens.errors import ConfigError

IRIS, DIABETES, DIGITS = (load(return_X_y=True) for load in (load_iris, load_diabetes, load_digits))


def test_a_bag_is_the_mean_of_scikit_learn_s_fits_on_its_samples():
    X, y = DIABETES
    bag = BaggingRegressor(Ridge(), 5, max_features=0.5, oob_score=True, random_state=0).fit(X, y)
    each, unseen = [], np.ones((5, len(y)), bool)
    for left_out, rows, columns in zip(
        unseen, bag.estimators_samples_, bag.estimators_features_, strict=True
    ):
        each.append(Ridge().fit(X[rows][:, columns], y[rows]).predict(X[:, columns]))
        left_out[rows] = False
    np.testing.assert_allclose(bag.predict(X), np.mean(each, axis=0))
    np.testing.assert_allclose(bag.oob_prediction_, np.ma.array(each, mask=~unseen).mean(0).filled(np.nan))


@pytest.mark.parametrize("vote", ["soft", "majority", "weighted"])
@pytest.mark.parametrize("n_classes", [2, 10])
def test_joined_trees_vote_as_the_members_do_each_on_its_own_columns(vote, n_classes):
    X, y = pd.DataFrame(DIGITS[0][:400]).astype({20: "category", 28: "category"}), DIGITS[1][:400] % n_classes
    member = DecisionTreeClassifier(max_depth=5)
    bag = BaggingClassifier(member, vote=vote, max_features=0.5, random_state=0).fit(X, y)
    each = [
        tree.predict_proba(X) if vote == "soft" else np.eye(n_classes)[tree.predict(X)]
        for tree in bag.estimators_
    ]
    np.testing.assert_allclose(bag.predict_proba(X), np.average(each, 0, bag.estimator_weights_), atol=1e-12)
    assert (np.ptp(bag.estimator_weights_) > 0) == (vote == "weighted")
    for fitted, columns in zip(bag.estimators_, bag.estimators_features_, strict=True):
        assert set(np.flatnonzero(fitted.feature_importances_)) <= set(columns)


def test_the_median_and_the_out_of_bag_score():
    X, y = DIABETES
    bag = BaggingRegressor(n_estimators=60, vote="median", oob_score=True, random_state=0).fit(X, y)
    np.testing.assert_allclose(bag.predict(X), np.median([each.predict(X) for each in bag.estimators_], 0))
    theirs = ensemble.BaggingRegressor(n_estimators=60, oob_score=True, random_state=0).fit(X, y)
    assert bag.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.1)


def test_disjoint_parts_are_equal_and_use_each_row_once():
    parts = BaggingClassifier(n_estimators=7, sampling="disjoint").fit(*IRIS).estimators_samples_
    assert sorted(np.concatenate(parts)) == list(range(150))
    assert {len(rows) for rows in parts} == {21, 22}
    halves = BaggingClassifier(sampling="subsample").fit(*IRIS).estimators_samples_
    assert {len(set(rows)) for rows in halves} == {75}


@pytest.mark.parametrize("member", [None, LogisticRegression(), BoosterClassifier(min_child_samples=1)])
def test_members_that_lack_classes_line_up_for_any_number_of_threads(member):
    X, y = IRIS[0], np.array(["c", "a", "b"])[IRIS[1]]
    one, two = (
        BaggingClassifier(member, 30, max_samples=4, n_jobs=n_jobs, random_state=1).fit(X, y)
        for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    np.testing.assert_allclose(one.predict_proba(X).sum(axis=1), 1)
    assert one.score(X, y) > 0.7


def test_a_pipeline_gets_the_user_s_own_rows():
    texts, y = ["good film", "bad film", "good plot", "bad plot"] * 10, ["yes", "no"] * 20
    member = make_pipeline(CountVectorizer(), MultinomialNB())
    for model in BaggingClassifier(member), AdaBoostClassifier(member):
        assert model.fit(texts, y).predict(["bad", "good"]).tolist() == ["no", "yes"]


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_s_checks_with_its_own_members():
    results = check_estimator(BaggingRegressor(Ridge(), 2, random_state=0), on_fail=None)
    failed = {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    assert not {name: cause for name, cause in failed.items() if "weight_equivalence" not in name}


@pytest.mark.parametrize("n_classes", [2, 10])
def test_samme_agrees_with_scikit_learn_on_our_stumps_and_on_its_members(n_classes):
    X, y = DIGITS[0][:600], DIGITS[1][:600] % n_classes
    for own, member in (None, None), [MultinomialNB()] * 2:
        ours = AdaBoostClassifier(own, n_estimators=12, learning_rate=0.7).fit(X, y)
        theirs = ensemble.AdaBoostClassifier(member, n_estimators=12, learning_rate=0.7).fit(X, y)
        np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_[: len(theirs)])
        np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-9)
        assert list(ours.staged_score(X, y)) == list(theirs.staged_score(X, y))
        np.testing.assert_allclose(list(ours.staged_predict_proba(X))[-1], ours.predict_proba(X))


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_agrees_with_scikit_learn_where_the_sample_does_not_matter(loss):
    class Fixed(Ridge):
        def fit(self, X, y, sample_weight=None):
            return super().fit(*DIABETES)

    ours, theirs = (
        kind(Fixed(), n_estimators=4, loss=loss, learning_rate=0.5).fit(*DIABETES)
        for kind in (AdaBoostRegressor, ensemble.AdaBoostRegressor)
    )
    np.testing.assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)


@pytest.mark.parametrize("sampling", ["resample", "reweight"])
def test_r2_on_our_trees_errs_as_scikit_learn_s_does(sampling):
    X, y = DIABETES
    ours = AdaBoostRegressor(DecisionTreeRegressor(max_depth=3), sampling=sampling, random_state=0)
    theirs = ensemble.AdaBoostRegressor(tree.DecisionTreeRegressor(max_depth=3), random_state=0)
    own, rival = (model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) for model in (ours, theirs))
    assert own > rival - 0.08
    np.testing.assert_array_equal(list(ours.staged_predict(X))[-1], ours.predict(X))


@pytest.mark.parametrize("depth", [1, 6])
def test_adaboost_s_probabilities_beat_scikit_learn_s(depth):
    X, y = DIGITS[0][:800], DIGITS[1][:800] % 2
    ours = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), random_state=0)
    theirs = ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=depth), random_state=0)
    own, rival = (log_loss(y[1::2], m.fit(X[::2], y[::2]).predict_proba(X[1::2])) for m in (ours, theirs))
    assert own < 0.8 * rival


def test_a_learner_without_weights_is_resampled():
    model = AdaBoostClassifier(KNeighborsClassifier(), n_estimators=5, random_state=0).fit(*IRIS)
    assert len(model.estimators_) > 1 and model.score(*IRIS) > 0.95 and model.holds_rows
    with pytest.raises(ConfigError, match="sampling='resample'"):
        model.set_params(sampling="reweight").fit(*IRIS)


def test_ensembles_nest_save_and_stop(tmp_path):
    model = BaggingClassifier(AdaBoostClassifier(n_estimators=5), 3, max_features=3, random_state=0)
    autoens.save(model.fit(*IRIS), tmp_path / "model")
    restored = autoens.load(tmp_path / "model")
    np.testing.assert_array_equal(restored.predict_proba(IRIS[0]), model.predict_proba(IRIS[0]))
    assert not model.stopped_by_deadline_ and not model.holds_rows and not model.isolated
    (only,) = model.fit(*IRIS, deadline=Deadline(0)).estimators_
    assert model.stopped_by_deadline_ and len(only.estimators_) == 1
