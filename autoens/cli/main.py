"""Arguments in, exit status out."""

import argparse
import gc
import os
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from autoens import __version__
from autoens.errors import AutoensError

_HELP = """\
examples:
  autoens data.path=train.csv data.target=churn hydra.run.dir=RUN
  autoens command=predict model=RUN/model data.path=new.csv output=scored.csv
  autoens experiment=tabular                                   # needs no file
  autoens -m experiment=tabular ensemble=blend,stack seed=0,1  # four runs

The first trains an ensemble for a minute on a CSV, Parquet or Excel file, and
writes RUN/model and RUN/report.html. The second scores new rows with it.

settings, as key=value:
  budget.seconds=300     the time for the whole run
  data.id=customer       a column to copy to scored files, not to learn from
  data.drop=[a,b]        columns to leave out
  validation.time=date   judge the model on later rows than it learned from
  metric=mae             or roc_auc, log_loss, f1, rmse, ...
  command=evaluate       or explain, refit: these take a model, as predict does
  resume=RUN             go on with a run that was stopped

options:
  -c, --cfg job          show every setting, and stop; --resolve fills in ${}
  -m, --multirun         a run for each combination of a,b values
  -cd, --config-dir DIR  your own YAML files, as in DIR/experiment/mine.yaml
  -h, --help, --version
"""


def run_process() -> int:
    gc.disable()  # until the imports are done: they make no garbage, and looking for it takes half a second
    status = main()
    if any(thread.name.startswith("autoens") for thread in threading.enumerate()):
        sys.stdout.flush()
        os._exit(status)  # Python would wait for a fit that overran and was left behind
    gc.freeze()  # on exit Python would spend half a second of the budget collecting numba's objects
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    started = time.monotonic()  # before the imports: the budget covers them
    arguments = sys.argv[1:] if arguments is None else arguments
    parsed = _Parser().parse_intermixed_args(arguments or ["--help"])
    try:
        from autoens.cli.launch import launch

        errors = launch(parsed, started)
    except (AutoensError, OSError) as error:
        errors = [str(error)]
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    for message in errors:
        print("error:", *message.splitlines(), file=sys.stderr)
    return 1 if errors else 0


class _Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(prog="autoens", usage="autoens [options] key=value ...  (--help has examples)")
        self.add_argument("overrides", nargs="*")
        self.add_argument("-m", "--multirun", action="store_true")
        self.add_argument("-cd", "--config-dir", type=Path)
        self.add_argument("-c", "--cfg", choices=["job", "hydra", "all"])
        self.add_argument("--resolve", action="store_true")
        self.add_argument("--version", action="version", version=f"autoens {__version__}")

    def format_help(self) -> str:
        return _HELP
