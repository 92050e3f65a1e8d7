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
    data = write([X.assign(row=range(900), answer=y == "yes"), y], tmp_path / "newer.csv")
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
