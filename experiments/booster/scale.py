"""Peak memory above the input beside LightGBM's, and the time that ten times the rows take. Linux only."""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from experiments.booster.libraries import LIBRARIES, SETTINGS
from experiments.booster.report import show_row
from experiments.booster.tables import synthetic_table

SHAPES = [(1_000_000, 32, 2, False), (1_000_000, 100, 1, False), (5_000_000, 10, 2, True)]
_THREADS = 1  # a second thread helps large tables more than small ones, and would flatter the ratio


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(library: str, shape: tuple, n_estimators: int) -> tuple[float, float]:
    """Seconds and peak megabytes of one fit, after a small one has loaded the library."""
    fit, settings = LIBRARIES[library], SETTINGS["default"] | {"n_estimators": n_estimators}
    fit(synthetic_table("", 1000, *shape[1:]), settings, _THREADS)
    table = synthetic_table("", *shape)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, began = megabytes("VmRSS"), time.perf_counter()
    fit(table, settings, _THREADS)
    return time.perf_counter() - began, megabytes("VmHWM") - before


def in_fresh_process(library: str, shape: tuple, n_estimators: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, library, shape, n_estimators).result()


if __name__ == "__main__":
    for shape in SHAPES:
        seconds, memory = in_fresh_process("autoens", shape, 100)
        row = {"shape": shape, "autoens_mb": memory}
        row |= {
            f"{mode}_mb": in_fresh_process(mode, shape, 10)[1]
            for mode in ("lightgbm_columns", "lightgbm_rows")
        }
        tenth = in_fresh_process("autoens", (shape[0] // 10, *shape[1:]), 100)[0]
        show_row(row | {"seconds": seconds, "times_a_tenth_of_the_rows": seconds / tenth})
