"""Open what `executor` asks for."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial

from autoens.config.settings import Settings
from autoens.data.wording import counted
from autoens.deadline import Deadline
from autoens.ensemble.dataset import Dataset
from autoens.ensemble.folding import load_kernels
from autoens.events import Listener, Note
from autoens.execution import Workers, count_workers, open_threads
from autoens.extras import require_extra

_CLOSING_SECONDS = 5.0  # at most
_CLOSING_PART = 0.1  # of the time left


@contextmanager
def open_executor(
    settings: Settings, data: Dataset, deadline: Deadline, listener: Listener
) -> Iterator[Callable[[], AbstractContextManager[Workers]]]:
    """Gives a way to open fresh threads. With Dask, all of them hand their fits on `data` to one cluster."""
    executor, cores = settings.executor, count_workers(settings.n_jobs)
    if executor.kind == "threads":
        yield partial(open_threads, cores)
        return
    require_extra("dask", "executor=dask")
    from autoens.execution.cluster import open_client
    from autoens.execution.leasing import Leases
    from autoens.execution.remote import Cluster

    connect = partial(open_client, executor.address, cores, executor.worker_memory)
    leases = Leases(connect, (replace(data), load_kernels))
    try:
        cluster = Cluster(leases, data, spare=cores)
        yield partial(open_threads, leases.count_threads() if executor.address else cores, cluster)
    finally:
        leases.close(min(_CLOSING_SECONDS, _CLOSING_PART * deadline.remaining()))
    there, here = cluster.finished.count("there"), cluster.finished.count("here")
    also = f", and {here} in this process while no worker was ready" if here else ""
    listener(Note(f"Ran {counted(there, 'fit')} on the Dask cluster{also}."))
