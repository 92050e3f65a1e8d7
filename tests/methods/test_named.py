"""Voting and stacking."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits, load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import autoens
from autoens import booster
from autoens.deadline import Deadline
from autoens.ensemble import (
    BaggingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from autoens.ensemble.methods.layer import evidence
from autoens.errors import ConfigError, DataError
from autoens.features import Table

IRIS, DIABETES, DIGITS = (load(return_X_y=True) for load in (load_iris, load_diabetes, load_digits))
CLASSIFIERS = [
    ("linear", LogisticRegression(max_iter=500)),
    ("bayes", GaussianNB()),
    ("tree", DecisionTreeClassifier(max_depth=2, random_state=0)),
]
REGRESSORS = [("ridge", Ridge()), ("near", KNeighborsRegressor())]
SHUFFLED = KFold(3, shuffle=True, random_state=0)


def always(*answers):
    kind = DummyClassifier if isinstance(answers[0], int) else DummyRegressor
    return [(f"voter{at}", kind(strategy="constant", constant=answer)) for at, answer in enumerate(answers)]


def test_three_votes_beat_two_and_a_tie_goes_to_the_first_class():
    X, y = [[0], [1]], ["B", "A"]
    model = VotingClassifier(always(1, 0, 0, 1, 0)).fit(X, y)
    assert model.predict(X).tolist() == ["A", "A"]
    np.testing.assert_allclose(model.predict_proba(X)[0], [0.6, 0.4])
    assert VotingClassifier(always(1, 0)).fit(X, y).predict(X).tolist() == ["A", "A"]


@pytest.mark.parametrize(("voting", "expected"), [("mean", 21.078), ("median", 21.01)])
def test_five_amounts(voting, expected):
    model = VotingRegressor(always(21.23, 20.67, 21.66, 21.01, 20.82), voting=voting)
    assert model.fit([[0], [1]], [0, 1]).predict([[0]]) == pytest.approx([expected])


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("weights", [None, [1, 3, 2]])
def test_voting_agrees_with_scikit_learn(voting, weights):
    X, y, weight = IRIS[0][:, :2], np.array(["c", "a", "b"])[IRIS[1]], np.arange(150) % 3 + 1.0
    ours, theirs = (
        kind(CLASSIFIERS, voting=voting, weights=weights).fit(X, y, sample_weight=weight)
        for kind in (VotingClassifier, ensemble.VotingClassifier)
    )
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X))


def test_learned_weights_are_not_fooled_by_a_member_that_memorises():
    members = [("ridge", Ridge(0.1)), ("tree", booster.DecisionTreeRegressor())]
    model = VotingRegressor(members, weights="learned").fit(*DIABETES)
    assert model.weights_[0] > 0.6 and model.weights_.sum() == pytest.approx(1)


@pytest.mark.parametrize("passthrough", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_stacking_agrees_with_scikit_learn(n_classes, passthrough):
    X, y = (IRIS[0], IRIS[1] % n_classes) if n_classes else DIABETES
    members = [*CLASSIFIERS, ("scores", RidgeClassifier())] if n_classes else REGRESSORS
    name, final = ("StackingClassifier", GaussianNB()) if n_classes else ("StackingRegressor", Ridge())
    ours, theirs = (
        getattr(library, name)(members, final, cv=SHUFFLED, passthrough=passthrough).fit(X, y)
        for library in (autoens.ensemble, ensemble)
    )
    method = "predict_proba" if n_classes else "predict"
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)


def test_members_are_parameters_and_read_a_user_s_frame():
    X, y = pd.DataFrame(IRIS[0], columns=list("abcd")).assign(kind=["p", "q"] * 75), IRIS[1]
    first = [("bag", BaggingClassifier()), ("bayes", GaussianNB())]
    model = StackingClassifier(first, "mean", layers=[[("top", booster.DecisionTreeClassifier())]])
    model = clone(model).set_params(bayes="drop", bag__n_estimators=3, top__max_depth=2).fit(X, y)
    assert model.get_params()["top__max_depth"] == 2 and model.named_estimators_.bayes == "drop"
    assert len(model.named_estimators_.bag.estimators_) == 3 and model.named_estimators_.bag.score(X, y) > 0.9
    assert model.score(X[X.columns[::-1]], y) > 0.9
    with pytest.raises(ConfigError, match="name must differ"):
        model.set_params(layers=[first]).fit(X, y)


def test_no_layer_learns_from_rows_that_its_inputs_were_fitted_on(tmp_path):
    rng = np.random.default_rng(0)
    X, noise, tree = rng.normal(size=(400, 3)), rng.normal(size=400), booster.DecisionTreeRegressor()
    one, two = (
        StackingRegressor([("a", tree)], layers=[[("b", tree)], [("c", tree)]], n_jobs=n_jobs, random_state=0)
        for n_jobs in (1, 2)
    )
    assert one.fit(X, noise).final_estimator_.coef_[0] < 0.15
    autoens.save(two.fit(X, noise), tmp_path / "model")
    np.testing.assert_array_equal(autoens.load(tmp_path / "model").predict(X), one.predict(X))


def test_a_boosted_member_is_refitted_to_the_pooled_round_on_forward_folds():
    member = booster.BoosterRegressor(n_estimators=500, early_stopping_rounds=10)
    model = StackingRegressor([("booster", member)], cv=TimeSeriesSplit(3)).fit(*DIABETES)
    (fitted,) = model.estimators_
    assert fitted.early_stopping_rounds is None and 5 < fitted.n_estimators < 100


def test_a_class_of_one_row_stays_possible_and_no_time_gives_the_first_member():
    X, y = IRIS[0][:101], IRIS[1][:101]
    model = StackingClassifier(CLASSIFIERS[1:]).set_params(bayes=BaggingClassifier(random_state=0))
    assert (model.fit(X, y).predict_proba(X)[:, 2] > 0).all()
    model.fit(X, y, deadline=Deadline(0))
    assert model.stopped_by_deadline_ and model.final_estimator_ == "mean" and model.score(X, y) > 0.9


def specialists(class_sets, as_label=int):
    X, y = DIGITS[0][:900], DIGITS[1][:900]
    forest, labels = RandomForestClassifier(n_estimators=30, random_state=0), np.array([*map(as_label, y)])
    return [
        (f"knows{known[0]}", clone(forest).fit(X[np.isin(y, known)], labels[np.isin(y, known)]))
        for known in class_sets
    ]


@pytest.mark.parametrize("as_label", [int, str])
@pytest.mark.parametrize("class_sets", [([0, 1, 2], [3, 4, 5], [6, 7, 8, 9]), (range(7), range(4, 10))])
def test_specialists_stack_into_one_classifier(class_sets, as_label, tmp_path):
    members, X, y = specialists(class_sets, as_label), DIGITS[0][900:], DIGITS[1][900:]
    model = clone(StackingClassifier(members, cv="prefit", random_state=0)).fit(X[::2], y[::2])
    assert model.estimators_[0] is members[0][1] and model.classes_.tolist() == list(range(10))
    assert model.score(X[1::2], y[1::2]) > 0.94
    autoens.save(model, tmp_path / "model")
    np.testing.assert_array_equal(autoens.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
    with pytest.raises(ConfigError, match="only some of the classes"):
        VotingClassifier(members, cv="prefit").fit(X, y)


def test_labels_match_by_value_inside_another_ensemble():
    X, y = IRIS[0], IRIS[1] + 1
    vote = VotingClassifier([("old", GaussianNB().fit(X, y))], cv="prefit")
    assert BaggingClassifier(BaggingClassifier(vote, 2), 2).fit(X, y).score(X, y) > 0.9


def test_specialists_of_text_need_no_columns():
    texts, y = np.array(["red", "green", "blue", "black"] * 10, object), np.arange(40) % 4
    reader = make_pipeline(CountVectorizer(), MultinomialNB())
    members = [(f"half{at}", clone(reader).fit(texts[y // 2 == at], y[y // 2 == at])) for at in (0, 1)]
    with pytest.warns(UserWarning, match="without the original columns"):
        assert StackingClassifier(members, cv="prefit").fit(texts, y).score(texts, y) == 1


def test_a_model_of_a_run_is_a_member():
    X, y = pd.DataFrame(DIGITS[0][:600, 20:44]).add_prefix("pixel"), DIGITS[1][:600] % 3
    quick = ["learners=booster", "budget.trials=1", "budget.seconds=null"]
    model = autoens.AutoEnsembleClassifier(seconds=None, overrides=quick).fit(X[:300], y[:300]).model_
    stack = StackingClassifier([("old", model)], cv="prefit")
    assert stack.fit(X[300:], y[300:]).score(X[300:], y[300:]) > 0.7
    with pytest.raises(DataError, match="'old' was trained on"):
        stack.fit(X[200:], y[200:])


@pytest.mark.parametrize(
    "member", [booster.BoosterClassifier(), BaggingClassifier(), BaggingClassifier(GaussianNB())]
)
def test_a_member_is_refused_its_own_training_rows(member):
    X, y = DIGITS[0][:300], DIGITS[1][:300] % 2
    stack = StackingClassifier([("old", clone(member).fit(X[:200], y[:200]))], cv="prefit")
    assert stack.fit(X[200:], y[200:]).score(X[200:], y[200:]) > 0.7
    with pytest.raises(DataError, match="'old' was trained on"):
        stack.fit(X[150:50:-1], y[150:50:-1])
    with pytest.raises(DataError, match="none of the target's classes"):
        stack.fit(X[200:], y[200:] + 5)
    with pytest.raises(ConfigError, match="not fitted"):
        stack.set_params(old=member).fit(X, y)


def test_the_example_in_the_docs():
    page, names = (Path(__file__).parents[2] / "docs/estimators.md").read_text(encoding="utf-8"), {}
    blocks = [part.split("```")[0] for part in page.split("```python")[1:]]
    exec(next(block for block in blocks if "accuracy =" in block), names)
    assert names["accuracy"] > 0.9


def test_a_rows_scores_do_not_depend_on_its_batch_where_a_fold_lacked_a_class():
    X, y = load_iris(return_X_y=True)
    member = RidgeClassifier().fit(X[y > 0], y[y > 0])
    together = evidence(member, Table(None, X), n_classes=3)
    np.testing.assert_allclose(evidence(member, Table(None, X[70:71]), n_classes=3), together[70:71])
