"""Array elements that kernels on different threads share."""

import os
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from graphfit.kernels.jit import intrinsic
from graphfit.kernels.simd import element_address


@intrinsic
def increment(typing: Any, counters: Any, offset: Any) -> Any:
    """Add 1 to an int64 and return the old value. Earlier writes reach whoever sees the new one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, signature, arguments)
        return builder.atomic_rmw("add", address, context.get_constant(types.int64, 1), "acq_rel")

    return types.int64(counters, offset), generate


@intrinsic
def claim(typing: Any, counters: Any, offset: Any, turn: Any) -> Any:
    """Move a counter on from `turn`. Of the threads that try, exactly one gets True."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, signature, arguments)
        following = builder.add(arguments[2], context.get_constant(types.int64, 1))
        outcome = builder.cmpxchg(address, arguments[2], following, "monotonic")
        return builder.extract_value(outcome, 1)

    return types.boolean(counters, offset, types.int64), generate


@intrinsic
def observe(typing: Any, counters: Any, offset: Any) -> Any:
    """The counter's latest value."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, signature, arguments)
        return builder.load_atomic(address, "acquire", 8)

    return types.int64(counters, offset), generate


@intrinsic
def give_way(typing: Any) -> Any:
    """Let another thread have this core, if one is waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if hasattr(os, "sched_yield"):
            prototype = ir.FunctionType(ir.IntType(32), [])
            builder.call(
                cgutils.get_or_insert_function(builder.module, prototype, "sched_yield"), []
            )
        return context.get_dummy_value()

    return types.void(), generate
