"""Quicker answers to the questions that Numba asks while it infers a kernel's types."""

import operator
from typing import Any

import numba
from numba.core import cgutils, types
from numba.cpython.builtins import do_minmax


def _extreme(relation: Any) -> Any:
    """`min` or `max` of some numbers. Numba would compile a function for each mix of types."""

    def choose(typing: Any, *numbers: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = cgutils.unpack_tuple(builder, arguments[0])
            return do_minmax(context, builder, [*signature.args[0]], values, relation)

        return typing.unify_types(*numbers)(types.StarArgTuple.from_types(numbers)), generate

    return numba.extending.intrinsic(choose)


_SUBSTITUTES = {id(min): _extreme(operator.lt), id(max): _extreme(operator.gt)}
_signatures: dict[Any, Any] = {}


class LeanTyping:
    """Numba's typing context, which here remembers the signatures that it has found."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_value_type(self, value: Any) -> Any:
        return self._context.resolve_value_type(_SUBSTITUTES.get(id(value), value))

    def resolve_function_type(self, function: Any, given: Any, named: Any) -> Any:
        if named:
            return self._context.resolve_function_type(function, given, named)
        if (key := (function, *given)) not in _signatures:
            _signatures[key] = self._context.resolve_function_type(function, given, named)
        return _signatures[key]
