"""Naming an option in a message as the user gave it: a parameter in Python, a flag in a command."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_flags: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)


@contextmanager
def as_flags(renamed: Mapping[str, str]) -> Iterator[None]:
    """Within this block options are flags. `renamed` holds those not named as their parameter."""
    token = _flags.set(renamed)
    try:
        yield
    finally:
        _flags.reset(token)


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
