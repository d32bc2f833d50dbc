"""Products of 16-bit integers, which a processor does twice as fast as those of float32."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from graphfit.kernels.jit import intrinsic
from graphfit.kernels.simd import FEATURES, INT32, broadcast, join_lanes, pick_lanes

# By the processor's feature, the best first: the instruction, and its lanes of int32.
_INSTRUCTIONS = {
    "+avx512bw": ("llvm.x86.avx512.pmaddw.d.512", 16),
    "+avx2": ("llvm.x86.avx2.pmadd.wd", 8),
}


@intrinsic
def add_pair_products(typing: Any, sums: Any, words: Any, others: Any) -> Any:
    """Read each int32 as two int16. Add each lane's two products with a vector or a word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals, first, second = arguments
        if others != words:
            second = broadcast(context, builder, words, second)
        for feature, instruction in _INSTRUCTIONS.items():
            if feature in FEATURES:
                return builder.add(totals, _native_products(builder, first, second, *instruction))
        return builder.add(totals, _pair_products(builder, first, second))

    return sums(sums, words, words if others == words else types.int32), generate


def _pair_products(builder: Any, first: Any, second: Any) -> Any:
    sixteen = ir.Constant(first.type, [16] * first.type.count)
    highs = [builder.ashr(words, sixteen) for words in (first, second)]
    lows = [builder.ashr(builder.shl(words, sixteen), sixteen) for words in (first, second)]
    return builder.add(builder.mul(*highs), builder.mul(*lows))


def _native_products(builder: Any, first: Any, second: Any, name: str, lanes: int) -> Any:
    """The same in one instruction a register, which LLVM does not find by itself."""
    shorts = ir.VectorType(ir.IntType(16), 2 * lanes)
    prototype = ir.FunctionType(ir.VectorType(INT32, lanes), [shorts, shorts])
    function = cgutils.get_or_insert_function(builder.module, prototype, name)
    parts = []
    for start in range(0, first.type.count, lanes):
        places = list(range(start, start + lanes))
        operands = [
            builder.bitcast(pick_lanes(builder, w, places), shorts) for w in (first, second)
        ]
        parts.append(builder.call(function, operands))
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        parts = [join_lanes(builder, parts[k], parts[k + 1], both) for k in range(0, len(parts), 2)]
    return parts[0]
