"""Real processes and a real MLflow store."""

import json
import socket
import time
from contextlib import closing

import mlflow
import numpy as np
import pandas as pd
import pytest

from autoens import load
from autoens.config.parse import compose
from autoens.events import SearchStarted
from autoens.tracking import Tracker

pytestmark = pytest.mark.usefixtures("kernels")
QUICK = ["budget.seconds=null", "budget.trials=3"]


@pytest.fixture(scope="module")
def sweep(command, make_table, tmp_path_factory):
    """Two parallel jobs on a store that does not exist yet, with 2,000 odd names in the config."""
    folder = tmp_path_factory.mktemp("sweep")
    X, y = make_table()
    unused = pd.DataFrame(0, X.index, [f"цена:[{number}]" for number in range(2000)])
    pd.concat([X, unused, y], axis=1).to_parquet(folder / "train.parquet")
    data = ["data.path=train.parquet", "data.target=outcome", f"data.drop=[{','.join(unused)}]"]
    launcher = ["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=S"]
    done = command(folder, *launcher, *data, *QUICK, "ensemble=blend,stack", "tracking.timeout=120")
    assert (done.returncode, done.stderr) == (0, "")
    assert "mlflow ui --backend-store-uri sqlite:///outputs/mlflow.db" in done.stdout
    return folder, mlflow.MlflowClient(f"sqlite:///{folder}/outputs/mlflow.db")


def read_metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.mark.parametrize(("job", "kind"), [(0, "blend"), (1, "stack")])
def test_each_job_is_a_run_with_a_child_for_each_trial(sweep, job, kind):
    folder, client = sweep
    metrics = read_metrics(folder / f"S/{job}")
    run = client.get_run(metrics["mlflow_run_id"])
    assert run.info.status == "FINISHED" and run.info.run_name == f"{kind} train"
    assert (run.data.params["ensemble.kind"], run.data.params["metric"]) == (kind, "roc_auc")
    assert run.data.params["data.drop"].startswith("[цена:[0], ")
    assert run.data.metrics["score"] == pytest.approx(metrics["estimate"])
    assert run.data.metrics["baseline_score"] == pytest.approx(metrics["baseline"])
    artifacts = {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    assert artifacts == {"leaderboard.csv", "oof.parquet", "config.yaml", "metrics.json"}

    experiment = client.get_experiment_by_name("autoens").experiment_id
    children = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{run.info.run_id}'")
    board = pd.read_csv(folder / f"S/{job}/leaderboard.csv", index_col="candidate")
    assert {child.info.run_name: child.data.metrics["score"] for child in children} == pytest.approx(
        dict(board.score)
    )
    weights = {child.info.run_name: child.data.metrics.get("weight") for child in children}
    assert {name: weight for name, weight in weights.items() if weight} == pytest.approx(metrics["weights"])


def test_the_logged_model_is_the_saved_one(sweep, make_table, monkeypatch):
    folder, client = sweep
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    X, _ = make_table(seed=1)
    scored = mlflow.pyfunc.load_model(read_metrics(folder / "S/1")["model_uri"]).predict(X)
    np.testing.assert_array_equal(
        scored[["proba_no", "proba_yes"]], load(folder / "S/1/model").predict_proba(X)
    )
    assert {file.name for file in folder.iterdir()} == {"S", "outputs", "train.parquet"}


@pytest.mark.timed
def test_the_whole_process_keeps_the_budget_on_a_fresh_store(command, tmp_path):
    started = time.monotonic()
    done = command(tmp_path, "experiment=multiclass", "budget.seconds=12", "hydra.run.dir=TIMED")
    assert done.returncode == 0 and time.monotonic() - started < 12 * 1.1
    assert read_metrics(tmp_path / "TIMED")["model_uri"]


def test_a_broken_store_does_not_cost_the_model(command, tmp_path):
    (tmp_path / "broken.db").write_text("not a database" * 100)
    done = command(tmp_path, "experiment=regression", *QUICK, "hydra.run.dir=RUN", "tracking.uri=broken.db")
    assert done.returncode == 0 and done.stderr.count("\n") == 1 and "MLflow did not log" in done.stderr
    assert load(tmp_path / "RUN/model").members and read_metrics(tmp_path / "RUN")["mlflow_run_id"] is None


def test_a_server_that_never_answers_does_not_cost_the_model(command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        tracking = [f"tracking.uri=http://127.0.0.1:{silent.getsockname()[1]}", "tracking.timeout=1"]
        done = command(tmp_path, "experiment=regression", *QUICK, "hydra.run.dir=RUN", *tracking)
    assert done.returncode == 0 and "no answer in 1 s" in done.stderr
    assert load(tmp_path / "RUN/model").members


def test_time_is_set_aside_until_the_store_is_open(tmp_path):
    with closing(
        Tracker(compose([f"tracking.uri={tmp_path}/runs.db"]).tracking, {}, "run", tmp_path)
    ) as tracker:
        tracker(SearchStarted("binary", "roc_auc", 10, 2, "hash"))
        assert tracker.backlog_seconds() > 0.7
    assert tracker.backlog_seconds() < 0.5
