"""Runs on a real cluster of processes, with threads as the oracle."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest.mock import Mock

import dask
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

from autoens import AutoEnsembleClassifier, load, save
from autoens.automl.executing import open_executor
from autoens.automl.problem import problem_from_arrays
from autoens.automl.training import train
from autoens.cli.main import main
from autoens.config.parse import compose
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFitter, Limits
from autoens.ensemble.member import Candidate
from autoens.errors import ConfigError
from autoens.events import TrialFinished
from autoens.execution import ClusterLost, open_threads
from autoens.search import Journal
from autoens.storing import pack

pytestmark = [pytest.mark.usefixtures("kernels")]
QUICK = ["budget.seconds=null", "budget.trials=6", "validation.folds=3", "learners=booster", "baseline=null"]
QUICK += ["learners.booster.n_estimators=30", "search.batch=2"]
SLEEPER = """
import os, pathlib, time
from sklearn.dummy import DummyClassifier

class Sleeps(DummyClassifier):
    def fit(self, X, y):
        pathlib.Path(__file__).with_suffix(".pid").write_text(str(os.getpid()))
        time.sleep(60)
"""


def start_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=100,
    )


@pytest.fixture(scope="module")
def users():
    """The client of a user's own cluster, with Dask's defaults."""
    environment = os.environ.copy()
    with start_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client
        with dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):  # the scheduler may be gone
            cluster.close()
    os.environ.clear()
    os.environ.update(environment)


@pytest.fixture
def on_cluster(users):
    return f"executor.address={users.scheduler.address}"


@pytest.fixture(scope="module")
def table(make_table):
    X, y = make_table()
    return X.assign(joined=pd.date_range("2020-01-01", periods=len(X), freq="31h")), y


def fitted(table, overrides, listener=lambda event: None, deadline=None):
    settings = compose(overrides)
    problem = problem_from_arrays(*table, None, "classification", settings, listener)
    return train(problem, settings, deadline or Deadline(settings.budget.seconds), listener)


@pytest.fixture(scope="module")
def by_threads(table):
    return fitted(table, QUICK).model.predict_proba(table[0])


def wait_until(holds):
    patience = Deadline(60)
    while not holds():
        assert not patience.expired()
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def holds_nothing(client):
    def runs():
        return len(getattr(sys.modules.get("autoens.execution.hosting"), "_HOSTS", ()))

    return not client.cluster.scheduler.tasks and not any(client.run(runs).values())


def test_the_model_is_that_of_threads_and_the_cluster_is_left_empty(users, on_cluster, table, tmp_path):
    made = "learners.made={kind: booster, features: [dates, pairs, ratios, linear], search: {}}"
    overrides = ["validation.folds=3", "ensemble=vote", "ensemble.voters=all", made]
    here, there = (
        AutoEnsembleClassifier(None, trials=8, overrides=[*overrides, executor]).fit(*table)
        for executor in ("executor=threads", on_cluster)
    )
    assert {"booster", "mlp", "kernel", "spline", "made"} <= set(there.leaderboard_.learner)
    assert any(note.endswith("fits on the Dask cluster.") for note in there.notes_)
    np.testing.assert_array_equal(here.predict_proba(table[0]), there.predict_proba(table[0]))
    ours, theirs = pack(there.model_), pack(here.model_)
    assert len(ours.tree["objects"]) <= len(theirs.tree["objects"])
    assert all(len(ours.arrays[name]) <= len(array) for name, array in theirs.arrays.items())
    save(there, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(table[0]), here.predict(table[0]))
    wait_until(lambda: holds_nothing(users))


def test_refits_and_stacks_equal_those_of_threads(on_cluster, table):
    overrides = [*QUICK, "budget.trials=2", "collapse=true", "ensemble=stack", "ensemble.layers=[[linear]]"]
    here, there = fitted(table, overrides).model, fitted(table, [*overrides, on_cluster]).model
    assert all(len(member.estimators) == 1 for member in there.members)
    np.testing.assert_array_equal(here.predict_proba(table[0]), there.predict_proba(table[0]))


@pytest.mark.parametrize(
    "bag",
    [
        "sampling: disjoint, vote: weighted, of: {kind: tree}",
        "max_features: 0.7, features: [dates], of: {kind: booster, n_estimators: 5}",
        "vote: majority, of: {kind: sklearn, estimator: sklearn.tree.DecisionTreeClassifier}",
    ],
)
def test_idle_workers_share_the_copies_of_a_bag(bag, on_cluster, table):
    overrides = ["budget.seconds=null", "budget.trials=1", "baseline=null", "validation.holdout=0.3"]
    overrides += [f"learners={{bag: {{kind: bagging, n_estimators: 5, {bag}, search: {{}}}}}}"]
    here, there = fitted(table, overrides), fitted(table, [*overrides, on_cluster])
    assert "Ran 4 fits on the Dask cluster." in there.notes  # two halves of the fold, and of the refit
    np.testing.assert_array_equal(here.predictions, there.predictions)
    np.testing.assert_array_equal(here.model.predict_proba(table[0]), there.model.predict_proba(table[0]))
    assert pack(there.model).arrays.keys() == pack(here.model).arrays.keys()


def test_a_shared_bag_that_the_clock_stopped_replays_on_threads(on_cluster, table):
    settings = compose(["validation.holdout=0.3", on_cluster])
    problem = problem_from_arrays(*table, None, "classification", settings, print)
    fitter = partial(CrossFitter, problem.data, problem.metric.loss)
    endless = Candidate("bag", "bagging", {"n_estimators": 100_000, "of.kind": "tree"}, seed=0)
    with open_executor(settings, problem.data, Deadline(), print) as open_workers, open_workers() as workers:
        hurried = fitter(workers)(endless, Limits(fold_seconds=0.2))
        assert workers.cluster.finished == ["there", "there"] and hurried.cut_short
    with open_threads(1) as workers:
        again = fitter(workers)(endless, Limits(replay=hurried.readings))
    np.testing.assert_array_equal(again.predictions, hurried.predictions)


def test_a_killed_worker_changes_nothing_and_gets_the_data_once(users, on_cluster, table, by_threads):
    killed, leases = [], set()

    def kill_a_worker(event):
        if isinstance(event, TrialFinished) and not killed:
            killed.append(psutil.Process(min(users.run(os.getpid).values())))
            killed[0].kill()
        elif isinstance(event, TrialFinished):
            wait_until(lambda: sum(bool(each.actors) for each in workers.values()) == 2)
        leases.update(task.key for each in list(workers.values()) for task in each.actors)

    workers = users.cluster.scheduler.workers
    outcome = fitted(table, [*QUICK, on_cluster], kill_a_worker)
    assert is_gone(killed[0]) and len(leases) == 3
    np.testing.assert_array_equal(outcome.model.predict_proba(table[0]), by_threads)


def test_an_interruption_hurries_the_first_fit_and_keeps_it(users, on_cluster, table):
    endless = ["learners.booster.n_estimators=10000000", "learners.booster.early_stopping_rounds=null"]
    interrupt, scheduler = Deadline(), users.cluster.scheduler

    def interrupt_once_fitting():
        wait_until(lambda: any(str(key).startswith("autoens_fit") for key in list(scheduler.tasks)))
        interrupt.cancel()

    with ThreadPoolExecutor(1) as user:
        user.submit(interrupt_once_fitting)
        outcome = fitted(table, [*QUICK, *endless, "budget.trials=1", on_cluster], deadline=interrupt)
    assert outcome.model.members[0].rounds < 100_000 and "Ran 1 fit on the Dask" in outcome.notes[-1]


def test_an_interruption_kills_a_hung_learner_on_its_worker(users, on_cluster, table, tmp_path, monkeypatch):
    (tmp_path / "sleeper.py").write_text(SLEEPER)
    monkeypatch.syspath_prepend(tmp_path)
    users.run(lambda folder: sys.path.append(folder), str(tmp_path))
    marker, interrupt = tmp_path / "sleeper.pid", Deadline()
    own = ["learners.own={kind: sklearn, estimator: sleeper.Sleeps}", "budget.trials=2", on_cluster]

    def interrupt_once_asleep():
        try:
            wait_until(lambda: marker.exists() and marker.read_text())
            return psutil.Process(int(marker.read_text())), psutil.Process(int(marker.read_text())).ppid()
        finally:
            interrupt.cancel()

    with ThreadPoolExecutor(1) as user:
        watching = user.submit(interrupt_once_asleep)
        outcome = fitted(table, [*QUICK, *own], deadline=interrupt)
    sleeper, parent = watching.result()
    assert parent in users.run(os.getpid).values()
    assert {each.name: each.status for each in outcome.record.trials}["own_1"] == "timed out"
    wait_until(lambda: is_gone(sleeper) and holds_nothing(users))


def test_workers_with_another_version_or_none_are_refused(users, on_cluster, table, monkeypatch):
    def hide(hidden):
        sys.modules["autoens"], sys.modules["hidden"] = (
            (None, sys.modules["autoens"]) if hidden else (sys.modules["hidden"], None)
        )

    users.run(lambda: __import__("autoens") and hide(True))
    try:
        with pytest.raises(ConfigError, match=r"worker tcp://\S+ cannot import autoens"):
            fitted(table, [*QUICK, on_cluster])
    finally:
        users.run(hide, False)
    monkeypatch.setattr("autoens.execution.cluster.__version__", "9.9")
    with pytest.raises(ConfigError, match=r"has autoens \S+ Install autoens 9\.9"):
        fitted(table, [*QUICK, on_cluster])


def test_an_address_with_no_workers_or_no_scheduler_is_refused(table, monkeypatch):
    with start_cluster(0) as empty, pytest.raises(ConfigError, match="has no workers"):
        fitted(table, [*QUICK, f"executor.address={empty.scheduler_address}"])
    monkeypatch.setattr("autoens.execution.cluster._CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        for address in (f"127.0.0.1:{mute.getsockname()[1]}", "pigeon://127.0.0.1"):
            with pytest.raises(ConfigError, match=f"No Dask scheduler answers at executor.address={address}"):
                fitted(table, [*QUICK, f"executor.address={address}"])


def test_a_local_cluster_that_cannot_start_ends_the_run_and_blames_no_candidate(table, monkeypatch):
    monkeypatch.setattr("autoens.execution.cluster.LocalCluster", Mock(side_effect=OSError("no ports")))
    events = []
    with pytest.raises(ClusterLost, match=r"did not start.*no ports"):
        fitted(table, [*QUICK, "executor=dask"], events.append)
    assert not any(isinstance(event, TrialFinished) for event in events)


def test_workers_that_are_all_paused_end_the_run(users, on_cluster, table, monkeypatch):
    def pause_above(share, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = share

    monkeypatch.setattr("autoens.execution.leasing._EMPTY_SECONDS", 0.5)
    scheduler = users.cluster.scheduler

    def pause(event):
        if isinstance(event, TrialFinished):
            users.run(pause_above, 1e-6)
            wait_until(lambda: not scheduler.running)

    try:
        with pytest.raises(ClusterLost, match="paused for lack of memory"):
            fitted(table, [*QUICK, on_cluster], pause)
    finally:
        users.run(pause_above, 0.8)


def test_a_missing_extra_is_named(table, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ConfigError, match=r"autoens\[dask\]"):
        fitted(table, [*QUICK, "executor=dask"])


def test_a_local_cluster_gives_the_same_model_and_leaves_nothing(table, by_threads):
    def workers():
        return {each for each in psutil.Process().children() if each.net_connections()}

    environment, before = os.environ.copy(), workers()
    outcome = fitted(table, [*QUICK, "executor=dask", "n_jobs=1"])
    np.testing.assert_array_equal(outcome.model.predict_proba(table[0]), by_threads)
    wait_until(lambda: workers() <= before and os.environ == environment)


def test_a_local_cluster_is_on_loopback_and_dies_with_a_script_that_has_no_main_guard(tmp_path):
    script = "from autoens.execution.cluster import open_client\n"
    script += (
        "with open_client(None, 1) as client:\n    print(client.scheduler.address, flush=True)\n    input()"
    )
    (tmp_path / "script.py").write_text(script)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], **pipes) as process:
        assert process.stdout.readline().startswith(b"tls://127.0.0.1:")
        family = [run := psutil.Process(process.pid), *run.children(recursive=True)]
        sockets = [each for member in family for each in member.net_connections()]
        process.kill()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    wait_until(lambda: all(map(is_gone, family)))


def test_a_lost_scheduler_ends_a_run_that_resumes(users, on_cluster, table, tmp_path, monkeypatch, capsys):
    """The last on the shared cluster, which it ends."""
    monkeypatch.chdir(tmp_path)
    table[0].assign(outcome=table[1]).to_csv("train.csv", index=False)
    run, write = ["data.path=train.csv", "data.target=outcome", "tracking=none", *QUICK], Journal.write

    def write_and_lose(journal, entry):
        write(journal, entry)
        users.sync(users.cluster.scheduler.close)

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "write", write_and_lose)
        assert main([*run, on_cluster, "hydra.run.dir=RUN"]) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert "Lost the Dask scheduler" in error and "resume=RUN" in error
    assert main(["resume=RUN", "executor=threads"]) == 0
    assert "reusing 0" not in capsys.readouterr().out
    assert not pd.read_csv("RUN/leaderboard.csv").status.eq("failed").any()
    assert main([*run, "hydra.run.dir=WHOLE"]) == 0
    rows = pd.read_csv("train.csv")
    np.testing.assert_array_equal(*(load(f"{each}/model").predict_proba(rows) for each in ("RUN", "WHOLE")))
