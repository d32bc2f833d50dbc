"""Short vectors for kernels.

The compiler does not find register tiling by itself, so the hot loops spell it out. LLVM lowers
these vectors to whatever the processor has. Offsets count elements from the start of a
C-contiguous array of any shape, and are checked only under ``NUMBA_BOUNDSCHECK=1``.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import lower_builtin, models, register_model, type_callable

from graphfit.kernels.halves import read_halves, rounded_to_halves
from graphfit.kernels.jit import intrinsic
from graphfit.kernels.records import field_of

FEATURES = (
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
).split(",")
_HAS_WIDE_REGISTERS = "+avx512bw" in FEATURES
SINGLE_LANES = 16
# A span has as many lanes of 32 bits as let four of them stay in registers beside their operands.
SPAN = 64 if _HAS_WIDE_REGISTERS else 16
DOUBLE_LANES = 4
REGISTER_BYTES = 32
LINE_BYTES = 64
INT32 = ir.IntType(32)


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> Any:
    """Zeros that start on a cache line, so that no vector straddles two."""
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: type[np.generic]) -> Any:
    """The same, but not cleared."""
    return _aligned(np.empty, shape, dtype)


def _aligned(allocate: Any, shape: tuple[int, ...], dtype: type[np.generic]) -> Any:
    raw = allocate(int(math.prod(shape)) * np.dtype(dtype).itemsize + LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % LINE_BYTES)


class Vector(types.Type):
    def __init__(self, element: Any, lanes: int | None = None) -> None:
        self.element = element
        self.lanes = lanes or (SINGLE_LANES if element.bitwidth == 32 else DOUBLE_LANES)
        super().__init__(name=f"Vector({element}, {self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _element(array: Any) -> Any:
    """The type in which an array is read and written."""
    return types.float32 if array.dtype == types.uint16 else array.dtype


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    data = field_of(context, builder, signature.args[0], arguments[0], "data")
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(data, [offset]), offset


def element_address(
    context: Any, builder: Any, signature: Any, arguments: Any, lanes: int = 1
) -> Any:
    """The address of the `lanes` elements that an intrinsic's leading ``(array, offset)`` name."""
    address, offset = _address(context, builder, signature, arguments)
    if config.BOUNDSCHECK:
        size = field_of(context, builder, signature.args[0], arguments[0], "nitems")
        before = builder.icmp_signed("<", offset, offset.type(0))
        after = builder.icmp_signed(">", offset, builder.sub(size, size.type(lanes)))
        with cgutils.if_unlikely(builder, builder.or_(before, after)):
            context.call_conv.return_user_exc(builder, IndexError, ("offset is out of bounds",))
    return address


def _reader(result: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(
            context, builder, signature, arguments, getattr(result, "lanes", 1)
        )
        wanted = context.get_value_type(result)
        if signature.args[0].dtype == types.uint16:
            return read_halves(builder, address, wanted)
        return builder.load(builder.bitcast(address, wanted.as_pointer()), align=1)

    return generate


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The vector that starts at `offset`."""
    return Vector(array.dtype)(array, offset), _reader(Vector(array.dtype))


@intrinsic
def load_doubles(typing: Any, array: Any, offset: Any) -> Any:
    """The `DOUBLE_LANES` floats that start at `offset`, as float64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = read(context, builder, signature, arguments)
        return builder.fpext(values, context.get_value_type(signature.return_type))

    read = _reader(Vector(_element(array), DOUBLE_LANES))
    return Vector(types.float64)(array, offset), generate


@intrinsic
def load_register(typing: Any, array: Any, offset: Any) -> Any:
    """The `REGISTER_BYTES` that start at `offset`, as a vector of either precision."""
    vector = Vector(_element(array), 8 * REGISTER_BYTES // array.dtype.bitwidth)
    return vector(array, offset), _reader(vector)


@intrinsic
def load_like(typing: Any, array: Any, offset: Any, like: Any) -> Any:
    """As many elements from `offset` as the vector `like` has."""
    vector = Vector(_element(array), like.lanes)
    return vector(array, offset, like), _reader(vector)


def _zeros(n_bytes: int) -> Any:
    def blank(typing: Any, array: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return ir.Constant(context.get_value_type(signature.return_type), None)

        return Vector(_element(array), 8 * n_bytes // array.dtype.bitwidth)(array), generate

    return intrinsic(blank)


# Zeros of an array's precision, which fill a register or a cache line.
blank_register, blank_line = _zeros(REGISTER_BYTES), _zeros(LINE_BYTES)
blank_widest = blank_line if _HAS_WIDE_REGISTERS else blank_register


@intrinsic
def load_row(typing: Any, array: Any, offset: Any) -> Any:
    """The `SINGLE_LANES` elements of a table that start at `offset`, or one of a lone column."""
    vector = Vector(array.dtype, SINGLE_LANES if array.ndim > 1 else 1)
    return vector(array, offset), _reader(vector)


@intrinsic
def load_span(typing: Any, array: Any, offset: Any) -> Any:
    """The `SPAN` elements that start at `offset`."""
    vector = Vector(_element(array), SPAN)
    return vector(array, offset), _reader(vector)


@intrinsic
def register_lanes(typing: Any, array: Any) -> Any:
    """How many elements `load_register` reads, as a constant."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant(types.intp, 8 * REGISTER_BYTES // array.dtype.bitwidth)

    return types.intp(array), generate


@intrinsic
def peek(typing: Any, array: Any, offset: Any) -> Any:
    """The one element at `offset`, without the cost of wrapping negative indices."""
    return _element(array)(array, offset), _reader(_element(array))


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector, or one element, at `offset`. Floats are rounded to the array's precision."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(
            context, builder, signature, arguments, getattr(stored, "lanes", 1)
        )
        written = arguments[2]
        if isinstance(value, Vector) and value.element != _element(array):
            written = builder.fptrunc(
                written, context.get_value_type(Vector(_element(array), value.lanes))
            )
        if array.dtype == types.uint16:
            written = rounded_to_halves(builder, written)
        builder.store(written, builder.bitcast(address, written.type.as_pointer()), align=1)
        return context.get_dummy_value()

    stored = value if isinstance(value, Vector) else _element(array)
    return types.void(array, offset, stored), generate


def _prefetcher(to_write: bool) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)[0]  # any address is harmless
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT32, INT32, INT32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], prototype)
        data_needed_soon = INT32(int(to_write)), INT32(3), INT32(1)
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *data_needed_soon])
        return context.get_dummy_value()

    return generate


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line at `offset`."""
    return types.void(array, offset), _prefetcher(to_write=False)


@intrinsic
def prefetch_to_write(typing: Any, array: Any, offset: Any) -> Any:
    """Start taking the cache line at `offset` from any other core that has it."""
    return types.void(array, offset), _prefetcher(to_write=True)


def join_lanes(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(INT32, len(lanes)), lanes)
    )


def pick_lanes(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return join_lanes(builder, vector, vector, lanes)


def broadcast(context: Any, builder: Any, vector: Vector, value: Any) -> Any:
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    return pick_lanes(builder, builder.insert_element(blank, value, INT32(0)), [0] * vector.lanes)


def _fill_lanes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return broadcast(context, builder, signature.return_type, arguments[0])


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""
    return Vector(value)(value), _fill_lanes


@intrinsic
def filled(typing: Any, like: Any, value: Any) -> Any:
    """A vector like another, with `value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return broadcast(context, builder, like, arguments[1])

    return like(like, like.element), generate


@intrinsic
def across(typing: Any, value: Any) -> Any:
    """A span with `value` in every lane."""
    return Vector(value, SPAN)(value), _fill_lanes


@intrinsic
def scaled(typing: Any, vector: Any, factor: Any) -> Any:
    """Every lane times `factor`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        factors = broadcast(context, builder, vector, arguments[1])
        return builder.fmul(arguments[0], factors, flags=("contract",))

    return vector(vector, vector.element), generate


@intrinsic
def as_singles(typing: Any, vector: Any) -> Any:
    """A vector of any kind as float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convert = builder.sitofp if vector.element == types.int32 else builder.fptrunc
        return convert(arguments[0], context.get_value_type(signature.return_type))

    return Vector(types.float32, vector.lanes)(vector), generate


def _holds(builder: Any, relation: str, first: Any, second: Any) -> Any:
    is_integer = isinstance(getattr(first.type, "element", first.type), ir.IntType)
    return (builder.icmp_signed if is_integer else builder.fcmp_ordered)(relation, first, second)


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(_holds(builder, ">", first, second), first, second)


def _smaller(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(_holds(builder, "<", first, second), first, second)


def _folded(builder: Any, value: Any, combine: Any, n_lanes: int) -> Any:
    lanes = list(range(value.type.count))
    while len(lanes) > n_lanes:
        lanes, upper = lanes[: len(lanes) // 2], lanes[len(lanes) // 2 :]
        halves = pick_lanes(builder, value, lanes), pick_lanes(builder, value, upper)
        value = combine(builder, *halves)
    return value


def _reducer(combine: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(_folded(builder, arguments[0], combine, 1), INT32(0))

    return generate


@intrinsic
def least_of_strips(typing: Any, span: Any) -> Any:
    """A span folded to `SINGLE_LANES`, each the least of the lanes that fall on it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _folded(builder, arguments[0], _smaller, SINGLE_LANES)

    return Vector(span.element)(span), generate


@intrinsic
def lane_count(typing: Any, vector: Any) -> Any:
    """A vector's lanes, as a constant."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant(types.intp, vector.lanes)

    return types.intp(vector), generate


@intrinsic
def as_register(typing: Any, vector: Any) -> Any:
    """A vector of `REGISTER_BYTES` with the same total."""
    register = Vector(vector.element, 8 * REGISTER_BYTES // vector.element.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _folded(builder, arguments[0], ir.IRBuilder.fadd, register.lanes)

    return register(vector), generate


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    add = ir.IRBuilder.add if vector.element == types.int32 else ir.IRBuilder.fadd
    return vector.element(vector), _reducer(add)


@intrinsic
def where_negative(typing: Any, values: Any, chosen: Any, others: Any) -> Any:
    """The lanes of `chosen` where `values` are below 0, and of `others` elsewhere."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_negative = builder.fcmp_ordered("<", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.select(is_negative, *arguments[1:])

    return chosen(values, chosen, others), generate


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest lane."""
    return vector.element(vector), _reducer(_larger)


@intrinsic
def maximum(typing: Any, first: Any, second: Any) -> Any:
    """The larger of each pair of lanes, or of two floats, without a branch."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _larger(builder, *arguments)

    return first(first, first), generate


def _comparer(relation: str) -> Any:
    def compare(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            bits = builder.bitcast(_holds(builder, relation, *arguments), ir.IntType(first.lanes))
            return builder.zext(bits, ir.IntType(64))

        return types.int64(first, first), generate

    return intrinsic(compare)


# An integer with one bit set for each lane in which two vectors are so related.
lanes_at_most, lanes_equal = _comparer("<="), _comparer("==")


@intrinsic
def inserted(typing: Any, vector: Any, values: Any) -> Any:
    """A rising vector with a rising tuple of `values` in their places, less the largest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        merged = old = arguments[0]
        for shift, value in enumerate(cgutils.unpack_tuple(builder, arguments[1]), start=1):
            new = broadcast(context, builder, vector, value)
            lanes = [vector.lanes] * shift + [*range(vector.lanes)]
            before = join_lanes(builder, old, new, lanes[: vector.lanes])
            merged = _smaller(builder, _larger(builder, before, new), merged)
        return merged

    return vector(vector, types.UniTuple(vector.element, len(values))), generate


def _reinterpreter(given: Any, result: Any) -> Any:
    def reinterpret(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(result))

        return result(given), generate

    return intrinsic(reinterpret)


# The bits of a float64 as an integer, and back.
bits_of = _reinterpreter(types.float64, types.int64)
from_bits = _reinterpreter(types.int64, types.float64)


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit of an integer, or 64 if it has none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def typed(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) and a == b else None

    @lower_builtin(operation, Vector, Vector)
    def lanewise(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if signature.args[0].element == types.int32:
            return getattr(builder, instruction)(*arguments)
        return getattr(builder, "f" + instruction)(*arguments, flags=("contract",))


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.truediv, "div")
