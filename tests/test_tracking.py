"""Real processes and a real MLflow store."""

import json
import socket
import time
from contextlib import closing

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH

from autoens import AutoEnsembleRegressor, load, save
from autoens.cli.main import main
from autoens.config.parse import compose
from autoens.errors import ModelError
from autoens.events import SearchStarted
from autoens.tracking import Tracker

pytestmark = pytest.mark.usefixtures("kernels")
QUICK = ["budget.seconds=null", "budget.trials=3", "learners=booster", "search.prune=false"]


@pytest.fixture(scope="module")
def sweep(command, make_table, tmp_path_factory):
    """Two parallel jobs on a store that does not exist yet, with more odd names than a parameter holds."""
    folder = tmp_path_factory.mktemp("sweep")
    X, y = make_table()
    unused = pd.DataFrame(0, X.index, [f"цена:[{number}]{'я' * 200}" for number in range(40)])
    pd.concat([X, unused, y], axis=1).to_parquet(folder / "train.parquet")
    data = ["data.path=train.parquet", "data.target=outcome", f"data.drop=[{','.join(unused)}]"]
    launcher = ["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=S"]
    done = command(folder, *launcher, *data, *QUICK, "ensemble=blend,stack", "tracking.timeout=120")
    assert (done.returncode, done.stderr) == (0, "")
    assert "mlflow ui --backend-store-uri sqlite:///outputs/mlflow.db" in done.stdout
    return folder, mlflow.MlflowClient(f"sqlite:///{folder}/outputs/mlflow.db")


def read_metrics(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_a_logged_model_asks_for_autoens_from_where_it_was_installed(sweep):
    folder, _ = sweep
    lists = list(folder.glob("outputs/mlartifacts/**/requirements.txt"))
    assert len(lists) == 2 and all("autoens @ file://" in each.read_text() for each in lists)


def test_parallel_jobs_fit_each_candidate_once_between_them(sweep):
    folder, _ = sweep
    first, second = (
        pd.read_csv(folder / f"S/{job}/leaderboard.csv").set_index("candidate") for job in (0, 1)
    )
    assert first.seconds.equals(second.seconds[first.index])
    assert pd.read_csv(folder / "S/comparison.csv").against[1] == 0


@pytest.mark.parametrize(("job", "kind"), [(0, "blend"), (1, "stack")])
def test_each_job_is_a_run_with_a_child_for_each_trial(sweep, job, kind):
    folder, client = sweep
    metrics = read_metrics(folder / f"S/{job}")
    run = client.get_run(metrics["mlflow_run_id"])
    assert run.info.status == "FINISHED" and run.info.run_name == f"{kind} train"
    assert (run.data.params["ensemble.kind"], run.data.params["metric"]) == (kind, "roc_auc")
    dropped = run.data.params["data.drop"]
    assert dropped.startswith("[цена:[0]я") and len(dropped) == MAX_PARAM_VAL_LENGTH
    assert run.data.metrics["score"] == pytest.approx(metrics["estimate"])
    assert run.data.metrics["baseline_score"] == pytest.approx(metrics["baseline"])
    artifacts = {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    assert artifacts >= {"leaderboard.csv", "oof.parquet", "config.yaml", "metrics.json", "notes.txt"}
    assert "Left out 40 columns" in run.data.tags["mlflow.note.content"]

    experiment = client.get_experiment_by_name("autoens").experiment_id
    children = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{run.info.run_id}'")
    board = pd.read_csv(folder / f"S/{job}/leaderboard.csv", index_col="candidate")
    assert {child.info.run_name: child.data.metrics["score"] for child in children} == pytest.approx(
        dict(board.score.drop(["stack", "blend"], errors="ignore"))  # combiners are not trials
    )
    weights = {child.info.run_name: child.data.metrics.get("weight") for child in children}
    assert {name: weight for name, weight in weights.items() if weight} == pytest.approx(metrics["weights"])


def test_the_logged_model_is_the_saved_one(sweep, make_table, monkeypatch):
    folder, client = sweep
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    X, _ = make_table(seed=1)
    served = mlflow.pyfunc.load_model(read_metrics(folder / "S/1")["model_uri"])
    scored = served.predict(X)
    np.testing.assert_array_equal(
        scored[["proba_no", "proba_yes"]], load(folder / "S/1/model").predict_proba(X)
    )
    for request in (X.to_dict("records"), {name: cells.to_numpy() for name, cells in X.items()}):
        pd.testing.assert_frame_equal(served.predict(request), scored)
    assert {file.name for file in folder.iterdir()} == {"S", "outputs", "train.parquet"}


@pytest.mark.timed
def test_the_whole_process_keeps_the_budget_on_a_fresh_store(command, tmp_path):
    started = time.monotonic()
    done = command(tmp_path, "experiment=multiclass", "budget.seconds=12", "hydra.run.dir=TIMED")
    assert done.returncode == 0 and time.monotonic() - started < 12 * 1.1
    assert read_metrics(tmp_path / "TIMED")["model_uri"]


def fit_in_process(folder, capsys, *tracking):
    """Gives the one warning of a run whose model is saved, though it is not logged."""
    assert main(["data=diabetes", *QUICK, f"hydra.run.dir={folder}/RUN", *tracking]) == 0
    assert load(folder / "RUN/model").members and read_metrics(folder / "RUN")["mlflow_run_id"] is None
    (warning,) = capsys.readouterr().err.splitlines()
    assert "MLflow did not log" in warning
    return warning


def test_a_broken_store_does_not_cost_the_model(tmp_path, capsys):
    (tmp_path / "broken.db").write_text("not a database" * 100)
    assert "not a database" in fit_in_process(tmp_path, capsys, f"tracking.uri={tmp_path}/broken.db")


@pytest.mark.parametrize("listening", [True, False])
def test_a_server_that_is_silent_or_down_does_not_cost_the_model(tmp_path, capsys, listening):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
        tracking = f"tracking.uri=http://127.0.0.1:{server.getsockname()[1]}"
        warning = fit_in_process(tmp_path, capsys, tracking, f"tracking.timeout={0.5 if listening else 120}")
    assert ("no answer in 0.5 s" if listening else "refused") in warning


def test_mlflow_loads_your_own_estimator_only_with_trust(make_table, tmp_path, monkeypatch):
    own = "learners.own={kind: sklearn, estimator: sklearn.linear_model.Ridge}"
    overrides = ["learners=booster", "learners.booster=null", own, "baseline=null"]
    X, y = make_table("regression")
    save(fitted := AutoEnsembleRegressor(None, trials=1, overrides=overrides).fit(X, y), tmp_path / "model")
    flavour = {"loader_module": "autoens.tracking.pyfunc", "pip_requirements": []}
    mlflow.pyfunc.save_model(tmp_path / "logged", data_path=tmp_path / "model", **flavour)
    with pytest.raises(ModelError, match=r"Ridge.*AUTOENS_TRUST"):
        mlflow.pyfunc.load_model(tmp_path / "logged")
    monkeypatch.setenv("AUTOENS_TRUST", "numpy, sklearn.linear_model")
    scored = mlflow.pyfunc.load_model(tmp_path / "logged").predict(X)
    np.testing.assert_array_equal(scored, np.c_[fitted.predict(X), fitted.predict_interval(X)])


def test_time_is_set_aside_until_the_store_is_open(tmp_path):
    with closing(
        Tracker(compose([f"tracking.uri={tmp_path}/runs.db"]).tracking, {}, "run", tmp_path)
    ) as tracker:
        tracker(SearchStarted("binary", "roc_auc", 10, 2, "hash"))
        assert tracker.backlog_seconds() > 0.7
    assert tracker.backlog_seconds() < 0.5
