"""Measure the cost of serving autoens' models beside AutoGluon's, and the coverage of their intervals.

    python experiments/serving.py DATA_FOLDER RUNS [TABLE ...] --peers PREDICTORS --python AUTOGLUON_PYTHON

The data folder and the runs are as `accuracy/run.py` takes and leaves them. `PREDICTORS/TABLE` is a saved
`TabularPredictor`, which is only read. AutoGluon needs an environment of its own, so this file runs again
under `--python` to measure it, table by table in turn with autoens. Both have every core.
For the batch time, each member is first refitted on all rows, as under `collapse=true`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

BATCH_ROWS = 10_000  # at most, of the test part
FLOOR = "import pandas, sklearn"


def median_seconds(call: Callable[[int], object], most: int, seconds: float) -> float:
    """Of up to `most` calls, as many as begin within the time, after one that warms up."""
    call(0)
    spent = []
    while len(spent) < most and sum(spent) < seconds:
        started = time.perf_counter()
        call(len(spent) + 1)
        spent.append(time.perf_counter() - started)
    return statistics.median(spent)


def row_ms(predict: Callable, X: pd.DataFrame) -> float:
    rows = [X.iloc[[at]] for at in range(51)]
    return 1000 * median_seconds(lambda at: predict(rows[at]), 50, 0.4)


def batch_ms(predict: Callable, X: pd.DataFrame) -> float:
    return 1000 * median_seconds(lambda _: predict(X), 5, 0.4)


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def read_test(folder: Path, table: dict) -> tuple[pd.DataFrame, pd.Series]:
    X = pd.read_parquet(folder / table["name"] / "test.parquet").head(BATCH_ROWS)
    return X, X.pop(table["target"])


def answer_for_autogluon(data: Path, predictors: Path, clones: Path) -> None:
    """Reads a table's entry in the manifest from each line, and prints its figures on one."""
    for table in map(json.loads, sys.stdin):
        from autogluon.tabular import TabularPredictor

        (X, _), clone = read_test(data, table), clones / table["name"]
        if not clone.exists():
            TabularPredictor.load(str(predictors / table["name"])).clone_for_deployment(str(clone))
        model = TabularPredictor.load(str(clone), verbosity=0)
        model.persist(max_memory=None)
        predict = model.predict if table["task"] == "regression" else model.predict_proba
        figures = {"batch_ms": batch_ms(predict, X), "row_ms": row_ms(predict, X), "MB": megabytes(clone)}
        print("\nfigures", json.dumps(figures), flush=True)


def ask_autogluon(peer: subprocess.Popen, table: dict) -> dict:
    print(json.dumps(table), file=peer.stdin, flush=True)
    line = next(line for line in peer.stdout if line.startswith("figures "))
    return {f"ag_{name}": value for name, value in json.loads(line.removeprefix("figures ")).items()}


def process_seconds(*arguments: object, cwd: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def collapsed(model: object, run: Path) -> object:
    """The step that ends a run with `collapse=true`, without the search that leads up to it."""
    from autoens.automl.problem import problem_from_files
    from autoens.config.parse import compose
    from autoens.ensemble.crossfit import CrossFitter, Limits
    from autoens.ensemble.refit import refit
    from autoens.execution import count_workers
    from autoens.execution.threads import open_threads
    from autoens.model.slimming import slimmed

    overrides = json.loads((run / "plan.json").read_text())["overrides"]
    problem = problem_from_files(compose(overrides), lambda event: None)
    with open_threads(count_workers(-1)) as workers:
        fitter = CrossFitter(problem.data, problem.metric.loss, workers)
        refits = workers.pool.map(lambda member: refit(member, fitter, Limits()), model.members)
        return replace(model, members=tuple(slimmed(each.member) for each in refits))


def measure_autoens(data: Path, runs: Path, table: dict) -> dict:
    from autoens import load

    (X, y), folder = read_test(data, table), (runs / table["name"] / "model").absolute()
    model, method = load(folder), "predict" if table["task"] == "regression" else "predict_proba"
    figures = {
        "batch_ms": batch_ms(getattr(collapsed(model, folder.parent), method), X),
        "row_ms": row_ms(getattr(model, method), X),
        "MB": megabytes(folder),
    }
    if table["task"] == "regression":
        figures["coverage"] = y.between(*model.predict_interval(X, 0.9).T).mean()
    with tempfile.TemporaryDirectory() as scratch:
        X.head(100).to_csv(Path(scratch, "new.csv"), index=False)
        command = "command=predict", f"model={folder}", "data.path=new.csv", "output=scored.csv"
        figures["process_s"] = process_seconds("-m", "autoens", *command, cwd=scratch)
        figures["import_s"] = process_seconds("-c", FLOOR, cwd=scratch)
    return figures


def print_bars(results: pd.DataFrame) -> None:
    def show(measure: str, ratios: pd.Series, bar: float, at_least: bool) -> None:
        ratios = ratios.dropna()
        met = ratios >= bar if at_least else ratios <= bar
        print(
            f"{measure}: {np.exp(np.log(ratios).mean()):.2f} (bar: {'>=' if at_least else '<='} {bar:g}), "
            f"from {ratios.min():.2f} to {ratios.max():.2f}; met on {met.sum()} of {len(met)} tables"
        )

    print("Geometric means")
    if "ag_MB" in results:
        show("batch, times as fast as AutoGluon", results.ag_batch_ms / results.batch_ms, 2, at_least=True)
        show("one row, times as fast as AutoGluon", results.ag_row_ms / results.row_ms, 10, at_least=True)
        show("folder, over AutoGluon's", results.MB / results.ag_MB, 1, at_least=False)
    show(f"command=predict, over `{FLOOR}`", results.process_s / results.import_s, 2, at_least=False)
    if "coverage" in results:
        print(f"90% intervals cover {results.coverage.mean():.1%} on average (bar: 88% to 93%)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("tables", nargs="*", help="default: all that have a run")
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--clones", type=Path, help="keeps the predictors' clones for the next time")
    parser.add_argument("--python", default=sys.executable, help="one that has AutoGluon")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    if arguments.as_peer:
        with tempfile.TemporaryDirectory() as scratch:
            answer_for_autogluon(arguments.folder, arguments.peers, arguments.clones or Path(scratch))
        return

    manifest = {each["name"]: each for each in json.loads((arguments.folder / "manifest.json").read_text())}
    names = arguments.tables or [name for name in manifest if (arguments.runs / name / "model").is_dir()]
    command, rows = [arguments.python, *sys.argv, "--as-peer"], {}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        for name in names:
            compared = arguments.peers and (arguments.peers / name).is_dir()
            rows[name] = ask_autogluon(peer, manifest[name]) if compared else {}
            rows[name] |= measure_autoens(arguments.folder, arguments.runs, manifest[name])
    results = pd.DataFrame.from_dict(rows, orient="index")
    print(results.to_string(float_format="{:.4g}".format, na_rep=""))
    print_bars(results)


if __name__ == "__main__":
    main()
