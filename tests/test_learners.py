"""One contract for every learner, then each of ours against an outside oracle."""

import os
import subprocess
import sys

import lightgbm
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from autoens.deadline import Deadline
from autoens.ensemble.member import predict
from autoens.features import Matrix, Views
from autoens.features.scaler import Scaler
from autoens.learners import LEARNERS
from autoens.metrics.losses import LOG, SQUARED

TRAIN, TEST = np.arange(400), np.arange(400, 600)


@pytest.fixture(scope="module")
def views():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(600, 3)), rng.integers(0, 4, 600)])
    X[rng.random(600) < 0.1, 2] = np.nan
    return Views(Matrix(X, np.array([False, False, False, True])))


def target(views, classes):
    X = views["matrix"].values
    signal = X[:, 0] + 2 * (X[:, 3] == 1)
    return np.digitize(signal, [0, 1.2][: classes - 1]) if classes else signal


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("kind", LEARNERS)
class TestContract:
    @pytest.fixture
    def fitted(self, views, kind, classes):
        def fit(y=None, **arguments):
            view, learner = views[LEARNERS[kind].view], LEARNERS[kind]
            estimator = learner.build(classes > 0, {"min_samples_leaf": 3}, seed=1)
            estimator.fit(view[TRAIN], target(views, classes)[TRAIN] if y is None else y, **arguments)
            return estimator, view[TEST]

        return fit

    def test_it_learns(self, fitted, views, classes):
        y = target(views, classes)[TEST]
        loss, chance = (LOG, np.log(classes)) if classes else (SQUARED, y.var())
        assert loss(y, predict(*fitted())) < chance / 2

    def test_its_state_and_its_seed_give_the_same_predictions(self, fitted):
        estimator, view = fitted()
        expected = predict(estimator, view)
        np.testing.assert_array_equal(
            predict(type(estimator).from_state(estimator.to_state()), view), expected
        )
        np.testing.assert_array_equal(predict(*fitted()), expected)

    def test_a_row_scores_the_same_alone(self, fitted):
        estimator, view = fitted()
        alone = [predict(estimator, view[np.array([row])])[0] for row in range(20)]
        np.testing.assert_allclose(alone, predict(estimator, view)[:20], rtol=1e-9, atol=1e-12)

    def test_weights_pull_it(self, fitted, views, classes):
        y = np.random.default_rng(0).permutation(target(views, classes)[TRAIN])
        plain, pulled = predict(*fitted(y)), predict(*fitted(y, sample_weight=np.where(y <= 0, 3.0, 0.03)))
        assert pulled[:, 0].mean() > plain[:, 0].mean() if classes else pulled.mean() < plain.mean()

    def test_it_is_usable_with_no_time(self, fitted):
        assert np.isfinite(predict(*fitted(deadline=Deadline(0)))).all()


def test_logistic_regression_matches_scikit_learn(views):
    X, y, weight = views["scaled"], target(views, 3), np.random.default_rng(1).exponential(size=600)
    ours = LEARNERS["linear"].classifier(l2=4).fit(X, y, weight)
    theirs = LogisticRegression(C=1 / 4, tol=1e-8).fit(X.astype(float), y, weight)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=3e-3)


@pytest.mark.parametrize("rows", [5, 600])
def test_ridge_matches_scikit_learn(views, rows):
    X, y, weight = views["scaled"][:rows], target(views, 0)[:rows], np.linspace(0.1, 2, rows)
    ours = LEARNERS["linear"].regressor(l2=4).fit(X, y, weight)
    np.testing.assert_allclose(
        ours.predict(X), Ridge(4).fit(X.astype(float), y, weight).predict(X), atol=1e-6
    )


@pytest.mark.parametrize(("classes", "oracle"), [(0, KNeighborsRegressor), (3, KNeighborsClassifier)])
def test_neighbours_match_scikit_learn(views, classes, oracle):
    """On our grid, and but for the small prior that we give every class."""
    X, y = np.random.default_rng(0).integers(-160, 160, (600, 8)) / 32, target(views, classes)
    ours = LEARNERS["knn"].build(classes > 0, {"n_neighbors": 7, "power": 1}, 0).fit(X[TRAIN], y[TRAIN])
    theirs = oracle(7, weights="distance").fit(X[TRAIN], y[TRAIN])
    np.testing.assert_allclose(predict(ours, X[TEST]), predict(theirs, X[TEST]), atol=1e-3)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_lightgbm_is_plain_lightgbm_and_stops_at_its_best_round(views):
    X, y = views["matrix"], target(views, 0) + np.random.default_rng(0).normal(size=600)
    ours = LEARNERS["lightgbm"].regressor(early_stopping_rounds=5)
    ours.fit(X[TRAIN], y[TRAIN], eval_set=[(X[TEST], y[TEST])])
    assert ours.n_iter_ == np.argmin(ours.validation_losses_) + 1 == len(ours.validation_losses_) - 5
    theirs = lightgbm.LGBMRegressor(n_estimators=ours.n_iter_, verbose=-1, n_jobs=1)
    theirs.fit(X.values[TRAIN], y[TRAIN], categorical_feature=[3])
    np.testing.assert_allclose(ours.predict(X[TEST]), theirs.predict(X.values[TEST]))


def test_the_scaled_view_reads_a_new_blank_as_the_median_and_tames_wild_values():
    scaler = Scaler.fit(np.array([[10.0, 7], [11, 7], [30, 7]]), np.array([False, False]))
    blank, median, wild = scaler.transform(np.array([[np.nan, 7], [11, 7], [1e300, 8]]))
    np.testing.assert_array_equal(blank, median)
    np.testing.assert_array_equal(wild, [5, 0])


@pytest.mark.parametrize(("rows", "count"), [(3, 5), (37, 20), (1001, 7)])
def test_neighbours_are_the_nearest_rows(rows, count):
    rng = np.random.default_rng(0)
    points, queries = rng.integers(-20, 20, (2, rows, 6)).astype(np.float32)
    distances = np.square(queries[:, None] - points).sum(axis=2)
    model = LEARNERS["knn"].regressor(n_neighbors=count).fit(points, np.arange(rows))
    found = np.take_along_axis(distances, model._votes(queries)[0], axis=1)
    np.testing.assert_array_equal(np.sort(found), np.sort(distances)[:, :count])


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_lightgbm_starts_no_threads_of_its_own():
    code = """if True:
        import os
        import numpy as np
        from autoens.features import Matrix
        from autoens.learners import LEARNERS
        X, y = Matrix(np.random.rand(3000, 4), np.zeros(4, bool)), np.random.rand(3000)
        before = len(os.listdir("/proc/self/task"))
        LEARNERS["lightgbm"].regressor(n_estimators=3).fit(X, y, eval_set=[(X, y)])
        print(len(os.listdir("/proc/self/task")) - before)"""
    many = os.environ | {"OMP_NUM_THREADS": "4"}
    assert int(subprocess.check_output([sys.executable, "-c", code], env=many)) == 0
