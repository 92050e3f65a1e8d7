"""Where fits run."""

from autoens.cores import count_workers
from autoens.execution.threads import ClusterLost, Workers, open_threads

__all__ = ["ClusterLost", "Workers", "count_workers", "open_threads"]
