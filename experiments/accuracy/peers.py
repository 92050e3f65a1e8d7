"""Run the peers, and keep their test predictions for paired comparisons.

    python experiments/accuracy/peers.py RUNNER SYSTEM SECONDS DATA STORE [TABLE ...]

RUNNER is the script that comes with the data folder and knows how to fit each peer. AutoGluon needs an
environment of its own, so this file imports nothing of autoens. Its models stay in STORE.
"""

import argparse
import importlib
import json
import runpy
import time
from pathlib import Path

import numpy as np
import pandas as pd


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, kind in [("runner", str), ("system", str), ("seconds", int), ("data", Path), ("store", Path)]:
        parser.add_argument(name, type=kind)
    parser.add_argument("tables", nargs="*")
    given = parser.parse_args()
    runner = runpy.run_path(given.runner)
    for module in runner["PRELOAD"][given.system.split("-")[0]]:
        importlib.import_module(module)
    folder = given.store / f"{given.system}@{given.seconds}"
    folder.mkdir(parents=True, exist_ok=True)
    for table in json.loads((given.data / "manifest.json").read_text()):
        name, task = table["name"], table["task"]
        if name not in given.tables if given.tables else table["use"] != "report":
            continue
        train, test = (pd.read_parquet(given.data / name / f"{part}.parquet") for part in ("train", "test"))
        y, y_test = (part.pop(table["target"]).to_numpy() for part in (train, test))
        if task != "regression":
            y, y_test = (np.searchsorted(np.unique(y), part) for part in (y, y_test))
        started = time.perf_counter()
        predict = runner["fit"](given.system, given.seconds, task, train, y, str(folder / name))
        seconds, predicted = time.perf_counter() - started, predict(test)
        np.savez(folder / f"{name}.npz", predicted=predicted, seconds=seconds)
        print(
            name,
            given.system,
            f"{runner['error'](task, y_test, predicted):.6g}",
            f"{seconds:.1f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
