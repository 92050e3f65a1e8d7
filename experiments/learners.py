"""Each base learner's test error and CPU time beside the booster's, from one fit at its first start.

    python experiments/learners.py DATA_FOLDER --use tune --rows 1000

The folder is that of `accuracy/run.py`. The error is log loss or RMSE. "blended" is that of the plain mean of
the learner's predictions and the booster's.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from threadpoolctl import threadpool_limits

from autoens.data import Schema
from autoens.data.truth import Truth
from autoens.deadline import Deadline
from autoens.features import Examples, Table
from autoens.learners import LEARNERS
from autoens.learners.members import fit_member, predict_member
from autoens.metrics.losses import LOG, SQUARED

KINDS = ["booster", "kernel", "spline", "linear", "knn", "naive_bayes"]


def read(folder: Path, table: dict, rows: int) -> tuple[Examples, Examples]:
    train, test = (pd.read_parquet(folder / table["name"] / f"{part}.parquet") for part in ("train", "test"))
    train, test = train.sample(frac=1, random_state=0)[:rows], test[:10_000]
    both = pd.concat([train, test], ignore_index=True)
    y = both.pop(table["target"])
    truth = Truth(y.to_numpy(float) if table["task"] == "regression" else y.factorize()[0])
    matrix = Schema.infer(both[: len(train)]).encode(both).matrix
    return tuple(
        Examples(Table(matrix[at]), truth[at]) for at in (slice(len(train)), slice(len(train), None))
    )


def first_start(kind: str, classify: bool):
    settings = yaml.safe_load((Path(__file__).parents[1] / f"conf/learners/kind/{kind}.yaml").read_text())
    return LEARNERS[kind].build(classify, settings | settings["start"][0], seed=0)


def measure(train: Examples, test: Examples) -> pd.DataFrame:
    def error(predicted: np.ndarray) -> float:
        return (
            LOG(test.truth.y, predicted) if predicted.ndim == 2 else SQUARED(test.truth.y, predicted) ** 0.5
        )

    predictions, results = {}, {}
    for kind in KINDS:
        estimator, started = first_start(kind, train.truth.classify), time.process_time()
        fit_member(estimator, train, Deadline())
        seconds = time.process_time() - started
        own = predictions[kind] = predict_member(estimator, test.table)
        errors = np.array([error(own), error((own + predictions["booster"]) / 2)])
        results[kind] = [*errors / error(predictions["booster"]), seconds]
    return pd.DataFrame(results, ["alone", "blended", "seconds"]).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--use", default="tune", help="the tables that the manifest marks so")
    parser.add_argument("--rows", type=int, default=12_000, help="the most training rows")
    arguments = parser.parse_args()

    tables = json.loads((arguments.folder / "manifest.json").read_text())
    with threadpool_limits(1):
        results = pd.concat(
            {
                table["name"]: measure(*read(arguments.folder, table, arguments.rows))
                for table in tables
                if table["use"] == arguments.use
            }
        )
    print(results["alone"].unstack()[KINDS].round(3).to_string(), end="\n\nGeometric means:\n")
    print(np.exp(np.log(results).groupby(level=1, sort=False).mean()).round(3).to_string())


if __name__ == "__main__":
    main()
