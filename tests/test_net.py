"""The neural net: its gradient against finite differences, its clock, and what it makes of odd cells."""

import copy
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.datasets import load_digits, make_friedman1
from sklearn.metrics import log_loss, mean_absolute_error, mean_pinball_loss, mean_squared_error

from autoens.data.matrix import Matrix
from autoens.deadline import Deadline, Tape
from autoens.errors import ConfigError
from autoens.features import Table
from autoens.learners.net import NetClassifier, NetRegressor
from autoens.learners.net.encoder import NetEncoder
from autoens.learners.net.kernels import Steps, descend, score
from autoens.learners.net.network import Network
from autoens.learners.net.workspace import QUANTILE, SOFTMAX, SQUARED, Design, Loss, Rows, new_workspace
from autoens.storing import pack, unpack

CATEGORICAL = np.array([False, False, False, True, True])
TRAIN, HELD = slice(600), slice(600, None)


@pytest.fixture(scope="module")
def matrix():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(803, 3)), rng.integers(0, 3, 803), rng.integers(0, 40, 803)])
    X[rng.random(803) < 0.1, 2] = np.nan
    return Matrix(X, CATEGORICAL)


@pytest.fixture(scope="module")
def amounts(matrix):
    X = matrix.values
    return 100 + 10 * (
        X[:, 0] * (X[:, 3] - 1) + np.isnan(X[:, 2]) + np.random.default_rng(1).normal(0, 0.3, 803)
    )


@pytest.fixture
def fit(matrix, amounts):
    def fit(kind=NetRegressor, y=amounts, deadline=None, held=True, **params):
        table, model = Table(matrix), kind(**{"layers": [24, 24], "random_state": 0} | params)
        watched = [(table[HELD], y[HELD])] if held else None
        return model.fit(table[TRAIN], y[TRAIN], eval_set=watched, deadline=deadline), table[HELD]

    return fit


def ticking(seconds, tick):
    """A deadline that loses `tick` seconds at each look."""
    return Tape.replay([round(1e6 * left) for left in np.arange(seconds, 0, -tick)])


def plain_loss(net, parameters, rows, loss):
    """The mean loss in float64, by way of the NumPy predictor."""
    table = net.base + parameters[: net.base.size].reshape(net.base.shape)
    for slot, scale in zip(net.slots, parameters[net.scales_start :].reshape(-1, 4), strict=False):
        table[slot["start"] : slot["stop"]] *= scale
    weights = [
        parameters[each["weights"] : each["biases"]].reshape(each["inputs"], -1) for each in net.layers
    ]
    biases = [parameters[each["biases"] :][: each["width"]] for each in net.layers]
    weights[0] = weights[0][: 4 * len(net.slots)]
    network = Network(net.slots["column"], net.slots["start"], table, weights, biases)
    outputs = network.outputs(rows.positions)[:, : loss.outputs]
    if loss.kind == SOFTMAX:
        losses = -log_softmax(outputs, axis=1)[np.arange(len(outputs)), rows.targets.astype(int)]
    else:
        miss = outputs[:, 0] - rows.targets
        losses = miss**2 if loss.kind == SQUARED else miss * ((miss > 0) - loss.alpha)
    return (rows.weights * losses).mean()


@pytest.mark.parametrize("layers", [[], [20], [150, 70]])
@pytest.mark.parametrize("loss", [Loss(SOFTMAX, 2), Loss(SOFTMAX, 21), Loss(SQUARED), Loss(QUANTILE, 1, 0.8)])
def test_the_gradient_matches_finite_differences(matrix, loss, layers):
    rng, encoder, count = np.random.default_rng(0), NetEncoder.fit(matrix), 140
    design = Design(layers, loss.outputs, count, 4, 1.0, 0.0, 0.0, 0.0, 0.0)
    net = new_workspace(encoder, design, np.zeros(loss.outputs), rng)
    net.parameters[:] += rng.normal(0, 0.05, len(net.parameters))
    net.average[:] = start = net.parameters.astype(np.float64)
    targets, weights = rng.integers(0, max(loss.outputs, 2), count), rng.exponential(size=count)
    rows = Rows(encoder.transform(matrix[:count]), targets.astype("f4"), weights.astype("f4"))
    assert score(net, rows, loss) / count == pytest.approx(plain_loss(net, start, rows, loss), rel=1e-4)

    descend(net, rows, np.arange(count), loss, Steps(0, 0, np.zeros(1), np.zeros(1)))
    edges = sorted([0, net.scales_start, *net.layers["weights"], *net.layers["biases"], len(start)])
    for first, stop in pairwise(edges):
        nudge = np.zeros_like(start)
        nudge[first:stop] = rng.normal(0, 1e-7, stop - first)
        rise = plain_loss(net, start + nudge, rows, loss) - plain_loss(net, start - nudge, rows, loss)
        assert net.gradient @ nudge == pytest.approx(rise / 2, rel=2e-3, abs=1e-12)


def test_it_fits_a_smooth_function_nearly_to_its_noise():
    X, y = make_friedman1(3000, noise=0.5, random_state=0)
    model = NetRegressor(random_state=0).fit(X[:2000], y[:2000])
    assert mean_squared_error(y[2000:], model.predict(X[2000:])) ** 0.5 < 0.65


def test_it_reads_digits():
    X, y = load_digits(return_X_y=True)
    assert NetClassifier(epochs=30, random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95


@pytest.mark.parametrize(
    ("objective", "oracle"),
    [
        (None, mean_squared_error),
        ("l1", mean_absolute_error),
        ("quantile", lambda y, predicted: mean_pinball_loss(y, predicted, alpha=0.9)),
    ],
)
def test_each_rounds_loss_is_that_of_its_net(fit, amounts, objective, oracle):
    model, held = fit(objective=objective)
    for rounds in 6, 11, 16:
        predicted = copy.copy(model).keep_rounds(rounds).predict(held)
        assert oracle(amounts[HELD], predicted) == pytest.approx(
            model.validation_losses_[rounds - 1], rel=0.02
        )
    below = np.mean(amounts[HELD] < model.predict(held))
    assert below == pytest.approx(0.9 if objective == "quantile" else 0.5, abs=0.1)


def test_it_stops_early_on_noise_and_keeps_the_best_round(fit):
    y = np.random.default_rng(0).integers(0, 3, 803)
    model, held = fit(NetClassifier, y)
    assert len(model.validation_losses_) == 16 > model.scored_rounds_[-1]
    assert log_loss(y[HELD], model.predict_proba(held)) == pytest.approx(
        model.validation_losses_.min(), rel=1e-3
    )
    with pytest.raises(ConfigError, match="n_rounds"):
        model.keep_rounds(2).keep_rounds(3)


def test_given_no_held_rows_it_holds_some_out_rather_than_learn_noise(fit):
    y = np.random.default_rng(0).integers(0, 2, 803)
    model, held = fit(NetClassifier, y, held=False)
    assert log_loss(y[HELD], model.predict_proba(held)) < 1.03 * np.log(2)


def test_a_refit_stops_where_the_fold_did(fit):
    model, held = fit()
    again, _ = fit(held=False, **model.refit_params(7))
    np.testing.assert_array_equal(again.predict(held), model.keep_rounds(7).predict(held))


def test_a_clock_with_time_to_spare_changes_nothing(fit):
    (timed, held), (free, _) = fit(deadline=ticking(10, 0.001)), fit()
    assert not timed.stopped_by_deadline_
    np.testing.assert_array_equal(timed.predict(held), free.predict(held))


def test_it_fits_the_whole_schedule_into_a_short_time_and_a_tape_replays_it(fit, amounts):
    tape = Tape()
    model, held = fit(epochs=1e6, early_stopping_rounds=None, deadline=tape.record(ticking(1, 0.04)))
    assert model.stopped_by_deadline_ and model.epochs_ < 1e4 and min(tape.readings) > 0
    assert model.validation_losses_.min() < amounts.var() / 3
    again, _ = fit(epochs=1e6, early_stopping_rounds=None, deadline=Tape.replay(tape.readings))
    np.testing.assert_array_equal(again.predict(held), model.predict(held))


def test_with_no_time_it_predicts_the_mean(fit, amounts):
    model, held = fit(deadline=Deadline(0))
    assert model.stopped_by_deadline_ and len(model.validation_losses_) == 16
    np.testing.assert_allclose(model.predict(held), amounts[TRAIN].mean())


def test_weights_decide_between_rows_that_disagree():
    X, y = np.tile([[0.0], [1.0]], (200, 1)), np.repeat([0, 1], 200)
    model = NetClassifier(layers=[16], early_stopping_rounds=None, random_state=0).fit(
        X, y, np.where(y == 1, 3e9, 1e9)
    )
    np.testing.assert_allclose(model.predict_proba(X[:2])[:, 1], 0.75, atol=0.03)


def test_a_stored_net_scores_a_row_alone_as_in_a_batch(fit, matrix):
    model, _ = fit(epochs=5)
    stored = unpack(pack(model))
    alone = [stored.predict(Table(matrix[row : row + 1]))[0] for row in range(500, 530)]
    np.testing.assert_allclose(alone, model.predict(Table(matrix))[500:530], rtol=1e-6)


def test_a_damaged_net_raises(fit):
    model, held = fit(epochs=1)
    model.network_.starts[-1] = 10**9
    with pytest.raises(IndexError):
        model.predict(held)


@pytest.mark.filterwarnings("error")
def test_odd_cells_have_defined_positions():
    X = np.array([[10, 1, 7], [20, np.nan, 7], [40, 2, 3], [20, 2, 3], [20, 1, 5]])
    encoder = NetEncoder.fit(Matrix(X, CATEGORICAL[1:4]))
    cells = np.array([[np.nan, np.nan, np.nan], [-np.inf, 1, 5], [1e308, 9, 3], [20, 2, 7], [10, 1, -1]])
    expected = [[2, 0, 0], [1, 1, 0], [3, 2, 1], [2, 2, 2], [1, 1, 0]]
    np.testing.assert_array_equal(encoder.transform(Matrix(cells, CATEGORICAL[1:4])), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_any_column_gives_positions_within_its_embedding(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((rng.integers(1, 300), 6)).round(seed % 3) * 10.0 ** rng.integers(-300, 300, 6)
    X[rng.random(X.shape) < rng.random(6) ** 4] = rng.choice([np.nan, np.inf, -1e308])
    matrix = Matrix(X, rng.random(6) < 0.3)
    encoder = NetEncoder.fit(matrix)
    positions = encoder.transform(Matrix(np.vstack([X, rng.permuted(X, axis=1)]), matrix.categorical))
    assert ((positions >= 0) & (positions <= encoder.sizes - 1)).all()
    assert np.isfinite(
        NetRegressor(epochs=1).fit(Table(matrix), rng.random(len(X))).predict(Table(matrix))
    ).all()


def test_columns_that_never_vary_give_the_mean():
    model = NetRegressor(layers=[8], random_state=0).fit(np.ones((40, 2)), np.arange(40.0))
    assert model.predict([[1, 5]]) == pytest.approx(19.5, abs=1)


def test_bad_layers_are_named():
    with pytest.raises(ConfigError, match="layers must"):
        NetRegressor(layers=[64, 0]).fit(np.eye(3), np.arange(3.0))
