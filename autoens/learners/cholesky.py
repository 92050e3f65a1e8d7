"""LAPACK's Cholesky routines, called so that folds on other threads keep running.

SciPy's wrappers hold the GIL, and NumPy's compute in float64 and cannot invert a triangle.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The lower triangle `root` for which `root.T @ root` is the inverse. Overwrites `matrix`."""
    matrix = np.require(matrix, np.float32 if matrix.dtype == np.float32 else np.float64, ["C", "W"])
    size, failure = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    # The upper triangle in LAPACK's order is the lower one in NumPy's.
    for name, flags in (("potrf", [b"U"]), ("trtri", [b"U", b"N"])):
        routine = _routine(("s" if matrix.dtype == np.float32 else "d") + name, len(flags) + 4)
        routine(*flags, size, matrix.ctypes.data, size, ctypes.byref(failure))
        if failure.value:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")
    matrix *= np.tri(len(matrix), dtype=bool)
    return matrix


@cache
def _routine(name: str, arguments: int) -> Any:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
