"""What is left out, what is named, and which rows are kept together, before any training."""

import json

import numpy as np
import pandas as pd
import pytest

from autoens.automl.problem import problem_from_arrays
from autoens.cli.main import main
from autoens.config.parse import compose
from autoens.errors import ConfigError, DataError


def pose(X, y, *overrides, weights=None):
    return problem_from_arrays(X, y, weights, "auto", compose(list(overrides), None), lambda event: None)


def features(problem):
    return [column.name for column in problem.schema.features]


def found(problem):
    return {finding.kind: finding.columns for finding in problem.findings}


def panel(customers=400, months=12, seed=0):
    """A row for each customer and month. Who is at risk follows from nothing but who they are."""
    rng, rows = np.random.default_rng(seed), customers * months
    who = np.tile(np.arange(customers), months)
    table = pd.DataFrame(
        {
            "customer": [f"{number:05}" for number in who],
            "month": np.repeat(pd.date_range("2024-01-28", periods=months, freq="28D"), customers),
            "region": rng.choice(["Zürich", "Köln", "Orléans"], customers)[who],
            "income": rng.uniform(1000, 9000, customers).round(1)[who],
            "calls": rng.poisson(2, rows),
        }
    )
    return table, ((rng.random(customers) < 0.05)[who] & (rng.random(rows) < 0.8)).astype(int)


def test_counters_go_but_distinct_numbers_and_years_stay():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "n": np.delete(np.arange(1001, 1106), [3, 9, 50, 51, 70]),
            "Unnamed: 0": rng.permutation(100),
            "rank": rng.permutation(100),
            "year": np.arange(1920, 2020),
            "price": np.cumsum(rng.integers(1, 99, 100)),
        }
    )
    assert features(pose(X, rng.integers(0, 2, 100))) == ["rank", "year", "price"]


@pytest.mark.parametrize(
    ("positives", "filled_if_positive", "filled_otherwise", "leaks"),
    [
        (0.04, 1.0, 0.0, True),
        (0.04, 0.5, 0.0, True),
        (0.04, 1.0, 0.003, True),
        (0.6, 0.7, 0.0, True),
        (0.3, 0.0, 1.0, True),
        (0.04, 1.0, 0.5, False),
        (0.3, 0.9, 0.2, False),
        (0.5, 0.05, 0.0, False),
    ],
)
def test_only_blanks_that_give_the_target_away_cost_a_column(
    positives, filled_if_positive, filled_otherwise, leaks
):
    rng = np.random.default_rng(0)
    y = rng.random(4000) < positives
    filled = rng.random(4000) < np.where(y, filled_if_positive, filled_otherwise)
    X = pd.DataFrame(
        {"x": rng.normal(size=4000), "why": np.where(filled, rng.choice(["a", "b"], 4000), None)}
    )
    assert features(pose(X, y)) == (["x"] if leaks else ["x", "why"])


@pytest.mark.parametrize(
    ("filled", "filler"),
    [
        ("price", "-"),
        ("price", "None"),
        ("price", "k.A."),
        ("28.02.2024", "31.12.9999"),
        ("2024-02-28", "1900-01-01"),
    ],
)
def test_a_filler_in_place_of_the_blank_hides_no_leak(filled, filler):
    y = np.arange(500) % 10 == 0
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=500), "why": np.where(y, filled, filler)})
    assert found(pose(X, y)) == {"leak": ("why",)}


def test_a_reason_on_every_row_of_a_leaver_is_named():
    X, _ = panel()
    leaves = X.customer.str.endswith("7")
    problem = pose(X.assign(why=np.where(leaves, "price", None)), leaves & (X.month > X.month[3999]))
    assert found(problem)["strong"] == ("why",) and "why" in features(problem)


@pytest.mark.parametrize("spelling", ["%Y%m", "%Y%m%d"])
def test_a_date_written_as_one_number_is_a_time(spelling):
    X, y = panel(100)
    X = X.assign(month=X.month.dt.strftime(spelling).astype(int)).rename(columns={"month": "p"})
    assert found(pose(X, y))["time"] == ("p",)


def test_a_row_with_no_target_needs_no_weight(make_table):
    X, y = make_table()
    weights = np.where(y.index == 7, np.nan, 2.0)
    assert len(pose(X, y.mask(y.index == 7), weights=weights).data.truth) == 299
    with pytest.raises(DataError, match="blank on row 7"):
        pose(X.assign(w=weights), y, "data.weight=w")


def test_a_target_that_cannot_be_scored_is_refused(make_table):
    X, y = make_table("regression")
    with pytest.raises(DataError, match="r2 needs more than one value"):
        problem_from_arrays(X, 0 * y, None, "regression", compose(["metric=r2"]), print)
    with pytest.raises(DataError, match="class of its own"):
        problem_from_arrays(X, np.arange(300), None, "classification", compose([]), print)


def test_a_column_that_is_blank_just_where_the_amount_is_zero_leaks():
    rng = np.random.default_rng(0)
    claimed = rng.random(500) < 0.2
    X = pd.DataFrame({"age": rng.normal(size=500), "days_to_pay": np.where(claimed, rng.random(500), np.nan)})
    assert found(pose(X, claimed * rng.exponential(size=500))) == {"leak": ("days_to_pay",)}


def test_keep_restores_a_leak_a_counter_and_an_id():
    y = np.arange(100) % 2
    X = pd.DataFrame({"n": range(100), "why": np.where(y, "a", None), "key": [f"k{n}" for n in range(100)]})
    X["x"] = np.random.default_rng(0).normal(size=100)
    assert found(pose(X, y)) == {"id": ("key",), "counter": ("n",), "leak": ("why",)}
    assert features(pose(X, y, "data.keep=[n,why,key]")) == list(X)


def test_a_very_strong_column_stays_and_is_named():
    rng = np.random.default_rng(0)
    y = rng.random(5000) < 0.03
    X = pd.DataFrame({"refund": y * rng.exponential(size=5000), "useful": y + rng.normal(size=5000)})
    problem = pose(X, y)
    assert (features(problem), found(problem)["strong"]) == (list(X), ("refund",))


def test_copies_share_a_fold_and_natural_repeats_do_not():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(100, 4)), (3, 1)), np.tile(rng.integers(0, 2, 100), 3)
    for fold in pose(X, y).data.folds:
        assert not set(X[fold.train, 0]) & set(X[fold.valid, 0])
    assert pose(rng.integers(0, [2, 2, 3], (300, 3)), y).data.table.structure.groups is None


def test_a_repeating_id_becomes_the_group():
    X, y = panel(100)
    problem = pose(X, y, "data.id=[customer,month]")
    assert "customer" not in features(problem) and found(problem)["time"] == ("month",)
    for fold in problem.data.folds:
        assert not set(X.customer[fold.train]) & set(X.customer[fold.valid])
    assert found(pose(X, y, "data.id=[customer,month]", "validation.group=null")).get("group") is None


def test_entities_and_time_are_found_without_telling_names_or_an_order():
    X, y = panel(100)
    X = X.assign(customer="k" + X.customer, joined=X.month[0] - pd.to_timedelta(X.income.round(), "D"))
    order = np.random.default_rng(0).permutation(len(y))
    problem = pose(X.rename(columns={"customer": "a", "month": "b"}).iloc[order], y[order])
    assert (found(problem)["entities"], found(problem)["time"]) == (("a",), ("b",))


def test_an_ordinary_table_has_no_findings(make_table):
    assert pose(*make_table(rows=2000)).findings == ()


def test_forward_folds_keep_their_gap_and_need_a_refit():
    X, y = panel(100)
    problem = pose(X, y, "validation.time=month", "validation.gap=30", "validation.folds=3")
    assert problem.needs_refit and len(problem.data.folds) == 3 and "month" in features(problem)
    for fold in problem.data.folds:
        assert (X.month[fold.valid].min() - X.month[fold.train].max()).days == 56


def test_repeats_holdouts_and_the_users_own_folds(make_table):
    X, y = make_table()
    repeated = pose(X, y, "validation.folds=3", "validation.repeats=2")
    assert len({tuple(fold.valid) for fold in repeated.data.folds}) == 6 and not repeated.needs_refit
    held = pose(X, y, "validation.holdout=0.2")
    assert [len(fold.valid) for fold in held.data.folds] == [60] and held.needs_refit
    own = pose(X.assign(part=np.repeat([2, 1, -1], 100)), y, "validation.column=part")
    assert [(fold.valid[0], len(fold.train)) for fold in own.data.folds] == [(100, 200), (0, 200)]
    assert features(own) == list(X)


def test_the_hash_covers_texts_folds_and_weights(make_table):
    X, y = make_table()
    X["text"] = [f"some words on row {row}" for row in range(len(X))]
    problems = [
        pose(X, y),
        pose(X.assign(text=X.text.str.replace("some", "more")), y),
        pose(X, y, "seed=1"),
        pose(X, y, weights=np.arange(1, 301)),
    ]
    assert len({problem.data_hash for problem in problems}) == 4
    assert pose(X, y).data_hash == problems[0].data_hash


def test_a_target_column_inside_x_is_no_feature(make_table):
    X, y = make_table()
    for labels in (y, None):
        problem = pose(X.assign(answer=y), labels, "data.target=answer")
        assert (features(problem), problem.target.classes) == (list(X), ("no", "yes"))


@pytest.mark.parametrize(
    ("overrides", "error", "message"),
    [
        (["data.target=answr"], DataError, "no column 'answr' .data.target."),
        (["validation.group=plann"], DataError, "validation.group.*Did you mean 'plan'"),
        (["validation.time=plan"], DataError, "needs dates or numbers"),
        (["validation.time=age", "validation.gap=99"], DataError, "too few.*validation.gap"),
        (["validation.column=spend"], DataError, "allows 100 folds"),
        (["validation.gap=3"], ConfigError, "gap needs validation.time"),
        (["validation.holdout=0.2", "validation.folds=3"], ConfigError, "cannot combine holdout and folds"),
    ],
)
def test_what_cannot_be_split_is_refused(make_table, overrides, error, message):
    with pytest.raises(error, match=message):
        pose(*make_table(), *overrides)


def test_a_target_that_a_log_metric_cannot_take_is_refused(make_table):
    X, y = make_table("regression")
    with pytest.raises(DataError, match=r"rmsle.*'outcome' is less on row 7"):
        pose(X, y.mask(y.index == 7, -2), "metric=rmsle")


@pytest.mark.parametrize("declared", [True, False])
def test_a_churn_export_gets_the_score_that_it_deserves(tmp_path, capsys, kernels, declared):
    X, y = panel()
    X.assign(
        month=X.month.dt.strftime("%d/%m/%Y"),
        income=[f"{amount:,.2f}".translate(str.maketrans(",.", ".,")) for amount in X.income],
        cancel_reason=np.where(y, "trop cher", None),
        churned=y,
    ).to_csv(tmp_path / "churn (1).csv", sep=";", encoding="latin-1", index=False)
    run = [
        f"data.path={tmp_path / 'churn (1).csv'}",
        "data.target=churned",
        f"hydra.run.dir={tmp_path / 'run'}",
    ]
    quick = ["budget.seconds=null", "budget.trials=1", "learners=booster", "baseline=null", "tracking=none"]
    assert not main([*run, *quick, *["data.id=customer"] * declared])

    shown, metrics = capsys.readouterr().out, json.loads((tmp_path / "run/metrics.json").read_text())
    assert "Left out 'cancel_reason'" in shown and "date: 'month'" in shown and "'income', 'calls'" in shown
    answers = {each["question"]: each for each in [metrics, *metrics["other_estimates"]]}
    assert all(question in shown for question in answers)
    (unseen,) = (each for question, each in answers.items() if "unseen 'customer'" in question)
    assert unseen["interval"][0] < 0.5 < unseen["interval"][1]
    assert (unseen is metrics) == declared
    assert answers["rows of a later 'month'"]["estimate"] > 0.9


def test_fold_and_group_columns_are_read_as_people_write_them(make_table):
    X, y = make_table(rows=600)
    parts = pose(
        X.assign(part=np.tile(["-1.0", "NA", "-9", "0.0", "1.0"], 120)),
        y,
        "validation.column=part",
        "data.missing=-9",
    )
    assert [len(fold.valid) for fold in parts.data.folds] == [120, 120]
    shops = [f"{name} {row // 3}" if row < 300 else "NA" for row, name in enumerate(["Shop", "SHOP "] * 300)]
    groups = pose(X.assign(shop=shops), y, "validation.group=shop").data.table.structure.groups
    assert np.bincount(np.bincount(groups)).tolist() == [0, 300, 0, 100]


def test_copies_that_the_users_folds_part_are_counted(make_table):
    X, y = (pd.concat([each] * 2, ignore_index=True) for each in make_table())
    problem = pose(X.assign(part=np.repeat([0, 1], 300)), y, "validation.column=part")
    (text,) = (finding.text for finding in problem.findings if finding.kind == "copies")
    assert "too hopeful, as it scores 600 rows" in text


def test_a_target_from_python_keeps_its_digits_and_loses_its_declared_blanks(make_table):
    X, y = make_table("regression")
    assert pose(X, y.mask(X.index < 30, -200), "data.missing=[-200]").data.truth.y.tolist() == y[30:].tolist()
    long = 2**60 + (y > 100).to_numpy()
    problem = pose(X, long)
    assert problem.target.decode(problem.data.truth.y).tolist() == long.tolist()
    with pytest.raises(ConfigError, match="not both"):
        pose(X, y, "data.weight=age", weights=X.age)


def test_north_america_is_one_group(make_table):
    X, y = make_table()
    regions = np.tile(["NA", "EMEA", "APAC", "LATAM", "ANZ"], 60)
    groups = pose(X.assign(region=regions), y, "validation.group=region").data.table.structure.groups
    assert np.bincount(groups).tolist() == [60] * 5
