"""Hand the command line to Hydra, which calls `run_job` once, or once for each job of a sweep."""

import gc
import time
from argparse import Namespace
from collections.abc import Callable, Collection, Iterable
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig

from autoens.cli.job import Job, read_plan
from autoens.config.loader import PRIMARY, Loader, plain_errors
from autoens.config.overrides import quote_text
from autoens.config.parse import parse, resolve
from autoens.errors import AutoensError, ConfigError
from autoens.tracking import Tracker

_SCORING = ("predict", "evaluate", "explain")  # commands that train nothing
_REPEATING = ("resume", "replay")


def launch(arguments: Namespace, started: float) -> list[str]:
    """Gives the errors of the jobs that had one. A job's bad input does not stop the rest of a sweep."""
    version.setbase("1.3")
    overrides = [quote_text(override, sweep=arguments.multirun) for override in arguments.overrides]
    scoring = any(f"command={name}" in overrides for name in _SCORING)
    if "command=refit" in overrides:
        overrides.insert(
            0, "budget.trials=1"
        )  # a limit, should there be no clock; the recipe sets the real one
    with plain_errors():
        overrides, config_dir = _with_earlier_run(overrides, arguments.config_dir)
        hydra, job = Hydra("autoens", Loader(config_dir)), partial(run_job, config_dir=config_dir)
        if arguments.cfg:
            hydra.show_cfg(PRIMARY, overrides, arguments.cfg, package=None, resolve=arguments.resolve)
            return []
        # Asking Hydra for the mode composes the whole config, and only these can have changed it.
        may_sweep = config_dir or any(each.startswith("hydra.mode=") for each in overrides)
        if arguments.multirun or (may_sweep and hydra.get_mode(PRIMARY, overrides) == RunMode.MULTIRUN):
            _refuse_unused_folder(overrides, "hydra.run.dir", "A sweep writes to hydra.sweep.dir")
            parsed = OverridesParser.create().parse_overrides(overrides)
            swept = {override.key_or_group for override in parsed if override.is_sweep_override()}
            batches = hydra.multirun(
                PRIMARY, partial(job, swept_keys=swept), [*overrides, "hydra.mode=MULTIRUN"]
            )
            jobs = enumerate(job for batch in batches for job in batch)
            return [f"job {number}: {job.return_value}" for number, job in jobs if job.return_value]
        _refuse_unused_folder(overrides, "hydra.sweep.dir", "Without -m, a run writes to hydra.run.dir")
        if scoring:
            overrides.insert(0, "hydra.run.dir=.")  # scoring needs no folder of its own
        error = hydra.run(PRIMARY, partial(job, started=started), overrides).return_value
        return [error] if error else []


def _with_earlier_run(overrides: list[str], config_dir: Path | None) -> tuple[list[str], Path | None]:
    """Under `resume` or `replay`, the earlier run's settings hold, but for those given anew."""
    given = {override.lstrip("+").partition("=")[0]: override for override in overrides}
    keys = [key for key in _REPEATING if given.get(key, f"{key}=null") != f"{key}=null"]
    if len(keys) > 1:
        raise ConfigError("Give resume or replay, not both.")
    for key in keys:
        folder = Path(str(OverridesParser.create().parse_override(given[key]).value())).expanduser()
        earlier = read_plan(folder, key)
        kept = [
            each for each in earlier.get("overrides", ()) if each.lstrip("+").partition("=")[0] not in given
        ]
        if key == "resume" and "hydra.run.dir" not in given:
            kept.append(quote_text(f"hydra.run.dir={folder}"))
        stored_dir = earlier.get("config_dir")
        return [*kept, *overrides], config_dir or (Path(stored_dir) if stored_dir else None)
    return overrides, config_dir


def _repeatable(overrides: Iterable[str], config_dir: Path | None) -> dict[str, Any]:
    """Trust is given anew each time, and a tracking address may hold a password."""
    kept = [
        each
        for each in overrides
        if (key := each.lstrip("+").partition("=")[0]) not in (*_REPEATING, "trust")
        and not (key == "tracking.uri" and "@" in each)
    ]
    return {"overrides": kept, "config_dir": config_dir and str(config_dir)}


def _refuse_unused_folder(overrides: list[str], key: str, instead: str) -> None:
    """Hydra would ignore it, and the results would not be where the user looks for them."""
    if any(override.lstrip("+").startswith(f"{key}=") for override in overrides):
        raise ConfigError(f"{instead}, not to {key}.")


def run_job(
    config: DictConfig,
    config_dir: Path | None,
    started: float | None = None,
    swept_keys: Collection[str] = (),
) -> str | None:
    """Gives an error that the user can mend, rather than raising it: Hydra would add lines of its own."""
    started, hydra = started or time.monotonic(), HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    swept = [each for each in hydra.overrides.task if each.lstrip("+").partition("=")[0] in swept_keys]
    try:
        tree = resolve(config)
        _run_command(
            Job(parse(tree), tree, swept, folder, started, _repeatable(hydra.overrides.task, config_dir))
        )
    except (AutoensError, OSError) as error:
        return str(error)
    finally:
        if not any(override.startswith("hydra.run.dir=") for override in hydra.overrides.hydra):
            with suppress(OSError):
                folder.rmdir()  # Hydra makes the folder first; it stays only if the job wrote there
    return None


def _run_command(job: Job) -> None:
    """Each command imports only what it needs, and a fit does so while its tracker imports MLflow."""
    name, tracking = job.settings.command, job.settings.tracking

    def command() -> Callable[..., None]:
        module = import_module(f"autoens.cli.{name}")
        if not gc.isenabled():  # see `run_process`
            gc.freeze()
            gc.enable()
        return getattr(module, name)

    if name in _SCORING:
        command()(job)
    elif tracking.enabled:
        with closing(Tracker(tracking, job.config, job.name, job.folder)) as tracker:
            command()(job, tracker)
    else:
        command()(job, None)
