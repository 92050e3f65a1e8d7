"""Small made-up tables whose signal is known, and a way to run the command line."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from autoens.automl.clock import Clock

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture(scope="session")
def kernels():
    """For tests that watch the clock: compiling is not what they measure."""
    Clock().load_kernels(lambda event: None)


@pytest.fixture(scope="session")
def make_table():
    """Numbers, a category and blanks. Half the signal is linear and half is an interaction."""

    def make(task="binary", rows=300, seed=0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {
                "age": rng.integers(18, 80, rows),
                "spend": rng.normal(size=rows),
                "plan": rng.choice(["basic", "plus", "pro"], rows),
                "noise": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
            }
        )
        signal = (X.age - 49) / 15 + X.spend * np.where(X.plan == "pro", 2, -0.5) + rng.normal(0, 0.4, rows)
        targets = {
            "binary": np.where(signal > 0, "yes", "no"),
            "multiclass": np.array(["low", "mid", "top"])[np.digitize(signal, [-0.8, 0.8])],
            "regression": 100 + 10 * signal,
        }
        return X, pd.Series(targets[task], name="outcome")

    return make


@pytest.fixture(scope="session")
def command():
    """Runs `python -m autoens` in a folder, as a user would."""

    def run(folder, *arguments):
        process = [sys.executable, "-m", "autoens", *map(str, arguments)]
        return subprocess.run(process, cwd=folder, capture_output=True, text=True, timeout=300)

    return run
