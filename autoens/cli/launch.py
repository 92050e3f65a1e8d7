"""Hand the command line to Hydra, which calls `run_job` once, or once for each job of a sweep."""

import time
from argparse import Namespace
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from hydra import version
from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig

from autoens.cli.commands import SCORING, run_command
from autoens.cli.invocation import Invocation, key_of
from autoens.cli.job import Job
from autoens.config.loader import PRIMARY, Loader, plain_errors
from autoens.config.overrides import quote_text
from autoens.config.parse import parse, resolve
from autoens.errors import AutoensError, ConfigError


def launch(arguments: Namespace, started: float) -> list[str]:
    """Gives the errors of the jobs that had one. A job's bad input does not stop the rest of a sweep."""
    version.setbase("1.3")
    overrides = [quote_text(override, sweep=arguments.multirun) for override in arguments.overrides]
    with plain_errors():
        given = Invocation(overrides, arguments.config_dir).with_earlier_run()
        if given.value("command") == "refit":  # a limit, should there be no clock; the recipe sets its own
            given = given.with_default("budget.trials=1")
        hydra = Hydra("autoens", Loader(given.config_dir))
        if arguments.cfg:
            hydra.show_cfg(PRIMARY, given.overrides, arguments.cfg, package=None, resolve=arguments.resolve)
            return []
        if arguments.multirun or _is_set_to_sweep(hydra, given):
            return _sweep(hydra, given)
        return _run(hydra, given, started)


def _is_set_to_sweep(hydra: Hydra, given: Invocation) -> bool:
    """Asking Hydra composes the whole config, so it is asked only where the mode can have been changed."""
    may_sweep = bool(given.config_dir or given.value("hydra.mode"))
    return may_sweep and hydra.get_mode(PRIMARY, given.overrides) == RunMode.MULTIRUN


def _run(hydra: Hydra, given: Invocation, started: float) -> list[str]:
    if given.value("hydra.sweep.dir"):  # Hydra would ignore it
        raise ConfigError("Without -m, a run writes to hydra.run.dir, not to hydra.sweep.dir.")
    if given.value("command") in SCORING:
        given = given.with_default("hydra.run.dir=.")  # scoring needs no folder of its own
    job = partial(run_job, config_dir=given.config_dir, started=started)
    error = hydra.run(PRIMARY, job, given.overrides).return_value
    return [error] if error else []


def _sweep(hydra: Hydra, given: Invocation) -> list[str]:
    if given.value("resume"):
        raise ConfigError("Resume each job of a sweep by itself: resume=SWEEP/0, with no -m.")
    if given.value("hydra.run.dir"):
        raise ConfigError("A sweep writes to hydra.sweep.dir, not to hydra.run.dir.")
    parsed = OverridesParser.create().parse_overrides(given.overrides)
    swept = {override.key_or_group for override in parsed if override.is_sweep_override()}
    job = partial(run_job, config_dir=given.config_dir, swept_keys=swept)
    batches = hydra.multirun(PRIMARY, job, [*given.overrides, "hydra.mode=MULTIRUN"])
    errors = [each.return_value for batch in batches for each in batch]
    return [f"job {number}: {error}" for number, error in enumerate(errors) if error]


def run_job(
    config: DictConfig,
    config_dir: Path | None,
    started: float | None = None,
    swept_keys: Collection[str] = (),
) -> str | None:
    """Gives an error that the user can mend, rather than raising it: Hydra would add lines of its own."""
    started, hydra = started or time.monotonic(), HydraConfig.get()
    folder, overrides = Path(hydra.runtime.output_dir), list(hydra.overrides.task)
    swept = [each for each in overrides if key_of(each) in swept_keys]
    try:
        tree = resolve(config)
        run_command(Job(parse(tree), tree, swept, Invocation(overrides, config_dir), folder, started))
    except (AutoensError, OSError) as error:
        return str(error)
    finally:
        if "hydra.run.dir" not in map(key_of, hydra.overrides.hydra):
            with suppress(OSError):
                folder.rmdir()  # Hydra makes the folder first; it stays only if the job wrote there
    return None
