"""The kernel that turns floats into byte codes. `binning` says what the codes mean."""

from typing import Any, NamedTuple

import numpy as np

from autoens.booster.native.arithmetic import count_bits
from autoens.booster.native.jit import inlined, kernel, routine
from autoens.booster.native.lanes import LANES, convert, load, reinterpret, splat, store, to_bits, where
from autoens.booster.native.memory import load_spaced

BLANK, OTHER_LEVEL, FIRST_LEVEL = 0, 1, 2
N_CODES = 256
ROW_PADDING = 256  # kernels take rows in whole vectors, so columns are padded to a multiple of this

_FLOATS, _BYTE = (np.dtype(np.float64), np.dtype(np.float32)), np.dtype(np.uint8)
_FAN_OUT = 16
_FEATURE, _IS_CATEGORY, _N_CODES = range(3)


class Codebook(NamedTuple):
    columns: np.ndarray  # [column, (feature, whether categorical, number of codes)]
    edges: np.ndarray  # [column]: every 16th edge, and then all 256

    @classmethod
    def of(
        cls, feature: np.ndarray, categorical: np.ndarray, n_codes: np.ndarray, edges: np.ndarray
    ) -> "Codebook":
        return cls(
            np.column_stack([feature, categorical, n_codes]),
            np.hstack([edges[:, _FAN_OUT - 1 :: _FAN_OUT], edges]).copy(),
        )


def as_bytes(X: np.ndarray) -> tuple[np.ndarray, tuple[int, int, int]]:
    """The bytes of a matrix of floats, with those of a row's step, a feature's step and a value.

    One compiled kernel then serves both float types in both memory orders, with no copy.
    """
    if X.dtype not in _FLOATS or not X.flags.forc:
        X = np.ascontiguousarray(X, np.float64)
    cells = X.ravel("K").view(_BYTE)
    cells.setflags(write=False)  # writable and read-only arrays would each compile a kernel
    return cells, (X.strides[0], X.strides[1], X.itemsize)


@kernel
def encode(
    cells: np.ndarray,
    steps: tuple[int, int, int],
    codebook: Codebook,
    start: int,
    stop: int,
    codes: np.ndarray,
) -> None:
    for block in range(start, stop, ROW_PADDING):
        encode_block(cells[block * steps[0] :], steps, codebook, min(ROW_PADDING, stop - block), codes, block)


@routine
def encode_block(
    cells: np.ndarray,
    steps: tuple[int, int, int],
    codebook: Codebook,
    n_rows: int,
    codes: np.ndarray,
    first: int,
) -> None:
    """A value's place among 256 edges takes two vector comparisons: with every 16th edge, then with 16.

    With only a few edges it is quicker the other way about: each edge is compared with lanes of rows.
    """
    row_step, feature_step, value_size = steps
    for column in range(codebook.columns.shape[0]):
        facts, column_codes = codebook.columns[column], codes[column][first:]
        signposts, edges = load(codebook.edges, (column, 0), _FAN_OUT), codebook.edges[column][_FAN_OUT:]
        offset, is_category = facts[_FEATURE] * feature_step, facts[_IS_CATEGORY]
        is_short = facts[_N_CODES] <= _FAN_OUT
        in_lanes = n_rows - n_rows % LANES if is_short and not is_category else 0
        for row in range(0, in_lanes, LANES):
            values = _read_lanes(cells, offset + row * row_step, row_step, value_size)
            store(column_codes, row, _count_edges(values, edges[: facts[_N_CODES] - 2]))
        for row in range(in_lanes, n_rows):
            value = _read(cells, offset + row * row_step, value_size)
            below = 0 if is_short else _FAN_OUT * count_bits(to_bits(signposts < value))
            below += count_bits(to_bits(load(edges, below, _FAN_OUT) < value))
            code = below + 1
            if is_category:
                code = below + FIRST_LEVEL if (edges[below] == value) & (value < np.inf) else OTHER_LEVEL
            column_codes[row] = BLANK if np.isnan(value) else code


@inlined
def _count_edges(values: Any, edges: np.ndarray) -> Any:
    code = splat(1.0, LANES)
    for edge in edges:
        code = where(values > edge, code + 1, code)
    return convert(convert(where(values == values, code, BLANK), np.int32), np.uint8)


@inlined
def _read_lanes(cells: np.ndarray, offset: int, step: int, size: int) -> Any:
    if size == 4:
        return convert(load_spaced(cells, offset, step, np.float32), np.float64)
    return load_spaced(cells, offset, step, np.float64)


@inlined
def _read(cells: np.ndarray, offset: int, size: int) -> Any:
    if size == 4:
        return np.float64(reinterpret(load(cells, offset, 4), np.float32)[0])
    return reinterpret(load(cells, offset, 8), np.float64)[0]
