"""Add the stored examples that are missing: `python -m tests.stored.make`.

An example stands for the folders that users have, so none is ever written again.
"""

import shutil
import zlib
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import pandas as pd
import yaml

from autoens import BoosterClassifier, load, save
from autoens.cli.main import main
from autoens.ensemble import BaggingClassifier, StackingClassifier
from autoens.model import Model
from autoens.search import Journal

HERE = Path(__file__).parent
MODELS, RUNS = HERE / "models", HERE / "runs"
TRUST = ["sklearn.linear_model"]
DATA = ["data.path=train.csv", "data.target=outcome", "data.id=customer_id", "tracking=none"]
SMALL_RUN = [
    *DATA,
    "data.drop=comment",
    "learners=booster",
    "learners.booster.n_estimators=5",
    "search.portfolio=false",  # which a later release may learn anew
    "learners.linear={kind: linear}",
    "baseline.n_estimators=10",
]
PLAIN_COLUMNS = ["age", "spend", "plan"]
_COMMENTS = "the parcel came late and was damaged", "quick and friendly help at a fair price"


def customers(task, seed, rows=240):
    """A column of each type, and each tells something of the outcome."""
    rng = np.random.default_rng(seed)
    day, town, pleased = rng.integers(0, 700, rows), rng.integers(0, 12, rows), rng.integers(0, 2, rows)
    table = pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in rng.permutation(99_999)[:rows]],
            "age": rng.integers(18, 80, rows),
            "spend": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(3, 0.6, rows).round(2)),
            "plan": rng.choice(["basic", "plus", "pro"], rows),
            "town": [f"{number:03}" for number in town],
            "joined": (np.datetime64("2022-01-01") + day).astype(str),
            "called": [f"{hour}:30" for hour in rng.integers(8, 20, rows)],
            "member": rng.choice(["yes", "no"], rows),
            "comment": [" ".join(rng.permutation(_COMMENTS[mood].split())[:6]) for mood in pleased],
        }
    )
    signal = (table.age - 49) / 15 + (table.plan == "pro") + table.spend.fillna(20) / table.age
    signal += town % 2 + pleased - day / 350 - 0.9 + rng.normal(0, 0.3, rows)
    outcomes = {
        "binary": np.where(signal > 0.5, "churn", "stay"),
        "multiclass": np.array(["low", "mid", "high"])[np.digitize(signal, [-0.7, 0.7])],
        "regression": (100 * np.exp(signal / 3)).round(2),
    }
    return table.assign(outcome=outcomes[task])


def new_rows():
    """With what training lacked: a new level, a number out of range, and a row of blanks."""
    rows = customers("binary", seed=0, rows=20).drop(columns="outcome")
    rows.loc[0, "plan"], rows.loc[1, "spend"] = "family", 9000.0
    return rows.astype({"age": float}).mask(np.outer(rows.index == 2, rows.columns != "customer_id"))


def answers(folder):
    """What the model in `folder` says of the rows that are kept with it."""
    model, rows = load(folder, TRUST), pd.read_csv(folder / "rows.csv", dtype={"town": str})
    if isinstance(model, Model):
        return model.predict_frame(rows)
    return pd.DataFrame(model.predict_proba(rows[PLAIN_COLUMNS]), columns=model.classes_)


def run(*arguments):
    if main(arguments):
        raise SystemExit(1)


def from_experiment(experiment, seed):
    customers(experiment["task"], seed).to_csv("train.csv", index=False)
    Path("experiment").mkdir()
    Path("experiment/stored.yaml").write_text(
        f"# @package _global_\n{yaml.safe_dump(experiment, sort_keys=False)}"
    )
    if earlier := experiment["learners"].get("pretrained"):  # by a relative path, which the model keeps
        shutil.copytree(MODELS / earlier["model"], earlier["model"])
    budget = ["budget.seconds=null", f"budget.trials={len(experiment['learners'])}", "search.prune=false"]
    small = ["validation.folds=2", "baseline=null"]
    run("-cd", ".", "experiment=stored", *DATA, *budget, *small, "hydra.run.dir=RUN")
    return load("RUN/model", TRUST)


def prefit_specialists(seed):
    """Estimators saved on their own, each fitted on some of the classes."""
    members = []
    for lacking in ("low", "high"):
        rows = customers("multiclass", seed + len(lacking)).query("outcome != @lacking")
        members.append((lacking, BoosterClassifier(n_estimators=5).fit(rows[PLAIN_COLUMNS], rows.outcome)))
    rows = customers("multiclass", seed)
    stack = StackingClassifier(members, final_estimator=BoosterClassifier(n_estimators=5), cv="prefit")
    return stack.fit(rows[PLAIN_COLUMNS], rows.outcome)


def tiny_bags(seed):
    """Some samples of three rows have only one class."""
    rows = customers("binary", seed)
    booster = BoosterClassifier(n_estimators=2, min_child_samples=1)
    bags = BaggingClassifier(booster, n_estimators=8, max_samples=3, random_state=0)
    return bags.fit(rows[PLAIN_COLUMNS], rows.outcome)


def model_folder(fit, name):
    folder = Path(name)
    save(fit(seed=zlib.crc32(name.encode())), folder)
    new_rows().to_csv(folder / "rows.csv", index=False)
    answers(folder).to_csv(folder / "expected.csv", index=False, float_format="%.8g")
    return folder


def killed_run(name):
    """The folder as it stood after three trials of five. `unbroken.csv` is how the run went on."""
    folder, write = Path(name), Journal.write

    def write_and_copy(journal, entry):
        write(journal, entry)
        if len(list(journal.folder.glob("*.npz"))) == 3 and not folder.exists():
            shutil.copytree("RUN", folder, ignore=shutil.ignore_patterns(".lock"))

    customers("binary", seed=1).to_csv("train.csv", index=False)
    with mock.patch.object(Journal, "write", write_and_copy):
        run(*SMALL_RUN, "budget.seconds=null", "budget.trials=5", "n_jobs=1", "hydra.run.dir=RUN")
    shutil.copy("RUN/leaderboard.csv", folder / "unbroken.csv")
    shutil.copy("train.csv", folder)
    return folder


def finished_run(name):
    """Of a run under a clock, only what `replay` reads, and the scores that it gave."""
    (folder := Path(name)).mkdir()
    customers("regression", seed=2).to_csv("train.csv", index=False)
    run(*SMALL_RUN, "budget.seconds=10", "budget.trials=3", "collapse=true", "hydra.run.dir=RUN")
    for file in ("RUN/plan.json", "RUN/leaderboard.csv", "train.csv"):
        shutil.copy(file, folder)
    return folder


def makers():
    """By where each example is kept. A maker fills a folder of the given name in the current one."""
    experiments = yaml.safe_load((HERE / "examples.yaml").read_text())
    fits = {name: partial(from_experiment, each) for name, each in experiments.items()}
    fits |= {"prefit_specialists": prefit_specialists, "tiny_bags": tiny_bags}
    models = {MODELS / name: partial(model_folder, fit) for name, fit in fits.items()}
    return models | {RUNS / "killed": killed_run, RUNS / "finished": finished_run}


if __name__ == "__main__":
    for place, make in makers().items():
        if not place.exists():
            with TemporaryDirectory() as scratch, chdir(scratch):
                shutil.copytree(make(place.name), place)
            print(f"Added {place}")
