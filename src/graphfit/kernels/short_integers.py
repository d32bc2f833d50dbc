"""Products of 16-bit integers, twice as fast as those of float32, and of bytes, faster again."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from graphfit.kernels.jit import intrinsic
from graphfit.kernels.simd import FEATURES, INT32, broadcast, join_lanes, pick_lanes

_SHORT = ir.IntType(16)
# By the processor's feature, the best first: the instruction, and its lanes of int32.
_PAIR_INSTRUCTIONS = {
    "+avx512bw": ("llvm.x86.avx512.pmaddw.d.512", 16),
    "+avx2": ("llvm.x86.avx2.pmadd.wd", 8),
}
_BYTE_INSTRUCTIONS = {
    "+avx512vnni": ("llvm.x86.avx512.vpdpbusd.512", 16),
    "+avxvnni": ("llvm.x86.avx512.vpdpbusd.256", 8),
}


@intrinsic
def add_pair_products(typing: Any, sums: Any, words: Any, others: Any) -> Any:
    """Read each int32 as two int16. Add each lane's two products with a vector or a word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals, first, second = arguments
        if others != words:
            second = broadcast(context, builder, words, second)
        return builder.add(totals, _pair_products(builder, first, second))

    return sums(sums, words, words if others == words else types.int32), generate


@intrinsic
def add_byte_products(typing: Any, sums: Any, words: Any, word: Any) -> Any:
    """Read each lane as four uint8, and add their products with the four int8 of a `word`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals, first = arguments[:2]
        second, kind = broadcast(context, builder, words, arguments[2]), first.type
        if native := _native(_BYTE_INSTRUCTIONS):
            return _by_registers(builder, *native, INT32, totals, first, second)
        shorts = ir.VectorType(_SHORT, 2 * kind.count)
        signed = builder.bitcast(second, shorts)
        for unsigned, high in (
            (first, builder.shl(signed, shorts(8))),
            (builder.lshr(first, kind(8)), signed),
        ):
            low = builder.and_(unsigned, kind(0x00FF00FF))
            factors = builder.bitcast(builder.ashr(high, shorts(8)), kind)
            totals = builder.add(totals, _pair_products(builder, low, factors))
        return totals

    return sums(sums, words, types.int32), generate


def _native(instructions: dict[str, tuple[str, int]]) -> tuple[str, int] | None:
    return next((found for feature, found in instructions.items() if feature in FEATURES), None)


def _pair_products(builder: Any, first: Any, second: Any) -> Any:
    if native := _native(_PAIR_INSTRUCTIONS):
        return _by_registers(builder, *native, _SHORT, first, second)
    sixteen = first.type(16)
    highs = [builder.ashr(words, sixteen) for words in (first, second)]
    lows = [builder.ashr(builder.shl(words, sixteen), sixteen) for words in (first, second)]
    return builder.add(builder.mul(*highs), builder.mul(*lows))


def _by_registers(builder: Any, name: str, lanes: int, element: Any, *vectors: Any) -> Any:
    """One instruction for each register of the operands, which LLVM does not find by itself."""
    operand = ir.VectorType(element, lanes * INT32.width // element.width)
    prototype = ir.FunctionType(ir.VectorType(INT32, lanes), [operand] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, prototype, name)
    parts = []
    for start in range(0, vectors[0].type.count, lanes):
        places = list(range(start, start + lanes))
        operands = [builder.bitcast(pick_lanes(builder, v, places), operand) for v in vectors]
        parts.append(builder.call(function, operands))
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        parts = [join_lanes(builder, parts[k], parts[k + 1], both) for k in range(0, len(parts), 2)]
    return parts[0]
