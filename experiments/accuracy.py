"""Run the command line on a folder of tables, and set its time and test error beside the peers'.

    python experiments/accuracy.py DATA_FOLDER adult letter --seconds 60 --peers scores.csv

The folder has a `manifest.json`, a list of {"name", "task", "target"}, and for each table
`NAME/train.parquet` and `NAME/test.parquet`. The peers' file has the columns table, system, budget_s and
error. The error is 1 - AUC, log loss or RMSE, computed by scikit-learn from the scored file.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error


def run(*overrides: str) -> float:
    """The wall time of one whole process."""
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "autoens", *overrides], check=True, stdout=sys.stderr)
    return time.perf_counter() - started


def error(task: str, truth: pd.Series, scored: pd.DataFrame) -> float:
    if task == "regression":
        return root_mean_squared_error(truth, scored["prediction"])
    proba = scored.filter(regex="^proba_")
    labels = pd.Index(proba.columns.str.removeprefix("proba_"))
    codes = [labels.get_loc(label) for label in truth.astype(str)]
    if task == "binary":
        return 1 - roc_auc_score(codes, proba.iloc[:, 1])
    return log_loss(codes, proba, labels=range(len(labels)))


def measure(table: dict, folder: Path, scratch: Path, overrides: list[str]) -> dict:
    train, test = (folder / table["name"] / f"{part}.parquet" for part in ("train", "test"))
    output = scratch / table["name"]
    task = [f"data.path={train}", f"data.target={table['target']}", f"task={table['task']}"]
    fit_s = run(*task, f"hydra.run.dir={output}", f"tracking.uri={scratch / 'mlflow.db'}", *overrides)
    scored = output / "scored.parquet"
    predict_s = run("command=predict", f"model={output / 'model'}", f"data.path={test}", f"output={scored}")
    estimate = json.loads((output / "metrics.json").read_text())["estimate"]
    return {
        "table": table["name"],
        "fit_s": round(fit_s, 1),
        "predict_s": round(predict_s, 1),
        "estimate": 1 - estimate if table["task"] == "binary" else estimate,
        "error": error(table["task"], pd.read_parquet(test)[table["target"]], pd.read_parquet(scored)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", help="default: all")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a further override")
    arguments = parser.parse_intermixed_args()

    manifest = {
        table["name"]: table for table in json.loads((arguments.folder / "manifest.json").read_text())
    }
    if unknown := set(arguments.tables) - set(manifest):
        parser.error(f"not in the manifest: {', '.join(sorted(unknown))}")
    overrides = [f"budget.seconds={arguments.seconds}", *arguments.set]
    with tempfile.TemporaryDirectory() as scratch:
        results = pd.DataFrame(
            measure(manifest[name], arguments.folder, Path(scratch), overrides)
            for name in arguments.tables or manifest
        ).set_index("table")
    if arguments.peers:
        peers = pd.read_csv(arguments.peers)
        peers["peer"] = peers["system"] + peers["budget_s"].map(" {:g} s".format)
        results = results.join(peers.pivot_table("error", "table", "peer")).dropna(axis=1, how="all")
    print(results.to_string(float_format="{:.5g}".format))


if __name__ == "__main__":
    main()
