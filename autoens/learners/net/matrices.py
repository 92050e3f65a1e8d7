"""Matrix products for kernels, whose sides are padded to whole tiles so that no edge needs care."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from autoens.booster.native.jit import inlined, routine
from autoens.booster.native.lanes import LANES, address, call, load, splat, store

STRIP = 16  # floats; every width is a multiple of this
TILE_ROWS = 4  # and every height of this
TILE_WIDTH = 64 if LANES == 16 else STRIP  # so that a tile of sums fills half the registers
PANEL_DEPTH = 128  # so that a panel stays in the first cache


@intrinsic
def matrix_at(_: Any, floats: Any, start: Any, height: Any, width: Any) -> Any:
    """A stretch of a flat array as a matrix."""
    result = floats.copy(ndim=2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view, item = context.make_array(result)(context, builder), cgutils.intp_t(floats.dtype.bitwidth // 8)
        first = address(context, builder, signature, values, 1)
        populate_array(view, first, values[2:], [builder.mul(values[3], item), item], item, meminfo=None)
        return view._getvalue()

    return result(floats, types.intp, types.intp, types.intp), emit


def _lanewise(name: str) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return call(builder, f"llvm.{name}.v{values[0].type.count}f32", values[0].type, *values)

    return emit


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    return addend(left, right, addend), _lanewise("fmuladd")


@intrinsic
def square_root(_: Any, lanes: Any) -> Any:
    return lanes(lanes), _lanewise("sqrt")


def _strip_product(width: int) -> Any:
    @inlined
    def add_strip(
        product: np.ndarray, left: np.ndarray, right: np.ndarray, panel: np.ndarray, at: int
    ) -> None:
        """`width` columns of the product. Each piece of `right` is first copied to lie together."""
        for first in range(0, left.shape[1], PANEL_DEPTH):
            depth = min(PANEL_DEPTH, left.shape[1] - first)
            for inner in range(depth):
                for lane in range(width):
                    panel[inner * width + lane] = right[first + inner, at + lane]
            for row in range(0, len(product), TILE_ROWS):
                a = b = c = d = splat(np.float32(0), width)
                if first:
                    a, b = load(product, (row, at), width), load(product, (row + 1, at), width)
                    c, d = load(product, (row + 2, at), width), load(product, (row + 3, at), width)
                for inner in range(depth):
                    lanes = load(panel, inner * width, width)
                    a = multiply_add(splat(left[row, first + inner], width), lanes, a)
                    b = multiply_add(splat(left[row + 1, first + inner], width), lanes, b)
                    c = multiply_add(splat(left[row + 2, first + inner], width), lanes, c)
                    d = multiply_add(splat(left[row + 3, first + inner], width), lanes, d)
                store(product, (row, at), a)
                store(product, (row + 1, at), b)
                store(product, (row + 2, at), c)
                store(product, (row + 3, at), d)

    return add_strip


_wide_strip, _narrow_strip = _strip_product(TILE_WIDTH), _strip_product(STRIP)


@routine
def multiply(product: np.ndarray, left: np.ndarray, right: np.ndarray, panel: np.ndarray) -> None:
    """`product[:] = left @ right`, where either factor may be transposed."""
    width = product.shape[1]
    for at in range(0, width - TILE_WIDTH + 1, TILE_WIDTH):
        _wide_strip(product, left, right, panel, at)
    for at in range(width - width % TILE_WIDTH, width, STRIP):
        _narrow_strip(product, left, right, panel, at)
