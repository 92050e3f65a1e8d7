"""One model, on awkward columns, through every interface: Python, the command line and MLflow's servers."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from urllib.error import HTTPError

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from autoens import load
from autoens.cli.main import main

QUICK = ["budget.seconds=null", "budget.trials=2", "learners=booster", "baseline=null"]
THRESHOLD = 0.055


def export(rows, seed):
    """As text: ids and codes with zeros in front, integers with blanks, decimal commas and dates."""
    rng = np.random.default_rng(seed)
    visits, code = rng.integers(0, 30, rows), rng.choice(["007", "07", "7"], rows)
    spend, day = rng.integers(900, 3000, rows), rng.integers(0, 700, rows)
    signal = visits / 8 + (code == "07") * 2 + spend / 700 + day / 250 + rng.logistic(size=rows)
    return pd.DataFrame(
        {
            "customer": [f"{seed}{number:05}" for number in range(rows)],
            "visits": pd.Series(visits).astype(str).mask(rng.random(rows) < 0.2),
            "code": code,
            "spend": [f"{each:,}".replace(",", ".") + ",50" * (each < 1500) for each in spend.tolist()],
            "joined": (np.datetime64("2023-01-01") + day).astype(str),
            "churn": np.where(signal > 10, "yes", "no"),
        }
    )


def run(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


@contextmanager
def serving(*arguments, folder):
    """One of MLflow's servers, on loopback. Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", *arguments, "--host", "127.0.0.1", "--port", str(port)]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    environment = os.environ | {"PATH": path, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = subprocess.Popen(
        [*command, "--workers", "1"], cwd=folder, env=environment, start_new_session=True
    )
    try:
        for _ in range(1200):
            with socket.socket() as probe:
                if server.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serving")
    export(1500, 0).to_csv(folder / "train.csv", index=False)
    export(400, 1).assign(customer=lambda new: "0" + new.customer).to_csv(folder / "new.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def tracked(folder):
    """A run that is logged to a tracking server, and whose model is then registered."""
    with serving("server", "--backend-store-uri", "sqlite:///server.db", folder=folder) as address:
        data = [f"data.path={folder}/train.csv", "data.target=churn", "data.id=customer"]
        tracking = [f"tracking.uri={address}", "tracking.timeout=120", f"hydra.run.dir={folder}/RUN"]
        run(*data, *QUICK, *tracking, f"decision.threshold={THRESHOLD}")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", address)
            uri = json.loads((folder / "RUN/metrics.json").read_text())["model_uri"]
            mlflow.register_model(uri, "churn")
            yield address


@pytest.fixture(scope="module")
def scored(folder, tracked):
    run(
        "command=predict",
        f"model={folder}/RUN/model",
        f"data.path={folder}/new.csv",
        f"output={folder}/s.parquet",
    )
    return pd.read_parquet(folder / "s.parquet")


@pytest.fixture(scope="module")
def new(folder):
    return pd.read_csv(folder / "new.csv", dtype=str)


@pytest.fixture(scope="module")
def post(folder, tracked):
    with serving(
        "models", "serve", "-m", "models:/churn/1", "--env-manager", "local", folder=folder
    ) as address:

        def send(body):
            kind, text = (
                ("text/csv", body) if isinstance(body, str) else ("application/json", json.dumps(body))
            )
            request = urllib.request.Request(f"{address}/invocations", text.encode(), {"Content-Type": kind})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
                return pd.DataFrame(json.load(answer)["predictions"])

        yield send


def test_the_scored_file_follows_the_threshold_and_python_agrees(folder, scored, new):
    assert list(scored) == ["customer", "prediction", "proba_no", "proba_yes"]
    assert scored.customer.tolist() == new.customer.tolist()
    for table in (scored, pd.read_parquet(folder / "RUN/oof.parquet")):
        assert (table.prediction == "yes").equals(table.proba_yes >= THRESHOLD)
    assert scored.proba_yes.between(THRESHOLD, 0.5).any()
    pd.testing.assert_frame_equal(load(folder / "RUN/model").predict_frame(new), scored)


def test_the_registered_model_scores_as_the_command_does(tracked, scored, new):
    pd.testing.assert_frame_equal(mlflow.pyfunc.load_model("models:/churn/1").predict(new), scored)


def test_the_command_takes_a_registered_model(folder, tracked, scored, tmp_path):
    files = f"data.path={folder}/new.csv", f"output={tmp_path}/s.parquet"
    run("command=predict", "model=models:/churn/1", f"tracking.uri={tracked}", *files)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "s.parquet"), scored)


def test_the_model_holds_no_address_and_no_path(folder, tracked):
    manifest = (folder / "RUN/model/model.json").read_text()
    assert "127.0.0.1" not in manifest and str(folder) not in manifest


@pytest.mark.parametrize("form", ["csv", "dataframe_records", "dataframe_split", "instances", "inputs"])
@pytest.mark.parametrize("count", [1, 400])
def test_a_request_is_answered_as_the_command_would(post, scored, new, form, count):
    rows = new.visits.isna().sort_values(ascending=False, kind="stable").index[:count]  # blanks first
    typed = new.loc[rows].astype({"visits": "Int64"})
    orient = "split" if form == "dataframe_split" else "records"
    body = typed.to_csv(index=False) if form == "csv" else {form: json.loads(typed.to_json(orient=orient))}
    pd.testing.assert_frame_equal(post(body), scored.loc[rows].reset_index(drop=True), rtol=1e-9)


def test_a_request_may_lack_the_ids_but_not_a_feature(post, scored, new):
    answer = post(new.drop(columns="customer").to_csv(index=False))
    pd.testing.assert_frame_equal(answer, scored.drop(columns="customer"))
    with pytest.raises(HTTPError) as refusal:
        post(new.drop(columns="code").to_csv(index=False))
    assert refusal.value.code == 400 and "no column 'code'" in refusal.value.read().decode()


def test_a_long_file_is_scored_in_chunks_and_its_drift_told_once(folder, scored, new, capsys):
    long = pd.concat([new] * 150, ignore_index=True)
    long.loc[400:, "code"] = "new code"
    long.to_csv(folder / "long.csv", index=False)
    run(
        "command=predict",
        f"model={folder}/RUN/model",
        f"data.path={folder}/long.csv",
        f"output={folder}/l.csv",
    )
    written, told = pd.read_csv(folder / "l.csv", dtype={"customer": str}), capsys.readouterr()
    pd.testing.assert_frame_equal(written[:400], scored)
    pd.testing.assert_frame_equal(
        written[-400:].reset_index(drop=True), written[400:800].reset_index(drop=True)
    )
    assert told.out.count("'code' has 59,600 rows of a level not seen") == told.err.count("Drift") == 1
    with pytest.warns(UserWarning, match="Drift in column 'visits'.*times larger"):
        load(folder / "RUN/model").predict(new.assign(visits=new.visits + "00"))


@pytest.mark.parametrize("threshold", [None, 0.4])
def test_evaluate_agrees_with_scikit_learn(folder, scored, new, tmp_path, capsys, threshold):
    new.assign(churn=new.churn.mask(new.index < 7)).to_csv(tmp_path / "known.csv", index=False)
    files = f"model={folder}/RUN/model", f"data.path={tmp_path}/known.csv", f"output={tmp_path}/scores.json"
    run("command=evaluate", *files, f"decision.threshold={threshold or 'null'}")
    results, told = json.loads((tmp_path / "scores.json").read_text()), capsys.readouterr()
    y, chance = new.churn[7:] == "yes", scored.proba_yes[7:]
    decided = chance >= (threshold or THRESHOLD)
    assert results["interval"][0] < results["estimate"] == pytest.approx(metrics.roc_auc_score(y, chance))
    assert results["others"]["f1"] == pytest.approx(metrics.f1_score(y, decided))
    assert f"precision {metrics.precision_score(y, decided):.3f}" in told.out
    assert "Left out 7 rows" in told.out and "in line with the estimate" in told.out and told.err == ""


def test_evaluate_notices_a_worse_score_and_the_training_rows(folder, tracked, new, tmp_path, capsys):
    new.assign(churn=new.churn.to_numpy()[::-1]).to_csv(tmp_path / "changed.csv", index=False)
    run("command=evaluate", f"model={folder}/RUN/model", f"data.path={tmp_path}/changed.csv")
    assert "worse than the estimate" in capsys.readouterr().out
    run("command=evaluate", f"model={folder}/RUN/model", f"data.path={folder}/train.csv")
    assert "trained on many of these rows" in capsys.readouterr().err
