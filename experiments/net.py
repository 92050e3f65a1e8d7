"""Set the net's test error and CPU time beside those of scikit-learn's MLP, on one thread each.

    python experiments/net.py DATA_FOLDER [TABLE ...] [--rows 20000]

The folder is laid out as for `accuracy/run.py`. Both nets have two layers of 128 units, hold out a tenth
of the rows to stop early, and are otherwise at their defaults. scikit-learn's gets imputed
and standardised numbers, one-hot categories and a standardised target.
Times include preprocessing.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from autoens.data.matrix import Matrix
from autoens.data.schema import Schema
from autoens.features import Table
from autoens.learners.net import NetClassifier, NetRegressor, compile_net


def fit_ours(train: Matrix, y: np.ndarray, classify: bool):
    table, (rows, held) = Table(train), train_test_split(np.arange(len(y)), test_size=0.1, random_state=0)
    model = (NetClassifier if classify else NetRegressor)(random_state=0)
    model.fit(table[rows], y[rows], eval_set=[(table[held], y[held])])
    return lambda test: (model.predict_proba if classify else model.predict)(Table(test))


def fit_theirs(train: Matrix, y: np.ndarray, classify: bool):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    levels = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=64, sparse_output=False, dtype="f4"
    )
    columns = make_column_transformer((numbers, ~train.categorical), (levels, train.categorical))
    net = (MLPClassifier if classify else MLPRegressor)(
        hidden_layer_sizes=(128, 128), early_stopping=True, random_state=0
    )
    model = make_pipeline(
        columns, net if classify else TransformedTargetRegressor(net, transformer=StandardScaler())
    )
    model.fit(train.values.astype(np.float32), y if classify else y.astype(np.float32))
    return lambda test: (model.predict_proba if classify else model.predict)(test.values.astype(np.float32))


def error(task: str, y: np.ndarray, predicted: np.ndarray) -> float:
    if task == "regression":
        return root_mean_squared_error(y, predicted)
    return 1 - roc_auc_score(y, predicted[:, 1]) if task == "binary" else log_loss(y, predicted)


def measure(table: dict, folder: Path, most_rows: int) -> dict:
    task, target = table["task"], table["target"]
    train, test = (pd.read_parquet(folder / table["name"] / f"{part}.parquet") for part in ("train", "test"))
    train = train.sample(min(len(train), most_rows), random_state=0)
    y, test_y = train.pop(target).to_numpy(), test.pop(target).to_numpy()
    schema = Schema.infer(train)
    matrix, test_matrix = schema.encode(train).matrix, schema.encode(test).matrix
    result = {"table": table["name"], "rows": len(train)}
    for name, fit in {"ours": fit_ours, "theirs": fit_theirs}.items():
        started = time.process_time()
        predict = fit(matrix, y, task != "regression")
        result[f"{name}_s"] = time.process_time() - started
        result[f"{name}_error"] = error(task, test_y, predict(test_matrix))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", help="default: all")
    parser.add_argument("--rows", type=int, default=20_000, help="the most training rows of a table")
    arguments = parser.parse_intermixed_args()

    manifest = {
        table["name"]: table for table in json.loads((arguments.folder / "manifest.json").read_text())
    }
    warnings.simplefilter("ignore", ConvergenceWarning)
    compile_net()
    with threadpool_limits(1):
        results = pd.DataFrame(
            measure(manifest[name], arguments.folder, arguments.rows) for name in arguments.tables or manifest
        ).set_index("table")
    results["time_ratio"] = results.ours_s / results.theirs_s
    results["error_ratio"] = results.ours_error / results.theirs_error
    print(results.to_string(float_format="{:.4g}".format))
    better, quick = results.error_ratio < 1, results.time_ratio <= 0.5
    print(
        f"Of {len(results)} tables: lower error on {better.sum()}, half the time on {quick.sum()}, ", end=""
    )
    print(f"both on {(better & quick).sum()}.")


if __name__ == "__main__":
    main()
