"""Choose between an ordinary run and a partitioned one, and pose the problem for either."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

import pandas as pd

from autoens.automl.outcome import Outcome
from autoens.automl.problem import Problem, problem_from_files, problem_from_frame
from autoens.automl.training import Surroundings, train
from autoens.config.learners import LearnerSettings
from autoens.config.settings import Settings
from autoens.cores import count_workers
from autoens.data.wording import counted
from autoens.deadline import Deadline
from autoens.ensemble.building import build
from autoens.ensemble.member import has_pretrained
from autoens.errors import ConfigError
from autoens.events import Listener, Note
from autoens.extras import require_extra
from autoens.partitioned.pieces import ParquetTable, is_parquet
from autoens.partitioned.sizing import WorkerSizes, fits_in_memory
from autoens.search.space import starting_points

Trainer = Callable[[Problem, Settings, Deadline, Listener, Surroundings], Outcome]

_FEWEST_ROWS = 100  # in a partition


def pose_problem(settings: Settings, listener: Listener, resources: ExitStack) -> tuple[Problem, Trainer]:
    """The problem, and what trains on it. A partitioned run's cluster is put in `resources`."""
    executor, data = settings.executor, settings.data
    forced = executor.partitions not in ("auto", 0)
    if executor.kind != "dask" or not is_parquet(data.path) or data.target is None:
        if forced and data.target is not None:
            raise ConfigError(
                "executor.partitions needs executor=dask, and a Parquet file or folder in data.path."
            )
        return problem_from_files(settings, listener), train
    require_extra("dask", "executor=dask")
    table = ParquetTable.open(str(data.path))
    if not forced and (executor.partitions == 0 or fits_in_memory(table, settings, _worker_sizes(settings))):
        if table.path.is_file():
            return problem_from_files(settings, listener), train
        cells = pd.concat(frame for piece in table.pieces for frame in piece.frames())
        return problem_from_frame(cells, settings, listener), train
    reason = "" if forced else f"The table, of {table.bytes / 1e9:.2g} GB, is too large to be held whole. "
    if refusal := _refusal(table, settings):
        raise ConfigError(reason + refusal)
    listener(Note(f"{reason}Training on {counted(table.rows, 'row')} in partitions (executor.partitions)."))
    return _pose_partitioned(table, settings, listener, resources)


def _pose_partitioned(
    table: ParquetTable, settings: Settings, listener: Listener, resources: ExitStack
) -> tuple[Problem, Trainer]:
    from autoens.partitioned.cluster import open_cluster
    from autoens.partitioned.run import Partitioned
    from autoens.partitioned.sampling import pose_sample

    cluster = resources.enter_context(open_cluster(settings))
    return pose_sample(table, cluster, settings, listener), Partitioned(table, cluster).train


def _worker_sizes(settings: Settings) -> WorkerSizes:
    from autoens.execution.cluster import local_worker_memory
    from autoens.partitioned.cluster import open_cluster

    if settings.executor.address is None:
        return [(local_worker_memory(count_workers(settings.n_jobs), settings.executor.worker_memory), 1)]
    with open_cluster(settings) as cluster:
        return cluster.worker_sizes()


def _refusal(table: ParquetTable, settings: Settings) -> str:
    """Empty if partitioned training can do all that the settings ask."""
    validation, count = settings.validation, settings.executor.partitions
    if count != "auto" and count > (most := max(table.rows // _FEWEST_ROWS, 1)):
        return f"executor.partitions can be {most:,} at most for {counted(table.rows, 'row')}, got {count}."
    asked = {
        "replay": settings.replay,
        "collapse": settings.collapse,
        "validation.column": validation.column,
        "validation.holdout": validation.holdout,
        "validation.folds": validation.folds != "auto",
        "validation.repeats": validation.repeats not in ("auto", 1),
    }
    asked |= {f"learners.{name}": _is_foreign(learner) for name, learner in settings.learners.items()}
    if keys := ", ".join(key for key, value in asked.items() if value):
        return f"Partitioned training cannot honour {keys}. Leave that out, or set executor.partitions=0."
    return ""


def _is_foreign(learner: LearnerSettings) -> bool:
    """Whether it reads raw cells, in a process of its own."""
    params = starting_points(learner)[0]
    for classify in (True, False):  # the task is not known yet, and the learner may suit only one
        with suppress(ConfigError):
            isolated = build(learner.kind, params, classify, seed=0).isolated
            return isolated or has_pretrained(learner.kind, params)
    return False
