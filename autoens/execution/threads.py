"""One pool of threads for a whole run. Kernels release the GIL, so threads share the data for free."""

import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from threadpoolctl import ThreadpoolController

from autoens.errors import AutoensError
from autoens.execution.sandbox import Sandbox

if TYPE_CHECKING:
    from autoens.execution.remote import Cluster


class ClusterLost(AutoensError):
    """No fit is at fault, so it ends the run rather than a candidate, and the run can be resumed."""


@dataclass(frozen=True)
class Workers:
    pool: Executor
    count: int
    sandbox: Sandbox
    cluster: "Cluster | None"  # where there is one, the threads hand their fits to it and wait


@contextmanager
def open_threads(count: int, cluster: "Cluster | None" = None) -> Iterator[Workers]:
    pool, sandbox = ThreadPoolExecutor(count, thread_name_prefix="autoens"), Sandbox()
    try:
        with _libraries(len(sys.modules)).limit(limits=1):  # no pools inside the pool
            yield Workers(pool, count, sandbox, cluster)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # a fit that overran its deadline is not waited for
        sandbox.close()


@lru_cache(1)
def _libraries(modules_imported: int) -> ThreadpoolController:
    """Finding them takes as long as predicting a thousand rows, and only an import can bring a new one."""
    return ThreadpoolController()
