"""Signals, a full disk, others' learners, resume and replay."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from autoens import AutoEnsembleClassifier, load, save
from autoens.automl.problem import problem_from_arrays
from autoens.cli.main import main
from autoens.config.parse import compose
from autoens.ensemble.crossfit import CrossFitter, Limits
from autoens.ensemble.member import Candidate
from autoens.execution.memory import memory_free, memory_in_use
from autoens.execution.threads import open_threads

pytestmark = pytest.mark.usefixtures("kernels")
DATA = ["data.path=train.csv", "data.target=outcome", "tracking=none", "hydra.run.dir=RUN"]
QUICK = [*DATA, "budget.seconds=null", "budget.trials=2"]
FAULTY = """
import ctypes, os, pathlib, time
from sklearn.dummy import DummyClassifier

class Sleeps(DummyClassifier):
    def fit(self, X, y):
        pathlib.Path('sleeper.pid').write_text(str(os.getpid()))
        time.sleep(60)

class Exits(DummyClassifier):
    def fit(self, X, y):
        os._exit(0)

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


def test_the_model_goes_elsewhere_when_the_runs_folder_cannot_take_it(rows, monkeypatch, capsys):
    def save_unless_in_the_run(model, folder):
        if "RUN" in folder.parts:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(model, folder)

    monkeypatch.setattr("autoens.cli.results.save", save_unless_in_the_run)
    monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
    assert main(QUICK) == 0
    (spare,) = Path().glob("autoens-*-model")
    assert load(spare).members and spare.name in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["Crashes", "Exits"])
def test_a_learner_that_ends_its_process_costs_only_its_candidate(rows, monkeypatch, fault):
    Path("faulty.py").write_text(FAULTY)
    monkeypatch.syspath_prepend(Path.cwd())
    assert (
        main([*QUICK, "learners=booster", f"learners.own={{kind: sklearn, estimator: faulty.{fault}}}"]) == 0
    )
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


def wait_until(holds):
    for _ in range(1200):
        if holds():
            return
        time.sleep(0.05)
    pytest.fail("It did not happen within a minute.")


def test_ctrl_c_logs_the_best_model_so_far(rows):
    command = [sys.executable, "-m", "autoens", *DATA[:2], "hydra.run.dir=RUN", "budget.seconds=600"]
    with subprocess.Popen([*command, "budget.trials=9999"], start_new_session=True) as process:
        wait_until(lambda: len(list(Path("RUN/journal").glob("*.npz"))) > 1)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == 130
    assert load("RUN/model").members and json.loads(Path("RUN/metrics.json").read_text())["model_uri"]


def test_a_killed_run_leaves_no_process_and_resumes_with_its_finished_fits(rows, capsys):
    Path("faulty.py").write_text(FAULTY)
    learners = ["learners=booster", "learners.own={kind: sklearn, estimator: faulty.Sleeps}", "n_jobs=2"]
    with subprocess.Popen(
        [sys.executable, "-m", "autoens", *DATA, *learners, "budget.seconds=600"]
    ) as process:
        wait_until(lambda: len(list(Path("RUN/journal").glob("*.npz"))) > 2)
        wait_until(lambda: Path("sleeper.pid").exists() and Path("sleeper.pid").read_text())
        sleeper = psutil.Process(int(Path("sleeper.pid").read_text()))
        process.kill()
    with suppress(psutil.NoSuchProcess):
        wait_until(lambda: sleeper.status() == psutil.STATUS_ZOMBIE)
    journalled = len(list(Path("RUN/journal").glob("*.npz")))
    assert main(["resume=RUN", "learners.own=null", "budget.trials=1"]) == 0
    assert f"reusing {journalled} finished trials" in capsys.readouterr().out
    assert len(pd.read_csv("RUN/leaderboard.csv")) == journalled and load("RUN/model").members


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "held"),
    [
        ("0::/job/step", "job", "memory.max", "anon"),
        ("4:memory:/job", "memory/job", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_containers_limit_is_the_default_for_memory(tmp_path, membership, folder, limit, held):
    for name, text in {
        "proc/self/cgroup": membership,
        f"sys/fs/cgroup/{folder}/{limit}": "3000",
        f"sys/fs/cgroup/{folder}/memory.stat": f"file 500\n{held} 1000",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory_free(tmp_path) == 2000


@pytest.mark.timed
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_learner_that_sleeps_is_timed_out_even_when_listed_first(rows, monkeypatch, n_jobs):
    Path("faulty.py").write_text(FAULTY)
    monkeypatch.syspath_prepend(Path.cwd())
    own = "learners.booster=null", "learners.own={kind: sklearn, estimator: faulty.Sleeps}"
    learners, started = ["learners=booster", *own, "learners.last.kind=linear"], time.monotonic()
    assert main([*DATA, *learners, "budget.seconds=5", f"n_jobs={n_jobs}"]) == 0
    assert time.monotonic() - started < 5 + 1
    assert pd.read_csv("RUN/leaderboard.csv", index_col="candidate").status["own_1"] == "timed out"


@pytest.mark.parametrize("kind", ["booster", "mlp", "kernel", "extra_trees"])
def test_a_fit_that_the_clock_stopped_replays_exactly(make_table, kind):
    settings = compose(["validation.folds=2"])
    problem = problem_from_arrays(
        *make_table("regression", 4000), None, "regression", settings, lambda _: None
    )
    params = {"n_estimators": 5000} if kind in ("booster", "extra_trees") else {}
    with open_threads(2) as workers:
        fit = partial(
            CrossFitter(problem.data, problem.metric.loss, workers), Candidate(kind, kind, params, 0)
        )
        first = fit(Limits(fold_seconds=0.02, required=True))
        assert first.cut_short
        np.testing.assert_array_equal(fit(Limits(replay=first.readings)).predictions, first.predictions)


def test_many_classes_under_a_memory_cap_shed_candidates():
    X, y = np.random.default_rng(0).normal(size=(4000, 3)), np.arange(4000) % 200
    variants = f"learners.near={{kind: knn, each: {{n_neighbors: {list(range(5, 55))}}}, search: {{}}}}"
    cap = f"budget.memory={memory_in_use() + 200_000_000}"
    overrides = ["learners=booster", "learners.booster=null", variants, "baseline=null", cap]
    model = AutoEnsembleClassifier(None, trials=50, overrides=overrides).fit(X, y)
    assert any("budget.memory" in note for note in model.notes_)
    assert model.predict_proba(X[:5]).shape == (5, 200)
