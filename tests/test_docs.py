"""The examples in the docs work."""

import re
from pathlib import Path

from autoens.cli.main import main

ROOT = Path(__file__).parents[1]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_readme_in_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(example("README.md", "python").replace("seconds=10", "seconds=1"), names)
    assert (names["probabilities"].argmax(axis=1) == names["y"]).mean() > 0.9


def test_the_booster_page():
    names = {}
    exec(example("docs/booster.md", "python"), names)
    assert (names["probabilities"].argmax(axis=1) == names["y_valid"]).mean() > 0.9
    assert names["shap_values"].shape == (len(names["y_valid"]), 31)


def test_the_experiment_file(tmp_path, monkeypatch, make_table):
    monkeypatch.chdir(tmp_path)
    X, y = make_table()
    X.assign(churned=y).to_csv("churn.csv", index_label="customer_id")
    Path("my_conf/experiment").mkdir(parents=True)
    Path("my_conf/experiment/mine.yaml").write_text(example("docs/usage.md", "yaml"))
    quick = ["budget.trials=4", "tracking=none", "hydra.run.dir=RUN"]
    assert main(["-cd", "my_conf", "experiment=mine", *quick]) == 0
    board = Path("RUN/leaderboard.csv").read_text()
    assert all(f"{learner}_1,{learner},complete" in board for learner in ("deep", "stumps", "near"))
