"""Run the command line, with default settings, on a folder of tables, and keep its test predictions.

    python -m experiments.accuracy.run DATA STORE SECONDS [TABLE ...] [--set KEY=VALUE]

The folder has a `manifest.json`, a list of {"name", "task", "target", "use"}, and for each table
`NAME/train.parquet` and `NAME/test.parquet`. The seconds are those of the whole process, imports included.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from autoens import load
from experiments.accuracy.compare import METRICS, error, held_out


def measure(table: dict, data: Path, folder: Path, overrides: list[str]) -> None:
    name = table["name"]
    shutil.rmtree(folder / name, ignore_errors=True)
    given = {
        "data.path": data / name / "train.parquet",
        "data.target": table["target"],
        "metric": METRICS[table["task"]],
    }
    given |= {
        "task": table["task"],
        "hydra.run.dir": folder / name,
        "tracking.uri": folder.parent / "mlflow.db",
    }
    started = time.perf_counter()
    command = [
        sys.executable,
        "-m",
        "autoens",
        *(f"{key}={value}" for key, value in given.items()),
        *overrides,
    ]
    log = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    seconds, model = time.perf_counter() - started, load(folder / name / "model")
    (folder / name / "console.txt").write_bytes(log)
    rows, y = held_out(data, table)
    if table["task"] == "regression":
        predicted = model.predict(rows)
    else:
        labels = np.unique(pd.read_parquet(data / name / "train.parquet")[table["target"]])
        predicted = model.predict_proba(rows)[:, pd.Index(model.classes_).get_indexer(labels)]
    estimate = json.loads((folder / name / "metrics.json").read_text())["estimate"]
    estimate = 1 - estimate if table["task"] == "binary" else estimate
    np.savez(folder / f"{name}.npz", predicted=predicted, seconds=seconds, estimate=estimate)
    print(f"{name}: {error(y, predicted):.6g}, estimated {estimate:.6g}, in {seconds:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, kind in [("data", Path), ("store", Path), ("seconds", int)]:
        parser.add_argument(name, type=kind)
    parser.add_argument("tables", nargs="*", help="default: those marked `use: report`")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a further override")
    given = parser.parse_intermixed_args()
    warnings.filterwarnings("ignore", "Column .* not seen in training")
    folder = given.store.absolute() / f"autoens@{given.seconds}"
    for table in json.loads((given.data / "manifest.json").read_text()):
        if table["name"] in given.tables if given.tables else table["use"] == "report":
            measure(table, given.data, folder, [f"budget.seconds={given.seconds}", *given.set])


if __name__ == "__main__":
    main()
