"""Fitted objects as data, and what is refused on the way in and out."""

import json

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer

import autoens
from autoens.errors import ModelError
from autoens.learners import LEARNERS
from autoens.storing import Packed, pack, stored_bytes, unpack

X = np.random.default_rng(0).normal(size=(40, 3))
Y = X @ [1, 2, 3]


class MeanRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, closure=False):
        self.closure = closure

    def fit(self, X, y):
        self.mean_, self.rule_ = float(np.mean(y)), (lambda: 0) if self.closure else None
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def through_json(value):
    tree, arrays = pack(value)
    return Packed(json.loads(json.dumps(tree)), arrays)


def test_values_come_back_as_they_were():
    value = {
        "arrays": [
            X,
            X.T,
            X[::2],
            np.empty((0, 2)),
            np.array(3),
            X.astype(">f8"),
            np.array(["a", "bcd"]),
            X > 0,
        ],
        "labels": np.array(["a", 1, None], object),
        "keys": {1: "one", "$array": 2},
        "numbers": [np.float32(0.5), np.inf, np.int64(7)],
    }
    np.testing.assert_equal(unpack(through_json(value)), value)


def test_what_is_shared_is_stored_once():
    model = LEARNERS["linear"].regressor().fit(X, Y)
    first, second = unpack(through_json([model, model]))
    assert first is second
    assert stored_bytes([X, X]) == stored_bytes(unpack(through_json([X, X]))) == X.nbytes


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda entry: entry.update(type="Popen"), "does not know"),
        (lambda entry: entry["state"].update(predict=1), "replaces the method predict"),
        (lambda entry: entry["state"]["coef_"].update(start=-3), "damaged"),
        (lambda entry: entry["state"]["coef_"].update(shape=[-1]), "damaged"),
        (lambda entry: entry["state"]["coef_"].update(shape=[10**12]), "damaged"),
        (lambda entry: entry["state"].update(encoders_={"$object": -1}), "damaged"),
        (lambda entry: entry["state"].update(encoders_={"$object": 99}), "damaged"),
        (lambda entry: entry["state"].update(x={"$skops": entry["state"]["coef_"], "type": "x"}), "damaged"),
        (lambda entry: entry.pop("state"), "damaged"),
    ],
)
def test_damage_is_refused(damage, message):
    packed = through_json(LEARNERS["linear"].regressor().fit(X, Y))
    damage(packed.tree["objects"][-1])
    with pytest.raises(ModelError, match=message):
        unpack(packed)


def test_private_names_in_a_state_are_not_set():
    packed = through_json(LEARNERS["linear"].regressor().fit(X, Y))
    packed.tree["objects"][-1]["state"].update(_predict=1, __class__=2)
    np.testing.assert_allclose(unpack(packed).predict(X), Y, atol=0.01)


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost", "catboost"])
def test_a_library_s_damaged_trees_are_refused(kind):
    packed = through_json(LEARNERS[kind].regressor(n_estimators=2).fit(X, Y))
    packed.arrays["u1"][:] = ord("x")
    with pytest.raises(ModelError, match=f"{kind} member is damaged"):
        unpack(packed)


def test_a_user_s_estimator_loads_only_with_trust(tmp_path):
    path = f"{__name__}.MeanRegressor"
    autoens.save(LEARNERS["sklearn"].regressor(estimator=path).fit(X, Y), tmp_path / "model")
    for trust in ([], ["sklearn"], [path[:-1]], [""]):
        with pytest.raises(ModelError, match=rf"trust=\[{path}\]"):
            autoens.load(tmp_path / "model", trust)
    for trust in ([path], [__name__]):
        assert autoens.load(tmp_path / "model", trust).predict(X[:1]) == Y.mean()


def test_trust_covers_every_part_of_an_object():
    with pytest.raises(ModelError, match="Ridge"):
        unpack(through_json(Ridge()))
    with pytest.raises(ModelError, match=r"json\.dumps"):
        unpack(through_json(FunctionTransformer(json.dumps)), ["sklearn"])


def test_a_trusted_module_does_not_vouch_for_its_imports():
    packed = through_json(Ridge())
    packed.tree["root"]["type"] = f"{__name__}.Ridge"
    with pytest.raises(ModelError, match=r"uses sklearn\.linear_model"):
        unpack(packed, [__name__])


def test_code_that_has_gone_is_named(monkeypatch):
    packed = through_json(MeanRegressor())
    monkeypatch.delitem(globals(), "MeanRegressor")
    with pytest.raises(ModelError, match="MeanRegressor, which is not here"):
        unpack(packed, [__name__])


def test_what_could_not_be_loaded_fails_at_its_fit():
    model = LEARNERS["sklearn"].regressor(estimator=f"{__name__}.MeanRegressor", params={"closure": True})
    with pytest.raises(ModelError, match="top level of a module"):
        model.fit(X, Y)
