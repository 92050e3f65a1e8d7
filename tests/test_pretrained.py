"""Trained models as members of a run."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from autoens import AutoEnsembleClassifier, AutoEnsembleRegressor, BoosterClassifier, load, save
from autoens.cli.main import main
from autoens.errors import AutoensError

_points, _blob = make_blobs(1200, centers=[[0, 0], [0, 6], [6, 0], [6, 6]], random_state=0)
X, y = pd.DataFrame(_points, columns=["east", "north"]), np.array(list("dcba"))[_blob]
OLD, NEW, TEST = np.arange(1200).reshape(3, -1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pretrained")


@pytest.fixture(scope="module")
def run(folder):
    """Fits a run on some rows, with these lines as its experiment."""
    (folder / "experiment").mkdir()

    def fitted(lines, rows=NEW, target=y, columns=X, estimator=AutoEnsembleClassifier):
        (folder / "experiment/mine.yaml").write_text(f"# @package _global_\nbaseline: null\n{lines}")
        model = estimator(None, trials=3, overrides=["experiment=mine"], config_dir=folder)
        return model.fit(columns.iloc[rows], target[rows])

    return fitted


@pytest.fixture(scope="module")
def models(folder, run):
    for classes in ("abcd", "ab", "bcd"):
        save(run("learners: {linear: {search: {}}}", OLD[np.isin(y[OLD], list(classes))]), folder / classes)
    cd = OLD[np.isin(y[OLD], ["c", "d"])]
    save(BoosterClassifier(n_estimators=20).fit(X.iloc[cd], y[cd]), folder / "cd")
    return {name: f"{{kind: pretrained, model: {folder / name}}}" for name in ("abcd", "ab", "bcd", "cd")}


def test_the_new_folder_holds_the_model_once_and_reads_columns_by_name(run, models, folder, tmp_path):
    shuffled = X.assign(extra=X.east * 2)[["north", "extra", "east"]]
    new = run(f"learners: {{old: {models['abcd']}}}\ndecision: {{calibrate: false}}", columns=shuffled)
    expected = load(folder / "abcd").predict_proba(X.iloc[TEST])
    save(new, tmp_path / "new")
    stored = json.loads((tmp_path / "new/model.json").read_text())
    assert [each["type"] for each in stored["objects"]].count("Model") == 2
    (folder / "abcd").rename(folder / "away")
    try:
        np.testing.assert_allclose(load(tmp_path / "new").predict_proba(shuffled.iloc[TEST]), expected)
    finally:
        (folder / "away").rename(folder / "abcd")


@pytest.mark.parametrize(
    "learners",
    ["{{one: {ab}, two: {cd}}}", "{{both: {{kind: stacking, of: [{ab}, {bcd}]}}}}"],
    ids=["disjoint and listed", "overlapping and stacked"],
)
def test_specialists_become_one_complete_classifier(run, models, learners, tmp_path):
    save(run(f"learners: {learners.format(**models)}"), tmp_path / "new")
    assert (load(tmp_path / "new").predict(X.iloc[TEST]) == y[TEST]).mean() > 0.97


def test_a_stack_of_specialists_calls_no_class_impossible(run, models):
    noisy = np.where(np.arange(len(y)) % 20, y, np.roll(y, 1))
    stack = run(f"learners: {{one: {models['ab']}}}", target=noisy)
    assert stack.leaderboard_.score.item() < 0.4  # log loss; a single zero would add 0.09


def test_a_class_that_the_run_lacks_is_conditioned_away(run, models):
    rows = NEW[y[NEW] != "a"]
    proba = run(f"learners: {{old: {models['abcd']}}}", rows).predict_proba(X.iloc[rows])
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    assert (np.array(list("bcd"))[proba.argmax(axis=1)] == y[rows]).mean() > 0.97


@pytest.mark.parametrize(
    ("learner", "change", "message"),
    [
        ("{abcd}", {"rows": OLD}, "learners.old.model: .* was trained on rows"),
        ("{cd}", {"rows": OLD}, "was trained on rows"),
        ("{abcd}", {"columns": X[["east"]]}, "north"),
        ("{abcd}", {"target": X.east.to_numpy(), "estimator": AutoEnsembleRegressor}, "predicts classes"),
        ("{abcd}", {"target": np.char.add(y, "x")}, "none of the target's classes"),
        ("{{kind: voting, of: [{ab}, linear]}}", {}, "old.of.pretrained.model knows only some"),
        ("{{kind: pretrained, model: nowhere}}", {}, "learners.old.model: nowhere is not a model folder"),
        ("{{kind: pretrained}}", {}, "learners.old.model must be"),
    ],
)
def test_an_unfit_model_is_refused_before_training(run, models, learner, change, message):
    with pytest.raises(AutoensError, match=message):
        run(f"learners: {{old: {learner.format(**models)}}}", **change)


def test_a_model_comes_from_mlflow(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, rows in ("old", OLD), ("new", NEW):
        X.assign(kind=y).iloc[rows].to_csv(f"{name}.csv", index=False)
    quick = ["data.target=kind", "budget.seconds=null", "budget.trials=1", "baseline=null"]
    assert main(["data.path=old.csv", *quick, "hydra.run.dir=OLD"]) == 0
    logged = json.loads(Path("OLD/metrics.json").read_text())
    quick += [
        "experiment=pretrained",
        "data.path=new.csv",
        "tracking=none",
        "learners.booster=null",
        "learners.linear=null",
    ]
    for number, uri in enumerate([logged["model_uri"], f"runs:/{logged['mlflow_run_id']}/model"]):
        assert main([*quick, f"learners.old.model={uri}", f"hydra.run.dir={number}"]) == 0
        assert load(f"{number}/model").weights == {"old_1": 1}
    assert main([*quick, "learners.old.model=models:/absent/1"]) == 1
    assert "could not fetch models:/absent/1" in capsys.readouterr().err
