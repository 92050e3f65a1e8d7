"""Features that are made inside a fold: each finds what it is for, and none lets a row see its own target."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score, root_mean_squared_log_error
from sklearn.preprocessing import add_dummy_feature

from autoens.data import Schema
from autoens.data.folds import Structure
from autoens.data.matrix import Matrix
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.ensemble.building import build
from autoens.errors import ConfigError
from autoens.features import Examples, Scaler, Table
from autoens.features.made import FEATURES, Recipe
from autoens.learners.members import fit_member, predict_member
from autoens.storing import pack, unpack

ROWS = 3000
TRAIN, TEST = slice(0, 2000), slice(2000, None)


def examples(frame, y, structure=None, types=None):
    matrix = Schema.infer(frame, types=types).encode(frame).matrix
    return Examples(Table(matrix, structure=structure), Truth(np.asarray(y)))


def fitted(data, **params):
    params = {"n_estimators": 60, "num_leaves": 8} | params
    return fit_member(build("booster", params, data.truth.classify, 0), data[TRAIN], Deadline())


def rmse(data, **params):
    return np.std(predict_member(fitted(data, **params), data.table[TEST]) - data.truth.y[TEST])


def mixed_table(rng):
    words = np.array(["good", "bad", "the", "flight", "was", "très", "lovely", "lousy", "a", "crew"])
    return pd.DataFrame(
        {
            "shop": rng.integers(0, 150, ROWS) * 37 % 1009,
            "kind": rng.choice(list("abcdefghijkl"), ROWS),
            "size": rng.choice(list("mnopqrstuvwx"), ROWS),
            "debt": rng.lognormal(0, 2, ROWS),
            "income": rng.lognormal(0, 2, ROWS),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, ROWS), "D"),
            "note": [" ".join(rng.choice(words, 9)) for _ in range(ROWS)],
        }
    )


def effect_of(rng, *columns):
    return rng.normal(size=ROWS)[pd.MultiIndex.from_arrays(columns).factorize()[0]]


SIGNALS = {
    "target": lambda X, rng: effect_of(rng, X.shop),
    "pairs": lambda X, rng: effect_of(rng, X.kind, X["size"]),
    "crosses": lambda X, rng: effect_of(rng, X.kind, X["size"]),
    "ratios": lambda X, rng: 2.0 * (X.debt > X.income),
    "dates": lambda X, rng: 2.0 * (X.day.dt.day_of_week == 5),
    "words": lambda X, rng: X.note.str.count("lovely") - X.note.str.count("lousy"),
}


@pytest.mark.parametrize("feature", SIGNALS)
def test_each_feature_finds_its_signal(feature):
    rng = np.random.default_rng(0)
    X = mixed_table(rng)
    data = examples(X, SIGNALS[feature](X, rng) + rng.normal(0, 0.1, ROWS), types={"note": "text"})
    assert rmse(data, features=[feature]) < 0.75 * rmse(data)


def test_linear_scores_give_trees_a_slant():
    X = np.random.default_rng(0).normal(size=(ROWS, 12))
    data = examples(pd.DataFrame(X), X.sum(axis=1))
    assert rmse(data, features=["linear"]) < 0.5 * rmse(data)


@pytest.mark.parametrize("grouped", [False, True])
def test_no_made_column_knows_its_own_rows_coin_flip(grouped):
    """With groups, each coin is flipped once for five rows that share an id and a text."""
    rng = np.random.default_rng(0)
    entity = np.arange(ROWS) // 5 if grouped else rng.integers(0, ROWS // 5, ROWS)
    y = rng.integers(0, 2, ROWS)[entity if grouped else np.arange(ROWS)]
    X = mixed_table(rng).assign(who=entity, note=[f"about customer c{each}x here" for each in entity])
    data = examples(X, y, Structure(entity if grouped else None), types={"who": "category", "note": "text"})
    made = Recipe.fit(data, ["words", "pairs", "linear"])[1].matrix.values[:, len(X.columns) - 1 :]
    assert made.shape[1] >= 4
    assert max(abs(roc_auc_score(y, column) - 0.5) for column in made.T) < 0.08


def test_in_time_a_row_is_encoded_from_earlier_rows_alone():
    rng = np.random.default_rng(0)
    X, y = mixed_table(rng)[["kind"]], rng.normal(size=ROWS)
    turned = np.where(np.arange(ROWS) < ROWS - 50, y, y[::-1])

    def means(y):
        table = Recipe.fit(examples(X, y, Structure(times=np.arange(ROWS, dtype=float))), ["target"])[1]
        return table.matrix.values[:, 1]

    known = means(y) != 0
    assert known.mean() > 0.4
    assert np.corrcoef(means(y)[known], means(turned)[known])[0, 1] > 0.995


def test_a_stored_recipe_scores_a_row_alike_alone_in_a_batch_and_with_unseen_values():
    rng = np.random.default_rng(0)
    X = mixed_table(rng)
    y = np.digitize(sum(signal(X, rng) for signal in SIGNALS.values()), [0, 2])
    X.loc[2000, ["shop", "debt", "day", "note"]] = -5, np.nan, pd.NaT, None
    X.loc[2001, ["income", "note"]] = 0.0, "\U0001f600 neverseen"
    data = examples(X, y, types={"note": "text"})
    model = fitted(data, features=list(FEATURES))
    together, loaded = predict_member(model, data.table[TEST]), unpack(pack(model))
    alone = [predict_member(loaded, Table(data.table.matrix[row : row + 1]))[0] for row in range(2000, 2010)]
    np.testing.assert_allclose(alone, together[:10], atol=1e-9)


def test_a_transformed_target_still_aims_at_the_mean_unless_it_is_for_rmsle():
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    data = examples(pd.DataFrame({"x": x}), np.exp(3 + x / 2 + rng.normal(0, 0.8, ROWS)))
    y = data.truth.y[TEST]
    log, log1p = (predict_member(fitted(data, target=name), data.table[TEST]) for name in ("log", "log1p"))
    assert log.mean() == pytest.approx(y.mean(), rel=0.1)
    assert root_mean_squared_log_error(y, log1p) < 0.97 * root_mean_squared_log_error(y, log)


@pytest.mark.parametrize("seed", range(3))
def test_a_transformed_target_keeps_the_total_of_a_few_large_amounts(seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(20_000) < 0.005) * rng.lognormal(8, 1.5, 20_000)
    data = examples(pd.DataFrame({"x": rng.normal(size=20_000)}), y)
    model = fit_member(build("linear", {"target": "sqrt"}, False, 0), data, Deadline())
    assert predict_member(model, data.table).mean() == pytest.approx(y.mean(), rel=0.05)


@pytest.mark.parametrize("shape", [(200, 10), (30, 3000)])
def test_linear_scores_are_a_ridge_regression_on_the_other_folds(shape):
    rng = np.random.default_rng(0)
    truth = Truth(rng.normal(size=shape[0]), rng.permutation(np.linspace(0.5, 1.5, shape[0])))
    data = Examples(Table(Matrix(rng.normal(size=shape), np.zeros(shape[1], bool))), truth)
    scores = Recipe.fit(data, ["linear"])[1].matrix.values[:, -1]
    X = add_dummy_feature(data.table.view(data.table.encoder(Scaler)).astype(float))
    fold, y = data.folds(5, seed=0)[0], truth.y - truth.shares @ truth.y
    ridge = Ridge(3, fit_intercept=False).fit(X[fold.train], y[fold.train], truth.weight[fold.train])
    np.testing.assert_allclose(scores[fold.valid], ridge.predict(X[fold.valid]), atol=1e-6)


def test_an_unknown_feature_is_named():
    with pytest.raises(ConfigError, match="Did you mean 'ratios'"):
        build("booster", {"features": ["ratio"]}, True, 0)


def test_one_wild_cell_does_not_flatten_its_column():
    values = np.random.default_rng(0).normal(size=(500, 1))
    values[7] = 99_999_999
    matrix = Matrix(values, np.zeros(1, bool))
    scaled = Scaler.fit(matrix).transform(matrix)[:, 0]
    assert scaled[7] == 5 and 0.9 < np.delete(scaled, 7).std() < 1.1
