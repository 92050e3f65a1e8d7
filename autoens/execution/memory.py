"""How much memory a run may use, and how much it does."""

from contextlib import suppress
from pathlib import Path

import psutil

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_in_use() -> int:
    return psutil.Process().memory_info().rss


def memory_allowed() -> int:
    limits = [memory_in_use() + psutil.virtual_memory().available]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(Path(file).read_text()))
    return min(limits)
