"""Contributions, against their definition and against the tree engine's own."""

import time
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

from autoens import BoosterRegressor, load, save
from autoens.cli.main import main
from autoens.deadline import Deadline
from autoens.explain import contributions, explain
from autoens.explain.importance import Holdout, measure_importance
from autoens.explain.screening import screen
from autoens.learners.estimator import Regressor
from autoens.learners.members import feed, fit_member
from autoens.metrics.losses import SQUARED

QUICK = "budget.trials=1", "baseline=null", "validation.folds=2", "task=regression"


class OfMatrix(Regressor):
    def __init__(self, formula):
        self.formula, self.stopped_by_deadline_ = formula, False

    def _predict(self, table):
        return self.formula(table.matrix)


class OfCells(RegressorMixin, BaseEstimator):
    """Reads the user's columns, as another library's estimator does."""

    def __init__(self, formula):
        self.formula = formula

    def predict(self, frame):
        return np.asarray(self.formula(frame), float)


@pytest.fixture(scope="module")
def numbers(run):
    """A table of normal noise of any width, and a run on it whose target is the first column."""

    def make(width):
        X = pd.DataFrame(np.random.default_rng(width).normal(size=(200, width))).add_prefix("x")
        return X, run(X, X.x0.rename("y"), *QUICK)

    return make


@pytest.mark.filterwarnings("ignore:Drift")
def test_few_columns_get_the_values_of_the_definition(outcomes, make_table):
    model, (X, _) = outcomes["binary"].model, make_table(rows=3, seed=1)
    background = model.background.table(model.schema).source
    for label, found in contributions(model, X).iterrows():
        expected, worth = pd.Series(0.0, X.columns), {}
        for order in permutations(X.columns):
            for size in range(len(order) + 1):
                if (kept := frozenset(order[:size])) not in worth:
                    mixed = background.assign(**{name: X.loc[label, name] for name in kept})
                    worth[kept] = model.predict_proba(mixed)[:, 1].mean()
                if size:
                    expected[order[size - 1]] += (worth[kept] - worth[frozenset(order[: size - 1])]) / 24
        np.testing.assert_allclose(found[X.columns], expected, atol=1e-5)
        assert found["(base)"] == pytest.approx(worth[frozenset()], abs=1e-5)


@pytest.mark.parametrize("width", [12, 200])
def test_sampling_is_exact_for_pairs_and_gives_unused_columns_nothing(numbers, with_member, width):
    X, outcome = numbers(width)
    formula = OfMatrix(lambda matrix: matrix.values[:, 0] * matrix.values[:, 7] + 3 * matrix.values[:, -1])
    found = contributions(with_member(outcome.model, formula), X[:20])
    x, b = X[:20].to_numpy()[:, None], outcome.model.background.values
    expected = np.zeros((20, width))
    for one, other in ((0, 7), (7, 0)):
        expected[:, one] = ((x[..., one] - b[:, one]) * (x[..., other] + b[:, other]) / 2).mean(axis=1)
    expected[:, -1] = 3 * (x[..., -1] - b[:, -1]).mean(axis=1)
    np.testing.assert_allclose(found[X.columns].fillna(0), expected, atol=1e-12)
    assert not found.drop(columns=["x0", "x7", X.columns[-1], "(base)"]).fillna(0).to_numpy().any()


def test_unlike_folds_still_add_up_and_near_the_whole_models_values(numbers, with_member):
    X, outcome = numbers(8)
    slopes = np.random.default_rng(0).normal(1, 0.2, (5, 8)) * (np.arange(8) != 3)
    folds = [OfMatrix(lambda matrix, slope=slope: matrix.values @ slope) for slope in slopes]
    model = with_member(outcome.model, *folds)
    expected = (X[:20] - model.background.values.mean(axis=0)) * slopes.mean(axis=0)
    for passes, tolerance in ((1, 0.2), (5, 1e-9)):  # five passes meet every background row with every fold
        found = contributions(model, X[:20], passes=passes)
        np.testing.assert_allclose(found.sum(axis=1), model.predict(X[:20]), atol=1e-12)
        np.testing.assert_allclose(found[X.columns], expected, atol=tolerance)
        assert not found.x3.any()


def test_stumps_agree_with_the_engine_but_for_the_background(numbers, with_member):
    X, outcome = numbers(9)
    examples = outcome.problem.data.examples
    stumps = fit_member(BoosterRegressor(num_leaves=2, colsample_bytree=0.3), examples, Deadline())
    ours = contributions(with_member(outcome.model, stumps), X[:30])[X.columns].to_numpy()
    engine = stumps.predict(feed(stumps, examples.table), pred_contrib=True)[:30, :-1]
    assert np.count_nonzero(engine[0]) > 2
    np.testing.assert_allclose(ours - ours[0], engine - engine[0], atol=1e-5)


@pytest.mark.parametrize("width", [10, 70])
def test_a_row_is_explained_alike_in_any_company(numbers, with_member, width):
    X, outcome = numbers(width)
    weights = np.random.default_rng(0).normal(size=width) / 3
    model = with_member(outcome.model, OfMatrix(lambda matrix: np.tanh(matrix.values @ weights)))
    together = contributions(model, X[:12], n_jobs=2)
    pd.testing.assert_frame_equal(contributions(model, X.iloc[[9]], n_jobs=1), together.iloc[[9]])
    np.testing.assert_allclose(together.sum(axis=1), model.predict(X[:12]), atol=1e-12)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_reasons_add_up_to_the_prediction(outcomes, make_table, task):
    model, (X, _) = outcomes[task].model, make_table(task, rows=12, seed=1)
    reasons = explain(model, X[X.columns[::-1]], reasons=2)
    total = reasons[["base", "contribution_1", "contribution_2", "rest"]].sum(axis=1)
    if task == "regression":
        np.testing.assert_allclose([total, reasons.prediction], [model.predict(X)] * 2, rtol=1e-6)
    else:
        proba = model.predict_proba(X)
        np.testing.assert_allclose(total, proba[:, 1] if task == "binary" else proba.max(axis=1), atol=1e-6)
        assert reasons.prediction.tolist() == model.predict(X).tolist()
    assert (reasons.contribution_1.abs() >= reasons.contribution_2.abs()).all()
    assert reasons.value_1.tolist() == [str(X.loc[row, name]) for row, name in reasons.reason_1.items()]
    assert explain(model, X[:0], reasons=2).columns.equals(reasons.columns)


@pytest.fixture(scope="module")
def messy(run):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "amount": rng.normal(size=200),
            "other": rng.normal(size=200),
            "plan": pd.Categorical(rng.choice([1, 2, 3], 200)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 200), "D"),
            "remark": [f"private {'angry' if row % 2 else 'glad'} remark {row}" for row in range(200)],
        }
    )
    return X, run(X, X.amount + X.other, *QUICK, "data.types={remark:text}").model


def test_free_text_and_raw_cells_are_mixed_too(messy, with_member):
    X, model = messy
    reads_text = OfMatrix(lambda matrix: np.array([5.0 * ("angry" in text) for text in matrix.texts[4]]))
    assert contributions(with_member(model, reads_text), X[:2]).remark.tolist() == pytest.approx([0, 5])

    def formula(frame):
        return 2 * frame.amount + (frame.plan == 3) + frame.day.dt.day_of_year + frame.remark.notna()

    found = contributions(with_member(model, OfCells(formula)), X[:9])
    expected = pd.concat([2 * X.amount, 1.0 * (X.plan == 3), X.day.dt.day_of_year], axis=1)[:9]
    np.testing.assert_allclose(found[expected.columns].diff()[1:], expected.diff()[1:], atol=1e-9)
    np.testing.assert_allclose(found[["other", "remark"]], [[0, 1]] * 9)


def test_the_stored_background_holds_no_row_and_no_text(messy, tmp_path):
    X, model = messy
    save(model, tmp_path / "model")
    background = load(tmp_path / "model").background.table(model.schema).source
    assert len(background) == 16 and background.remark.isna().all()
    assert background.astype({"amount": float, "other": float}).merge(X, on=["amount", "other"]).shape[0] <= 1
    assert background.amount.mean() == pytest.approx(X.amount.mean(), abs=0.05)


@pytest.mark.parametrize(("columns", "keep"), [(5, 4), (33, 31), (64, 16), (65, 16), (1000, 16)])
def test_screening_finds_the_columns_that_matter(columns, keep):
    rng, sizes = np.random.default_rng(columns), np.zeros((3, columns))
    planted = np.array([rng.permutation(columns)[:4] for _ in sizes])
    np.put_along_axis(sizes, planted, [4, 3, 2, 1], axis=1)
    found = screen(lambda masks: (masks * sizes[:, None]).sum(axis=2), 3, columns, keep)
    assert (found[:, :4] == planted).all() and found.max() < columns
    assert all(len(set(row)) == keep for row in found)


@pytest.mark.parametrize("width", [5, 600])
def test_importance_is_what_theory_gives(numbers, with_member, width):
    """Shuffling the one column of a perfect model raises its squared error to twice the variance."""
    X, outcome = numbers(width)
    model = with_member(outcome.model, OfMatrix(lambda matrix: matrix.values[:, 0]))
    table = measure_importance([Holdout(model, outcome.problem.data.examples)], SQUARED, Deadline())
    first = table.iloc[0]
    assert first.column == "x0" and first.importance / 2 < first.low < 2 * X.x0.var() < first.high
    assert len(table) == width and not table.importance[1:].fillna(0).any()
    assert (table.rows == 0).any() == (width == 600)


def test_a_model_too_slow_for_the_deadline_is_hardly_asked(numbers, with_member):
    _, outcome = numbers(5)
    asked = []

    def slow(matrix):
        asked.append(len(matrix))
        time.sleep(0.01 * len(matrix))
        return matrix.values[:, 0]

    holdout = Holdout(with_member(outcome.model, OfMatrix(slow)), outcome.problem.data.examples)
    assert not measure_importance([holdout], SQUARED, Deadline(0.3)).rows.any() and sum(asked) < 30


def test_columns_without_names_are_mixed_by_position(run, with_member):
    X = np.pad(np.random.default_rng(0).normal(size=(60, 2)), ((0, 0), (0, 1)), constant_values=np.nan)
    model = with_member(run(X, X[:, 0], *QUICK).model, OfCells(lambda frame: frame.iloc[:, 1]))
    assert explain(model, X[:5]).reason_1.tolist() == ["1"] * 5


def test_the_example_in_the_docs():
    page, names = (Path(__file__).parents[2] / "docs/explain.md").read_text(encoding="utf-8"), {}
    example = page.split("```python")[1].split("```")[0]
    exec(example.replace("seconds=10", "seconds=None, overrides=['budget.trials=1', 'baseline=null']"), names)
    np.testing.assert_allclose(names["parts"].sum(axis=1), names["reasons"].prediction)


def test_the_command_writes_each_row_in_order_and_no_formula(tmp_path, monkeypatch, make_table):
    monkeypatch.chdir(tmp_path)
    X, y = make_table()
    X = X.rename(columns={"age": "=age"}).assign(key=[f"{row:04}" for row in range(len(X))])
    X.assign(churn=y).to_csv("train.csv", index=False)
    X[::-7].to_csv("new.csv", index=False)
    fit = ["data.path=train.csv", "data.target=churn", "data.id=key", "budget.seconds=null", *QUICK[:3]]
    assert main([*fit, "tracking=none", "hydra.run.dir=RUN"]) == 0
    for command in ("explain", "predict"):
        assert (
            main([f"command={command}", "model=RUN/model", "data.path=new.csv", f"output={command}.csv"]) == 0
        )
    reasons, scored = (pd.read_csv(name, dtype={"key": str}) for name in ("explain.csv", "predict.csv"))
    assert reasons.key.tolist() == X.key[::-7].tolist()
    pd.testing.assert_frame_equal(reasons.iloc[:, :3], scored[["key", "prediction", "proba_yes"]])
    np.testing.assert_allclose(reasons.filter(regex="base|contribution|rest").sum(axis=1), reasons.proba_yes)
    assert "'=age" in set(reasons.reason_1)
