"""Time, peak memory and test error on a large or a wide table, beside LightGBM with the same time and cores.

    python experiments/large.py FOLDER [--rows 10000000] [--columns 30] [--seconds 300] [--via parquet csv]

The table is made up, and is written to FOLDER once. Each run is a process of its own, timed from start to
exit. Its memory is the peak of the resident sizes of it and all its children, added up every 20 ms.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from pyarrow import csv, parquet
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

LEVELS = 12, 150, 1000  # of the last three columns
INFORMATIVE = 30
TEST_ROWS = 500_000
RUNS = "parquet", "csv", "estimator", "lightgbm"


def make_rows(rows: int, columns: int, task: str, seed: int) -> pd.DataFrame:
    """Floats, skewed amounts, counts, blanks and categories. The signal is part steps and part curves."""
    random, truth = np.random.default_rng(seed), np.random.default_rng(0)
    X = random.standard_normal((columns, rows), np.float32)
    codes = [(random.random(rows) ** 2 * count).astype(np.int32) for count in LEVELS]
    for at, (count, code) in enumerate(zip(LEVELS, codes, strict=True), start=columns - len(LEVELS)):
        X[at] = truth.standard_normal(count, np.float32)[code]
    X[:4] = np.floor(3 * X[:4]) / 3
    used = X[np.r_[: INFORMATIVE - len(LEVELS), -len(LEVELS) : 0]]
    signal = np.zeros(rows, np.float32)
    for term in range(1, 151):  # ever weaker, so that more rows always show more
        a, b, c = used[truth.choice(INFORMATIVE, 3, replace=False)]
        (p, q, r), size = truth.normal(0, 0.7, 3).tolist(), float(truth.choice([-1, 1]) / term**0.6)
        if term % 3:
            signal += np.float32(2.5 * size) * ((a > p) & (b < q) & ((c > r) | (term % 3 == 1)))
        else:
            signal += size * np.tanh(a - p) * np.sin(1.5 * b + q)
    table = pd.DataFrame(X.T).add_prefix("x")
    table = table.assign(**{f"x{at}": np.rint(3 * X[at] + 20).astype(np.int64) for at in range(4)})
    table = table.assign(**{f"x{at}": np.exp(X[at]) for at in range(4, 8)})
    table = table.assign(**{f"x{at}": np.where(random.random(rows) < 0.1, np.nan, X[at]) for at in (8, 9)})
    for name, count, code in zip(table.columns[-len(LEVELS) :], LEVELS, codes, strict=True):
        table[name] = pd.Categorical.from_codes(code, [f"level {at}" for at in range(count)]).astype("str")
    noisy = signal + random.logistic(size=rows)
    return table.assign(y=noisy if task == "regression" else (noisy > 0).astype(np.int64))


def write_table(path: Path, rows: int, columns: int, task: str) -> None:
    """Parquet gets one row group, which is the hardest for a reader's memory."""
    starts = range(0, rows, 500_000)
    parts = (make_rows(min(500_000, rows - start), columns, task, seed=2 + start) for start in starts)
    table = pa.concat_tables(pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    if path.suffix == ".csv":
        csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
    else:
        parquet.write_table(table, path, row_group_size=rows)


def as_categories(path: Path) -> pd.DataFrame:
    names = [field.name for field in parquet.read_schema(path) if pa.types.is_large_string(field.type)]
    return parquet.read_table(path, read_dictionary=names).to_pandas()


def fit_lightgbm(path: Path, out: Path, options: argparse.Namespace) -> None:
    """Its clock, like ours, covers reading and binning. It keeps its best round on 2% of the rows."""
    import lightgbm

    end, table = psutil.Process().create_time() + options.seconds, as_categories(path)
    held = max(len(table) // 50, min(len(table) // 5, 5000))
    params = {"objective": options.task, "verbosity": -1, "num_threads": len(os.sched_getaffinity(0))}
    params |= {"learning_rate": options.rate, "num_leaves": options.leaves, "feature_fraction": 0.7}
    params |= {"min_data_in_leaf": min(200, len(table) // 100), "lambda_l2": 10.0}
    params |= dict.fromkeys(("cat_smooth", "cat_l2"), min(max(len(table) / 3000, 10), 600))  # as ours are set
    y = table.pop("y")
    train = lightgbm.Dataset(table[held:], y[held:], params=params)
    booster, losses = lightgbm.Booster(params, train), []
    booster.add_valid(train.create_valid(table[:held], y[:held]), "held")
    while not losses or (time.time() < end and len(losses) - np.argmin(losses) < 100):
        booster.update()
        losses.append(booster.eval_valid()[0][2])
    print(f"{len(losses)} rounds, the best {np.argmin(losses) + 1}")
    booster.save_model(out / "model", num_iteration=int(np.argmin(losses)) + 1)


def fit_estimator(path: Path, out: Path, options: argparse.Namespace) -> None:
    import autoens

    table = as_categories(path)
    pa.default_memory_pool().release_unused()
    (out / "own").write_text(f"{table.memory_usage().sum()} {time.time()}")
    kind = autoens.AutoEnsembleRegressor if options.task == "regression" else autoens.AutoEnsembleClassifier
    y = table.pop("y")
    model = kind(options.seconds, overrides=options.overrides).fit(table, y)
    autoens.save(model, out / "model")


def watch(command: list[str], out: Path) -> tuple[float, float]:
    """Seconds, and peak bytes. The estimator's count from when its table is loaded, and without that."""
    started, peak, own = time.time(), 0, 0.0
    process = psutil.Popen(command, cwd=out)
    while process.poll() is None:
        if not own and (out / "own").exists() and (text := (out / "own").read_text()):
            (own, started), peak = map(float, text.split()), 0
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(True))))
        time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.time() - started, peak - own


def errors(via: str, model: Path, options: argparse.Namespace) -> str:
    test = make_rows(min(TEST_ROWS, 20_000_000 // options.columns), options.columns, options.task, seed=1)
    y = test.pop("y")
    if via == "lightgbm":
        import lightgbm

        test = test.astype(dict.fromkeys(test.columns[-len(LEVELS) :], "category"))
        predicted = lightgbm.Booster(model_file=model).predict(test)
    else:
        import autoens

        loaded = autoens.load(model)
        predicted = loaded.predict(test) if options.task == "regression" else loaded.predict_proba(test)[:, 1]
    if options.task == "regression":
        return f"RMSE {root_mean_squared_error(y, predicted):.5f}"
    return f"1 - AUC {1 - roc_auc_score(y, predicted):.5f}, log loss {log_loss(y, predicted):.5f}"


def measure(via: str, options: argparse.Namespace) -> str:
    name = f"{options.task}_{options.rows}x{options.columns}.{'csv' if via == 'csv' else 'parquet'}"
    if not (path := options.folder.resolve() / name).exists():
        write_table(path, options.rows, options.columns, options.task)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        if via in ("parquet", "csv"):
            keys = f"data.path={path}", "data.target=y", f"budget.seconds={options.seconds}"
            command = ["-m", "autoens", *keys, f"hydra.run.dir={folder}/run", *options.overrides]
        else:
            command = [__file__, *sys.argv[1:], "--via", via, "--fit", str(path)]
        seconds, peak = watch([sys.executable, *command], Path(folder))
        if (board := Path(folder, "run/leaderboard.csv")).exists():
            print(pd.read_csv(board).to_string(max_colwidth=400))
        model = Path(folder, "run/model" if via in ("parquet", "csv") else "model")
        return f"{via}: {seconds:.0f} s, {peak / 1e9:.2f} GB, {errors(via, model, options)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--columns", type=int, default=30, help=f"at least {INFORMATIVE}")
    parser.add_argument("--task", choices=["binary", "regression"], default="binary")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--via", nargs="+", choices=RUNS, default=["parquet", "lightgbm"])
    parser.add_argument("--overrides", nargs="*", default=[], help="of autoens, such as budget.memory=2GB")
    parser.add_argument("--rate", type=float, default=0.2, help="of LightGBM")
    parser.add_argument("--leaves", type=int, default=63, help="of LightGBM")
    parser.add_argument("--fit", type=Path, help=argparse.SUPPRESS)  # in the process that is watched
    options = parser.parse_args()
    if options.fit:
        (fit_lightgbm if options.via == ["lightgbm"] else fit_estimator)(options.fit, Path.cwd(), options)
        return
    options.folder.mkdir(parents=True, exist_ok=True)
    print(*[measure(via, options) for via in options.via], sep="\n")


if __name__ == "__main__":
    main()
