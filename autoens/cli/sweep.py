"""A sweep: a job for each combination of values, and then one table that compares them."""

import uuid
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from hydra._internal.hydra import Hydra
from hydra.core.override_parser.overrides_parser import OverridesParser

from autoens.cli.invocation import Invocation
from autoens.cli.job import Sweep
from autoens.cli.running import run_job
from autoens.config.loader import PRIMARY
from autoens.errors import ConfigError
from autoens.tracking import SHARED_LOGGER


def sweep(hydra: Hydra, given: Invocation) -> list[str]:
    """Gives the errors of the jobs that had one."""
    if given.value("resume"):
        raise ConfigError("Resume each job of a sweep by itself: resume=SWEEP/0, with no -m.")
    if given.value("hydra.run.dir"):
        raise ConfigError("A sweep writes to hydra.sweep.dir, not to hydra.run.dir.")
    parsed = OverridesParser.create().parse_overrides(given.overrides)
    swept = {override.key_or_group for override in parsed if override.is_sweep_override()}
    job = partial(run_job, config_dir=given.config_dir, sweep=Sweep(uuid.uuid4().hex, swept))
    with closing(SHARED_LOGGER):
        batches = hydra.multirun(PRIMARY, job, [*given.overrides, "hydra.mode=MULTIRUN"])
    jobs = dict(enumerate(each for batch in batches for each in batch))
    _compare({number: each for number, each in jobs.items() if not each.return_value})
    return [f"job {number}: {each.return_value}" for number, each in jobs.items() if each.return_value]


def _compare(finished: dict[int, Any]) -> None:
    from autoens.cli.comparison import FinishedJob, show_comparison

    show_comparison(
        [
            FinishedJob(number, each.overrides, Path(each.hydra_cfg.hydra.runtime.output_dir))
            for number, each in finished.items()
        ]
    )
