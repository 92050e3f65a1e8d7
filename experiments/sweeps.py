"""What each further combiner of a sweep costs, over its first job, with MLflow and the report."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

_COMBINERS = ["blend", "stack", "nnls", "vote"]


def job_seconds(arguments: list[str]) -> np.ndarray:
    """From the end of one job to the end of the next, so that Hydra's own work counts."""
    with TemporaryDirectory() as folder:
        started = time.time()
        sweep = ["-m", f"ensemble={','.join(_COMBINERS)}", "hydra.sweep.dir=S"]
        command = [sys.executable, "-m", "autoens", *sweep, *arguments]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        ends = [Path(folder, f"S/{job}/metrics.json").stat().st_mtime for job in range(len(_COMBINERS))]
    return np.diff([started, *ends])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="*", default=["credit_g", "vehicle", "telco_churn", "diamonds"])
    parser.add_argument("--trials", type=int, default=12)
    given = parser.parse_args()
    targets = {
        each["name"]: each["target"] for each in json.loads((given.data / "manifest.json").read_text())
    }
    print("| table | `budget.seconds` | first job |", " | ".join(_COMBINERS[1:]), "|")
    print("|---" * (2 + len(_COMBINERS)) + "|")
    for name in given.tables:
        table = [f"data.path={given.data.resolve() / name / 'train.parquet'}", f"data.target={targets[name]}"]
        for seconds in ("null", "60"):
            first, *others = job_seconds(
                [*table, f"budget.trials={given.trials}", f"budget.seconds={seconds}"]
            )
            shares = " | ".join(f"{each / first:.0%}" for each in others)
            print(f"| `{name}` | {seconds} | {first:.1f} s | {shares} |", flush=True)
