"""The command line, with tracking off. `test_tracking.py` turns it on."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from sklearn.metrics import roc_auc_score

from autoens import load
from autoens.cli.main import main

QUICK = ["budget.seconds=null", "budget.trials=2"]
CHURN = ["data.path=train (1), é.csv", "data.target=outcome"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, make_table):
    """Calls the command in this process, in a folder that holds a training file and a test file."""
    monkeypatch.chdir(tmp_path)
    for name, seed in (("train (1), é.csv", 0), ("test.csv", 1)):
        X, y = make_table(seed=seed)
        X.assign(outcome=y, customer=[f"{row:05}" for row in X.index], leak=y).to_csv(name, index=False)

    def call(*arguments):
        status = main(["tracking=none", *arguments])
        return status, *capsys.readouterr()

    return call


def test_fit_then_predict(run):
    options = ["data.id=customer", "data.drop=[leak]", "data.test_path=test.csv", "hydra.run.dir=RUN"]
    status, out, err = run(*CHURN, *QUICK, *options)
    assert (status, err) == (0, "")
    assert "\x1b" not in out and "Plain LightGBM" in out and "positive class 'yes' (data.positive)" in out
    files = {"model", "leaderboard.csv", "oof.parquet", "metrics.json", "config.yaml"}
    files |= {"plan.json", "report.html", "importance.csv"}
    assert {file.name for file in Path("RUN").iterdir()} == files

    metrics, oof = json.loads(Path("RUN/metrics.json").read_text()), pd.read_parquet("RUN/oof.parquet")
    assert metrics["interval"][0] < metrics["estimate"] < metrics["interval"][1] < 1
    uncorrected = metrics["estimate"] - metrics["selection_correction"]
    assert uncorrected == pytest.approx(roc_auc_score(oof.target, oof.proba_yes))
    assert oof.target.tolist() == pd.read_csv("train (1), é.csv").outcome.tolist()
    board = pd.read_csv("RUN/leaderboard.csv", index_col="candidate")
    assert board.score["baseline"] == pytest.approx(metrics["baseline"])
    assert board.weight.sum() == pytest.approx(1)

    test = pd.read_csv("test.csv", dtype={"customer": str})
    test.drop(columns=["outcome", "leak"]).to_csv("new.csv", index=False)
    assert run("command=predict", "model=RUN/model", "data.path=new.csv", "output=scored.csv")[0] == 0
    scored = pd.read_csv("scored.csv", dtype={"customer": str})
    assert list(scored) == ["customer", "prediction", "proba_no", "proba_yes"]
    assert scored.customer.equals(test.customer)
    assert metrics["test"] == pytest.approx(roc_auc_score(test.outcome, scored.proba_yes))
    np.testing.assert_allclose(load("RUN/model").predict_proba(test), scored.filter(like="proba_"))
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("experiment", "metric", "bounds"),
    [
        ("tabular", "roc_auc", (0.98, 1)),
        ("multiclass", "log_loss", (0, 0.2)),
        ("regression", "rmse", (50, 60)),
    ],
)
def test_the_shipped_experiments(run, experiment, metric, bounds):
    assert run(f"experiment={experiment}", *QUICK, "baseline=null", "hydra.run.dir=RUN")[0] == 0
    metrics = json.loads(Path("RUN/metrics.json").read_text())
    assert metrics["metric"] == metric and bounds[0] < metrics["estimate"] < bounds[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "data.path=train.csv"),
        (["data.path=nowhere.csv", "data.target=y"], "nowhere.csv"),
        (["data.path=empty.csv", "data.target=y"], "empty.csv"),
        (["data.path=same.csv", "data.target=y"], "only one class"),
        ([CHURN[0], "data.target=outcom"], "Did you mean 'outcome'?"),
        ([*CHURN, "data.test_path=same.csv"], "data.test_path"),
        ([*CHURN, "data.drop=leak", "data.test_path=yes.csv"], "roc_auc needs more than one value"),
        ([*CHURN, "ensemble.kind=stack"], "ensemble=stack"),
        ([*CHURN, "hydra.sweep.dir=S"], "writes to hydra.run.dir"),
        (["-m", *CHURN, "seed=0,1", "hydra.run.dir=RUN"], "writes to hydra.sweep.dir"),
        ([*CHURN, "metric=rmse"], "for a binary task"),
        ([*CHURN, "budget.second=5"], "Did you mean 'seconds'?"),
        ([*CHURN, "output=x.csv"], "command=predict"),
        ([*CHURN, "hydra.run.dir=same.csv/run"], "same.csv"),
        (["-m", "experiment=tabular,tabulr"], "Did you mean 'tabular'?"),
        (["-cd", "nowhere"], "nowhere"),
        (["resume=nowhere"], "has no plan.json"),
        (["replay=.", *CHURN], "has no plan.json"),
        (["resume=A", "replay=B"], "not both"),
        (["-m", "resume=A,B"], "one run"),
        ([*CHURN, "budget.memory=20MB"], "budget.memory is 0.02 GB"),
        (["learners.x=" + "{a:" * 2000 + "1" + "}" * 2000], "nested too deeply"),
        (["data.path=sklearn:digit", "data.target=target"], "Did you mean 'digits'?"),
        (["command=predict", "data.path=test.csv", "output=x.csv"], "needs model="),
        (["command=predict", "model=.", "data.path=test.csv", "output=x.csv"], "not a model folder"),
        (["command=predict", "model=.", "data.path=test.csv", "output=./test.csv"], "would overwrite"),
    ],
)
def test_bad_input_gets_one_line(run, arguments, message):
    Path("empty.csv").write_text("x,y\n")
    Path("same.csv").write_text("x,y\n1,a\n2,a\n3,a\n")
    pd.read_csv("test.csv").query("outcome == 'yes'").to_csv("yes.csv", index=False)
    status, _, err = run(*arguments)
    assert status == 1 and message in err and err.count("\n") == 1
    assert not list(Path().rglob("plan.json"))


def test_a_run_never_takes_the_folder_of_another(run):
    arguments = [*CHURN, *QUICK, "hydra.run.dir=RUN"]
    with FileLock("RUN/.lock"):
        assert "Another run" in run(*arguments)[2]
    assert run(*arguments)[0] == 0
    before = {file: file.read_bytes() for file in Path("RUN").rglob("*.*")}
    assert "model already exists" in run(*arguments, "seed=1")[2]
    assert {file: file.read_bytes() for file in Path("RUN").rglob("*.*")} == before


def test_a_run_overwrites_no_file_of_the_users(run):
    Path("config.yaml").write_text("mine")
    assert "config.yaml already exists" in run(*CHURN, *QUICK, "hydra.run.dir=.")[2]
    assert Path("config.yaml").read_text() == "mine"


def test_jobs_do_not_score_into_one_file(run):
    assert run(*CHURN, *QUICK, "hydra.run.dir=RUN")[0] == 0
    Path("other.csv").write_text(Path("test.csv").read_text())
    scoring = ["command=predict", "model=RUN/model", "data.path=test.csv,other.csv", "output=scored.csv"]
    status, _, err = run("-m", *scoring)
    assert status == 1 and "cannot be swept" in err and not Path("scored.csv").exists()


def test_one_bad_job_does_not_stop_a_sweep(run):
    status, _, err = run("-m", "experiment=regression", "metric=roc_auc,mae", *QUICK, "hydra.sweep.dir=S")
    assert status == 1 and err.startswith("error: job 0: metric") and err.count("\n") == 1
    assert json.loads(Path("S/1/metrics.json").read_text())["metric"] == "mae"


@pytest.mark.parametrize("swept", [[], ["seed=0,1"]])
def test_an_experiment_file_can_make_a_sweep(run, swept):
    Path("my_conf/experiment").mkdir(parents=True)
    Path("my_conf/experiment/mine.yaml").write_text("# @package _global_\nhydra: {mode: MULTIRUN}")
    errors = run("-cd", "my_conf", "experiment=mine", *swept)[2].splitlines()
    assert [line[:13] for line in errors] == ["error: job 0:", "error: job 1:"][: 1 + len(swept)]


@pytest.mark.parametrize("arguments", [["--help"], []])
def test_help_fits_a_screen_and_starts_with_examples(arguments, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) < 80 and lines[1].startswith("  autoens data.path=")


def test_a_typo_is_refused_before_the_slow_imports(tmp_path):
    script = "import sys; from autoens.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    process = [sys.executable, "-c", script, "learners.booster.num_leafs=8"]
    done = subprocess.run(process, cwd=tmp_path, capture_output=True, text=True)
    assert "Did you mean 'num_leaves'?" in done.stderr and "numpy" not in done.stdout.split()


def test_a_sweep_beats_the_users_experiment(run):
    Path("my_conf/experiment").mkdir(parents=True)
    Path("my_conf/experiment/mine.yaml").write_text(
        "# @package _global_\ndefaults: [tabular, _self_]\n"
        "ensemble: {kind: stack}\nlearners: {'[b]': {kind: knn}}"
    )
    status, out, _ = run(
        "-m", "-cd", "my_conf", "experiment=mine", "ensemble=blend,stack", *QUICK, "hydra.sweep.dir=S"
    )
    assert status == 0 and "[b]_1" in out
    assert [type(load(f"S/{job}/model").combiner).__name__ for job in (0, 1)] == ["Blend", "Stack"]
