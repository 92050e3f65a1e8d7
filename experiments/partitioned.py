"""Partitioned training beside `lightgbm.dask`, on one cluster of two one-thread workers.

LightGBM is timed from the file to its model, with its imports done. autoens is then given a share of that
time as its budget, and is timed as a whole command: imports, report and all.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import dask.dataframe
import lightgbm
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import autoens
from autoens.ensemble.folding import load_kernels
from experiments.booster.report import show_row
from experiments.booster.tables import Table, synthetic_table

LIGHTGBM = {"n_estimators": 300, "learning_rate": 0.1, "num_leaves": 127, "min_child_samples": 100}
_ROW_GROUP = 250_000
_BUDGET_SHARE = 0.47  # of LightGBM's time, so that a slight overrun is still under half


def as_frame(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def write_files(table: Table, folder: Path) -> dict[str, Path]:
    paths = {order: folder / f"{order}.parquet" for order in ("shuffled", "sorted")}
    frame = as_frame(table.X).assign(y=table.y)
    for order, rows in ("shuffled", frame), ("sorted", frame.sort_values("y", kind="stable")):
        rows.to_parquet(paths[order], index=False, row_group_size=_ROW_GROUP, use_dictionary=False)
    return paths


def fit_lightgbm(path: Path, table: Table, client: Client) -> dict:
    began = time.perf_counter()
    rows = dask.dataframe.read_parquet(path, split_row_groups=True).persist()
    model = lightgbm.DaskLGBMClassifier(client=client, verbose=-1, force_row_wise=True, **LIGHTGBM)
    model.fit(rows.drop(columns="y"), rows.y)
    seconds = time.perf_counter() - began
    return {
        "seconds": seconds,
        "log_loss": table.loss(model.to_local().predict_proba(as_frame(table.X_test))),
    }


def fit_autoens(path: Path, table: Table, client: Client, seconds: float, overrides: list[str]) -> dict:
    run = path.with_name(f"{path.stem}-{time.time_ns()}")
    command = [sys.executable, "-m", "autoens", f"data.path={path}", "data.target=y", "metric=log_loss"]
    command += [f"executor.address={client.scheduler.address}", "executor.partitions=2", "tracking=none"]
    began = time.perf_counter()
    subprocess.run(
        [*command, f"budget.seconds={seconds:.1f}", f"hydra.run.dir={run}", *overrides], check=True
    )
    seconds = time.perf_counter() - began
    loss = table.loss(autoens.load(run / "model").predict_proba(as_frame(table.X_test)))
    return {
        "seconds": seconds,
        "log_loss": loss,
        "estimate": json.loads((run / "metrics.json").read_text())["estimate"],
    }


def import_libraries() -> None:
    import lightgbm.dask  # noqa: F401

    import autoens.partitioned.run  # noqa: F401


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the two files and the runs")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--overrides", nargs="*", default=["learners=booster"], help="for autoens")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    table = synthetic_table("", arguments.rows, arguments.columns, n_classes=2, mixed=False)
    paths = write_files(table, arguments.folder.resolve())
    load_kernels()  # so that a first run's compiling is not timed
    os.sync()
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        client.run(import_libraries)
        rival = fit_lightgbm(paths["shuffled"], table, client)
        show_row({"file": "shuffled", "library": "lightgbm.dask"} | rival)
        for order, path in paths.items():
            ours = fit_autoens(path, table, client, _BUDGET_SHARE * rival["seconds"], arguments.overrides)
            show_row({"file": order, "library": "autoens"} | ours)
        # Last, as a worker that has only one class may leave the others waiting for it.
        show_row(
            {"file": "sorted", "library": "lightgbm.dask"} | fit_lightgbm(paths["sorted"], table, client)
        )
