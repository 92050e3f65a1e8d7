"""Set autoens beside the peers, from the test predictions that `run` and `peers` stored.

    python -m experiments.accuracy.compare DATA STORE [PLOT.png]

A tie is a difference whose 95% paired bootstrap interval over test rows includes zero.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from autoens.metrics import choose_metric

METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
_PEERS = {  # each is the better of its systems on a table
    "AutoGluon 60 s": ["autogluon-medium@60", "autogluon-best_v150@60"],
    "LightGBM or CatBoost": ["lightgbm@60", "catboost@60"],
}
_CONTESTS = [
    ("autoens 15 s", "AutoGluon 60 s"),
    ("autoens 60 s", "AutoGluon 60 s"),
    ("autoens 60 s", "LightGBM or CatBoost"),
    ("autoens 15 s", "flaml 15 s"),
    ("autoens 60 s", "autoens 15 s"),
]
_RESAMPLES = 400


def held_out(data: Path, table: dict) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows, and their amounts or the codes of their classes."""
    rows = pd.read_parquet(data / table["name"] / "test.parquet")
    y = rows.pop(table["target"]).to_numpy()
    return rows, y.astype(float) if table["task"] == "regression" else np.unique(y, return_inverse=True)[1]


def error(y: np.ndarray, predicted: np.ndarray) -> float:
    """By scikit-learn: 1 - AUC, log loss or RMSE."""
    if predicted.ndim == 1:
        return root_mean_squared_error(y, predicted)
    if predicted.shape[1] == 2:
        return 1 - roc_auc_score(y, predicted[:, 1])
    return log_loss(y, predicted / predicted.sum(axis=1, keepdims=True, dtype=float))


def verdict(task: str, y: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> str:
    metric, rng, gains = choose_metric("auto", task), np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        drawn = rng.multinomial(len(y), np.full(len(y), 1 / len(y)))
        gains.append(metric.error(metric.score(y, theirs, drawn) - metric.score(y, ours, drawn)))
    low, high = np.quantile(gains, [0.025, 0.975])
    return "win" if low > 0 else "loss" if high < 0 else "tie"


def read_results(store: Path, name: str, y: np.ndarray) -> dict[str, dict]:
    runs = {file.parent.name: dict(np.load(file)) for file in store.glob(f"*/{name}.npz")}
    for run in runs.values():
        run["error"] = error(y, run["predicted"])
    for peer, systems in _PEERS.items():
        if found := [runs[system] for system in systems if system in runs]:
            runs[peer] = min(found, key=lambda run: run["error"])
    return {f"{system.replace('@', ' ')} s" if "@" in system else system: run for system, run in runs.items()}


def plot(ratios: pd.DataFrame, seconds: pd.DataFrame, path: str) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    points = pd.DataFrame({"seconds": seconds.mean(), "ratio": geometric_mean(ratios)})[ratios.notna().all()]
    ours = points[points.index.str.startswith("autoens")].sort_values("seconds")
    axes.plot(ours.seconds, ours.ratio, "o-", color="tab:blue")
    for name, point in points.drop("LightGBM or CatBoost", errors="ignore").iterrows():
        axes.plot(*point, "o", color="tab:blue" if name in ours.index else "tab:gray")
        label = name if name in ours.index else name.removesuffix(" 60 s")
        offset = (14, -15) if name in ours.index else (-6, 2)
        axes.annotate(label, point, offset, textcoords="offset points", ha="right")
    axes.set(xscale="log", xlabel="mean seconds to train", ylabel="test error over AutoGluon's")
    axes.margins(0.25, 0.12)
    figure.savefig(path, dpi=110)


def geometric_mean(ratios: pd.DataFrame | pd.Series) -> pd.Series:
    return np.exp(np.log(ratios).mean())


def main(data: str, store: str, picture: str | None = None) -> None:
    tables = [each for each in json.loads(Path(data, "manifest.json").read_text()) if each["use"] == "report"]
    truths = {table["name"]: held_out(Path(data), table)[1] for table in tables}
    results = {name: read_results(Path(store), name, y) for name, y in truths.items()}

    def gather(key: str) -> pd.DataFrame:
        by_table = {
            name: {who: float(run[key]) for who, run in runs.items() if key in run}
            for name, runs in results.items()
        }
        return pd.DataFrame(by_table).T

    errors = gather("error")
    shown = [*_PEERS, "flaml 15 s", "autoens 15 s", "autoens 60 s"]
    print(errors.filter(shown).to_string(float_format="{:.5g}".format))
    for ours, theirs in _CONTESTS:
        verdicts = pd.Series(
            {
                name: verdict(table["task"], truths[name], runs[ours]["predicted"], runs[theirs]["predicted"])
                for table, (name, runs) in zip(tables, results.items(), strict=True)
                if ours in runs and theirs in runs
            }
        )
        if len(verdicts):
            ratio = (errors[ours] / errors[theirs]).dropna()
            print(
                f"{ours} against {theirs}: {verdicts.value_counts().to_dict()}; lower: {(ratio < 1).sum()}; "
                f"mean ratio {geometric_mean(ratio):.3f}, median {ratio.median():.3f}; "
                f"lost {list(verdicts.index[verdicts == 'loss'])}"
            )
    print(
        "estimate over test error:", geometric_mean(gather("estimate") / errors).dropna().round(3).to_dict()
    )
    print("longest seconds:", gather("seconds").max().round(1).to_dict())
    if picture:
        plot(errors.div(errors["AutoGluon 60 s"], axis=0), gather("seconds"), picture)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("store")
    parser.add_argument("picture", nargs="?")
    main(**vars(parser.parse_args()))
