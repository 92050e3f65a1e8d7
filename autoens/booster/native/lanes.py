"""Short vectors for kernels: a numba type whose operators act on every lane at once.

They are LLVM's portable vectors, so one source gives AVX-512, AVX2 or NEON code, and whether a loop is
vectorised never rests on the optimiser's guess. A scalar operand takes the type of the lanes.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES


def cpu_has(feature: str) -> bool:
    return f"+{feature}" in _FEATURES.split(",")


REGISTER_BYTES = 64 if cpu_has("avx512bw") else 32
LANES = REGISTER_BYTES // 4  # 32-bit values to a register
WORD = 64  # lanes whose mask fills a word of bits


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype} x {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        lane = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(lane, lanes.count))


def pick(builder: Any, first: Any, second: Any, positions: Iterable[int]) -> Any:
    """Emit the lanes at `positions` of two vectors laid end to end."""
    chosen = list(positions)
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(chosen))(chosen))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call to an LLVM intrinsic."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _suffix(lanes: Lanes) -> str:
    return f"v{lanes.count}{'f' if isinstance(lanes.dtype, types.Float) else 'i'}{lanes.dtype.bitwidth}"


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    scalar = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(context.get_value_type(lanes)(ir.Undefined), scalar, cgutils.int32_t(0))
    return pick(builder, first, first, [0] * lanes.count)


def _common(*kinds: Any) -> Lanes | None:
    """The one vector type among the operands, if the others are scalars."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Number)}
    return vectors.pop() if len(vectors) == 1 and isinstance(next(iter(vectors)), Lanes) else None


def _define(functions: Iterable[Any], emit: Callable[..., Any], compares: bool = False) -> None:
    """Teach numba two-operand `functions` on lanes; `emit` takes the builder, lane type and operands."""

    def result(left: Any, right: Any) -> Lanes | None:
        lanes = _common(left, right)
        return Lanes(types.boolean, lanes.count) if lanes and compares else lanes

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes: Any = _common(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, lanes.dtype, *(_as_lanes(context, builder, *pair, lanes) for pair in pairs))

    for function in functions:
        type_callable(function)(lambda _: result)
        for operands in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
            lower_builtin(function, *operands)(lower)


def _by_type(dtype: Any, floating: str, signed: str, unsigned: str) -> str:
    return floating if isinstance(dtype, types.Float) else signed if getattr(dtype, "signed", 0) else unsigned


def _instruction(*names: str) -> Callable[..., Any]:
    return lambda builder, dtype, left, right: getattr(builder, _by_type(dtype, *names))(left, right)


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        compare = getattr(builder, _by_type(dtype, "fcmp_ordered", "icmp_signed", "icmp_unsigned"))
        return compare(symbol, left, right)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    beats = _comparison(symbol)
    return lambda builder, dtype, left, right: builder.select(beats(builder, dtype, left, right), left, right)


_define([operator.add, operator.iadd], _instruction("fadd", "add", "add"))
_define([operator.sub, operator.isub], _instruction("fsub", "sub", "sub"))
_define([operator.mul, operator.imul], _instruction("fmul", "mul", "mul"))
_define([operator.truediv], _instruction("fdiv", "sdiv", "udiv"))
_define([operator.and_, operator.iand], _instruction("", "and_", "and_"))
_define([operator.or_], _instruction("", "or_", "or_"))
_define([operator.xor, operator.ixor], _instruction("", "xor", "xor"))
_define([operator.lshift], _instruction("", "shl", "shl"))
_define([operator.rshift], _instruction("", "ashr", "lshr"))
_define([max], _extreme(">"))
_define([min], _extreme("<"))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define([getattr(operator, _name)], _comparison(_symbol), compares=True)


@type_callable(operator.getitem)
def _type_of_lane(_: Any) -> Any:
    return lambda lanes, position: lanes.dtype if isinstance(lanes, Lanes) else None


@lower_builtin(operator.getitem, Lanes, types.Integer)
def _read_lane(_: Any, builder: Any, __: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def address(context: Any, builder: Any, signature: Any, values: Any, extent: int) -> Any:
    """Emit the address of `array[index]`, the first two arguments, from which `extent` items are used."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    indices = [(values[1], index_kind)]
    if isinstance(index_kind, types.BaseTuple):
        indices = list(zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True))
    first = [context.cast(builder, *index, types.intp) for index in indices]
    if extent and context.enable_boundscheck:
        last = [*first[:-1], builder.add(first[-1], cgutils.intp_t(extent - 1))]
        for corner in first, last:
            cgutils.get_item_pointer(context, builder, kind, array, corner, boundscheck=True)
    return cgutils.get_item_pointer(context, builder, kind, array, first)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, count: Any) -> Any:
    """`count` neighbours from `array[index]` on, along the last axis of a C-ordered array."""
    if not isinstance(count, types.IntegerLiteral) or array.layout != "C":
        return None
    lanes = Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = address(context, builder, signature, values, lanes.count)
        return builder.load(builder.bitcast(pointer, context.get_value_type(lanes).as_pointer()), align=1)

    return lanes(array, index, count), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    if lanes.dtype != array.dtype or array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = address(context, builder, signature, values, lanes.count)
        builder.store(values[2], builder.bitcast(pointer, values[2].type.as_pointer()), align=1)

    return types.void(array, index, lanes), emit


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, count: Any) -> Any:
    """`count` lanes that all hold `value`."""
    lanes = Lanes(types.unliteral(value), count.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], value, lanes)

    return lanes(value, count), emit


@intrinsic
def lanes_of(_: Any, items: Any) -> Any:
    """A tuple's items as lanes."""
    lanes = Lanes(items.dtype, items.count)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = context.get_value_type(lanes)(ir.Undefined)
        for lane, item in enumerate(cgutils.unpack_tuple(builder, values[0])):
            vector = builder.insert_element(vector, item, cgutils.int32_t(lane))
        return vector

    return lanes(items), emit


@intrinsic(prefer_literal=True)
def lane_numbers(_: Any, dtype: Any, count: Any) -> Any:
    """0, 1, 2 and so on."""
    lanes = Lanes(dtype.dtype, count.literal_value)
    return lanes(dtype, count), lambda context, *_: context.get_value_type(lanes)(list(range(lanes.count)))


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    lanes: Any = _common(chosen, otherwise)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(_as_lanes(context, builder, *pair, lanes) for pair in pairs))

    return lanes(mask, chosen, otherwise), emit


@intrinsic
def convert(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same values as another type. Floats become integers by rounding down."""
    source, target = lanes.dtype, dtype.dtype
    result = Lanes(target, lanes.count)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector, widens = values[0], target.bitwidth > source.bitwidth
        if not isinstance(source, types.Float):
            name = _by_type(source, "", "sext", "zext") if widens else "trunc"
            name = _by_type(target, "sitofp", name, name)
        elif isinstance(target, types.Float):
            name = "fpext" if widens else "fptrunc"
        else:
            name, vector = "fptosi", call(builder, f"llvm.floor.{_suffix(lanes)}", vector.type, vector)
        return getattr(builder, name)(vector, context.get_value_type(result))

    return result(lanes, dtype), emit


@intrinsic
def reinterpret(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type."""
    result = Lanes(dtype.dtype, lanes.count * lanes.dtype.bitwidth // dtype.dtype.bitwidth)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(lanes, dtype), emit


@intrinsic
def to_bits(_: Any, mask: Any) -> Any:
    """A mask of up to WORD lanes as a word, lane 0 in the lowest bit."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.count)), ir.IntType(WORD))

    return types.uint64(mask), emit


@intrinsic(prefer_literal=True)
def from_bits(_: Any, word: Any, count: Any) -> Any:
    mask = Lanes(types.boolean, count.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(builder.trunc(values[0], ir.IntType(mask.count)), context.get_value_type(mask))

    return mask(word, count), emit


def _reduction(emit_pair: Callable[..., Any]) -> Any:
    def reduce(_: Any, lanes: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            vector = values[0]
            while (half := vector.type.count // 2) > 0:
                halves = (pick(builder, vector, vector, range(at, at + half)) for at in (0, half))
                vector = emit_pair(builder, lanes.dtype, *halves)
            return builder.extract_element(vector, cgutils.int32_t(0))

        return lanes.dtype(lanes), emit

    return intrinsic(reduce)


lane_sum = _reduction(_instruction("fadd", "add", "add"))
lane_max = _reduction(_extreme(">"))
lane_min = _reduction(_extreme("<"))
