"""The estimators among a data scientist's other tools: scikit-learn, pickle, Polars and Jupyter."""

import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib.externals.loky import get_reusable_executor
from jupyter_client.manager import start_new_kernel
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from autoens import AutoEnsembleClassifier, AutoEnsembleRegressor, BoosterClassifier, load, save
from autoens.ensemble import StackingClassifier

FEW_FITS = ["baseline=null", "validation.folds=3"]
QUICK = {"seconds": None, "trials": 1, "overrides": FEW_FITS}


def test_in_a_pipeline_under_cross_val_score(make_table):
    X, y = make_table()
    scale = make_column_transformer((StandardScaler(), ["spend"]), remainder="passthrough")
    pipeline = make_pipeline(scale, AutoEnsembleClassifier(**QUICK))  # it hands on an array of objects
    assert cross_val_score(pipeline, X, y, cv=2, scoring="roc_auc", error_score="raise").min() > 0.85


def test_a_grid_search_gives_the_same_in_other_processes(make_table):
    X, y = make_table("regression")
    grid = {"overrides": [[*FEW_FITS, "data.drop=[age]"], FEW_FITS], "trials": np.arange(1, 2)}
    here, apart = (
        GridSearchCV(AutoEnsembleRegressor(None), grid, cv=2, n_jobs=n_jobs, error_score="raise").fit(X, y)
        for n_jobs in (1, 2)
    )
    get_reusable_executor().shutdown()
    assert apart.best_params_["overrides"] == FEW_FITS
    np.testing.assert_array_equal(apart.cv_results_["mean_test_score"], here.cv_results_["mean_test_score"])


def test_a_pickle_and_a_refitted_clone_predict_the_same(make_table):
    X, y = make_table()
    model = AutoEnsembleClassifier(None, trials=5, overrides=[*FEW_FITS, "ensemble=stack"]).fit(X, y)
    expected = model.predict_proba(X)
    for twin in pickle.loads(pickle.dumps(model)), clone(model).fit(X, y):
        np.testing.assert_array_equal(twin.predict_proba(X), expected)
        assert twin.scores_.estimate == model.scores_.estimate


@pytest.fixture(scope="module")
def polars_table():
    """Every column but `nothing` bears on the target, and each has nulls."""
    rng, rows = np.random.default_rng(0), 400
    plan, size, day, member, visits = (rng.integers(0, top, rows) for top in (3, 3, 900, 2, 40))
    X = pl.DataFrame(
        {
            "plan": pl.Series(np.array(["basic", "plus", "pro"])[plan], dtype=pl.Categorical),
            "size": pl.Series(np.array(["S", "M", "L"])[size], dtype=pl.Enum(["S", "M", "L", "XL"])),
            "joined": [date(2020, 1, 1) + timedelta(each) for each in day.tolist()],
            "member": member == 1,
            "visits": visits,
        }
    )
    X = X.select(pl.when(pl.Series(rng.random(rows) > 0.03)).then(column) for column in X)
    signal = plan + size + day / 300 + 2 * member + visits / 15
    return X.with_columns(nothing=None), pl.Series("kept", signal > np.median(signal))


@pytest.mark.parametrize("form", [pl.DataFrame.clone, pl.DataFrame.lazy], ids=["eager", "lazy"])
def test_polars_frames_are_read_as_pandas_ones_are(polars_table, form, tmp_path):
    X, y = polars_table
    model = AutoEnsembleClassifier(**QUICK).fit(form(X), y)
    roles = {column.name: column.role for column in model.model_.schema.features}
    assert (roles["plan"], roles["size"], roles["joined"]) == ("category", "category", "date")
    assert roles.keys() == set(X.columns) - {"nothing"}
    assert model.scores_.estimate.value > 0.85
    assert model.predict(form(X)).dtype == bool

    save(model, tmp_path / "model")
    expected = AutoEnsembleClassifier(**QUICK).fit(X.to_pandas(), y.to_pandas()).predict_proba(X.to_pandas())
    np.testing.assert_array_equal(model.predict_proba(form(X)), expected)
    pd.testing.assert_frame_equal(
        load(tmp_path / "model").predict_frame(form(X)), model.model_.predict_frame(X.to_pandas())
    )


@pytest.mark.parametrize(
    ("labels", "dtype"), [(["b", "a"], pl.Enum(["b", "a"])), (["b", "a"], pl.Categorical), ([7, 3], pl.Int8)]
)
def test_a_polars_target_keeps_its_labels_despite_nulls(polars_table, labels, dtype):
    X, kept = polars_table
    y = pl.Series([None, *(labels[each] for each in kept[1:])], dtype=dtype)
    model = AutoEnsembleClassifier(**QUICK).fit(X, y)
    assert list(map(repr, model.classes_.tolist())) == list(map(repr, sorted(labels)))
    assert model.score(X[1:], y[1:]) > 0.8


@pytest.mark.parametrize("model", [BoosterClassifier(), StackingClassifier(cv=2, random_state=0)], ids=type)
def test_the_other_estimators_take_polars_frames(polars_table, model):
    X, y = polars_table[0].drop("joined", "nothing"), polars_table[1]
    expected = clone(model).fit(X.to_pandas(), y.to_pandas()).predict_proba(X.to_pandas())
    for table in X, X.lazy():
        np.testing.assert_array_equal(clone(model).fit(table, y).predict_proba(table), expected)


@pytest.fixture
def run_cell(tmp_path, monkeypatch):
    """Runs code in a Jupyter kernel, and gives what it shows. Printing `then_interrupt` stops it."""
    for name in "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR":
        monkeypatch.setenv(name, str(tmp_path))
    kernel, client = start_new_kernel(cwd=tmp_path)

    def run(code, then_interrupt=None):
        shown = {}

        def hear(message):
            content = message["content"]
            if message["msg_type"] == "stream":
                shown[content["name"]] = shown.get(content["name"], "") + content["text"]
                if then_interrupt and then_interrupt in content["text"]:
                    kernel.interrupt_kernel()
            shown.update(content.get("data", {}))
            if message["msg_type"] == "error":
                shown["error"] = content["ename"]

        client.execute_interactive(code, output_hook=hear, timeout=120)
        return shown

    yield run
    client.stop_channels()
    kernel.shutdown_kernel(now=True)


def test_in_a_notebook(run_cell):
    shown = run_cell("""
import threading, time
from sklearn.datasets import load_wine
from autoens import AutoEnsembleClassifier
X, y = load_wine(return_X_y=True, as_frame=True)
model = AutoEnsembleClassifier(None, trials=2)
model.fit(X, y)""")
    assert shown.keys() == {"text/plain", "text/html"}
    assert shown["text/plain"] == "AutoEnsembleClassifier(seconds=None, trials=2)"

    shown = run_cell(
        """
first = model.predict_proba(X)
def tell_of_the_search():
    while not any(each.name.startswith("autoens-candidate") for each in threading.enumerate()):
        time.sleep(0.01)
    print("searching", flush=True)
threading.Thread(target=tell_of_the_search).start()
model.set_params(trials=100_000, verbose=True).fit(X, y)""",
        then_interrupt="searching",
    )
    assert shown["error"] == "KeyboardInterrupt"
    assert "Metric: log_loss" in shown["stdout"]

    shown = run_cell("""
for each in threading.enumerate():
    if each.name.startswith("autoens"):
        each.join()
kept, again = model.predict_proba(X), model.set_params(trials=2, verbose=False).fit(X, y).predict_proba(X)
bool((kept == first).all() and (again == first).all())""")
    assert shown == {"text/plain": "True"}
