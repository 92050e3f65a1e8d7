"""Every member reads the column that the user means, however the table is given."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from autoens import BoosterRegressor
from autoens.ensemble import BaggingRegressor, StackingRegressor, VotingRegressor
from autoens.errors import AutoensError, DataError

X = np.random.default_rng(0).normal(size=(600, 3))
y, NAMED = 3 * X[:, 0] + X[:, 1], pd.DataFrame(X, columns=["a", "b", "c"])
LEVEL = np.arange(600) % 6
BY_LEVEL = np.array([0, 5, 1, 7, 2, 9.0])[LEVEL]


@pytest.mark.parametrize(
    "table", [NAMED, pd.DataFrame(X), pa.table(NAMED)], ids=["named", "numbered", "arrow"]
)
@pytest.mark.parametrize(
    "model",
    [
        BoosterRegressor(),
        BaggingRegressor(Ridge()),
        StackingRegressor([("ours", BoosterRegressor()), ("theirs", Ridge())]),
        VotingRegressor([("theirs", LGBMRegressor(verbose=-1, n_jobs=1))]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_columns_go_by_name(model, table):
    def taken(columns):
        return table.select(columns) if isinstance(table, pa.Table) else table.iloc[:, columns]

    model.fit(table, y)
    np.testing.assert_array_equal(model.predict(taken([2, 1, 0])), model.predict(table))
    with pytest.raises(DataError, match="is missing"):
        model.predict(taken([2, 1]))


def test_a_prefit_member_gets_its_own_order():
    fitted = LGBMRegressor(verbose=-1, n_jobs=1).fit(NAMED, y)
    model = VotingRegressor([("old", fitted)], cv="prefit").fit(NAMED[["c", "b", "a"]], y)
    np.testing.assert_allclose(model.predict(NAMED), fitted.predict(NAMED))


@pytest.mark.parametrize("directions", [{"b": 1}, [0, 1, 0]])
def test_a_direction_stays_with_its_column_in_a_bag(directions):
    member = BoosterRegressor(n_estimators=10, monotone_constraints=directions)
    model = BaggingRegressor(member, max_features=2, random_state=0).fit(NAMED, -3 * NAMED.b)
    low, high = model.predict(pd.DataFrame({"a": 0.0, "b": [-1.0, 1.0], "c": 0.0}))
    assert low <= high


def test_text_reaches_each_member_as_text():
    table = NAMED.assign(a=(10 * LEVEL + 10).astype(str))
    theirs = make_pipeline(OneHotEncoder(), Ridge(1e-6))
    vote = VotingRegressor([("ours", BoosterRegressor(min_data_per_group=5)), ("theirs", theirs)])
    with pytest.warns(UserWarning, match="feature names"):
        predicted = vote.fit(table[["a"]], BY_LEVEL).predict(table[["a"]].to_numpy())
    np.testing.assert_allclose(predicted, BY_LEVEL, atol=0.01)
    bag = BaggingRegressor(BoosterRegressor(min_data_per_group=5), max_features=2, random_state=0)
    bag.fit(table, BY_LEVEL)
    at = next(at for at, columns in enumerate(bag.estimators_features_) if 0 in columns)
    np.testing.assert_allclose(bag.estimators_[at].predict(table), BY_LEVEL, atol=0.3)


@pytest.mark.parametrize(
    "column",
    [2**60 + LEVEL, pd.arrays.ArrowExtensionArray(pa.array(LEVEL.astype(str)).dictionary_encode())],
    ids=["long", "dictionary"],
)
def test_levels_are_told_apart(column):
    table = pd.DataFrame({"kind": column})
    model = BoosterRegressor(min_data_per_group=5).fit(table, BY_LEVEL, categorical_feature=["kind"])
    np.testing.assert_allclose(model.predict(table), BY_LEVEL, atol=0.01)


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda: BoosterRegressor().fit(LEVEL.astype("M8[D]")[:, None], y), "convert them"),
        (lambda: BoosterRegressor().fit(X, np.ma.masked_less(y, 0)), "no blanks"),
        (lambda: BoosterRegressor().fit(X, ["many"] * 600), "must hold numbers"),
        (
            lambda: BoosterRegressor().fit(pd.DataFrame(X, columns=[1, 2, 3]), y, categorical_feature=[1]),
            "name",
        ),
        (lambda: VotingRegressor().fit(X, y, eval_set=[(X, y)]), "no use for an eval_set"),
    ],
)
def test_what_would_be_misread_is_refused(fit, message):
    with pytest.raises(AutoensError, match=message):
        fit()


def test_a_member_may_want_fewer_bins():
    alone = BoosterRegressor(max_bin=7).fit(X, y)
    model = VotingRegressor([("coarse", BoosterRegressor(max_bin=7))]).fit(X, y)
    np.testing.assert_allclose(model.predict(X), alone.predict(X), atol=1e-5)
