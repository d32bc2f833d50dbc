"""Floats of 16 bits: the leading half of a float32, known as bfloat16.

An array of `HALF` holds them, and `simd` reads and writes it as float32. A whole cache line comes
with its even elements first, which saves a shuffle, and suits any sum or any work lane by lane.
"""

from typing import Any

import numpy as np
from llvmlite import ir

HALF = np.uint16
LINE_HALVES = 32
_SHORT, _WORD = ir.IntType(16), ir.IntType(32)


def _like(value: Any, element: Any) -> Any:
    return ir.VectorType(element, value.count) if isinstance(value, ir.VectorType) else element


def _lanes(builder: Any, first: Any, second: Any, places: range) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_WORD, len(places))([*places]))


def read_halves(builder: Any, address: Any, singles: Any) -> Any:
    """The number or vector at an address, in the LLVM type `singles`."""
    if getattr(singles, "count", 1) == LINE_HALVES:
        kind = ir.VectorType(_WORD, LINE_HALVES // 2)
        words = builder.load(builder.bitcast(address, kind.as_pointer()), align=1)
        even, odd = builder.shl(words, kind(16)), builder.and_(words, kind(-1 << 16))
        return builder.bitcast(_lanes(builder, even, odd, range(LINE_HALVES)), singles)
    kind = _like(singles, _WORD)
    shorts = builder.load(builder.bitcast(address, _like(singles, _SHORT).as_pointer()), align=1)
    return builder.bitcast(builder.shl(builder.zext(shorts, kind), kind(16)), singles)


def rounded_to_halves(builder: Any, singles: Any) -> Any:
    """What to write for a number or vector of float32, so that `read_halves` reads it back."""
    kind = _like(singles.type, _WORD)
    bits = builder.add(builder.bitcast(singles, kind), kind(1 << 15))
    if getattr(kind, "count", 1) != LINE_HALVES:
        return builder.trunc(builder.lshr(bits, kind(16)), _like(kind, _SHORT))
    middle = LINE_HALVES // 2
    even, odd = (_lanes(builder, bits, bits, range(k, k + middle)) for k in (0, middle))
    return builder.or_(builder.lshr(even, even.type(16)), builder.and_(odd, odd.type(-1 << 16)))
