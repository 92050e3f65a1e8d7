"""What the user asked a model to aim at holds through combining, diagnosing and refitting."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from autoens import AutoEnsembleClassifier, AutoEnsembleRegressor, load
from autoens.cli.main import main
from autoens.errors import AutoensError

QUICK = ["baseline=null", "budget.seconds=null", "budget.trials=2", "validation.folds=3"]
DIRECTED = "{kind: booster, monotone_constraints: {a: 1}}"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Fits or refits on a table whose target is `y`, and gives the model."""
    monkeypatch.chdir(tmp_path)

    def call(folder, table, *overrides):
        table.to_csv("table.csv", index=False)
        named = ["data.path=table.csv", "data.target=y", "tracking=none", f"hydra.run.dir={folder}"]
        assert main([*named, *QUICK, *overrides]) == 0
        return load(f"{folder}/model", trust=["sklearn"])

    return call


@pytest.fixture(scope="module")
def amounts():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(1500, 2)), columns=["a", "b"])
    return X, np.exp(2 + X.a / 2 + random.normal(0, 0.7, len(X)))


@pytest.mark.parametrize(
    "learner",
    [
        "{kind: booster, class_weight: {1: 20}}",
        "{kind: booster, each: {class_weight: [{1: 20}]}, search: {max_depth: [2, 3]}}",
        "{kind: bagging, n_estimators: 3, of: {kind: tree, max_depth: 1, class_weight: {1: 20}}}",
        "{kind: sklearn, estimator: sklearn.linear_model.LogisticRegression,"
        " params: {class_weight: {1: 20}}}",
    ],
)
def test_class_weight_names_labels_also_in_a_refit(learner, run, amounts):
    table = amounts[0].assign(y=1 + np.arange(1500) % 2)
    first = run("A", table, f"learners={{own: {learner}}}", "decision.calibrate=false")
    second = run("B", table, "command=refit", "model=A/model", "trust=[sklearn]")
    assert min(model.predict_proba(table)[:, 0].mean() for model in (first, second)) > 0.85


def test_a_direction_holds_for_the_column_that_it_names(run, amounts):
    X, y = amounts
    table = pd.DataFrame({"y": y, "empty": None, "b": X.b, "a": X.a})
    learners = "learners={own: {kind: booster, monotone_constraints: {a: -1}}}"
    rising = pd.DataFrame({"a": np.linspace(-3, 3, 50), "b": 0.0})
    for model in run("A", table, learners), run("B", table, "command=refit", "model=A/model"):
        assert np.diff(model.predict(rising)).max() < 1e-9


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["learners.booster.monotone_constraints={c: 1}"], "no column 'c'"),
        ([f"learners.bag={{kind: bagging, of: {DIRECTED}}}"], "on its own"),
        (["ensemble=stack", f"ensemble.layers=[[{DIRECTED}]]"], "cannot name"),
        (["metric=pinball:0.9", "ensemble=nnls"], "aims at the mean"),
        (["metric=pinball:0.9", "ensemble=vote"], "would average 'kernel'"),
        (["metric=pinball:0.9", "ensemble=stack", "ensemble.layers=[[linear]]"], "would average 'linear'"),
        (["metric=pinball:0.9", "learners={bag: {kind: bagging, of: booster}}"], "would average 'bag'"),
        (["learners.baseline={kind: linear}"], "needs another name"),
    ],
)
def test_what_would_miss_its_aim_is_refused(overrides, message, amounts):
    with pytest.raises(AutoensError, match=message):
        AutoEnsembleRegressor(overrides=[*QUICK, *overrides]).fit(*amounts)


@pytest.mark.parametrize("layers", ["null", "[[booster]]"])
def test_a_stack_predicts_the_quantile(layers, amounts):
    overrides = [*QUICK, "learners=booster", "ensemble=stack", f"ensemble.layers={layers}"]
    model = AutoEnsembleRegressor(metric="pinball:0.9", overrides=overrides).fit(*amounts)
    assert np.mean(amounts[1] < model.predict(amounts[0])) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("metric", ["mae", "rmsle"])
def test_a_stack_keeps_up_with_the_blend_on_a_skewed_target(metric, amounts):
    model = AutoEnsembleRegressor(metric=metric, overrides=[*QUICK, "ensemble=stack"]).fit(*amounts)
    scores = model.leaderboard_.set_index("candidate").score
    assert scores["stack"] < 1.02 * scores["blend"]


def test_a_refit_aims_at_its_new_metric(run, amounts):
    table = amounts[0].assign(y=amounts[1])
    run("A", table, "learners=booster", "metric=pinball:0.9")
    model = run("B", table, "command=refit", "model=A/model", "metric=pinball:0.1")
    assert np.mean(table.y < model.predict(table)) == pytest.approx(0.1, abs=0.04)


def test_a_refit_reads_numbers_as_the_first_run_did(run):
    whole = np.arange(1001, 1400)
    table = pd.DataFrame({"price": [f"1.{each - 1000:03}" for each in whole], "y": whole / 7})
    proving = table.assign(price=table.price.mask(whole == 1001, "1.001,5"))
    first = run("A", proving, "learners=[linear]")
    second = run("B", table, "command=refit", "model=A/model")
    typed = pd.DataFrame({"price": [1260.0]})
    third = run("C", table.assign(price=whole + 0.125), "command=refit", "model=A/model")  # with a point
    assert [model.predict(typed)[0] for model in (first, second, third)] == pytest.approx([180] * 3, abs=1)


def test_an_imported_metric_scores_the_decisions_that_are_served(run, amounts):
    table = amounts[0].assign(y=(amounts[1] > 20).astype(int))
    run("A", table, "learners=[linear]", "metric=sklearn.metrics.f1_score", "decision.threshold=0.15")
    oof = pd.read_parquet("A/oof.parquet")
    estimate = json.loads(Path("A/metrics.json").read_text())["estimate"]
    assert estimate == pytest.approx(f1_score(oof.target, oof.prediction), abs=0.03)


def test_an_imported_metric_is_told_of_a_class_that_no_fold_scores(amounts):
    y = np.append(np.arange(1499) % 2, 2)
    model = AutoEnsembleClassifier(metric="sklearn.metrics.log_loss", overrides=[*QUICK, "learners=[linear]"])
    assert model.fit(amounts[0], y).scores_.estimate.value == pytest.approx(np.log(2), abs=0.02)


def test_diagnosis_gives_learners_the_features_that_a_run_does(tmp_path):
    random = np.random.default_rng(0)
    moods = random.choice(["good", "poor"], 600)
    remarks = [f"the visit number {at} was {mood} all in all" for at, mood in enumerate(moods, 1000)]
    pd.DataFrame({"remark": remarks, "y": moods}).to_csv(tmp_path / "table.csv", index=False)
    named = [f"data.path={tmp_path / 'table.csv'}", "data.target=y", f"hydra.run.dir={tmp_path / 'RUN'}"]
    assert main(["command=diagnose", *named, *QUICK, "learners=booster", "tracking=none"]) == 0
    assert pd.read_csv(tmp_path / "RUN/bias_variance.csv", index_col="model").error["booster"] < 0.05


@pytest.mark.parametrize("rows", [300, 50_000])
def test_a_totals_row_is_not_scored(rows, run, amounts, capsys):
    table = amounts[0].assign(y=amounts[0].a + 10, shop="north")
    later = table.sample(rows, replace=True, random_state=0)
    pd.concat([later, later.sum(numeric_only=True).to_frame().T]).to_csv("later.csv", index=False)
    run("A", table, "learners=[linear]", "data.test_path=later.csv")
    assert main(["command=evaluate", "model=A/model", "data.path=later.csv", "output=scores.json"]) == 0
    assert capsys.readouterr().out.count(f"1 totals row: line {rows + 2}") == 2
    scores = json.loads(Path("scores.json").read_text())
    assert scores["rows"] == rows and scores["estimate"] < 0.5


def test_a_refit_keeps_the_spelling_of_classes_and_names_a_lost_one(run, amounts, capsys):
    table = amounts[0].assign(y=np.array(["blue", "green", "red"])[np.digitize(amounts[0].a, [-1, 0])])
    run("A", table, "learners=booster", "learners.booster.class_weight={blue: 2}")
    later = table[table.y != "blue"].assign(y=lambda rows: rows.y.replace("red", "RED"))
    model = run("B", later, "command=refit", "model=A/model")
    assert model.classes_.tolist() == ["green", "red"] and "lacks 'blue'" in capsys.readouterr().out
    assert np.mean(model.predict(later) == later.y.str.lower()) > 0.95


def test_a_test_table_of_training_rows_is_called_too_hopeful(run, amounts, capsys):
    run("A", amounts[0].assign(y=amounts[1]), "learners=linear", "data.test_path=table.csv")
    assert "so its score is too hopeful" in capsys.readouterr().out.partition("Test table")[2]


def test_a_direction_is_that_of_the_positive_class_also_in_a_replay_and_a_refit(run, amounts):
    table = amounts[0].assign(y=np.where(amounts[1] > 12, "churn", "stay"))
    models = [run("A", table, "learners={own: {kind: booster, each: {monotone_constraints: [{a: 1}]}}}")]
    assert main(["replay=A", "hydra.run.dir=B"]) == 0
    models += [load("B/model"), run("C", table, "command=refit", "model=A/model")]
    for model in models:
        low, high = model.predict_proba(pd.DataFrame({"a": [-2.0, 2.0], "b": 0.0}))[:, 0]
        assert low < 0.2 < 0.5 < high


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (["validation.time=extra", "data.drop=extra"], []),
        (["validation.group=extra"], ["validation.group=null"]),
        (["data.weight=extra"], ["data.weight=null"]),
        (["data.drop=extra"], ["data.target=extra"]),
    ],
)
def test_a_refit_learns_from_no_column_that_has_lost_its_job(first, then, run, amounts):
    table = amounts[0].assign(y=amounts[1], extra=1.5 + np.arange(1500) % 90)
    run("A", table, "learners=linear", *first)
    model = run("B", table, "command=refit", "model=A/model", *then)
    assert [column.name for column in model.schema.features] == ["a", "b"]


def test_a_refit_adds_to_the_blanks_and_refuses_what_it_would_get_wrong(run, amounts, capsys):
    table = amounts[0].assign(y=amounts[1] > 12)
    run("A", table, "learners=linear", "data.missing=[-999]", "decision.threshold=0.05")
    assert run("B", table, "command=refit", "model=A/model", "data.missing=[-1]").schema["a"].missing == (
        "-999",
        "-1",
    )
    run("C", table.assign(y=amounts[1]), "learners=linear")
    for change in ["model=A/model", "data.positive=False"], ["model=C/model", "metric=pinball:0.9"]:
        assert main(["command=refit", "data.path=table.csv", "tracking=none", *change]) == 1
    errors = capsys.readouterr().err
    assert "Set decision.threshold too" in errors and "cannot aim at metric=pinball:0.9" in errors


def test_a_pretrained_member_gets_declared_blanks_and_remembers_its_rows(run, amounts, capsys):
    table = amounts[0].assign(y=amounts[0].a + amounts[0].b / 9)
    old = run("A", table[:700], "learners=linear")
    Path("table.csv").rename("old.csv")
    new = run("B", table[700:], "learners={old: {kind: pretrained, model: A/model}}", "data.missing=[-999]")
    blank = old.predict(pd.DataFrame({"a": [np.nan], "b": 1.0}))
    assert new.predict(pd.DataFrame({"a": [-999], "b": 1.0})) == pytest.approx(blank)
    Path("new.csv").write_text("a,b\n777,1.0\n")
    assert (
        main(["command=predict", "model=B/model", "data.path=new.csv", "data.missing=777", "output=o.csv"])
        == 0
    )
    assert pd.read_csv("o.csv").prediction.to_numpy() == pytest.approx(blank)
    assert main(["command=evaluate", "model=B/model", "data.path=old.csv"]) == 0
    assert "trained on many of these rows" in capsys.readouterr().err


def test_evaluate_reads_the_target_as_declared_and_misses_the_groups(run, amounts, capsys):
    table = amounts[0].assign(y=(20_000.5 + 900 * amounts[0].a).round(1), shop=np.arange(1500) % 50)
    run("A", table, "learners=linear", "validation.group=shop")
    table.drop(columns="shop").assign(y=(table.y / 1000).map("{:.3f}".format)).to_csv("de.csv", index=False)
    scoring = ["command=evaluate", "model=A/model", "data.path=de.csv", "output=scores.json"]
    assert main([*scoring, "data.types.y=number_comma"]) == 0
    assert json.loads(Path("scores.json").read_text())["estimate"] < 100
    assert "grouped rows by 'shop'" in capsys.readouterr().err
