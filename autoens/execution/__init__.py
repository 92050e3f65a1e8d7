"""Where fits run."""

from autoens.execution.threads import Workers, count_workers, open_threads

EXECUTORS = {"threads": open_threads}

__all__ = ["EXECUTORS", "Workers", "count_workers"]
