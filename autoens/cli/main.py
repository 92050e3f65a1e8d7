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

_EXAMPLES = """examples:
  autoens experiment=tabular
  autoens data.path=train.csv data.target=churn budget.seconds=60 hydra.run.dir=RUN
  autoens -m experiment=tabular ensemble=blend,stack seed=0,1
  autoens -cd my_conf experiment=mine
  autoens command=predict model=RUN/model data.path=new.csv output=scored.csv
  autoens resume=RUN      (go on with a run that was killed)
  autoens --cfg job       (every key, with its value)"""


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
    parsed = _parser().parse_intermixed_args(arguments)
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="autoens",
        description="Train an ensemble on a table within a time budget, or score new rows with one.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("overrides", nargs="*", metavar="key=value", help="settings, in Hydra's syntax")
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="a job for each combination of a,b values"
    )
    parser.add_argument("-cd", "--config-dir", type=Path, metavar="FOLDER", help="your own YAML files")
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="show the config and stop")
    parser.add_argument("--resolve", action="store_true", help="with --cfg, resolve interpolations")
    parser.add_argument("--version", action="version", version=f"autoens {__version__}")
    return parser
