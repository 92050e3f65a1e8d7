"""Follows a page from the top, as its reader would, but on made-up tables and with a tiny budget."""

import itertools
import re
import shlex
import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser

from autoens.cli.main import main
from autoens.config import grammar
from autoens.config.overrides import quote_text
from autoens.config.parse import compose
from tests.docs.checking import check_command

TINY = ["budget.seconds=null", "budget.trials=2", "baseline=null"]
_HEADER = "# @package _global_\n"
_TARGET, _ROWS = "churn", 120
_TRAIN = ["data.path=train.csv", f"data.target={_TARGET}", "data.id=customer_id"]
# These start further processes or reach a server, so their settings are only parsed. Other tests run them.
_OUTSIDE = re.compile(r"hydra/launcher=|executor[=.]|tracking\.uri=|model=\w+:/")


def commands(text):
    """Of a shell block, each as its words, less the variables that it sets and a closing `&`."""
    for line in text.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words := list(itertools.dropwhile(lambda word: re.match(r"[A-Z_]+=", word), words)):
            yield words[:-1] if words[-1] == "&" else words


def write_table(path, target=_TARGET):
    """Unless it is there. Each name gives other rows."""
    if (path := Path(path)).exists() or ":" in str(path):
        return
    rng = np.random.default_rng(zlib.crc32(str(path).encode()))
    table = pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in rng.permutation(_ROWS)],
            "customer": rng.integers(0, _ROWS // 3, _ROWS),
            "month": rng.integers(1, 13, _ROWS),
            "joined": [f"{day}/03/2024" for day in rng.integers(10, 29, _ROWS)],
            "zip": rng.choice(["01067", "10115", "80331"], _ROWS),
            "age": rng.integers(18, 80, _ROWS),
            "spend": rng.lognormal(3, 1, _ROWS).round(2),
            "plan": rng.choice(["basic", "plus", "pro"], _ROWS),
        }
    )
    table[target] = np.where(table.age + rng.normal(0, 8, _ROWS) > 55, "churn", "stay")
    path.parent.mkdir(parents=True, exist_ok=True)
    (table.to_parquet if path.suffix == ".parquet" else table.to_csv)(path, index=False)


def train_earlier_run():
    """In the current folder, the run that a page may take for granted."""
    write_table("train.csv")
    assert main([*_TRAIN, *TINY, "tracking=none", "validation.folds=2", "hydra.run.dir=RUN"]) == 0


class Reader:
    def __init__(self, earlier, monkeypatch):
        self._earlier, self._monkeypatch = earlier, monkeypatch
        self._names = {"__name__": "autoens.learners.example"}  # so that an example's learner can be saved

    def follow(self, block):
        match block.language:
            case "python":
                self._python(block)
            case "sh":
                for words in commands(block.text):
                    self._command(words)
            case "yaml":
                self._yaml(block)
            case other:
                assert other == "text", "Mark a block as python, sh or yaml, or as text if it is not code."

    def _python(self, block):
        for path in re.findall(r"read_\w+\(\"(.+?)\"", block.text):
            write_table(path)
        for folder in re.findall(r"load\(\"(.+?)/model\"", block.text):
            self._provide_run(folder)
        exec(compile(block.text, block.place, "exec"), self._names)

    def _command(self, words):
        match words:
            case ["autoens", *arguments] | ["python", "-m", "autoens", *arguments]:
                self._autoens(arguments)
            case _:
                check_command(words)

    def _yaml(self, block):
        """An experiment file or a part of one; or the file of a new kind, which the page names."""
        if kind := re.search(r"`conf/learners/kind/(\w+)\.yaml`:$", block.lead_in):
            conf = shutil.copytree(grammar.CONF, Path("conf").absolute())
            (conf / f"learners/kind/{kind[1]}.yaml").write_text(block.text)
            self._monkeypatch.setattr(grammar, "CONF", conf)
            self._monkeypatch.setattr(grammar, "_kinds", grammar._kinds.__wrapped__)
        self._experiment(f"learners: [{kind[1]}]" if kind else block.text)

    def _experiment(self, text):
        written = yaml.safe_load(text)
        Path("my_conf/experiment").mkdir(parents=True, exist_ok=True)
        Path("my_conf/experiment/mine.yaml").write_text(_HEADER + text.removeprefix(_HEADER))
        if table := written.get("data", {}).get("path"):
            write_table(table, written["data"]["target"])
        for folder in re.findall(r"model: (\S+)/model", text):
            self._provide_run(folder)
        arguments = ["-cd", "my_conf", "experiment=mine", *([] if table else _TRAIN)]
        self._autoens(arguments)

    def _autoens(self, arguments):
        settings = _parse(arguments)
        if settings.executor.kind != "threads" or any(map(_OUTSIDE.search, arguments)):
            return
        given = dict(word.split("=", 1) for word in arguments if "=" in word)
        for key in ("resume", "replay", "model"):
            if key in given:
                self._provide_run(given[key].removesuffix("/model"))
        for key in given.keys() & {"data.path", "data.test_path"}:
            write_table(given[key], given.get("data.target", _TARGET))
        before = set(Path().rglob("leaderboard.csv"))
        assert main([*arguments, *_shrinking(settings, given.get("experiment") == "mine")]) == 0
        for file in set(Path().rglob("leaderboard.csv")) - before:
            assert "failed" not in set(pd.read_csv(file).status)

    def _provide_run(self, folder):
        if not Path(folder).exists():
            shutil.copytree(self._earlier / "RUN", folder)
            write_table("train.csv")


def _shrinking(settings, tries_every_learner):
    trials = sum(len(each.start) if each.each else 1 for each in settings.learners.values())
    has_folds = not (settings.validation.holdout or settings.validation.column)
    overrides = [*TINY, "tracking=none", f"budget.trials={trials if tries_every_learner else 1}"]
    return [*overrides, "validation.folds=2"] if has_folds else overrides


def _settings(arguments):
    folder = Path(arguments[arguments.index("-cd") + 1]) if "-cd" in arguments else None
    return compose([word for word in arguments if "=" in word], folder)


def _parse(arguments):
    """As they are written, before a tiny budget hides any of them; in a sweep, each of a key's values."""
    if "-m" not in arguments:
        return _settings(arguments)
    parser = OverridesParser.create()
    choices = [[word] for word in arguments]
    for at, word in enumerate(arguments):
        if (
            "=" in word
            and (override := parser.parse_override(quote_text(word, sweep=True))).is_sweep_override()
        ):
            choices[at] = [f"{override.key_or_group}={value}" for value in override.sweep_string_iterator()]
    for number in range(max(map(len, choices))):
        settings = _settings([values[number % len(values)] for values in choices])
    return settings
