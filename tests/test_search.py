"""Budgets, failures and repeatability, through the Python estimators."""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from sklearn.datasets import make_classification

from autoens import AutoEnsembleClassifier, AutoEnsembleRegressor
from autoens.automl.problem import problem_from_arrays
from autoens.automl.training import train
from autoens.config.parse import compose
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFit
from autoens.ensemble.member import Candidate, Member
from autoens.errors import AutoensError
from autoens.learners import LEARNERS
from autoens.search.tuner import Tuner


def only(*kinds):
    return ["baseline=null", *(f"learners.{kind}=null" for kind in LEARNERS if kind not in kinds)]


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
    assert set(first.leaderboard_.learner) == {*LEARNERS, "baseline"}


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


def test_a_learning_rate_is_raised_to_fit_the_time_unless_it_is_fixed():
    def rates(*overrides):
        settings = compose(overrides)
        tuner = Tuner("booster", settings.learners["booster"], settings.search, seed=0)
        member = Member(Candidate("booster_1", "booster", {"learning_rate": 0.1}, 0), ())
        tuner.tell(tuner.ask(), CrossFit(seconds=10, member=member), error=0.5)
        return [
            tuner.fit_to_time({"learning_rate": 0.01}, seconds)["learning_rate"] for seconds in (1000, 20)
        ]

    assert rates() == [0.01, 0.05]
    assert rates("learners.booster.learning_rate=0.01") == [0.01, 0.01]


def test_failures_are_listed_with_their_cause_and_only_all_of_them_fail_the_run(make_table, monkeypatch):
    monkeypatch.setattr(LEARNERS["knn"].regressor, "predict", lambda self, X: np.full(len(X), np.nan))
    monkeypatch.setattr(LEARNERS["linear"].regressor, "fit", lambda *_, **__: 1 / 0)
    X, y = make_table("regression")
    model = AutoEnsembleRegressor(None, trials=3, overrides=only("linear", "knn", "forest")).fit(X, y)
    failed = model.leaderboard_.query("status == 'failed'").set_index("learner").detail
    assert "NaN" in failed["knn"] and "ZeroDivisionError" in failed["linear"]
    assert list(model.model_.weights) == ["forest_1"]
    with pytest.raises(AutoensError, match=r"No candidate could be fitted.*ZeroDivisionError"):
        AutoEnsembleRegressor(60, overrides=only("linear", "knn")).fit(X, y)


@pytest.mark.timed
@pytest.mark.usefixtures("kernels")
class TestBudget:
    def test_a_learner_that_hangs_is_left_behind(self, make_table, monkeypatch):
        release = threading.Event()
        monkeypatch.setattr(LEARNERS["knn"].classifier, "fit", lambda *_, **__: release.wait(60))
        model = AutoEnsembleClassifier(3, n_jobs=2)
        try:
            assert timed_fit(model, *make_table()) < 3 + 1
        finally:
            release.set()
        assert set(model.leaderboard_.query("learner == 'knn'").status) == {"timed out"}
        assert model.scores_.estimate.value > 0.85

    def test_a_slow_baseline_finishes_fewer_folds_and_is_compared_on_those(self, make_table, monkeypatch):
        grow = LEARNERS["lightgbm"].regressor._grow

        def slowly(*arguments):
            time.sleep(0.5)
            grow(*arguments)

        monkeypatch.setattr(LEARNERS["lightgbm"].regressor, "_grow", slowly)
        X, y = make_table("regression")
        # A twentieth of 30 s pays for two folds.
        shares = ["learners.booster.share=15", "baseline.share=1"]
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
