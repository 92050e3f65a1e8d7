"""Pointers, prefetching, atomics and aligned arrays."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model
from numba.np.arrayobj import populate_array
from numpy.typing import DTypeLike

from autoens.booster.native.lanes import LANES, Lanes, address, call

CACHE_LINE = 64


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line, so that a whole-register load never straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that cannot be written: writable and read-only arrays would each compile a kernel."""
    view = array.view()
    view.setflags(write=False)
    return view


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target}")

    @property
    def mangling_args(self) -> Any:
        return self.target.instance_class.__name__, ()


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@infer_getattr
class _ReferenceFields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        field = reference.target[reference.target.fields.index(name)]
        return _Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_getattr_generic(_Reference)
def _read_field(_: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    position = reference.target.fields.index(name)
    field = cgutils.gep_inbounds(builder, pointer, 0, position)
    return field if isinstance(reference.target[position], types.BaseNamedTuple) else builder.load(field)


@intrinsic
def by_reference(_: Any, fields: Any) -> Any:
    """A named tuple as one pointer, valid until the caller returns.

    numba passes a tuple by value, and one that holds dozens of arrays is hundreds of words on each call.
    """

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return _Reference(fields)(fields), emit


@intrinsic
def flat(_: Any, array: Any) -> Any:
    """A C-ordered array as one axis. `reshape` would cost a call into C."""
    result = array.copy(ndim=1)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        whole = context.make_array(array)(context, builder, values[0])
        view = context.make_array(result)(context, builder)
        populate_array(view, whole.data, [whole.nitems], [whole.itemsize], whole.itemsize, meminfo=None)
        return view._getvalue()

    return (result(array), emit) if array.layout == "C" else None


@intrinsic
def load_spaced(_: Any, memory: Any, offset: Any, step: Any, dtype: Any) -> Any:
    """LANES values of `dtype` from an array of bytes: the first at `offset`, and the others `step` apart."""
    lanes = Lanes(dtype.dtype, LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, place = context.get_value_type(lanes)(ir.Undefined), values[1]
        for lane in range(LANES):
            pointer = address(context, builder, signature, (values[0], place), lanes.dtype.bitwidth // 8)
            value = builder.load(builder.bitcast(pointer, vector.type.element.as_pointer()), align=1)
            vector = builder.insert_element(vector, value, cgutils.int32_t(lane))
            place = builder.add(place, values[2])
        return vector

    return lanes(memory, types.intp, types.intp, dtype), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch `array[index]`. An index out of range is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.bitcast(address(context, builder, signature, values, 0), cgutils.voidptr_t)
        for_reading, all_caches, data = map(cgutils.int32_t, (0, 3, 1))
        call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, all_caches, data)

    return types.void(array, index), emit


@intrinsic
def acquire(_: Any, words: Any, index: Any) -> Any:
    """Read an int64, and see all that was written before its `release`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(address(context, builder, signature, values, 1), "acquire", 8)

    return types.int64(words, index), emit


@intrinsic
def release(_: Any, words: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store_atomic(values[2], address(context, builder, signature, values, 1), "release", 8)

    return types.void(words, index, types.int64), emit


@intrinsic
def exchange(_: Any, words: Any, index: Any, expected: Any, value: Any) -> Any:
    """Atomically write `value` if the word holds `expected`, and say whether it did."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = address(context, builder, signature, values, 1)
        return builder.extract_value(builder.cmpxchg(pointer, values[2], values[3], "acq_rel", "acquire"), 1)

    return types.boolean(words, index, types.int64, types.int64), emit
