"""Cross-fit a pool of candidates on the tuning tables, and store their predictions and costs.

    python -m experiments.accuracy.store DATA STORE [--tables ...] [--candidates ...]

What is stored already is skipped. Costs are CPU seconds, so a busy machine does little harm.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from threadpoolctl import threadpool_limits

from autoens.automl.clock import Clock
from autoens.data import Schema, Target
from autoens.data.folds import Structure
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.ensemble.building import build
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.rounds import pool_rounds
from autoens.features import Examples, Table
from autoens.learners.members import fit_member, is_boosted, predict_member
from autoens.search.portfolio import traits
from experiments.accuracy.tables import Loaded, tuning_tables

POOL = yaml.safe_load(Path(__file__).with_name("pool.yaml").read_text())
_MOST_ROWS = 30_000
_FOLD_SECONDS = 1.5


@dataclass(frozen=True)
class Split:
    data: Dataset
    test: Examples


def split(loaded: Loaded) -> Split:
    """Two rows in three train. Of five folds, a larger table uses the first few."""
    frame, labels, task = loaded
    rows = np.random.default_rng(0).permutation(len(frame))[:_MOST_ROWS]
    frame, labels = frame.iloc[rows].reset_index(drop=True), labels.iloc[rows].reset_index(drop=True)
    target = Target.infer(labels, task, None)
    y, matrix = target.encode(labels), Schema.infer(frame).encode(frame).matrix
    truth, cut = Truth(y.astype(np.intp) if target.classes else y), 2 * len(y) // 3
    folds = Structure().folds(truth[:cut].strata, 5, seed=0)[: 5 if cut < 2000 else 3 if cut < 8000 else 2]
    return Split(Dataset(Table(matrix[:cut]), truth[:cut], folds), Examples(Table(matrix[cut:]), truth[cut:]))


def cross_fit(table: Split, entry: dict) -> dict:
    data, fitted, started = table.data, [], time.process_time()
    params, cpu = {name: value for name, value in entry.items() if name != "needs"}, Deadline()
    cpu.clock = time.process_time
    for index in range(len(data.folds)):
        train, valid = data.split(index)
        estimator = build(entry["kind"], params, data.truth.classify, seed=index)
        fitted.append(fit_member(estimator, train, Deadline(_FOLD_SECONDS, cpu), valid))
    rounds = pool_rounds(fitted) if is_boosted(fitted[0]) else 0
    parts = [predict_member(each, data.split(index)[1].table) for index, each in enumerate(fitted)]
    seconds = (time.process_time() - started) / len(fitted)
    test = np.mean([predict_member(each, table.test.table) for each in fitted], axis=0)
    return {"valid": data.out_of_fold(parts), "test": test, "fold_seconds": seconds, "rounds": rounds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--tables", nargs="*")
    parser.add_argument("--candidates", nargs="*", default=list(POOL))
    given = parser.parse_args()
    Clock().load_kernels(print)
    threadpool_limits(1)
    for name, load in tuning_tables(given.data):
        folder = given.store / name
        missing = [each for each in given.candidates if not (folder / f"{each}.npz").exists()]
        if not missing or (given.tables and name not in given.tables):
            continue
        table, started = split(load()), time.process_time()
        has = traits(table.data.examples)
        folder.mkdir(parents=True, exist_ok=True)
        truths = {"valid": table.data.validated_truth.y, "test": table.test.truth.y}
        np.savez(folder / "_truth.npz", **truths, rows=len(table.data.truth), traits=sorted(has))
        for candidate in missing:
            if has.issuperset(POOL[candidate].get("needs", ())):
                np.savez(folder / f"{candidate}.npz", **cross_fit(table, POOL[candidate]))
        print(f"{name}: {time.process_time() - started:.1f} s", flush=True)


if __name__ == "__main__":
    main()
