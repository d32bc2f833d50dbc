"""The names of the columns that graphfit adds beside a column that it fills."""

from collections.abc import Collection
from itertools import count

PARTS = ("confidence", "std", "filled", "low", "high", "suggested", "doubt", "accepted", "ask")
# The one column that the command `fill` adds. It names each row's filled cells.
FILLED_CELLS = "graphfit_filled"
# Numbers the rows of a table whose vectors are in a file of their own, so that sorting shows.
VECTOR_ROW = "graphfit_vector_row"
# A user may well have "order" and "order_filled", so it takes one of these too.
_PROOFS = ("suggested", "confidence", "std")


def names_beside(target: str, names: Collection[str]) -> dict[str, str]:
    """The name of each of `PARTS`: that of an earlier run, or else one that is free.

    >>> names_beside("kind", ["kind"])["ask"]
    'kind_ask'
    >>> names_beside("kind", ["kind", "kind_confidence"])["ask"]
    'kind_ask_2'
    """
    sets = (_numbered(target, number) for number in count(1))
    return next(own for own in sets if _is_ours(own, names) or set(names).isdisjoint(own.values()))


def filled_targets(names: Collection[str]) -> list[str]:
    """Those of a table's column names that an earlier run filled."""
    stems = {name.rpartition("_filled")[0] for name in names if "_filled" in name}
    return [n for n in names if n in stems and names_beside(n, names)["filled"] in names]


def own_columns(names: Collection[str]) -> list[str]:
    """Those of a table's column names that an earlier run wrote, and that are no features.

    >>> own_columns(["kind", "kind_confidence", "kind_filled", "order", "order_filled"])
    ['kind_confidence', 'kind_filled']
    """
    own = {n for target in filled_targets(names) for n in names_beside(target, names).values()}
    return [name for name in names if name in own or name in (FILLED_CELLS, VECTOR_ROW)]


def _numbered(target: str, number: int) -> dict[str, str]:
    return {part: f"{target}_{part}" + (f"_{number}" if number > 1 else "") for part in PARTS}


def _is_ours(own: dict[str, str], names: Collection[str]) -> bool:
    return own["filled"] in names and any(own[part] in names for part in _PROOFS)
