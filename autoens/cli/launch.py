"""Hand the command line to Hydra, which calls `run_job` once, or once for each job of a sweep."""

from argparse import Namespace
from functools import partial

from hydra import version
from hydra._internal.hydra import Hydra
from hydra.errors import HydraException
from hydra.types import RunMode

from autoens.cli.commands import SCORING
from autoens.cli.invocation import Invocation
from autoens.cli.running import run_job
from autoens.config.loader import PRIMARY, Loader, plain_errors
from autoens.config.overrides import quote_text
from autoens.errors import ConfigError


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
        if arguments.multirun:
            return _sweep(hydra, given)
        try:
            return _run(hydra, given, started)
        except (AssertionError, HydraException, ConfigError):  # how a sweep is refused, before any job begins
            if not _is_set_to_sweep(hydra, given):
                raise
        return _sweep(hydra, given)


def _is_set_to_sweep(hydra: Hydra, given: Invocation) -> bool:
    """By `hydra.mode`, in place of -m. Asking composes the whole config, so a run does not ask first."""
    may_sweep = bool(given.config_dir or given.value("hydra.mode"))
    return may_sweep and hydra.get_mode(PRIMARY, given.overrides) == RunMode.MULTIRUN


def _sweep(hydra: Hydra, given: Invocation) -> list[str]:
    from autoens.cli.sweep import sweep  # which a single run need not wait for

    return sweep(hydra, given)


def _run(hydra: Hydra, given: Invocation, started: float) -> list[str]:
    if given.value("hydra.sweep.dir"):  # Hydra would ignore it
        raise ConfigError("Without -m, a run writes to hydra.run.dir, not to hydra.sweep.dir.")
    if given.value("command") in SCORING:
        given = given.with_default("hydra.run.dir=.")  # scoring needs no folder of its own
    job = partial(run_job, config_dir=given.config_dir, started=started)
    error = hydra.run(PRIMARY, job, given.overrides).return_value
    return [error] if error else []
