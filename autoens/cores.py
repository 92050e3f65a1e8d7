"""How many threads `n_jobs` asks for."""

import multiprocessing
import os

from joblib import cpu_count


def count_workers(n_jobs: int) -> int:
    """Threads for `n_jobs`: -1 is every core that affinity and container allow, -2 all but one."""
    cores = cpu_count()
    share = os.environ.get("OMP_NUM_THREADS", "")
    if multiprocessing.parent_process() is not None and share.isdigit():
        cores = min(cores, int(share))  # joblib tells each of its processes its share this way
    return n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)
