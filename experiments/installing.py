"""Install the last commit in each way that a user would, and use it from an empty folder.

    python experiments/installing.py SCRATCH --pythons python3.11 python3.12 python3.13 python3.14

| way | Python | dependencies | also |
|---|---|---|---|
| wheel | the first | every extra, at the lower bounds | runs a sample of the tests |
| git | the last | no extra, the newest | read-only; as `nobody` if this is root; with no writable home |
| make | each | constraints.txt | |

Each environment then opens the models that the others saved. It needs uv on the PATH, and an index.
"""

import argparse
import csv
import math
import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
SHORT = "budget.seconds=null", "budget.trials=5", "validation.folds=3"  # five reach each default learner
SHORTEST = "experiment=tabular", "budget.seconds=null", "budget.trials=1", "tracking=none"
TABLE = "data.path=sklearn:breast_cancer"
EXPERIMENT = """# @package _global_
data: {path: rows.csv, target: kind}
learners: {stumps: {kind: booster, num_leaves: 2}, line: {kind: linear}}
"""
EXTRAS = {"catboost": "learners.catboost={}", "xgboost": "learners.xgboost={}", "dask": "executor=dask"}
SAMPLE_OF_TESTS = "tests/data/test_files.py", "tests/stored", "tests/test_serving.py"
TOLERANCE = 1e-6  # for a probability, under other versions of Python and the libraries
NOBODY = 65534
_LONGEST_SECONDS = 300  # of any one command
_INHERITED_SETTINGS = "PYTHON", "MLFLOW_", "NUMBA_", "XDG_", "MPL"


@dataclass(frozen=True)
class User:
    """Someone with an environment, in a folder of their own."""

    venv: Path
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)
    uid: int | None = None

    def run(self, *command: Any, status: int = 0) -> str:
        """Gives what the command printed."""
        inherited = {
            name: text for name, text in os.environ.items() if not name.startswith(_INHERITED_SETTINGS)
        }
        words, started = list(map(str, command)), time.monotonic()
        identity: dict[str, Any] = (
            {"user": self.uid, "group": self.uid, "extra_groups": []} if self.uid else {}
        )
        options = {"cwd": self.folder, "env": inherited | self.variables, "timeout": _LONGEST_SECONDS}
        done = subprocess.run(
            words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options, **identity
        )
        print(f"{self.venv.name:8} {time.monotonic() - started:4.0f} s  {' '.join(words[1:])}", flush=True)
        assert done.returncode == status, done.stdout
        return done.stdout

    def autoens(self, *arguments: Any, status: int = 0) -> str:
        printed = self.run(self.venv / "bin/python", "-m", "autoens", *arguments, status=status)
        assert "Traceback" not in printed and "warning" not in printed.lower(), printed
        return printed

    def install(self, python: str, *arguments: Any) -> None:
        self.run("uv", "venv", "--clear", "--python", python, self.venv)
        self.run("uv", "pip", "install", "--python", self.venv, *arguments)


def new_user(scratch: Path, name: str) -> User:
    folder = scratch / "folders" / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return User(scratch / "environments" / name, folder)


def check_wheel(user: User, clone: Path, python: str) -> None:
    dist = clone / "dist"
    user.run("uv", "build", "--clear", "--python", python, "--out-dir", dist, clone)  # by way of an sdist
    lowest = "--resolution=lowest-direct", "--all-extras", "--requirement", clone / "pyproject.toml"
    user.install(python, *lowest, *dist.glob("*.whl"))
    use(user)
    for extra, override in EXTRAS.items():
        user.autoens(*SHORTEST, "learners=booster", "budget.trials=2", override, f"hydra.run.dir={extra}")
    # Away from the source, so that they test what was installed.
    shutil.copytree(clone / "tests", user.folder / "tests")
    tests = user.run(user.venv / "bin/python", "-m", "pytest", "-q", *SAMPLE_OF_TESTS)
    print(tests.splitlines()[-1])


def check_git(user: User, clone: Path, python: str) -> None:
    user.install(python, f"git+{clone.as_uri()}")
    home = user.folder.with_name("home")
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    user = replace(user, variables={"HOME": str(home), "PYTHONPYCACHEPREFIX": str(home / "bytecode")})
    if os.geteuid() == 0:  # to whom nothing is read-only
        user = replace(user, uid=NOBODY)
        for folder in user.folder, home:
            os.chown(folder, NOBODY, NOBODY)
    _set_mode_of_folders(user.venv, 0o555)
    try:
        use(user)
        for extra, override in EXTRAS.items():
            assert f"autoens[{extra}]" in user.autoens(*SHORTEST, override, status=1)
        homeless = replace(user, variables=user.variables | {"HOME": str(user.venv)})
        homeless.autoens(*SHORTEST[:-1], "hydra.run.dir=homeless")
    finally:
        _set_mode_of_folders(user.venv, 0o755)


def check_make(user: User, clone: Path, python: str) -> None:
    shutil.rmtree(user.venv, ignore_errors=True)
    make = "make", "-C", clone, f"PYTHON={python}", f"VENV={user.venv}"
    folders = f"hydra.run.dir={user.folder}/RUN", f"tracking.uri={user.folder}/mlflow.db"
    user.run(*make, "run", f"ARGS=experiment=tabular {' '.join((*SHORT, *folders))}")
    user.run(*make, user.venv / ".tools")
    user.autoens("command=predict", "model=RUN/model", TABLE, "output=scored.csv")


def use(user: User) -> None:
    user.autoens("experiment=tabular", *SHORT, "hydra.run.dir=RUN")
    assert (user.folder / "RUN/report.html").is_file()
    assert '"model_uri": "models:/' in (user.folder / "RUN/metrics.json").read_text()
    user.run(user.venv / "bin/autoens", "command=predict", "model=RUN/model", TABLE, "output=scored.csv")

    user.autoens("-m", *SHORTEST, "ensemble=blend,stack", "hydra/launcher=joblib", "hydra.sweep.dir=SWEEP")
    assert len(list(user.folder.glob("SWEEP/*/model"))) == 2

    (user.folder / "my_conf/experiment").mkdir(parents=True)
    (user.folder / "my_conf/experiment/mine.yaml").write_text(EXPERIMENT)
    rows = (f"{row * 0.37 % 5:.2f};{'abc'[row % 3]};{'yes' if row % 3 else 'no'}\n" for row in range(90))
    (user.folder / "rows.csv").write_text("size;shop;kind\n" + "".join(rows))
    user.autoens("-cd", "my_conf", "experiment=mine", *SHORT, "tracking=none", "hydra.run.dir=MINE")
    assert "stumps_1" in (user.folder / "MINE/leaderboard.csv").read_text()


def check_exchange(scratch: Path) -> None:
    """Each environment opens the model of the one before it, and the first that of the last."""
    folders = sorted(scored.parent for scored in scratch.glob("folders/*/scored.csv"))
    for saver, opener in zip([folders[-1], *folders], folders, strict=False):
        output = opener / f"scored-{saver.name}.csv"
        output.unlink(missing_ok=True)
        user = User(scratch / "environments" / opener.name, opener)
        user.autoens("command=predict", f"model={saver}/RUN/model", TABLE, f"output={output}")
        pairs = zip(_probabilities(output), _probabilities(saver / "scored.csv"), strict=True)
        assert all(math.isclose(here, there, abs_tol=TOLERANCE) for here, there in pairs)


def _probabilities(scored: Path) -> list[float]:
    return [float(row[-1]) for row in list(csv.reader(scored.read_text().splitlines()))[1:]]


def _set_mode_of_folders(top: Path, mode: int) -> None:
    """Not of the files, which uv shares with its cache."""
    for folder, _, _ in os.walk(top):
        Path(folder).chmod(mode)


def check(scratch: Path, pythons: Sequence[str], ways: Sequence[str]) -> None:
    clone = scratch / "clone"
    shutil.rmtree(clone, ignore_errors=True)
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    if "wheel" in ways:
        check_wheel(new_user(scratch, "wheel"), clone, pythons[0])
    if "git" in ways:
        check_git(new_user(scratch, "git"), clone, pythons[-1])
    for python in pythons if "make" in ways else ():
        check_make(new_user(scratch, Path(python).name), clone, python)
    if "exchange" in ways:
        check_exchange(scratch)
    print("Every check passed.")


if __name__ == "__main__":
    every_way = ["wheel", "git", "make", "exchange"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scratch", type=Path, help="a folder outside the checkout, which anyone may read")
    parser.add_argument("--pythons", nargs="+", required=True, help="oldest first, each with its own name")
    parser.add_argument("--ways", nargs="+", choices=every_way, default=every_way)
    given = parser.parse_args()
    check(given.scratch.resolve(), given.pythons, given.ways)
