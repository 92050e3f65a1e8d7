"""Time the report and the reasons, and measure the reasons' sampling error.

    python experiments/explaining.py DATA_FOLDER OUTPUT_FOLDER adult letter --seconds 15

The data folder is that of `accuracy/run.py`. Each table's report and model are left in the output folder.
"""

import argparse
import json
import time
from pathlib import Path

import pandas as pd

from autoens import save
from autoens.automl.problem import problem_from_files
from autoens.automl.training import train
from autoens.booster import compile_kernels
from autoens.config.parse import compose
from autoens.deadline import Deadline
from autoens.explain import contributions
from autoens.report.page import write_report

TIMED_ROWS, CHECKED_ROWS, CHECKING_PASSES = 256, 10, 16


def measure(table: dict, folder: Path, output: Path, seconds: float) -> dict:
    settings = compose(
        [f"data.path={folder / 'train.parquet'}", f"data.target={table['target']}", f"task={table['task']}"]
    )
    outcome = train(problem_from_files(settings, print), settings, Deadline(seconds), lambda event: None)
    model, rows = outcome.model, pd.read_parquet(folder / "test.parquet")[:TIMED_ROWS]
    save(model, output / "model")
    figures = {"table": table["name"], "columns": len(model.schema.features), "members": len(model.members)}
    for allowed in (0.3, 1.0):
        started = time.perf_counter()
        assert not write_report(outcome, output, Deadline(allowed))
        figures[f"report in {allowed} s"] = time.perf_counter() - started
        figures[f"rows in {allowed} s"] = pd.read_csv(output / "importance.csv").rows.max()
    started = time.perf_counter()
    quick = contributions(model, rows).iloc[:CHECKED_ROWS, :-1]
    figures["rows a minute"] = 60 * len(rows) / (time.perf_counter() - started)
    close = contributions(model, rows[:CHECKED_ROWS], passes=CHECKING_PASSES).iloc[:, :-1]
    figures["error"] = ((quick - close).abs().sum(axis=1) / close.abs().sum(axis=1)).mean()
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--seconds", type=float, default=15)
    arguments = parser.parse_args()
    manifest = {table["name"]: table for table in json.loads((arguments.data / "manifest.json").read_text())}
    compile_kernels()
    results = [
        measure(manifest[name], arguments.data / name, arguments.output / name, arguments.seconds)
        for name in arguments.tables
    ]
    print(pd.DataFrame(results).round(3).to_string(index=False))
