"""Naming options and rows in messages as the user knows them, in Python or in a command."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_flags: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)
_row_numbers: ContextVar[Any] = ContextVar("row_numbers", default=None)


@contextmanager
def as_flags(renamed: Mapping[str, str]) -> Iterator[None]:
    """Within this block options are flags. `renamed` holds those not named as their parameter."""
    token, rows_token = _flags.set(renamed), _row_numbers.set(None)
    try:
        yield
    finally:
        _flags.reset(token)
        _row_numbers.reset(rows_token)


def number_rows(numbers: Any) -> None:
    """Until the `as_flags` block ends, call the rows by these numbers, which are their file's."""
    if _flags.get() is not None:
        _row_numbers.set(numbers)


def row(position: int) -> str:
    """The row at a position.

    >>> row(1)
    'row 1 (counting from 0)'
    >>> with as_flags({}):
    ...     number_rows([2, 5])
    ...     row(1)
    'row 5'
    """
    numbers = _row_numbers.get()
    return f"row {position} (counting from 0)" if numbers is None else f"row {numbers[position]}"


def option(name: str, value: object = None) -> str:
    """An option, with a value if one is given.

    >>> option("time_limit"), option("lift", "plane")
    ('time_limit', "lift='plane'")
    >>> with as_flags({}):
    ...     option("time_limit"), option("lift", "plane")
    ('--time-limit', '--lift plane')
    """
    renamed = _flags.get()
    if renamed is None:
        return name if value is None else f"{name}={value!r}"
    flag = renamed.get(name, "--" + name.replace("_", "-"))
    return flag if value is None else f"{flag} {value}"
