"""How many fits Dask workers finish beside threads, and what each fit costs the run's own process."""

import argparse
import time

import psutil

from autoens.automl.executing import open_executor
from autoens.automl.problem import problem_from_arrays
from autoens.config.parse import compose
from autoens.deadline import Deadline
from autoens.ensemble.crossfit import CrossFitter
from autoens.ensemble.folding import load_kernels
from autoens.execution import Workers
from autoens.search import Context, Search
from experiments.booster.report import show_row
from experiments.booster.tables import synthetic_table

EXECUTORS = [("dask", 1), ("dask", 2), ("threads", 2)]
_EMPTY_TASKS = 200


class Nap:
    """A task that does nothing, for so many seconds."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def __call__(self, data, sandbox, deadline) -> None:
        time.sleep(self.seconds)


def ignore(event) -> None:
    pass


class Meter:
    """Seconds, this process's CPU seconds, and the bytes that cross the loopback interface."""

    def __init__(self) -> None:
        self._start = self._read()

    def per(self, count: int) -> list[float]:
        return [(now - then) / count for now, then in zip(self._read(), self._start, strict=True)]

    def _read(self) -> tuple[float, float, float]:
        loopback = next(
            each for name, each in psutil.net_io_counters(pernic=True).items() if name[:2] == "lo"
        )
        return time.perf_counter(), time.process_time(), loopback.bytes_sent


def await_workers(workers: Workers) -> None:
    """Until all of them can nap at once."""
    while True:
        started, naps = time.perf_counter(), [Nap(0.1)] * workers.count
        list(workers.pool.map(lambda nap: workers.cluster.call(nap, None, Deadline(), True), naps))
        if time.perf_counter() - started < 0.19:
            return


def measure_dask(workers: Workers) -> dict:
    meter = Meter()
    await_workers(workers)
    start, _, sent = meter.per(1)
    meter = Meter()
    for _ in range(_EMPTY_TASKS):
        workers.cluster.call(Nap(0), None, Deadline(), True)
    seconds, cpu, size = meter.per(_EMPTY_TASKS)
    empty = {"empty_ms": 1e3 * seconds, "empty_cpu_ms": 1e3 * cpu, "empty_kB": size / 1e3}
    return {"start_s": start, "start_MB": sent / 1e6} | empty


def measure(table, trials: int, kind: str, count: int) -> dict:
    """With no clock and one batch, every executor makes the very same fits, and none waits for a batch."""
    budget = ["budget.seconds=null", f"budget.trials={trials}", f"search.batch={trials}"]
    settings = compose([*budget, "baseline=null", f"executor={kind}", f"n_jobs={count}"])
    problem = problem_from_arrays(table.X, table.y, None, "classification", settings, ignore)
    with open_executor(settings, problem.data, Deadline(), ignore) as open_workers, open_workers() as workers:
        overheads = measure_dask(workers) if workers.cluster else {}
        fitter, meter = CrossFitter(problem.data, problem.metric.loss, workers), Meter()
        record = Search(settings, fitter, problem.metric, Context(Deadline(), lambda _: 0.0, ignore)).run()
        fits = sum(len(problem.data.folds) if each.status == "complete" else 1 for each in record.trials)
        seconds, cpu, size = meter.per(fits)
    costs = {"fits_a_second": 1 / seconds, "own_cpu_ms": 1e3 * cpu, "fit_kB": size / 1e3}
    return show_row({"executor": f"{kind} {count}", "fits": f"{fits} fits"} | costs | overheads)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--trials", type=int, default=8)
    arguments = parser.parse_args()
    load_kernels()
    table = synthetic_table("cluster", arguments.rows, n_columns=20, n_classes=2, mixed=False)
    one, two, threads = (measure(table, arguments.trials, *each)["fits_a_second"] for each in EXECUTORS)
    print(f"Two workers finish {two / one:.2f}x the fits of one, and {two / threads:.0%} of two threads'.")
