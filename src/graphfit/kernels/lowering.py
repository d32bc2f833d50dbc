"""Less LLVM code for what kernels do most.

Numba passes every array, range and variable through memory, and leaves the tidying to LLVM. To
write, parse and tidy that code is most of a compilation.
"""

import operator
from collections import Counter
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, lowering
from numba.core.ir import Assign

from graphfit.kernels.inference import LeanTyping
from graphfit.kernels.records import RecordBuilder, field_of

_INDEX = ir.IntType(64)


class LeanLower(lowering.Lower):
    """For functions that count no references."""

    def setup_function(self, fndesc: Any) -> None:
        super().setup_function(fndesc)
        self.builder = RecordBuilder(self.entry_block)

    def lower_normal_function(self, fndesc: Any) -> None:
        super().lower_normal_function(fndesc)
        self.builder.drop_unused_records()

    def init(self) -> None:
        """What the first block sets for good, such as an argument, needs no place in memory."""
        super().init()
        settings = [
            [step.target.name for step in block.find_insts(Assign)]
            for _, block in sorted(self.blocks.items())
        ]
        counts = Counter(name for names in settings for name in names)
        self._singly_assigned_vars |= {name for name in settings[0] if counts[name] == 1}

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Only a power has other code for a constant, and looking for that is slow."""
        if op is operator.pow:
            return super().lower_binop(resty, expr, op)
        typing = LeanTyping(self.context.typing_context)
        function = typing.resolve_value_type(op)
        signature = typing.resolve_function_type(function, self.fndesc.calltypes[expr].args, {})
        operands = [*map(self._cast_var, (expr.lhs, expr.rhs), signature.args)]
        result = self.context.get_function(function, signature)(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not _names_an_element(*signature.args):
            return super().lower_getitem(resty, expr, value, index, signature)
        element = self.builder.load(self._address(value, index, signature))
        return self.context.cast(self.builder, element, signature.return_type, resty)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        if not _names_an_element(*signature.args[:2]):
            return super().lower_setitem(target, index, value, signature)
        element = self._cast_var(value, signature.args[0].dtype)
        return self.builder.store(element, self._address(target, index, signature))

    def _address(self, array: Any, index: Any, signature: Any) -> Any:
        builder, (kind, index_kind) = self.builder, signature.args[:2]
        value, given = self.loadvar(array.name), self._cast_var(index, index_kind)
        places = cgutils.unpack_tuple(builder, given) if kind.ndim > 1 else [given]
        shape, offset = field_of(self.context, builder, kind, value, "shape"), _INDEX(0)
        for axis, (place, place_kind) in enumerate(zip(places, _members(index_kind), strict=True)):
            size = builder.extract_value(shape, axis)
            place = self.context.cast(builder, place, place_kind, types.intp)
            if place_kind.signed:
                is_negative = builder.icmp_signed("<", place, _INDEX(0))
                place = builder.select(is_negative, builder.add(place, size), place)
            offset = builder.add(builder.mul(offset, size), place) if axis else place
        return builder.gep(field_of(self.context, builder, kind, value, "data"), [offset])

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op in ("pair_first", "pair_second") and isinstance(
            resty, types.Number | types.Boolean
        ):
            pair = self.loadvar(expr.value.name)
            return self.builder.extract_value(pair, int(expr.op == "pair_second"))
        if expr.op == "getiter" and self.typeof(expr.value.name) == types.range_state64_type:
            return self._begin_range(resty, self.loadvar(expr.value.name))
        if expr.op == "iternext" and self.typeof(expr.value.name) == types.range_iter64_type:
            return self._advance_range(resty, self.loadvar(expr.value.name))
        if expr.op == "call" and resty == types.range_state64_type:
            given = [self._cast_var(argument, types.int64) for argument in expr.args]
            ends = [_INDEX(0), *given] if len(given) == 1 else given
            return cgutils.pack_struct(self.builder, [*ends, _INDEX(1)][:3])
        return super().lower_expr(resty, expr)

    def _begin_range(self, kind: Any, span: Any) -> Any:
        """An iterator points to its next value, and to how many are left."""
        builder = self.builder
        start, stop, step = cgutils.unpack_tuple(builder, span, 3)
        count = builder.sub(stop, start)
        if step != _INDEX(1):
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, step)):
                self.return_exception(ValueError, ("range() arg 3 must not be zero",))
            sign = builder.or_(builder.ashr(step, _INDEX(63)), _INDEX(1))
            count = builder.sdiv(builder.add(count, builder.sub(step, sign)), step)
        value, left = (cgutils.alloca_once_value(builder, first) for first in (start, count))
        return cgutils.pack_struct(builder, [value, stop, step, left])

    def _advance_range(self, kind: Any, iterator: Any) -> Any:
        builder = self.builder
        at_value, _, step, at_left = cgutils.unpack_tuple(builder, iterator, 4)
        value, left = builder.load(at_value), builder.load(at_left)
        builder.store(builder.add(value, step), at_value)
        builder.store(builder.sub(left, _INDEX(1), flags=["nsw"]), at_left)
        return cgutils.pack_struct(builder, [value, builder.icmp_signed(">", left, _INDEX(0))])


def _members(kind: Any) -> list[Any]:
    return list(getattr(kind, "types", [kind]))


def _names_an_element(array: Any, index: Any) -> bool:
    """Whether an index picks one number from a plain array, with no check of the bounds."""
    return (
        isinstance(array, types.Array)
        and isinstance(array.dtype, types.Number)
        and array.layout == "C"
        and array.aligned
        and not config.BOUNDSCHECK
        and len(_members(index)) == array.ndim
        and (array.ndim > 1 or isinstance(index, types.Integer))
        and all(isinstance(member, types.Integer) for member in _members(index))
    )
