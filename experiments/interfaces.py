"""Time each feature through each interface, beside its peer, and the bars on starting and running.

    python experiments/interfaces.py [start] [run] [first] [small] [large]

It prints Markdown, and wants an idle machine. The tables are generated, and nothing was tuned to them.
Every interface serves the same default ensemble. The peer is one LightGBM model that stopped early on a
fifth of the rows, pandas for reading, and MLflow's LightGBM flavour.
`read_table` is listed under the estimator.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import chdir
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "false"
os.environ.pop("MLFLOW_TRACKING_URI", None)

import lightgbm
import mlflow
import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import autoens
from autoens.data import write_table
from autoens.execution import count_workers
from autoens.explain import contributions

Call = Callable[[], object]


class Size(NamedTuple):
    rows: int  # to train on, and as many to predict
    explained: int
    seconds: int  # the budget of a fit


SIZES = {"small": Size(1000, 100, 6), "large": Size(200_000, 500, 15)}
COLUMNS = "command line", "peer's script", "estimator", "loaded model", "peer", "pyfunc", "peer's pyfunc"
TYPOS = {
    "an unknown key": "budget.secnds=5",
    "a bad value": "task=binari",
    "an unknown group option": "ensemble=stak",
    "an unknown learner kind": "learners.deep.kind=boster",
    "an unknown learner parameter": "learners.booster.num_leafs=8",
}
IN_A_FILE = "an unknown key in an experiment file"
PEER_SCRIPT = """
import sys, lightgbm, pandas
model, X = lightgbm.Booster(model_file="peer.txt"), pandas.read_csv(sys.argv[1], engine="pyarrow")
X = X[model.feature_name()].astype({"plan": "category", "town": "category"})
pandas.DataFrame(model.predict(X, pred_contrib=len(sys.argv) > 2)).to_csv("peer.csv", index=False)
"""
# The command line, with the wall and CPU seconds of its training and of its search written down.
WATCHED_RUN = """
import json, sys, time
from pathlib import Path
from autoens.cli import commands, main

def watch(owner, name):
    def watched(*arguments, inner=getattr(owner, name), **keywords):
        wall, cpu = time.perf_counter(), time.process_time()
        result = inner(*arguments, **keywords)
        Path(f"{name}.json").write_text(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))
        return result
    setattr(owner, name, watched)

def import_and_watch(name, usual=commands.import_module):
    module = usual(name)
    watch(sys.modules["autoens.partitioned.choosing"], "train")
    watch(sys.modules["autoens.search"].Search, "run")
    return module

commands.import_module = import_and_watch
sys.exit(main.run_process())
"""


def make_table(rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """18 numbers, some blank, and two categories; a class and an amount that depend on half of them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 18)).round(4)).add_prefix("x")
    plan, town = rng.integers(4, size=rows), rng.integers(40, size=rows)
    signal = X.x0 + X.x1 * X.x2 + np.sin(2 * X.x3) + (X.x4 > 1) - 0.3 * X.x5**2 + 0.3 * (X.x6 - X.x7)
    signal += X.x8 * (plan == 0) + 0.5 * np.cos(town) + rng.normal(size=rows)
    X[["x7", "x17"]] = X[["x7", "x17"]].mask(rng.random((rows, 2)) < 0.1)
    X["plan"] = pd.Categorical.from_codes(plan, ["basic", "family", "plus", "pro"])
    X["town"] = pd.Categorical.from_codes(town, [f"town {number:02}" for number in range(40)])
    return X, (signal > 0).astype(int), (100 + 10 * signal).round(2)


def seconds_of(call: Call) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def median_seconds(call: Call) -> float:
    """A call of under a second is made again, for half a second, and its first time is left out."""
    if (first := seconds_of(call)) > 1:
        return first
    spent = [seconds_of(call)]
    while sum(spent) < 0.5 and len(spent) < 100:
        spent.append(seconds_of(call))
    return statistics.median(spent)


def python(*arguments: object, status: int = 0) -> Call:
    def call() -> None:
        done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
        if done.returncode != status:
            raise RuntimeError(f"{arguments} ended with {done.returncode}:\n{done.stderr}")

    return call


command = partial(python, "-m", "autoens")


def spell(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def print_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    header = list(header)
    print(*(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)), "", sep="\n")


def bar(measure: str, measured: str, limit: str, met: bool) -> list[str]:
    return [measure, measured, limit, "met" if met else "**missed**"]


def starting_bars() -> list[list[str]]:
    """Whole processes, which take turns so that a slow moment falls on all alike."""
    calls = {f"`import {name}`": python("-c", f"import {name}") for name in ("numpy", "hydra", "autoens")}
    calls["`--help`"] = command("--help")
    calls |= {name: command("experiment=tabular", typo, status=1) for name, typo in TYPOS.items()}
    Path("my_conf/experiment").mkdir(parents=True)
    Path("my_conf/experiment/mine.yaml").write_text("# @package _global_\nbudget: {secnds: 5}\n")
    calls[IN_A_FILE] = command("-cd", "my_conf", "experiment=mine", status=1)
    turns = pd.DataFrame([{name: seconds_of(call) for name, call in calls.items()} for _ in range(7)])
    medians = turns.median()

    def against(name: str, peer: str, most: int) -> list[str]:
        ratio, limit = medians[name] / medians[peer], f"{most}x {peer} ({spell(medians[peer])})"
        return bar(name, f"{spell(medians[name])}, {ratio:.2f}x", limit, ratio <= most)

    quick = [against(name, "`import hydra`", 3) for name in ("`--help`", *TYPOS, IN_A_FILE)]
    return [against("`import autoens`", "`import numpy`", 1), *quick]


def running_bars() -> list[list[str]]:
    """A default run, with a new MLflow store. The logger's process does not count as busy."""
    X, y, _ = make_table(50_000, seed=0)
    write_table(X.assign(y=y), "train.csv")
    whole = seconds_of(python("-c", WATCHED_RUN, "data.path=train.csv", "data.target=y", "budget.seconds=60"))
    (fitting, _), (wall, cpu) = (json.loads(Path(f"{name}.json").read_text()) for name in ("train", "run"))
    outside, busy = 1 - fitting / whole, cpu / wall / count_workers(-1)
    share = f"{spell(whole - fitting)} of {spell(whole)}, {outside:.1%}"
    return [
        bar("time outside fitting, at 60 s and 50,000 rows", share, "under 10%", outside < 0.1),
        bar("cores busy during that search", f"{busy:.1%}", "at least 90%", busy >= 0.9),
    ]


def first_run_bars() -> list[list[str]]:
    """With no compiled kernel and no MLflow store, then with both."""
    run = "-m", "autoens", "experiment=tabular", "budget.seconds=null", "budget.trials=8"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("kernels").absolute())}
    call = partial(subprocess.run, [sys.executable, *run], env=environment, capture_output=True, check=True)
    first, second = seconds_of(call), seconds_of(call)
    measured = f"{spell(first)} against {spell(second)}: {spell(first - second)} longer"
    return [bar("the first-ever run", measured, "at most 45 s longer", first - second <= 45)]


class Features:
    """The times of one size of table. `fit` comes first, as the others use its models."""

    def __init__(self, size: Size) -> None:
        self.size, self.times = size, dict[str, dict[str, float]]()
        self.X, self.y, amounts = make_table(size.rows, seed=1)
        self.new, self.new_y, _ = make_table(size.rows, seed=2)
        write_table(self.X.assign(y=self.y), "classes.csv")
        write_table(self.X.assign(y=amounts), "amounts.csv")
        labelled = self.new.assign(y=self.new_y)
        labelled.to_parquet("new.parquet")
        for name, rows in (("new", size.rows), ("few", size.explained), ("one", 1)):
            write_table(labelled[:rows], f"{name}.csv")
        self.budget = f"budget.seconds={size.seconds}"

    def time(self, feature: str, calls: dict[str, Call], timer: Callable = median_seconds) -> None:
        self.times.setdefault(feature, {}).update({name: timer(call) for name, call in calls.items()})

    def fit(self) -> None:
        self.estimator = autoens.AutoEnsembleClassifier(self.size.seconds)
        self.peer = lightgbm.LGBMClassifier(n_estimators=5000, verbose=-1)
        cut, stopping = self.size.rows * 4 // 5, [lightgbm.early_stopping(50, verbose=False)]
        held_out = [(self.X[cut:], self.y[cut:])]
        calls = {
            "command line": command("data.path=classes.csv", "data.target=y", self.budget, "hydra.run.dir=C"),
            "estimator": lambda: self.estimator.fit(self.X, self.y),
            "peer": lambda: self.peer.fit(self.X[:cut], self.y[:cut], eval_set=held_out, callbacks=stopping),
        }
        self.time(f"fit, given {self.size.seconds} s", calls, seconds_of)
        command("data.path=amounts.csv", "data.target=y", "budget.seconds=8", "hydra.run.dir=A")()
        self.model = self.estimator.model_ = autoens.load("C/model")
        self.peer.booster_.save_model("peer.txt")
        mlflow.set_tracking_uri(f"sqlite:///{Path('outputs/mlflow.db').absolute()}")
        mlflow.lightgbm.save_model(self.peer.booster_, "flavour", pip_requirements=[])

    def predict(self) -> None:
        pyfunc, flavour = mlflow.pyfunc.load_model(logged("C")), mlflow.pyfunc.load_model("flavour")
        for feature, file, X in (
            ("predict", "new.csv", self.new),
            ("predict one row", "one.csv", self.new[:1]),
        ):
            served = self.estimator, self.model, self.peer, pyfunc, flavour
            calls = scoring("predict", "C", file), python("-c", PEER_SCRIPT, file)
            self.time(
                feature, dict(zip(COLUMNS, [*calls, *(partial(m.predict, X) for m in served)], strict=True))
            )
        models = {"estimator": self.estimator, "loaded model": self.model, "peer": self.peer}
        self.time("probabilities", {name: partial(m.predict_proba, self.new) for name, m in models.items()})

    def intervals(self) -> None:
        estimator, pyfunc = autoens.AutoEnsembleRegressor(), mlflow.pyfunc.load_model(logged("A"))
        model = estimator.model_ = autoens.load("A/model")
        calls = {
            "command line": scoring("predict", "A", "new.csv"),
            "estimator": lambda: estimator.predict_interval(self.new),
            "loaded model": lambda: model.predict_interval(self.new),
            "pyfunc": lambda: pyfunc.predict(self.new),
        }
        self.time("intervals", calls)

    def evaluate(self) -> None:
        calls = {
            "command line": command("command=evaluate", "model=C/model", "data.path=new.csv"),
            "estimator": lambda: self.estimator.score(self.new, self.new_y),
            "peer": lambda: self.peer.score(self.new, self.new_y),
        }
        self.time("evaluate", calls)

    def explain(self) -> None:
        few = self.new[: self.size.explained]
        calls = {
            "command line": scoring("explain", "C", "few.csv"),
            "peer's script": python("-c", PEER_SCRIPT, "few.csv", "explain"),
            "estimator": lambda: contributions(self.estimator, few),
            "loaded model": lambda: contributions(self.model, few),
            "peer": lambda: self.peer.predict(few, pred_contrib=True),
        }
        self.time(f"explain {len(few)} rows", calls)

    def refit(self) -> None:
        peer = lightgbm.LGBMClassifier(n_estimators=self.peer.best_iteration_, verbose=-1)
        calls = {
            "command line": command("command=refit", "model=C/model", "data.path=new.csv", self.budget),
            "peer": lambda: peer.fit(self.new, self.new_y),
        }
        self.time("refit", calls, seconds_of)

    def store(self) -> None:
        folders = (f"saved/{number}" for number in count())
        saves = {
            "estimator": lambda: autoens.save(self.estimator, next(folders)),
            "loaded model": lambda: autoens.save(self.model, next(folders)),
            "peer": lambda: self.peer.booster_.save_model("peer.txt"),
        }
        loads = {
            "loaded model": lambda: autoens.load("C/model"),
            "peer": lambda: lightgbm.Booster(model_file="peer.txt"),
            "pyfunc": partial(mlflow.pyfunc.load_model, mlflow.artifacts.download_artifacts(logged("C"))),
            "peer's pyfunc": lambda: mlflow.pyfunc.load_model("flavour"),
        }
        self.time("save", saves)
        self.time("load", loads)

    def read(self) -> None:
        for kind, file, peer in (
            ("CSV", "new.csv", pd.read_csv),
            ("Parquet", "new.parquet", pd.read_parquet),
        ):
            calls = {"estimator": partial(autoens.read_table, file), "peer": partial(peer, file)}
            self.time(f"`read_table`, {kind}", calls)


def logged(run: str) -> str:
    return json.loads(Path(run, "metrics.json").read_text())["model_uri"]


def scoring(name: str, run: str, file: str) -> Call:
    return command(f"command={name}", f"model={run}/model", f"data.path={file}", "output=scored.csv")


def print_features(size: Size) -> None:
    of = Features(size)
    for measure in (of.fit, of.predict, of.intervals, of.evaluate, of.explain, of.refit, of.store, of.read):
        measure()
    mlflow.set_tracking_uri(None)  # or the next size's commands would inherit this store
    ours, peers = (log_loss(of.new_y, each.predict_proba(of.new)) for each in (of.model, of.peer))
    print(
        f"{size.rows:,} rows of 20 columns. The blend of {', '.join(of.model.weights)} has a test log loss "
        f"of {ours:.4f}; LightGBM's {of.peer.best_iteration_} trees have {peers:.4f}.\n"
    )
    rows = [[name, *(spell(times.get(column)) for column in COLUMNS)] for name, times in of.times.items()]
    print_table(["feature", *COLUMNS], rows)


BARS = {"start": starting_bars, "run": running_bars, "first": first_run_bars}


def in_new_folder(measure: Callable[[], Any]) -> Any:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        return measure()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help="default: all")
    parts = parser.parse_args().parts or [*BARS, *SIZES]
    if unknown := set(parts) - {*BARS, *SIZES}:
        parser.error(f"there is no part named {min(unknown)}")
    warnings.simplefilter("ignore")
    compileall.compile_dir(Path(autoens.__file__).parent, quiet=1)  # as installing does
    if parts != ["start"]:
        autoens.AutoEnsembleRegressor(None, trials=1).fit(*make_table(100, seed=0)[::2])  # compiles kernels
    if bars := [row for part in parts if part in BARS for row in in_new_folder(BARS[part])]:
        print_table(["measure", "measured", "bar", ""], bars)
    for part in filter(SIZES.__contains__, parts):
        in_new_folder(partial(print_features, SIZES[part]))


if __name__ == "__main__":
    main()
