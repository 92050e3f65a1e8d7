"""The tables that the benchmarks share, as float matrices that every library takes without converting."""

import argparse
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

# Rows, columns, classes (1 is regression), and whether it is mixed: a fifth of the columns categories,
# and a tenth of the cells blank.
SYNTHETIC = {
    "1k_x5": (1_000, 5, 1, False),
    "2k_x24": (2_000, 24, 2, False),
    "5k_x1000": (5_000, 1_000, 2, False),
    "10k_x20_100_classes": (10_000, 20, 100, False),
    "30k_x24": (30_000, 24, 2, False),
    "50k_x30_10_classes_mixed": (50_000, 30, 10, True),
    "100k_x200": (100_000, 200, 1, False),
    "200k_x48": (200_000, 48, 2, False),
    "300k_x20_mixed": (300_000, 20, 1, True),
    "1m_x32": (1_000_000, 32, 2, False),
    "5m_x10_mixed": (5_000_000, 10, 2, True),
}
_TEST_ROWS = 20_000


@dataclass(frozen=True)
class Table:
    name: str
    n_classes: int
    categorical: list[int]
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    def reshuffled(self, seed: int) -> "Table":
        """The same rows, dealt afresh into training and test parts."""
        X, y = np.concatenate([self.X, self.X_test]), np.concatenate([self.y, self.y_test])
        train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [len(self.y)])
        return replace(self, X=X[train], y=y[train], X_test=X[test], y_test=y[test])

    def loss(self, predicted: np.ndarray) -> float:
        """RMSE, or log loss from each class's probability (or only the second's, of two)."""
        if self.n_classes == 1:
            return float(np.sqrt(np.mean((predicted - self.y_test) ** 2)))
        if predicted.ndim == 1:
            predicted = np.column_stack([1 - predicted, predicted])
        return float(-np.log(predicted[np.arange(len(predicted)), self.y_test].clip(1e-15)).mean())


def public_table(folder: Path, entry: dict) -> Table:
    train, test = (pd.read_parquet(folder / entry["name"] / f"{part}.parquet") for part in ("train", "test"))
    frame = pd.concat([train, test], ignore_index=True)
    target = frame.pop(entry["target"])
    y, classes = (
        (target.to_numpy(float), [0]) if entry["task"] == "regression" else target.factorize(sort=True)
    )
    X, categorical = np.empty(frame.shape), []
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "fiubM":
            X[:, position] = column.astype("int64") if column.dtype.kind == "M" else column.astype(float)
        else:
            X[:, position] = np.where(column.isna(), np.nan, column.factorize()[0])
            categorical.append(position)
    cut = len(train)
    return Table(entry["name"], len(classes), categorical, X[:cut], y[:cut], X[cut:], y[cut:])


def synthetic_table(name: str, n_rows: int, n_columns: int, n_classes: int, mixed: bool) -> Table:
    """The target is a noisy random network of the first 20 columns."""
    random, total = np.random.default_rng(0), n_rows + _TEST_ROWS
    n_used, categorical = min(n_columns, 20), list(range(0, n_columns, 5)) if mixed else []
    first, second = random.normal(size=(n_used, 16)) / 2, random.normal(size=(16, n_classes))
    X = random.standard_normal((total, n_columns), np.float32)
    inputs = X[:, :n_used].copy()
    for number, column in enumerate(categorical):
        n_levels = (12, 200, 3, 2_000)[number % 4]
        X[:, column] = (n_levels * random.random(total) ** 3).astype(int)
        if column < n_used:
            inputs[:, column] = random.normal(size=n_levels)[X[:, column].astype(int)]
    scores = np.tanh(inputs @ first.astype(np.float32)) @ second.astype(np.float32)
    noise = random.gumbel(size=scores.shape)
    y = (scores + noise).argmax(axis=1) if n_classes > 1 else (scores + noise)[:, 0]
    if mixed:
        X[random.random(X.shape, np.float32) < 0.1] = np.nan
    return Table(name, n_classes, categorical, X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def argument_parser(description: str | None, styles: Collection[str] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds manifest.json and NAME/{train,test}.parquet")
    parser.add_argument("--tables", nargs="*", help="only these, public or synthetic")
    if styles:
        parser.add_argument("--styles", nargs="*", choices=list(styles), default=list(styles))
    return parser


def tables(arguments: argparse.Namespace, max_cells: float = np.inf) -> Iterator[Table]:
    """Every public table, and the synthetic ones of at most `max_cells` cells."""
    for entry in json.loads((arguments.folder / "manifest.json").read_text()):
        if not arguments.tables or entry["name"] in arguments.tables:
            yield public_table(arguments.folder, entry)
    for name, shape in SYNTHETIC.items():
        if name in arguments.tables if arguments.tables else shape[0] * shape[1] <= max_cells:
            yield synthetic_table(name, *shape)
