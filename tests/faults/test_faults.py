"""Signals, a full disk, others' learners, resume and replay."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from autoens import load
from autoens.cli.main import main

pytestmark = pytest.mark.usefixtures("kernels")
DATA = ["data.path=train.csv", "data.target=outcome", "tracking=none", "hydra.run.dir=RUN"]
QUICK = [*DATA, "budget.seconds=null", "budget.trials=2"]
FAULTY = """
import ctypes, time
from sklearn.dummy import DummyClassifier

class Sleeps(DummyClassifier):
    def fit(self, X, y):
        time.sleep(60)

class Crashes(DummyClassifier):
    def fit(self, X, y):
        ctypes.string_at(0)
"""


@pytest.fixture
def rows(tmp_path, monkeypatch, make_table):
    monkeypatch.chdir(tmp_path)
    X, y = make_table()
    X.assign(outcome=y).to_csv("train.csv", index=False)
    return X


def assert_same_model(first, second, rows):
    np.testing.assert_array_equal(*(load(f"{run}/model").predict_proba(rows) for run in (first, second)))


def test_a_timed_run_replays_exactly_on_other_threads(rows):
    assert main([*DATA, "budget.seconds=2", "ensemble=stack", "collapse=true", "n_jobs=2"]) == 0
    assert main(["replay=RUN", "budget.seconds=null", "n_jobs=1", "hydra.run.dir=AGAIN"]) == 0
    assert_same_model("RUN", "AGAIN", rows)


def test_a_full_disk_leaves_no_half_model_and_the_run_resumes_on_the_same_data_only(rows, capsys):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, usual[1]))
    try:
        status = main(QUICK)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert status == 1 and "resume=RUN" in capsys.readouterr().err
    assert not list(Path("RUN").glob("*model*"))
    pd.read_csv("train.csv")[1:].to_csv("other.csv", index=False)
    assert main(["resume=RUN", "data.path=other.csv"]) == 1 and "hash" in capsys.readouterr().err
    assert main(["resume=RUN"]) == 0 and load("RUN/model").members


def test_a_learner_that_segfaults_costs_only_its_candidate(rows, monkeypatch):
    Path("faulty.py").write_text(FAULTY)
    monkeypatch.syspath_prepend(Path.cwd())
    assert main([*QUICK, "learners=booster", "learners.own={kind: sklearn, estimator: faulty.Crashes}"]) == 0
    board = pd.read_csv("RUN/leaderboard.csv", index_col="candidate")
    assert "crashed" in board.detail["own_1"] and board.weight["booster_1"] == 1


def test_sigterm_keeps_the_model_though_a_learner_hangs_and_the_console_is_gone(rows):
    Path("faulty.py").write_text(FAULTY)
    learners = ["learners=booster", "learners.own={kind: sklearn, estimator: faulty.Sleeps}"]
    command = [sys.executable, "-m", "autoens", *DATA, *learners, "budget.seconds=600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        next(line for line in process.stdout if b"booster_" in line)
        process.stdout.close()
        os.killpg(process.pid, signal.SIGTERM)
        assert process.wait(30) == 130
    assert load("RUN/model").members and Path("RUN/metrics.json").exists() and Path("RUN/journal").exists()
