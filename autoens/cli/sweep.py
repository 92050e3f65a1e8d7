"""A sweep: a job for each combination of values."""

from functools import partial

from hydra._internal.hydra import Hydra
from hydra.core.override_parser.overrides_parser import OverridesParser

from autoens.cli.invocation import Invocation
from autoens.cli.running import run_job
from autoens.config.loader import PRIMARY
from autoens.errors import ConfigError


def sweep(hydra: Hydra, given: Invocation) -> list[str]:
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
