"""One contract for every learner and every ensemble in the registry."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.utils.estimator_checks import check_estimator

import autoens
import autoens.ensemble  # registers the ensembles
from autoens.deadline import Deadline, Tape
from autoens.learners import LEARNERS
from autoens.learners.members import was_hurried

TASKS = ["binary", "multiclass", "regression"]
TREES = {"n_estimators": 15, "learning_rate": 0.3, "min_child_samples": 3, "min_samples_leaf": 3}
KINDS = sorted(set(LEARNERS) - {"pretrained"})  # which is never fitted

UNEQUAL_TO_REPEATS = {
    "check_sample_weight_equivalence_on_dense_data": "scales, bins and samples are made of rows, not weights"
}
EQUAL_TO_REPEATS = {"naive_bayes"}


def make(kind, classify, seed=1):
    """Small, and with members if it needs any."""
    names = ("naive_bayes", "tree") if kind in ("voting", "stacking") else ()
    members = [(name, make(name, classify)) for name in names]
    params = {
        "kernel": {"steps": 8},
        "catboost": TREES | {"depth": 3},
        "sklearn": {"estimator": "sklearn.linear_model." + ("LogisticRegression" if classify else "Ridge")},
        "bagging": {"n_estimators": 5},
        "adaboost": {"n_estimators": 10},
        "voting": {"estimators": members} | ({"voting": "soft"} if classify else {}),
        "stacking": {"estimators": members, "cv": 3},
    }
    return LEARNERS[kind].build(classify, params.get(kind, TREES), seed)


@cache
def table(task):
    """Training rows and their target, then test rows and theirs."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=["a", "b", "c"])
    X["shop"] = rng.choice(["north", "south", "east"], 400)
    X.loc[rng.random(400) < 0.1, "c"] = np.nan
    signal = (X["a"] + 2 * (X["shop"] == "south") + rng.normal(0, 0.2, 400)).to_numpy()
    edges = {"binary": [0.6], "multiclass": [0, 1.2]}.get(task)
    y = signal if edges is None else np.array(["x", "y", "z"])[np.digitize(signal, edges)]
    return X[:300], y[:300], X[300:], y[300:]


def fit(kind, task, **arguments):
    return make(kind, task != "regression").fit(*table(task)[:2], **arguments)


fitted = cache(fit)


def answers(estimator, X):
    return getattr(estimator, "predict_proba", estimator.predict)(X)


def assert_same_answers(one, other, task):
    np.testing.assert_array_equal(answers(one, table(task)[2]), answers(other, table(task)[2]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classify", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learn_s_checks(kind, classify):
    expected = {} if kind in EQUAL_TO_REPEATS else UNEQUAL_TO_REPEATS
    results = check_estimator(make(kind, classify), expected_failed_checks=expected, on_fail=None)
    assert not {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}


@pytest.mark.parametrize(("unit", "offset"), [(1e-20, 0), (1e20, 0), (1, 1.7e12)])
@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_amounts_in_any_unit(kind, unit, offset):
    X, y, test_X, test_y = table("regression")
    predicted = make(kind, classify=False).fit(X, y * unit + offset).predict(test_X)
    assert mean_squared_error(test_y, (predicted - offset) / unit) < test_y.var() / 2


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kind", KINDS)
class TestContract:
    def test_it_learns(self, kind, task):
        *_, X, y = table(task)
        predicted = answers(fitted(kind, task), X)
        if task == "regression":
            assert mean_squared_error(y, predicted) < y.var() / 2
        else:
            assert np.mean(fitted(kind, task).predict(X) == y) > 0.7
            assert np.isfinite(log_loss(y, predicted))

    def test_it_answers_the_same_after_saving_or_pickling(self, kind, task, tmp_path):
        estimator, trust = fitted(kind, task), ["sklearn"] if kind == "sklearn" else []
        autoens.save(estimator, tmp_path / "model")
        loaded = autoens.load(tmp_path / "model", trust)
        assert_same_answers(loaded, estimator, task)
        assert_same_answers(pickle.loads(pickle.dumps(estimator)), estimator, task)
        assert_same_answers(clone(loaded).fit(*table(task)[:2]), estimator, task)

    def test_a_row_scores_the_same_alone(self, kind, task):
        estimator, X = fitted(kind, task), table(task)[2]
        alone = [answers(estimator, X[row : row + 1])[0] for row in range(8)]
        np.testing.assert_allclose(
            alone, answers(estimator, X)[:8], rtol=0, atol=1e-6 if kind == "mlp" else 1e-9
        )

    def test_strange_rows_get_finite_answers(self, kind, task):
        X = pd.DataFrame({"a": [np.nan, 1e30], "b": [np.nan, -1e30], "c": np.nan, "shop": [None, "west"]})
        assert np.isfinite(answers(fitted(kind, task), X)).all()

    def test_weights_pull_it_and_nothing_else_changes(self, kind, task):
        X, y, test, _ = table(task)
        y = np.random.default_rng(0).permutation(y)
        low = y <= np.sort(y)[60]
        weight = np.where(low, 3.0, 0.03)
        before, state = (X.copy(), y.copy(), weight.copy()), np.random.get_state()[1].copy()  # noqa: NPY002
        predicted = answers(make(kind, task != "regression").fit(X, y, weight), test)
        if task == "regression":
            assert predicted.mean() < y.mean() - 0.3
        else:
            assert predicted[:, 0].mean() > low.mean() + 0.05
        pd.testing.assert_frame_equal(X, before[0])
        np.testing.assert_equal((y, weight, np.random.get_state()[1]), (*before[1:], state))  # noqa: NPY002

    def test_the_seed_and_ample_time_give_the_clockless_fit(self, kind, task):
        unhurried = fit(kind, task, deadline=Deadline(3600))
        assert not was_hurried(unhurried)
        assert_same_answers(unhurried, fitted(kind, task), task)

    def test_it_is_usable_with_no_time_and_says_if_that_mattered(self, kind, task):
        hurried = fit(kind, task, deadline=Deadline(0))
        assert np.isfinite(answers(hurried, table(task)[2])).all()
        if not was_hurried(hurried):
            assert_same_answers(hurried, fitted(kind, task), task)

    def test_a_tape_replays_a_hurried_fit(self, kind, task):
        tape = Tape()
        hurried = fit(kind, task, deadline=tape.record(Deadline(0.006)))
        assert_same_answers(fit(kind, task, deadline=Tape.replay(tape.readings)), hurried, task)
