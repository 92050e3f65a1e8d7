"""Every method's experiment file runs, and so does the example of docs/ensembles.md."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from autoens import load
from autoens.cli.main import main
from autoens.config.files import CONF

QUICK = ["tracking=none", "baseline=null", "budget.seconds=null"]
# Those that only name a table run the defaults, and `pretrained` needs a model: other tests run them.
METHODS = sorted(
    file.stem
    for file in (CONF / "experiment").iterdir()
    if re.search(r"^defaults:.*^learners:", file.read_text(), re.M | re.S)
)


@pytest.mark.parametrize("name", METHODS)
def test_an_experiment_gives_a_useful_model(name, tmp_path):
    folds = [] if name == "blending" else ["validation.folds=3"]
    assert main([f"experiment={name}", *QUICK, *folds, "budget.trials=4", f"hydra.run.dir={tmp_path}"]) == 0
    assert not pd.read_csv(tmp_path / "leaderboard.csv").status.eq("failed").any()
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    # The mean alone has an RMSE of 77 on the diabetes table.
    assert metrics["estimate"] > 0.97 if metrics["metric"] == "roc_auc" else metrics["estimate"] < 65
    assert load(tmp_path / "model").weights == metrics["weights"]


def test_the_example_of_the_docs(tmp_path, monkeypatch, make_table):
    page = (Path(__file__).parents[1] / "docs/ensembles.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for file, seed in ("churn.csv", 0), ("last_year.csv", 1):
        X, y = make_table(rows=400, seed=seed)
        X.assign(churned=y, month=np.arange(400) // 34).to_csv(file, index_label="customer_id")
    assert (
        main(
            [
                "data.path=last_year.csv",
                "data.target=churned",
                "data.id=customer_id",
                *QUICK,
                "budget.trials=1",
                "hydra.run.dir=last_year",
            ]
        )
        == 0
    )
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/mine.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    assert (
        main(
            [
                "-cd",
                "conf",
                "experiment=mine",
                *QUICK,
                "validation.folds=3",
                "budget.trials=6",
                "hydra.run.dir=RUN",
            ]
        )
        == 0
    )
    assert set(load("RUN/model").weights) == {"deep_1", "nets_1", "nets_2", "nets_3", "bagged_1", "old_1"}
    assert json.loads(Path("RUN/metrics.json").read_text())["estimate"] > 0.85
