"""What Hydra calls for a run, and for each job of a sweep."""

import time
from contextlib import suppress
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from autoens.cli.commands import run_command
from autoens.cli.invocation import Invocation, key_of
from autoens.cli.job import Job, Sweep
from autoens.config.parse import parse, resolve
from autoens.errors import AutoensError


def run_job(
    config: DictConfig,
    config_dir: Path | None,
    started: float | None = None,
    sweep: Sweep | None = None,
) -> str | None:
    """Gives an error that the user can mend, rather than raising it: Hydra would add lines of its own."""
    started, hydra = started or time.monotonic(), HydraConfig.get()
    folder, overrides = Path(hydra.runtime.output_dir), list(hydra.overrides.task)
    try:
        tree = resolve(config)
        run_command(Job(parse(tree), tree, sweep, Invocation(overrides, config_dir), folder, started))
    except (AutoensError, OSError) as error:
        return str(error)
    finally:
        if "hydra.run.dir" not in map(key_of, hydra.overrides.hydra):
            with suppress(OSError):
                folder.rmdir()  # Hydra makes the folder first; it stays only if the job wrote there
    return None
