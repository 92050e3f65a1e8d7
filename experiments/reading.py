"""Time and memory of `read_table` beside `pandas.read_csv`, on clean CSV files.

    python experiments/reading.py [--rows 100000 1000000] [--repeats 5]

Every reading runs in a process of its own, so that its peak memory is its own. Imports are not timed.
Both readers use every core that the process may.
"""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from autoens.data import read_table


def floats(rows: int, random: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(rows, 10)).round(6)).add_prefix("x")


def integers(rows: int, random: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(random.integers(0, 1000, size=(rows, 10))).add_prefix("x")


def mixed(rows: int, random: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "customer": [f"C{number:08}" for number in random.permutation(rows)],
            "joined": np.datetime64("2015-01-01") + random.integers(0, 3000, rows),
            "region": random.choice(["north", "south", "east", "west", "Zürich"], rows),
            "product": random.choice([f"product {number}" for number in range(500)], rows),
            "active": random.choice(["yes", "no"], rows),
            "age": random.integers(18, 90, rows),
            "visits": random.poisson(3, rows),
            "spend": random.lognormal(4, 1, rows).round(2),
            "score": np.where(random.random(rows) < 0.1, np.nan, random.random(rows)),
            "churn": random.integers(0, 2, rows),
        }
    )


def write(make: Callable[..., pd.DataFrame], rows: int, path: Path) -> None:
    make(rows, np.random.default_rng(0)).to_csv(path, index=False)


def measure(read: Callable[[Path], pd.DataFrame], path: Path, warm_up: Path) -> tuple[float, float]:
    """Seconds, and the growth of the peak resident size in MB (as Linux counts it)."""
    read(warm_up)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    read(path)
    return time.perf_counter() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()

    print("| table | rows | read_csv, s | read_table, s | ratio | read_csv, MB | read_table, MB |")
    print("|---" * 7 + "|")
    workers = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with workers, TemporaryDirectory() as folder:
        path, warm_up = Path(folder, "table.csv"), Path(folder, "small.csv")
        for make in (floats, integers, mixed):
            write(make, 100, warm_up)
            for rows in arguments.rows:
                workers.submit(write, make, rows, path).result()
                # The readers take turns, so that a busy spell of the machine slows both.
                readers = [pd.read_csv, read_table] * arguments.repeats
                runs = [workers.submit(measure, read, path, warm_up).result() for read in readers]
                (theirs, their_memory), (ours, our_memory) = min(runs[::2]), min(runs[1::2])
                print(
                    f"| {make.__name__} | {rows:,} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} "
                    f"| {their_memory:.0f} | {our_memory:.0f} |"
                )


if __name__ == "__main__":
    main()
