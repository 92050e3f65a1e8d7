"""Sweeps fit each base model once, give the models that single runs give, and compare their jobs."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from autoens import load
from autoens.cli.main import main
from autoens.deadline import Deadline
from autoens.ensemble import crossfit
from autoens.metrics.interval import jackknife
from autoens.search.shelf import Shelf

pytestmark = pytest.mark.usefixtures("kernels")
TABLE = ["data.path=train.csv", "data.target=outcome", "tracking=none", "validation.folds=3", "baseline=null"]
UNTIMED = ["learners=booster", "budget.seconds=null", "budget.trials=3"]


@pytest.fixture
def X(make_table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = make_table()
    X.assign(outcome=y).to_csv("train.csv", index=False)
    return X


@pytest.fixture
def fits(monkeypatch):
    """An entry for each fit that really runs."""
    made, run = [], crossfit.CrossFitter.run

    def counting(self, *arguments):
        made.append(1)
        return run(self, *arguments)

    monkeypatch.setattr(crossfit.CrossFitter, "run", counting)
    return made


def sweep(folder, *arguments):
    assert main(["-m", *TABLE, *arguments, f"hydra.sweep.dir={folder}"]) == 0


def board(folder):
    trials = pd.read_csv(f"{folder}/leaderboard.csv").query("learner != 'ensemble'")
    return trials[["candidate", "status", "score", "params"]].reset_index(drop=True)


def test_combiners_share_their_fits_and_get_the_models_of_single_runs(X, fits, capsys):
    sweep("S", *UNTIMED, "ensemble=blend,stack,vote")
    assert len(fits) == 3 * 3
    assert capsys.readouterr().out.count("Reused 3 of 3 trials from outputs/cache") == 2
    assert main([*TABLE, *UNTIMED, "ensemble=stack", "hydra.run.dir=ALONE"]) == 0
    assert len(fits) == 2 * 3 * 3
    np.testing.assert_array_equal(load("S/1/model").predict_proba(X), load("ALONE/model").predict_proba(X))


def test_reused_members_share_their_encoders_again(X):
    sweep("S", *UNTIMED, "ensemble=vote", "ensemble.voters=all", "decision.calibrate=true,true")
    first, second = (json.loads(Path(f"S/{job}/model/model.json").read_text())["objects"] for job in (0, 1))
    assert len(second) <= len(first)


def test_under_a_clock_the_whole_search_is_shared_and_so_are_refits(X, fits, capsys):
    timed = ["learners=booster", "budget.trials=2", "collapse=true"]
    sweep("A", *timed, "decision.calibrate=true,false")
    assert len(fits) == 2 * 3 + len(load("A/0/model").members)
    pd.testing.assert_frame_equal(board("A/0"), board("A/1"))
    assert main([*TABLE, "replay=A/1", "hydra.run.dir=AGAIN"]) == 0
    np.testing.assert_array_equal(load("AGAIN/model").predict_proba(X), load("A/1/model").predict_proba(X))


def test_other_data_folds_or_settings_reuse_nothing(X, capsys):
    once = ["learners=booster", "budget.seconds=null", "budget.trials=1"]
    sweep("A", *once, "seed=0,1", "learners.booster.max_depth=2,3")
    table = pd.read_csv("train.csv")
    table.loc[7, "spend"] += 0.5
    table.to_csv("train.csv", index=False)
    sweep("B", *once, "learners.booster.max_depth=2")
    assert "Reused" not in capsys.readouterr().out


def test_a_trial_that_one_job_pruned_is_finished_for_another(X):
    more = ["learners=booster", "budget.seconds=null", "budget.trials=9", "search.portfolio=false"]
    sweep("S", *more, "search.prune=true,false,true")
    assert "pruned" in set(board("S/0").status) and set(board("S/1").status) == {"complete"}
    pd.testing.assert_frame_equal(board("S/0"), board("S/2"))


def test_a_users_own_estimator_is_reused_only_within_its_sweep(X, capsys):
    mine = "learners.mine={kind:sklearn,estimator:sklearn.tree.DecisionTreeClassifier}"
    own = ["learners=booster", mine, "budget.seconds=null", "budget.trials=2"]
    sweep("A", *own, "ensemble=blend,vote")
    assert capsys.readouterr().out.count("Reused 2 of 2") == 1
    sweep("B", *own)
    assert "Reused" not in capsys.readouterr().out


def test_a_damaged_or_blocked_cache_costs_only_the_fits(X, capsys):
    sweep("A", *UNTIMED)
    for file in Path("outputs/cache").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    sweep("B", *UNTIMED, "cache.dir=outputs/cache,train.csv/cache")
    assert capsys.readouterr().out.count("Some fits may be made twice") == 2
    np.testing.assert_array_equal(load("A/0/model").predict_proba(X), load("B/0/model").predict_proba(X))


@pytest.mark.parametrize(("metric", "sign"), [("roc_auc", 1), ("log_loss", -1)])
def test_the_comparison_pairs_only_jobs_on_the_same_folds(X, capsys, metric, sign):
    once = ["learners=booster", "budget.seconds=null", "budget.trials=1", f"metric={metric}"]
    sweep("S", *once, "seed=0,1", "data.drop=[],[age]")
    table = pd.read_csv("S/comparison.csv")
    assert table.settings[3] == "seed=1 data.drop=['age']"
    assert table.against.fillna(-1).tolist() == [-1, 0, -1, 2]
    assert table.estimate[1] == pytest.approx(json.loads(Path("S/1/metrics.json").read_text())["estimate"])
    assert table.gain[1] == pytest.approx(sign * (table.estimate[1] - table.estimate[0]))
    assert table.gain_low[1] < table.gain[1] < table.gain_high[1] < 0
    assert "over job 2" in capsys.readouterr().out


def test_replicates_subtract_to_the_interval_of_the_difference():
    rng, parts = np.random.default_rng(0), np.arange(400) % 20
    first = rng.normal(size=400)
    second = first + rng.normal(0.1, 0.1, 400)
    a, b, gap = (jackknife(lambda rows, x=x: x[rows].mean(), parts) for x in (first, second, second - first))
    assert vars((b - a).estimate()) == pytest.approx(vars(gap.estimate()))


def test_the_shelf_keeps_what_was_used_last_and_never_deletes_others_files(tmp_path):
    (tmp_path / f"{'0' * 32}.npz").write_bytes(bytes(50_000))
    shelf = Shelf(tmp_path, 20_000, ())
    for key in "ab":
        shelf.put(key, [np.zeros(1000)])
    for file in tmp_path.iterdir():
        os.utime(file, (1, 1))
    assert shelf.get("a")
    shelf.put("c", [np.zeros(1000)])
    shelf.put("huge", [np.zeros(10_000)])
    assert [key for key in ("a", "b", "c", "huge") if shelf.get(key)] == ["a", "c"]
    assert (tmp_path / f"{'0' * 32}.npz").exists() and "cache.size" in shelf.faults[0]


def test_jobs_take_turns_and_a_dead_job_gives_up_its_turn(tmp_path):
    hold = (
        "import pathlib, sys; from autoens.search.shelf import Deadline, Shelf\n"
        "with Shelf(pathlib.Path(sys.argv[1]), 10**6, ()).turn('key', Deadline()): print(flush=True); input()"
    )
    made = []

    def fetch():
        shelf = Shelf(tmp_path, 10**6, ())
        with shelf.turn("key", Deadline()):
            if not shelf.get("key"):
                made.append(1)
                shelf.put("key", ["value"])

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        ThreadPoolExecutor(4) as pool,
        subprocess.Popen([sys.executable, "-c", hold, tmp_path], **pipes) as job,
    ):
        job.stdout.readline()
        waiting = [pool.submit(fetch) for _ in range(4)]
        time.sleep(0.2)
        assert not made
        job.kill()
    assert [each.result() for each in waiting] == [None] * 4 and made == [1]


def test_a_sweep_over_decisions_shows_what_they_change(X, capsys):
    sweep("S", *UNTIMED, "decision.threshold=0.1,0.9")
    table, oof = pd.read_csv("S/comparison.csv"), pd.read_parquet("S/0/oof.parquet")
    assert table.recall[0] == pytest.approx(np.mean(oof.prediction[oof.target == "yes"] == "yes"))
    assert table.precision[0] < table.precision[1] and "precision  recall" in capsys.readouterr().out
    assert main(["-m", *TABLE, *UNTIMED, "seed=0,1", "hydra.sweep.dir=S"]) == 1
    assert "another hydra.sweep.dir" in capsys.readouterr().err
