"""Moving between four separate things, and one vector with a lane for each."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from graphfit.core.arrays import Integers
from graphfit.kernels.jit import inlined, intrinsic
from graphfit.kernels.simd import (
    DOUBLE_LANES,
    INT32,
    Vector,
    element_address,
    join_lanes,
    peek,
)

BATCH = 4


@inlined
def batch_at(values: Integers, start: int) -> tuple[int, int, int, int]:
    """Four successive elements."""
    return (
        peek(values, start),
        peek(values, start + 1),
        peek(values, start + 2),
        peek(values, start + 3),
    )


@intrinsic
def totals(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The `total` of each of four registers, as one vector of float64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def folded(first: Any, second: Any, one: list[int], other: list[int]) -> Any:
            return builder.fadd(
                join_lanes(builder, first, second, one), join_lanes(builder, first, second, other)
            )

        if a.lanes == DOUBLE_LANES:
            halves = [
                folded(arguments[k], arguments[k + 1], [0, 4, 2, 6], [1, 5, 3, 7]) for k in (0, 2)
            ]
            return folded(halves[0], halves[1], [0, 1, 6, 7], [2, 3, 4, 5])
        low, high = [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]
        halves = [folded(arguments[k], arguments[k + 1], low, high) for k in (0, 2)]
        both = folded(
            halves[0], halves[1], [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]
        )
        sums = folded(both, both, [0, 1, 2, 3], [4, 5, 6, 7])
        return builder.fpext(sums, context.get_value_type(signature.return_type))

    return Vector(types.float64)(a, b, c, d), generate


@intrinsic
def vector_of(typing: Any, values: Any) -> Any:
    """A tuple of four numbers as a vector of float64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for place, value in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            value = context.cast(builder, value, values[place], types.float64)
            vector = builder.insert_element(vector, value, INT32(place))
        return vector

    return Vector(types.float64)(values), generate


@intrinsic
def lanes_of(typing: Any, vector: Any) -> Any:
    """A vector's lanes as a tuple."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = [builder.extract_element(arguments[0], INT32(k)) for k in range(vector.lanes)]
        return context.make_tuple(builder, signature.return_type, lanes)

    return types.UniTuple(vector.element, vector.lanes)(vector), generate


@intrinsic
def tagged(typing: Any, vector: Any, tags: Any, start: Any) -> Any:
    """A vector of float64 whose low halves are replaced by four successive int32 `tags`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, types.void(tags, start), arguments[1:], BATCH)
        low = builder.load(
            builder.bitcast(address, ir.VectorType(INT32, BATCH).as_pointer()), align=1
        )
        words = ir.VectorType(ir.IntType(64), BATCH)
        high = builder.and_(builder.bitcast(arguments[0], words), words([-1 << 32] * BATCH))
        return builder.bitcast(builder.or_(high, builder.zext(low, words)), arguments[0].type)

    return vector(vector, tags, start), generate


@intrinsic
def columns_at(typing: Any, table: Any, rows: Any) -> Any:
    """Four `rows` of a float64 table of two columns, as one vector for each column."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        reading, pointer = (
            types.void(table, types.intp),
            ir.VectorType(ir.DoubleType(), 2).as_pointer(),
        )
        pairs = []
        for row in cgutils.unpack_tuple(builder, arguments[1]):
            row = context.cast(builder, row, rows.dtype, types.intp)
            address = element_address(
                context, builder, reading, [arguments[0], builder.add(row, row)], 2
            )
            pairs.append(builder.load(builder.bitcast(address, pointer), align=1))
        halves = [join_lanes(builder, pairs[k], pairs[k + 2], [0, 1, 2, 3]) for k in (0, 1)]
        columns = [
            join_lanes(builder, halves[0], halves[1], lanes)
            for lanes in ([0, 4, 2, 6], [1, 5, 3, 7])
        ]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(Vector(types.float64), 2)(table, rows), generate
