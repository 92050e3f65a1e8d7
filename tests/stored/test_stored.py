"""The models and runs that earlier releases wrote still open. Mend the code, never these files."""

import json
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import autoens
from autoens import load
from autoens.cli.main import main
from autoens.explain import contributions
from autoens.learners import LEARNERS
from autoens.storing import Stored
from tests.stored.make import MODELS, RUNS, TRUST, answers, customers, makers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the rows hold a new level on purpose
FOLDERS = sorted(MODELS.iterdir())
ADD_ONE = "Add an entry to tests/stored/examples.yaml, and run: python -m tests.stored.make"
ONLY_BASES = {
    "Classifier",
    "Copies",
    "Engineered",
    "Ensemble",
    "Named",
    "Regressor",
    "TableEstimator",
    "TreeEstimator",
}
INSIDE_A_TREE_ESTIMATOR = {"Features"}  # whose state holds it without naming it


def manifests():
    return [json.loads((folder / "model.json").read_text(encoding="utf-8")) for folder in FOLDERS]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_model_predicts_as_it_did(folder):
    # Far more than another processor's rounding of float32, and far less than one member's part in a vote.
    pd.testing.assert_frame_equal(
        answers(folder), pd.read_csv(folder / "expected.csv"), check_dtype=False, rtol=1e-4, atol=2e-5
    )


def test_loading_alone_finds_every_stored_class():
    """In this process, other tests have imported them all."""
    script = f"import sys, autoens\nfor folder in sys.argv[1:]: autoens.load(folder, {TRUST})"
    subprocess.run([sys.executable, "-c", script, *FOLDERS], check=True)


def test_no_example_is_missing():
    assert [place.name for place in makers() if not place.exists()] == []


def test_every_kind_of_member_is_stored_for_every_task():
    summaries = [manifest["summary"] for manifest in manifests() if "summary" in manifest]
    stored = {(each["task"], member["kind"]) for each in summaries for member in each["members"]}
    wanted = {(task, kind) for task in ("binary", "multiclass", "regression") for kind in LEARNERS}
    assert not wanted - stored, ADD_ONE


def test_every_stored_class_has_an_example():
    package = Path(autoens.__file__).parent
    for file in package.rglob("*.py"):
        if "autoens.storing" in file.read_text(encoding="utf-8"):
            import_module(".".join(file.relative_to(package.parent).with_suffix("").parts))
    trees = manifests()
    for file in RUNS.glob("*/journal/*.npz"):
        with np.load(file) as entry:
            trees.append(json.loads(entry["tree"].tobytes()))
    stored = {entry["type"] for tree in trees for entry in tree["objects"]}
    assert not Stored.types.keys() - stored - ONLY_BASES - INSIDE_A_TREE_ESTIMATOR, ADD_ONE


def test_a_stored_model_is_explained_and_refitted(tmp_path):
    folder, newer = MODELS / "regression_layers", customers("regression", seed=3)
    model = load(folder)
    np.testing.assert_allclose(contributions(model, newer[:2]).sum(axis=1), model.predict(newer[:2]), 1e-4)
    newer.to_csv(tmp_path / "newer.csv", index=False)
    places = [f"model={folder}", f"data.path={tmp_path}/newer.csv", f"hydra.run.dir={tmp_path}/RUN"]
    assert main(["command=refit", *places, "tracking=none", "baseline=null", "budget.seconds=null"]) == 0
    assert load(tmp_path / "RUN/model").summary()["layers"] == model.summary()["layers"]


@pytest.fixture
def copy_of_run(tmp_path, monkeypatch):
    """The plan names its table by a relative path."""

    def copy(name):
        shutil.copytree(RUNS / name, tmp_path / "RUN")
        shutil.copy(RUNS / name / "train.csv", tmp_path)
        monkeypatch.chdir(tmp_path)

    return copy


def board(file):
    return pd.read_csv(file, index_col="candidate").sort_index()


def test_a_killed_run_resumes_and_fits_no_journalled_trial_again(copy_of_run):
    copy_of_run("killed")
    assert main(["resume=RUN"]) == 0
    resumed, unbroken = board("RUN/leaderboard.csv"), board("RUN/unbroken.csv")
    assert len(resumed) == len(unbroken) and load("RUN/model").members
    # A trial that was fitted again would have taken another time.
    assert resumed.seconds.isin(unbroken.seconds).sum() >= len(list(RUNS.glob("killed/journal/*.npz"))) == 3


def test_a_finished_plan_replays(copy_of_run):
    copy_of_run("finished")
    assert main(["replay=RUN", "hydra.run.dir=AGAIN"]) == 0
    replayed, first = board("AGAIN/leaderboard.csv"), board("RUN/leaderboard.csv")
    steps = json.loads(Path("RUN/plan.json").read_text())["steps"]
    assert set(replayed.index) == {step["candidate"]["name"] for step in steps}
    # Learners may improve from one release to the next, so the same settings give only a like score.
    np.testing.assert_allclose(replayed.score, first.score[replayed.index], rtol=0.1)
