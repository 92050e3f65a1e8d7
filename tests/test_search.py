"""Budgets, failures and repeatability, through the Python estimators."""

import json
import os
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.datasets import make_classification

from autoens import AutoEnsembleClassifier, AutoEnsembleRegressor
from autoens.automl.problem import problem_from_arrays
from autoens.automl.training import train
from autoens.config.parse import compose
from autoens.data.folds import Fold
from autoens.data.matrix import Matrix
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.ensemble.building import build
from autoens.ensemble.dataset import Dataset
from autoens.errors import AutoensError
from autoens.features import Table
from autoens.learners import LEARNERS
from autoens.metrics import choose_metric
from autoens.search.allowance import Allowance, Purse
from autoens.search.lineup import line_up
from autoens.search.portfolio import PORTFOLIO_FILE

DEFAULTS = set(compose().learners)


def only(*kinds):
    removed = (f"learners.{kind}=null" for kind in DEFAULTS - set(kinds))
    return ["baseline=null", *removed, *(f"learners.{kind}.kind={kind}" for kind in kinds)]


def timed_fit(model, X, y):
    started = time.monotonic()
    model.fit(X, y)
    return time.monotonic() - started


def test_the_result_does_not_depend_on_the_number_of_threads(make_table):
    X, y = make_table("multiclass", rows=150)
    first, second = (AutoEnsembleClassifier(None, trials=14, n_jobs=n).fit(X, y) for n in (1, 3))
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert list(first.leaderboard_.params) == list(second.leaderboard_.params)
    assert len(first.leaderboard_) == 14 + 1
    assert set(first.leaderboard_.learner) == {*DEFAULTS, "baseline"}


def test_trials_are_tuned_pruned_and_only_the_best_kept(make_table):
    start = ["learners.knn.start=[{n_neighbors:100,power:0}]", "search.keep=1"]
    model = AutoEnsembleRegressor(None, trials=30, overrides=only("knn") + start).fit(
        *make_table("regression")
    )
    board = model.leaderboard_.set_index("candidate")
    assert board.score.min() < 0.8 * board.score["knn_1"]
    assert (board.status == "pruned").sum() > 3
    assert set(model.model_.weights) <= {"knn_1", board.index[0]}


def test_a_search_ends_when_its_space_is_used_up_or_nothing_improves(make_table):
    X, y = make_table()
    few = AutoEnsembleClassifier(60, overrides=[*only("linear"), "learners.linear.search.l2=[1,2,3]"])
    assert len(few.fit(X, y).leaderboard_) == 3
    impatient = AutoEnsembleClassifier(60, overrides=[*only("linear"), "search.patience=5"])
    assert timed_fit(impatient, X, y) < 30
    assert any("Stopped early" in note for note in impatient.notes_)


def test_a_learning_rate_is_raised_to_converge_in_the_time_granted():
    def granted(seconds, pace):
        purse = Purse(Deadline(), lambda: seconds, 2 * seconds, workers=2, folds=5)
        tuner = SimpleNamespace(expected_pace=lambda proposal: pace, costs=[])
        allowance = purse.grant(tuner, SimpleNamespace(params={"learning_rate": 0.01}), 0.2, 10, [])
        return allowance.params["learning_rate"], allowance.limits.fold_seconds

    assert granted(10_000, pace=0.1)[0] == granted(30, pace=None)[0] == 0.01
    rate, fold_seconds = granted(30, pace=0.1)
    assert 0.6 * fold_seconds < 0.1 / rate < fold_seconds


def test_a_table_too_large_for_the_time_is_sampled_with_every_class():
    purse = Purse(Deadline(), lambda: 10, 20, workers=2, folds=1)
    allowance = Allowance(purse.limits(work=4), {}, 4)
    assert purse.most_rows("mlp", allowance, 100_000, 20) is None
    assert (
        50_000
        < purse.most_rows("mlp", allowance, 10**7, 20)
        < purse.most_rows("booster", allowance, 10**7, 20)
    )
    y = (np.arange(1000) == 700).astype(int)
    data = Dataset(
        Table(Matrix(y[:, None] * 1.0, np.zeros(1, bool))),
        Truth(y),
        [Fold(np.arange(900), np.arange(900, 1000))],
    )
    sample = data.sample(0, 20)
    assert 20 <= len(sample) <= 22 and sample.truth.y.sum() == 1
    assert (sample.table.matrix.values[:, 0] == sample.truth.y).all()


def test_every_entry_of_the_portfolio_can_be_built():
    portfolio = yaml.safe_load(PORTFOLIO_FILE.read_text())
    assert {name for each in portfolio["orders"] for name in each["order"]} == set(portfolio["candidates"])
    for entry in portfolio["candidates"].values():
        params = {name: value for name, value in entry.items() if name not in ("cost", "needs")}
        assert entry["kind"] in DEFAULTS and build(entry["kind"], params, classify=False, seed=0)


def test_the_portfolio_gives_way_to_the_users_own_settings(make_table):
    def tried(*overrides):
        model = AutoEnsembleRegressor(None, trials=3, overrides=[*only("booster"), *overrides])
        return pd.DataFrame(map(json.loads, model.fit(*make_table("regression")).leaderboard_.params))

    fixed = tried("learners.booster.num_leaves=3", "learners.booster.learning_rate=0.2")
    assert set(zip(fixed.num_leaves, fixed.learning_rate, strict=True)) == {(3, 0.2)} and "features" in fixed
    assert "features" not in tried("learners.booster.search={num_leaves:[4,5,6]}")


def test_trials_go_to_the_learner_that_helps_the_ensemble():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = X @ [1, 2, 3] + rng.normal(0, 0.01, 300)
    board = AutoEnsembleRegressor(None, trials=24, overrides=only("tree", "linear")).fit(X, y).leaderboard_
    assert (board.learner == "linear").sum() >= 3 * (board.learner == "tree").sum()


@pytest.mark.parametrize(("metric", "aim"), [("mae", 0.5), ("pinball:0.9", 0.9)])
def test_the_metric_aims_the_learners(metric, aim):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2))
    y = X[:, 0] + rng.exponential(3, 1500)
    model = AutoEnsembleRegressor(None, trials=2, metric=metric, overrides=only("booster")).fit(
        X[:1000], y[:1000]
    )
    assert np.mean(y[1000:] < model.predict(X[1000:])) == pytest.approx(aim, abs=0.06)


def test_one_key_leaves_out_the_learners_that_hold_rows(make_table):
    model = AutoEnsembleClassifier(
        None, trials=3, overrides=[*only("knn", "kernel", "linear"), "search.hold_rows=false"]
    )
    assert set(model.fit(*make_table()).leaderboard_.learner) == {"linear"}


def test_failures_are_listed_with_their_cause_and_only_all_of_them_fail_the_run(make_table, monkeypatch):
    monkeypatch.setattr(LEARNERS["knn"].regressor, "_predict", lambda self, X: np.full(len(X), np.nan))
    monkeypatch.setattr(LEARNERS["linear"].regressor, "fit", lambda *_, **__: 1 / 0)
    X, y = make_table("regression")
    model = AutoEnsembleRegressor(None, trials=3, overrides=only("linear", "knn", "forest")).fit(X, y)
    failed = model.leaderboard_.query("status == 'failed'").set_index("learner").detail
    assert "NaN" in failed["knn"] and "ZeroDivisionError" in failed["linear"]
    assert list(model.model_.weights) == ["forest_1"]
    with pytest.raises(AutoensError, match=r"No candidate could be fitted.*(NaN|ZeroDivision)"):
        AutoEnsembleRegressor(60, overrides=only("linear", "knn")).fit(X, y)


@pytest.mark.timed
@pytest.mark.usefixtures("kernels")
class TestBudget:
    def test_a_learner_that_hangs_is_left_behind(self, make_table, monkeypatch):
        release = threading.Event()
        monkeypatch.setattr(LEARNERS["mlp"].classifier, "fit", lambda *_, **__: release.wait(60))
        model = AutoEnsembleClassifier(3, n_jobs=2)
        try:
            assert timed_fit(model, *make_table()) < 3 + 1
        finally:
            release.set()
        assert set(model.leaderboard_.query("learner == 'mlp'").status) == {"timed out"}
        assert model.scores_.estimate.value > 0.85

    def test_a_slow_baseline_finishes_fewer_folds_and_is_compared_on_those(self, make_table, monkeypatch):
        grow = LEARNERS["lightgbm"].regressor._grow

        def slowly(*arguments):
            time.sleep(0.5)
            return grow(*arguments)

        monkeypatch.setattr(LEARNERS["lightgbm"].regressor, "_grow", slowly)
        X, y = make_table("regression")
        # A twentieth of 30 s pays for two folds.
        shares = [*only("booster")[1:], "learners.booster.share=21", "baseline.share=1", "validation.folds=5"]
        settings = compose([*shares, "budget.seconds=30", "budget.trials=1", "n_jobs=1"])
        problem = problem_from_arrays(X, y, None, "regression", settings, lambda _: None)
        outcome = train(problem, settings, Deadline(30), lambda _: None)
        assert outcome.scores.to_json()["baseline_caveat"] == "2 of 5 folds"
        shared = outcome.out_of_fold().query("fold < 2")
        rmse = np.sqrt(np.mean((shared.prediction - shared.target) ** 2))
        assert outcome.scores.gain.value == pytest.approx(outcome.scores.baseline - rmse)
        assert outcome.scores.baseline < 0.6 * y.std()

    def test_a_tenth_of_a_second_gives_a_usable_model_and_says_so(self, make_table):
        model = AutoEnsembleClassifier(0.1)
        assert timed_fit(model, *make_table(rows=500)) < 0.1 + 1
        assert model.score(*make_table(seed=1)) > 0.75
        assert any("too short" in note for note in model.notes_)

    @pytest.mark.parametrize("ensemble", ["blend", "stack"])
    def test_a_hundred_classes_keep_the_deadline(self, ensemble):
        X, y = make_classification(
            3000, n_informative=12, n_classes=100, n_clusters_per_class=1, random_state=0
        )
        model = AutoEnsembleClassifier(4, overrides=[f"ensemble={ensemble}"])
        assert timed_fit(model, X, y) < 4 + 1
        assert model.scores_.estimate.value < np.log(100)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_one_allowed_core_means_one_worker():
    code = """if True:
        import os
        from autoens.execution import count_workers
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(count_workers(-1), count_workers(-2), count_workers(3))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1", "1", "3"]


@pytest.mark.parametrize(("fixed", "most"), [([], 31), (["learners.booster.num_leaves=100"], 100)])
def test_on_a_wide_table_the_default_booster_gets_few_leaves_and_no_made_features(fixed, most):
    table = Table(Matrix(np.zeros((4, 10_000)), np.zeros(10_000, bool)))
    data = Dataset(table, Truth(np.arange(4.0)), [Fold(np.arange(2), np.arange(2, 4))])
    settings, metric = compose(["learners=booster", *fixed]), choose_metric("rmse", "regression")
    (tuner,) = line_up(settings, data, metric, lambda event: None)
    tried = [tuner.ask().params for _ in range(15)]
    assert max(each["num_leaves"] for each in tried) == most
    assert not any("features" in each for each in tried)
