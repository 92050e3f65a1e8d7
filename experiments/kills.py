"""Kill a run with SIGKILL at random times, resume it, and compare it with a run that was never killed.

    python experiments/kills.py --kills 50

Each run is forked from this process, which has done the imports. Two kills in three fall anywhere in the
run, and the third after it has begun to save.
"""

import argparse
import faulthandler
import os
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import autoens.cli.fit
import autoens.cli.launch
from autoens.automl.clock import Clock
from autoens.cli.main import main as command
from autoens.search import Journal

ARGUMENTS = [
    "data.path=table.csv",
    "data.target=y",
    "tracking=none",
    "budget.seconds=null",
    "budget.trials=7",
    "search.batch=2",
    "validation.folds=3",
]
_LONGEST_RUN_SECONDS = 120
TOO_LATE = "after the end"  # such a kill is checked, but not counted
WAYS = "alone", "with the same arguments", "into a new folder"


def start(*arguments: str) -> int:
    sys.stdout.flush()
    if pid := os.fork():
        return pid
    faulthandler.dump_traceback_later(_LONGEST_RUN_SECONDS, exit=True)
    try:
        sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115
        os._exit(command(arguments))
    except BaseException:
        traceback.print_exc()
        os._exit(2)


def finish(pid: int) -> None:
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 0, "a run failed"


def await_saving(run: Path) -> None:
    """Until the model, or a draft of it, is there."""
    patience = time.monotonic() + 120
    while not any(run.glob("*model*")):
        assert time.monotonic() < patience, "a run never saved its model"
        time.sleep(0.001)


def stage_of(run: Path) -> str:
    signs = {
        "with no model yet" if (run / "journal").exists() else "before the first trial ended": True,
        "while saving the model": any(run.glob(".*model*")),
        "while writing the other files": (run / "model").exists(),
        TOO_LATE: (run / "model").exists() and not (run / "journal").exists(),
    }
    return [stage for stage, shows in signs.items() if shows][-1]


def resume(run: Path, way: str) -> Path:
    """A run that was killed before it wrote its plan needs its arguments again."""
    target = run.with_name(f"{run.name}-resumed") if way == WAYS[2] else run
    alone = way == WAYS[0] and (run / "plan.json").exists()
    finish(start(f"resume={run}", *([] if alone else [*ARGUMENTS, f"hydra.run.dir={target}"])))
    return target


def check(resumed: Path, reference: Path, journalled: dict[str, float]) -> None:
    """A trial that was fitted again would have taken another time."""
    board, expected = (pd.read_csv(run / "leaderboard.csv", index_col=0) for run in (resumed, reference))
    pd.testing.assert_frame_equal(board.drop(columns="seconds"), expected.drop(columns="seconds"))
    assert board.seconds[list(journalled)].to_dict() == journalled, "a finished trial was fitted again"
    names = [
        sorted(file.name for file in run.iterdir() if file.name[0] != ".") for run in (resumed, reference)
    ]
    assert names[0] == names[1], f"the folder holds {names[0]}"


def main(kills: int, seed: int) -> None:
    X, y = make_classification(200, 6, random_state=seed)
    table = pd.DataFrame(X, columns=list("abcdef")).assign(y=y)
    table.to_csv("table.csv", index=False)
    Clock().load_kernels(lambda event: None)

    def predictions(run: Path) -> bytes:
        return autoens.load(run / "model").predict_proba(table).tobytes()

    reference, began = Path("reference"), time.monotonic()
    pid = start(*ARGUMENTS, f"hydra.run.dir={reference}")
    await_saving(reference)
    saving_began = time.monotonic()
    finish(pid)
    whole, saving = time.monotonic() - began, time.monotonic() - saving_began

    expected, random, stages, reused = predictions(reference), np.random.default_rng(seed), Counter(), 0
    while (number := stages.total()) - stages[TOO_LATE] < kills:
        run = Path(f"run{number}")
        pid = start(*ARGUMENTS, f"hydra.run.dir={run}")
        if number % 3 == 2:
            await_saving(run)
            time.sleep(saving * random.random() ** 3)  # the model itself takes only the first milliseconds
        else:
            time.sleep(whole * random.random())
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        stages[stage_of(run)] += 1
        assert not (run / "model").exists() or predictions(run) == expected, "half a model was left"
        entries, faults = Journal(run / "journal").read(trust=())
        assert not faults, faults
        resumed = resume(run, WAYS[random.integers(len(WAYS))])
        assert predictions(resumed) == expected, "the resumed model differs"
        check(resumed, reference, {each.candidate.name: round(each.result.seconds, 3) for each in entries})
        reused += len(entries)
    for stage, count in stages.most_common():
        print(f"{count:4} killed {stage}")
    print(f"All resumed to the same model, reusing {reused} trials. A whole run takes {whole:.1f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # once LightGBM has started threads, it hangs in a forked child
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(options.kills, options.seed)
