"""Operations that move values between lanes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from autoens.booster.native.lanes import REGISTER_BYTES, Lanes, call, cpu_has, pick

CAN_COMPRESS = cpu_has("avx512vbmi2")


@intrinsic
def running_sum(_: Any, lanes: Any) -> Any:
    """Each integer lane plus all the lanes before it."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector, count, step = values[0], lanes.count, 1
        while step < count:
            moved_up = pick(builder, vector.type(None), vector, range(count - step, 2 * count - step))
            vector, step = builder.add(vector, moved_up), 2 * step
        return vector

    return lanes(lanes), emit


@intrinsic
def repeat_last(_: Any, lanes: Any) -> Any:
    last = [lanes.count - 1] * lanes.count
    return lanes(lanes), lambda _, builder, __, values: pick(builder, values[0], values[0], last)


@intrinsic(prefer_literal=True)
def tile(_: Any, lanes: Any, count: Any) -> Any:
    """The lanes over and over, to fill `count`; or with a smaller `count`, only the first."""
    result = Lanes(lanes.dtype, count.literal_value)
    positions = [lane % lanes.count for lane in range(result.count)]
    return result(lanes, count), lambda _, builder, __, values: pick(builder, values[0], values[0], positions)


@intrinsic
def unzip(_: Any, lanes: Any) -> Any:
    """The even lanes and the odd lanes."""
    halves = types.UniTuple(Lanes(lanes.dtype, lanes.count // 2), 2)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        parts = [pick(builder, values[0], values[0], range(start, lanes.count, 2)) for start in (0, 1)]
        return context.make_tuple(builder, halves, parts)

    return halves(lanes), emit


@intrinsic
def interleave(_: Any, even: Any, odd: Any) -> Any:
    """The inverse of `unzip`."""
    positions = [lane + side for lane in range(even.count) for side in (0, even.count)]
    result = Lanes(even.dtype, 2 * even.count)
    return result(even, odd), lambda _, builder, __, values: pick(builder, values[0], values[1], positions)


@intrinsic
def compress(_: Any, lanes: Any, mask: Any) -> Any:
    """The masked integer lanes, moved to the front. Quick only where CAN_COMPRESS."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        name = f"llvm.experimental.vector.compress.v{lanes.count}i{lanes.dtype.bitwidth}"
        return call(builder, name, values[0].type, *values, values[0])

    return lanes(lanes, mask), emit


@intrinsic
def lookup(_: Any, table: Any, positions: Any) -> Any:
    """`table[positions]`, for a table of 16 bytes and a power-of-two count of byte lanes below 16."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        width = REGISTER_BYTES if cpu_has("avx2") else 16
        starts = range(0, positions.count, width)
        parts = [pick(builder, values[1], values[1], range(at, at + width)) for at in starts]
        parts = [_look_up_register(builder, values[0], part) for part in parts]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [pick(builder, low, high, range(2 * low.type.count)) for low, high in pairs]
        return parts[0]

    return positions(table, positions), emit


def _look_up_register(builder: Any, table: Any, positions: Any) -> Any:
    count = positions.type.count
    if cpu_has("avx2"):
        name = "llvm.x86.avx512.pshuf.b.512" if count == 64 else "llvm.x86.avx2.pshuf.b"
        copies = pick(builder, table, table, [lane % 16 for lane in range(count)])
        return call(builder, name, positions.type, copies, positions)
    found = positions.type(ir.Undefined)
    for lane in map(cgutils.int32_t, range(count)):
        entry = builder.extract_element(table, builder.extract_element(positions, lane))
        found = builder.insert_element(found, entry, lane)
    return found
