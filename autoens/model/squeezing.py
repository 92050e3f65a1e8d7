"""Flat arrays in fewer bytes, without loss, and faster than a disk takes them.

The first bytes of all numbers come first, then their second bytes, and so on. Exponents and the high bytes
of small integers then lie in long runs, which Zstandard shrinks to almost nothing.
"""

import numpy as np
import pyarrow as pa

_CODEC = "zstd"


def squeeze(array: np.ndarray) -> np.ndarray:
    planes = np.ascontiguousarray(array.view(np.uint8).reshape(-1, array.itemsize).T)
    return np.frombuffer(pa.compress(planes.ravel(), _CODEC), np.uint8)


def expand(squeezed: np.ndarray, dtype: str, length: int) -> np.ndarray:
    width = np.dtype(dtype).itemsize
    planes = np.frombuffer(pa.decompress(squeezed, width * length, _CODEC), np.uint8).reshape(width, length)
    return np.stack(list(planes), axis=1).ravel().view(dtype)
