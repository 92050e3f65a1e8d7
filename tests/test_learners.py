"""Each base learner against an outside oracle, or a truth that is known."""

import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVR

from autoens import AutoEnsembleRegressor
from autoens.data.folds import Structure
from autoens.data.matrix import Matrix
from autoens.data.truth import Truth
from autoens.deadline import Deadline, Tape
from autoens.errors import ConfigError, ModelError
from autoens.features import Scaler, Table
from autoens.features.scaler import TamingScaler
from autoens.learners import LEARNERS
from autoens.learners.kernel.distance import Distance
from autoens.learners.kernel.experts import Experts
from autoens.learners.kernel.left_out import left_out_slopes
from autoens.learners.kernel.similarity import SHAPES, Sample
from autoens.learners.members import fit_foreign, predict_member, takes_weights
from autoens.storing import pack, unpack

TRAIN, TEST = slice(400), slice(400, None)
ONE_HOT_MODEL = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def table_of(X, categories=(), structure=None):
    return Table(Matrix(X, np.isin(np.arange(X.shape[1]), categories)), structure=structure)


@pytest.fixture
def table(rng):
    X = np.column_stack([rng.normal(size=(600, 3)), rng.integers(0, 4, 600)])
    X[rng.random(600) < 0.1, 2] = np.nan
    return table_of(X, [3])


def target(table, classes):
    X = table.matrix.values
    signal = X[:, 0] + 2 * (X[:, 3] == 1) + np.random.default_rng(1).normal(size=len(X))
    return np.digitize(signal, [0, 1.2][: classes - 1]) if classes else signal


def scaled(table, kind=Scaler):
    return table.view(table.encoder(kind)).astype(float)


def build(kind, classify, **params):
    return LEARNERS[kind].build(classify, params, seed=0)


class TestScaler:
    def test_a_new_blank_is_the_median_and_wild_values_are_clipped(self):
        scaler = table_of(np.array([[10.0, 7], [11, 7], [30, 7]])).encoder(Scaler)
        blank, median, wild = table_of(np.array([[np.nan, 7], [11, 7], [np.inf, 8]])).view(scaler)
        np.testing.assert_array_equal(blank, median)
        np.testing.assert_array_equal(wild, [5, 0])

    def test_only_a_skewed_column_gets_a_tamed_copy(self, rng):
        normal = rng.normal(size=1000)
        X = scaled(table_of(np.column_stack([normal, np.exp(2 * normal), normal > 1.5])), TamingScaler)
        assert X.shape[1] == 4
        assert np.corrcoef(X[:, 3], normal)[0, 1] > 0.95 > 0.6 > np.corrcoef(X[:, 1], normal)[0, 1]


class TestLinear:
    @pytest.mark.parametrize("classes", [2, 3])
    def test_a_fixed_penalty_gives_logistic_regression(self, table, rng, classes):
        X, y, weight = scaled(table), target(table, classes), rng.exponential(size=600)
        ours = build("linear", True, l2=4, penalty="fixed").fit(table, y, weight)
        theirs = LogisticRegression(C=1 / 4, tol=1e-8).fit(X, y, weight)
        np.testing.assert_allclose(ours.predict_proba(table), theirs.predict_proba(X), atol=2e-3)

    @pytest.mark.parametrize("shape", [(600, 5), (5, 8), (60, 1100)])
    def test_a_fixed_penalty_gives_ridge_regression(self, rng, shape):
        table, weight = table_of(rng.uniform(size=shape)), np.linspace(0.1, 2, shape[0])
        X, y = scaled(table, TamingScaler), rng.normal(size=shape[0])
        ours = build("linear", False, l2=40, penalty="fixed").fit(table, y, weight)
        np.testing.assert_allclose(ours.predict(table), Ridge(40).fit(X, y, weight).predict(X), atol=5e-3)

    @pytest.mark.parametrize("noise", [0.3, 3.0])
    def test_it_finds_the_penalty_that_knowing_the_truth_would_give(self, rng, noise):
        levels, effects = rng.integers(0, 700, 6000), rng.normal(size=700)
        y, table = effects[levels] + rng.normal(0, noise, 6000), table_of(levels[:, None] * 1.0, [0])
        ours = build("linear", False).fit(table[:3000], y[:3000]).predict(table[3000:])
        ideal = np.bincount(levels[:3000], y[:3000], 700) / (np.bincount(levels[:3000], None, 700) + noise**2)
        errors = [
            root_mean_squared_error(effects[levels[3000:]], each) for each in (ours, ideal[levels[3000:]])
        ]
        assert errors[0] < 1.04 * errors[1]

    def test_the_unit_of_weights_does_not_matter(self, table):
        fits = [
            build("spline", True).fit(table, target(table, 2), np.full(600, unit)) for unit in (1e-4, 1e4)
        ]
        np.testing.assert_allclose(*(each.predict_proba(table) for each in fits), atol=1e-4)

    def test_a_spline_finds_a_curve_among_idle_columns(self, rng):
        X = rng.uniform(-2, 2, (1500, 10))
        truth = np.sin(2 * X[:, 0]) + np.abs(X[:, 1])
        spline = build("spline", False).fit(X[:1000], truth[:1000] + rng.normal(0, 0.5, 1000))
        assert root_mean_squared_error(truth[1000:], spline.predict(X[1000:])) < 0.16


class TestKernel:
    @pytest.mark.parametrize(
        ("kernel", "oracle"),
        [("laplace", Matern(1, nu=0.5)), ("matern", Matern(3**0.5, nu=1.5)), ("rbf", RBF(1))],
    )
    def test_an_expert_is_a_gaussian_process(self, rng, kernel, oracle):
        X, y, weights = rng.normal(size=(80, 3)), rng.normal(size=(60, 1)), rng.uniform(0.5, 2, 60)
        experts, left_out, _ = Experts.fit(
            Sample(X[:60], y, weights), kernel, Distance(np.ones(3), 0.1, 0), 100, Deadline()
        )

        def theirs(rows, queries, kernel, mean=0):
            process = GaussianProcessRegressor(kernel, alpha=0.1 / weights[rows], optimizer=None)
            return process.fit(X[rows], y[rows] - mean).predict(queries) + mean

        with_any_mean = theirs(slice(60), X[60:], oracle + ConstantKernel(1e5))
        np.testing.assert_allclose(experts.predict(X[60:])[:, 0], with_any_mean, atol=1e-4)
        np.testing.assert_allclose(
            left_out[0], theirs(slice(1, 60), X[:1], oracle, experts.means[0]), atol=1e-4
        )

    @pytest.mark.parametrize("kernel", SHAPES)
    def test_its_slopes_are_those_of_the_left_out_loss(self, rng, kernel):
        batch, shape = (
            Sample(rng.normal(size=(20, 3)) * 2, rng.normal(size=(20, 2)), rng.uniform(1, 2, 20)),
            SHAPES[kernel],
        )

        def loss(X, ridge):
            errors = []
            left_out_slopes(batch._replace(X=X), ridge, shape, lambda _, seen: errors.append(seen) or seen)
            return np.square(errors).sum() / 2

        by_points, by_ridge = left_out_slopes(batch, 1e-4, shape, lambda _, errors: errors)
        step = rng.normal(size=(20, 3)) * 1e-6
        assert loss(batch.X + step, 1e-4) - loss(batch.X - step, 1e-4) == pytest.approx(
            2 * np.vdot(by_points, step), rel=1e-4
        )
        assert loss(batch.X, 1.001e-4) - loss(batch.X, 0.999e-4) == pytest.approx(2e-3 * by_ridge, rel=1e-3)

    def test_it_learns_which_columns_matter_and_regions_lose_little(self):
        X, y = make_friedman1(1700, 15, noise=0.3, random_state=0)
        plain, exact, regional = (
            root_mean_squared_error(
                y[1200:], build("kernel", False, **params).fit(X[:1200], y[:1200]).predict(X[1200:])
            )
            for params in ({"relevance": 0, "mixing": 0}, {}, {"expert_rows": 500})
        )
        assert exact < plain / 3
        assert exact < regional < 1.25 * exact

    def test_its_probabilities_are_near_the_true_ones(self, rng):
        X = rng.normal(size=(2000, 4))
        truth = 1 / (1 + np.exp(2 * X[:, 0] * X[:, 1] + 1))
        y = rng.random(2000) < truth
        proba = build("kernel", True).fit(X[:1000], y[:1000]).predict_proba(X[1000:])
        assert log_loss(y[1000:], proba) < 1.06 * log_loss(y[1000:], truth[1000:])

    def test_groups_do_not_make_it_overconfident(self, rng):
        groups = np.repeat(np.arange(200), 5)
        X, y = (
            rng.normal(size=(200, 4))[groups] + rng.normal(0, 0.01, (1000, 4)),
            rng.integers(0, 2, 200)[groups],
        )
        table = table_of(X, structure=Structure(groups))
        proba = build("kernel", True).fit(table[:600], y[:600]).predict_proba(table[600:])
        assert log_loss(y[600:], proba) < 0.76

    def test_a_rare_class_keeps_its_heavy_weight(self):
        X, y = np.zeros((1000, 1)), np.arange(1000) < 4
        proba = build("kernel", True, steps=2).fit(X, y, np.where(y, 249, 1)).predict_proba(X[:1])
        assert proba[0, 1] == pytest.approx(0.5, abs=0.05)

    def test_folds_share_their_rows(self, table):
        y = target(table, 0)
        first, second = (
            build("kernel", False, steps=3).fit(table[at], y[at]) for at in (TRAIN, slice(200, None))
        )
        assert first.experts_.X is second.experts_.X
        assert second.score(table[:200], y[:200]) > 0.4

    def test_a_wide_table_leaves_no_large_keys_in_memory_or_in_a_pickle(self, rng):
        table = table_of(rng.normal(size=(100, 1200)))
        model = build("kernel", False, steps=1).fit(table, rng.normal(size=100))
        size, together = len(pickle.dumps(model)), model.predict(table)
        assert not model.experts_._ready
        assert model.predict(table[:1]) == pytest.approx(together[:1])
        assert model.experts_._ready and len(pickle.dumps(model)) == size

    def test_a_slow_machine_gets_smaller_experts(self):
        X, y = make_friedman1(4000, random_state=0)
        hurried = build("kernel", False).fit(X, y, deadline=Tape.replay(range(1_000_000, 0, -20_000)))
        assert hurried.stopped_by_deadline_
        assert len(hurried.experts_.rows[0]) < 2000
        assert hurried.score(*make_friedman1(300, random_state=1)) > 0.9


class TestNeighbours:
    @pytest.mark.parametrize(("classes", "oracle"), [(0, KNeighborsRegressor), (3, KNeighborsClassifier)])
    def test_it_matches_scikit_learn(self, table, classes, oracle):
        """On our grid, where few distances tie, and but for the small prior that we give every class."""
        X, y = np.rint(scaled(table) * 32), target(table, classes)
        ours = build("knn", classes > 0, n_neighbors=7, power=1).fit(table[TRAIN], y[TRAIN])
        theirs = oracle(7, weights="distance").fit(X[TRAIN], y[TRAIN])
        near = np.isclose(
            predict_member(ours, table[TEST]), predict_member(theirs, table_of(X[TEST])), atol=1e-3
        )
        assert near.mean() > 0.97

    @pytest.mark.parametrize(("rows", "count"), [(3, 5), (37, 20), (1001, 7)])
    def test_they_are_the_nearest_rows(self, rng, rows, count):
        table = table_of(rng.normal(size=(2 * rows, 6)))
        points, queries = np.split(np.rint(scaled(table) * 32), 2)
        distances = np.square(queries[:, None] - points).sum(axis=2)
        model = build("knn", False, n_neighbors=count).fit(table[:rows], np.arange(rows))
        found = np.take_along_axis(distances, model._votes(queries / 32)[0].astype(int), axis=1)
        np.testing.assert_array_equal(np.sort(found), np.sort(distances)[:, :count])


class TestNaiveBayes:
    @pytest.mark.parametrize(
        ("columns", "categories", "oracle"), [([0, 1], [], GaussianNB()), ([3], [0], CategoricalNB())]
    )
    def test_it_matches_scikit_learn(self, table, rng, columns, categories, oracle):
        X, y, weight = table.matrix.values[:, columns], target(table, 3), rng.exponential(size=600)
        ours = build("naive_bayes", True, var_smoothing=1e-9).fit(table_of(X, categories), y, weight)
        expected = oracle.fit(X, y, weight).predict_proba(X)
        np.testing.assert_allclose(ours.predict_proba(table_of(X, categories)), expected, atol=1e-6)

    def test_blanks_and_new_levels_are_no_evidence(self, table):
        y, unknown = target(table, 3), table_of(np.array([[np.nan, np.nan, np.nan, 9]]), [3])
        proba = build("naive_bayes", True).fit(table, y).predict_proba(unknown)
        np.testing.assert_allclose(proba[0], np.bincount(y) / 600)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
class TestLibraries:
    @pytest.mark.parametrize(
        ("kind", "oracle"),
        [
            ("lightgbm", lightgbm.LGBMRegressor(verbose=-1, n_jobs=1)),
            ("xgboost", xgboost.XGBRegressor(learning_rate=0.1, n_jobs=1)),
            (
                "catboost",
                catboost.CatBoostRegressor(
                    learning_rate=0.1, silent=True, allow_writing_files=False, thread_count=1
                ),
            ),
        ],
    )
    def test_it_is_the_library_and_stops_at_its_best_round(self, table, kind, oracle, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        X, y = table.matrix.values, target(table, 0)
        ours = build(kind, False, early_stopping_rounds=5, n_estimators=200)
        predicted = ours.fit(X[TRAIN], y[TRAIN], eval_set=[(X[TEST], y[TEST])]).predict(X[TEST])
        assert ours.n_iter_ == np.argmin(ours.validation_losses_) + 1 == len(ours.validation_losses_) - 5
        assert ours.validation_losses_.min() == pytest.approx(np.mean((predicted - y[TEST]) ** 2), rel=1e-4)
        oracle.set_params(n_estimators=ours.n_iter_).fit(X[TRAIN], y[TRAIN])
        np.testing.assert_allclose(predicted, oracle.predict(X[TEST]), atol=1e-6)
        assert not any(tmp_path.iterdir())

    @pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "catboost"])
    @pytest.mark.parametrize(("objective", "share"), [("l1", 0.5), ("quantile", 0.8)])
    def test_an_objective_finds_its_quantile(self, rng, kind, objective, share):
        X, y = rng.integers(0, 2, (2000, 1)) * 1.0, rng.exponential(size=2000)
        model = build(kind, False, objective=objective, alpha=0.8, n_estimators=30).fit(X, y)
        assert np.mean(y < model.predict(X)) == pytest.approx(share, abs=0.02)

    @pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "catboost"])
    @pytest.mark.parametrize("objective", ["l2", "l1"])
    def test_losses_are_in_the_units_of_a_tiny_target(self, table, kind, objective):
        y = 1e-7 * target(table, 0)
        model = build(kind, False, objective=objective, n_estimators=5)
        model.fit(table[TRAIN], y[TRAIN], eval_set=[(table[TEST], y[TEST])])
        misses = np.abs(model.predict(table[TEST]) - y[TEST]) ** (2 if objective == "l2" else 1)
        assert model.validation_losses_[-1] == pytest.approx(misses.mean(), rel=1e-4, abs=0)

    def test_a_missing_extra_is_named_before_training_and_at_loading(self, table, monkeypatch):
        stored = pack(build("catboost", False, n_estimators=1).fit(table, target(table, 0)))
        monkeypatch.setitem(sys.modules, "catboost", None)
        with pytest.raises(ConfigError, match=r"^kind=catboost needs .*autoens\[catboost\]"):
            build("catboost", True)._validate_params()
        with pytest.raises(ModelError, match=r"^The model needs .*autoens\[catboost\]"):
            unpack(stored)

    @pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
    def test_lightgbm_starts_no_threads_of_its_own(self):
        code = """if True:
            import os
            import numpy as np
            from autoens.learners import LEARNERS
            X, y = np.random.rand(3000, 4), np.random.rand(3000)
            before = len(os.listdir("/proc/self/task"))
            LEARNERS["lightgbm"].regressor(n_estimators=3).fit(X, y, eval_set=[(X, y)])
            print(len(os.listdir("/proc/self/task")) - before)"""
        many = os.environ | {"OMP_NUM_THREADS": "4"}
        assert int(subprocess.check_output([sys.executable, "-c", code], env=many)) == 0


class TestUsersEstimators:
    def test_it_is_that_estimator_on_scaled_columns(self, table):
        X, y = scaled(table), target(table, 0)
        ours = build("sklearn", False, estimator="sklearn.svm.SVR", params={"C": 3}).fit(table, y)
        np.testing.assert_array_equal(ours.predict(table), SVR(C=3).fit(X, y).predict(X))

    def test_a_pipeline_reads_the_frame_and_takes_nested_params(self):
        X, y = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-02"] * 10)}), ["a", "b"] * 10
        params = {"logisticregression__C": 50}
        model = build("sklearn", True, estimator=f"{__name__}.ONE_HOT_MODEL", params=params, input="frame")
        assert model.fit(X, y).score(X, y) == 1
        assert (model.estimator_[-1].C, ONE_HOT_MODEL[-1].C) == (50, 1)
        assert isinstance(model.estimator_[-1].random_state, int)

    @pytest.mark.parametrize("nested", [False, True])
    def test_in_a_run_the_frame_holds_only_the_features(self, nested):
        rng = np.random.default_rng(0)
        rows = pd.DataFrame(rng.normal(size=(200, 4)), columns=["a", "b", "dropped", "y"])
        rows["dropped"] = rows.y = rows.a + rows.y
        mine = "{kind:sklearn,estimator:sklearn.linear_model.LinearRegression,input:frame}"
        mine = f"{{kind:voting,of:{{one:{mine}}}}}" if nested else mine
        once = ["budget.trials=1", "baseline=null", "validation.folds=2"]
        given = [f"learners={{mine:{mine}}}", "data.target=y", "data.drop=[dropped]", *once]
        model = AutoEnsembleRegressor(None, overrides=given).fit(rows, None)
        assert model.scores_.estimate.value == pytest.approx(1, abs=0.2)
        np.testing.assert_array_equal(model.predict(rows[["b", "a"]]), model.predict(rows))

    @pytest.mark.parametrize("classes", [2, 3])
    def test_scores_become_calibrated_probabilities(self, table, classes):
        X, y = scaled(table), target(table, classes)
        ours = build("sklearn", True, estimator="sklearn.svm.LinearSVC").fit(table[TRAIN], y[TRAIN])
        logistic = LogisticRegression().fit(X[TRAIN], y[TRAIN]).predict_proba(X[TEST])
        assert log_loss(y[TEST], ours.predict_proba(table[TEST])) < 1.1 * log_loss(y[TEST], logistic)

    def test_calibration_sees_every_class_of_a_table_that_is_sorted_by_them(self, rng):
        X, y = rng.normal(size=(16_000, 1)), np.arange(16_000) // 160
        proba = (
            build("sklearn", True, estimator="sklearn.linear_model.RidgeClassifier")
            .fit(X, y)
            .predict_proba(X[:50])
        )
        assert proba[:, 50:].sum(axis=1).mean() == pytest.approx(0.5, abs=0.05)

    def test_weights_are_kept_by_resampling(self):
        everyone = KNeighborsRegressor(4)
        assert takes_weights(ONE_HOT_MODEL)
        assert not takes_weights(everyone)
        fit_foreign(everyone, np.zeros((4, 1)), Truth(np.array([0.0, 1, 2, 9]), np.array([2, 1, 1, 0])))
        assert everyone.predict([[0]]) == 0.75

    @pytest.mark.parametrize(
        ("params", "message"),
        [
            ({}, "needs estimator="),
            ({"estimator": "sklearn.svm.Absent"}, "cannot be imported"),
            ({"estimator": "math.sqrt"}, "not a scikit-learn estimator"),
            ({"estimator": "sklearn.svm.SVR"}, "needs a classifier"),
            ({"estimator": "sklearn.svm.SVC", "params": {"depth": 2}}, "depth"),
            ({"estimator": "sklearn.svm.SVC", "params": {"C": -1}}, "'C' parameter"),
        ],
    )
    def test_mistakes_are_named_before_training(self, params, message):
        with pytest.raises(ValueError, match=message):
            build("sklearn", True, **params)._validate_params()


def test_the_learner_that_the_docs_add(table, monkeypatch):
    monkeypatch.setitem(LEARNERS, "prior", None)  # so that it is removed again
    page = (Path(__file__).parents[1] / "docs/learners.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {"__name__": __name__})
    y = target(table, 3)
    proba = build("prior", True, smoothing=0).fit(table, y).predict_proba(table)
    np.testing.assert_allclose(proba[0], np.bincount(y) / len(y))
