"""How much memory a run may use, and how much it does."""

import ctypes
import gc
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa

# By controller, for both versions of cgroups: the folder, the file of the limit, and the line of
# `memory.stat` that counts what the kernel cannot reclaim.
_CGROUPS = {
    "": ("sys/fs/cgroup", "memory.max", "anon"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
}


def memory_in_use(pid: int | None = None) -> int:
    try:
        return psutil.Process(pid).memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def memory_free(root: Path = Path("/")) -> int:
    """How much more this process may take, by the machine, its containers and `ulimit -v`."""
    free = [psutil.virtual_memory().available, *_free_in_cgroups(root)]
    if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        free.append(limit - psutil.Process().memory_info().vms)
    return max(min(free), 0)


def release_memory() -> None:
    """Hand what is no longer used back to the system: glibc would keep it for the thread that had it."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)


def _free_in_cgroups(root: Path) -> Iterator[int]:
    """A container or a cluster's scheduler may have set its limit on any group above this process's."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controller, own = line.split(":", 2)
        if controller not in _CGROUPS:
            continue
        mount, limit_file, held = _CGROUPS[controller]
        for group in (Path(own), *Path(own).parents):
            folder = root / mount / group.relative_to("/")
            with suppress(OSError, ValueError, KeyError):  # not mounted here, or "max"
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit_file).read_text()) - int(counts[held])
