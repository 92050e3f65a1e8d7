"""Next month's training, and a limit on the time to predict."""

import json
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

from autoens import AutoEnsembleRegressor, load, save
from autoens.cli.main import main
from autoens.model.calibration import Calibration

QUIET = ["tracking=none", "baseline=null", "budget.seconds=null", "budget.trials=4"]


def write(table, path):
    pd.concat(table, axis=1).to_csv(path, index=False)
    return f"data.path={path}"


@pytest.fixture(scope="module")
def first(make_table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    X, y = make_table(rows=600)
    data = write([X.assign(row=range(600)), y], folder / "train.csv")
    recipe = ["data.target=outcome", "data.id=row", "data.drop=noise", "data.positive=no", "metric=f1"]
    assert main([data, *recipe, "validation.folds=3", *QUIET, f"hydra.run.dir={folder}"]) == 0
    return folder / "model"


def test_a_refit_repeats_the_recipe_and_learns_from_the_new_rows(first, make_table, tmp_path):
    X, y = make_table(rows=900, seed=1)
    y = y.map({"yes": "no", "no": "yes"})
    nameless = pd.Series(None, X.index, name="")  # as a separator at the end of each line leaves
    data = write([X.assign(row=range(900), answer=y == "yes"), y, nameless], tmp_path / "newer.csv")
    assert main(["command=refit", f"model={first}", data, *QUIET, "seed=7", f"hydra.run.dir={tmp_path}"]) == 0
    old, new = load(first), load(tmp_path / "model")
    tried = pd.read_csv(tmp_path / "leaderboard.csv")
    assert set(tried.status) == {"complete"} and len(tried) == len(old.members)
    assert all(member.candidate.params in map(json.loads, tried.params) for member in old.members)
    assert [column.name for column in new.schema.features] == ["age", "spend", "plan"]
    assert (new.metric, new.ids, new.rule.positive, new.profile.rows) == ("f1", ("row",), 0, 900)
    X_new, y_new = make_table(rows=1000, seed=2)
    assert np.mean(new.predict(X_new) != y_new) > 0.8
    assert (
        new.estimate[0] == json.loads((tmp_path / "metrics.json").read_text())["estimate"] != old.estimate[0]
    )
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert (config["seed"], config["validation"]["folds"], config["metric"]) == (7, 3, "f1")


def test_a_typed_key_replaces_the_recipes_even_at_its_default(first, make_table, tmp_path, capsys):
    model = load(first)
    decision = model.recipe["decision"] | {"threshold": 0.055}
    save(replace(model, recipe=model.recipe | {"collapse": True, "decision": decision}), tmp_path / "old")
    X, y = make_table(seed=1)
    data = write([X.assign(row=range(300)), y], tmp_path / "newer.csv")
    arguments = ["command=refit", f"model={tmp_path}/old", data, *QUIET, f"hydra.run.dir={tmp_path}"]
    assert main([*arguments, "learners=booster"]) == 1 and "own members" in capsys.readouterr().err
    assert main([*arguments, "collapse=false", "decision.threshold=null"]) == 0
    new = load(tmp_path / "model")
    assert new.rule.threshold != 0.055 and len(new.members[0].estimators) == 3


def test_scoring_refuses_what_only_training_can_change(first, make_table, tmp_path, capsys):
    save(replace(load(first), calibration=Calibration(2.0)), tmp_path / "model")
    arguments = [
        "command=evaluate",
        f"model={tmp_path}/model",
        write(make_table(seed=1), tmp_path / "new.csv"),
    ]
    assert main([*arguments, "data.positive=No"]) == 0
    for other in ("data.positive=yes", "decision.calibrate=false"):
        assert main([*arguments, other]) == 1 and "Only command=refit" in capsys.readouterr().err


def test_rows_of_one_class_get_no_verdict(first, make_table, tmp_path, capsys):
    X, y = make_table(seed=1)
    data = write([X[y == "yes"], y[y == "yes"]], tmp_path / "new.csv")
    assert main(["command=evaluate", f"model={first}", data]) == 0
    told = capsys.readouterr()
    assert "Every row is 'yes'" in told.err and "estimate from training" not in told.out


def test_evaluate_needs_weights_only_for_labelled_rows_and_amounts_that_suit_the_metric(
    make_table, tmp_path, capsys
):
    X, y = make_table("regression")
    fitted = AutoEnsembleRegressor(None, trials=1, overrides=["learners=booster", "baseline=null"]).fit(X, y)
    save(fitted, tmp_path / "model")
    X, y = make_table("regression", seed=1)
    y[:10], y[10], weight = np.nan, -2, X.age.mask(X.index < 10)
    data = write([X.assign(weight=weight), y], tmp_path / "new.csv")
    arguments = ["command=evaluate", f"model={tmp_path}/model", data, "data.weight=weight"]
    assert main([*arguments, "metric=rmsle"]) == 1 and "less on line 12" in capsys.readouterr().err
    assert main([*arguments, "metric=mae", f"output={tmp_path}/scores.json"]) == 0
    expected = np.average(np.abs(fitted.predict(X) - y)[10:], weights=weight[10:])
    assert json.loads((tmp_path / "scores.json").read_text())["estimate"] == pytest.approx(expected)


def test_a_refit_names_a_missing_column(first, make_table, tmp_path, capsys):
    X, y = make_table()
    data = write([X.drop(columns="spend"), y], tmp_path / "newer.csv")
    assert main(["command=refit", f"model={first}", data, *QUIET, f"hydra.run.dir={tmp_path}"]) == 1
    assert "no column 'spend'" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["evaluate", "refit"])
def test_a_stored_metric_is_imported_only_with_trust(first, make_table, tmp_path, capsys, command):
    save(replace(load(first), metric="sklearn.metrics.cohen_kappa_score"), tmp_path / "kappa")
    X, y = make_table()
    data = write([X.assign(row=range(300)), y], tmp_path / "newer.csv")
    arguments = [f"command={command}", f"model={tmp_path}/kappa", data, *QUIET, f"hydra.run.dir={tmp_path}"]
    assert main(arguments) == 1 and "trust=[sklearn.metrics.cohen_kappa_score]" in capsys.readouterr().err
    assert main([*arguments, "trust=sklearn.metrics"]) == 0
    assert json.loads((tmp_path / "metrics.json").read_text())["estimate"] > 0.5


@pytest.mark.timed
def test_a_latency_limit_leaves_slow_members_out(make_table, monkeypatch):
    from autoens.booster import BoosterRegressor

    def fit(latency):
        learners = ["learners=booster", "learners.linear={}", "baseline=null", f"budget.latency={latency}"]
        return AutoEnsembleRegressor(None, trials=2, overrides=learners).fit(*make_table("regression"))

    def kinds(fitted):
        return {member.candidate.kind for member in fitted.model_.members}

    usual = BoosterRegressor.predict
    monkeypatch.setattr(BoosterRegressor, "predict", lambda *given: time.sleep(0.01) or usual(*given))
    assert "booster" in kinds(fit(5))
    assert kinds(limited := fit(0.02)) == {"linear"} and "slower members left out" in " ".join(limited.notes_)
    assert "misses budget.latency" in " ".join(fit(1e-9).notes_)
