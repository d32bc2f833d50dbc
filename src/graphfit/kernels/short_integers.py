"""Products of 16-bit integers, which a processor does twice as fast as those of float32."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from graphfit.kernels.jit import intrinsic
from graphfit.kernels.simd import (
    INT32,
    SINGLE_LANES,
    broadcast,
    join_lanes,
    pick_lanes,
)


@intrinsic
def add_pair_products(typing: Any, sums: Any, words: Any, word: Any) -> Any:
    """Read each int32 as two int16. Add each lane's two products with those of one `word`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, second = arguments[1], broadcast(context, builder, words, arguments[2])
        has_instruction = "+avx2" in context.codegen().magic_tuple()[2].split(",")
        multiply = _pair_products_avx2 if has_instruction else _pair_products
        return builder.add(arguments[0], multiply(builder, first, second))

    return sums(sums, words, types.int32), generate


def _pair_products(builder: Any, first: Any, second: Any) -> Any:
    sixteen = ir.Constant(first.type, [16] * first.type.count)
    highs = [builder.ashr(words, sixteen) for words in (first, second)]
    lows = [builder.ashr(builder.shl(words, sixteen), sixteen) for words in (first, second)]
    return builder.add(builder.mul(*highs), builder.mul(*lows))


def _pair_products_avx2(builder: Any, first: Any, second: Any) -> Any:
    """The same in one instruction a register, which LLVM does not find by itself."""
    shorts, lanes = ir.VectorType(ir.IntType(16), 16), list(range(SINGLE_LANES))
    prototype = ir.FunctionType(ir.VectorType(INT32, 8), [shorts, shorts])
    function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.x86.avx2.pmadd.wd")
    halves = [
        builder.call(
            function,
            [builder.bitcast(pick_lanes(builder, w, half), shorts) for w in (first, second)],
        )
        for half in (lanes[:8], lanes[8:])
    ]
    return join_lanes(builder, halves[0], halves[1], lanes)
