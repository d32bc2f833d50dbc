"""The names of the columns that graphfit adds beside a column that it fills."""

import re
from collections.abc import Collection
from itertools import count

PARTS = ("confidence", "std", "filled", "low", "high", "suggested", "doubt", "accepted", "ask")
# The one column that the command `fill` adds. It names each row's filled cells.
FILLED_CELLS = "graphfit_filled"
# Numbers the rows of a table whose vectors are in a file of their own, so that sorting shows.
VECTOR_ROW = "graphfit_vector_row"
# A user may well have "order" and "order_filled", so it takes one of these too.
_PROOFS = ("suggested", "confidence", "std")
_MARK = re.compile(r"(.+)[\W_]filled(?:[\W_]\d+)?", re.IGNORECASE | re.DOTALL)


def names_beside(target: str, names: Collection[str]) -> dict[str, str]:
    """The name of each of `PARTS`: that of an earlier run, or else one that is free.

    >>> names_beside("kind", ["kind"])["ask"]
    'kind_ask'
    >>> names_beside("kind", ["kind", "kind_confidence"])["ask"]
    'kind_ask_2'
    >>> names_beside("Kind", ["Kind", "Kind Filled", "Kind Suggested"])["filled"]
    'Kind Filled'
    """
    spellings = {_key(name): name for name in names}

    def numbered(number: int) -> dict[str, str]:
        own = {part: f"{target}_{part}" + (f"_{number}" if number > 1 else "") for part in PARTS}
        return {p: n if n in names else spellings.get(_key(n), n) for p, n in own.items()}

    sets = map(numbered, count(1))
    return next(own for own in sets if _is_ours(own, names) or set(names).isdisjoint(own.values()))


def filled_targets(names: Collection[str]) -> list[str]:
    """Those of a table's column names that an earlier run filled."""
    stems = set(map(_key, _stems(names)))
    return [name for name in names if _key(name) in stems]


def lost_targets(names: Collection[str]) -> list[str]:
    """The columns that an earlier run filled, and that have been renamed or deleted since."""
    stems = [stem for stem in _stems(names) if names_beside(stem, names)["suggested"] in names]
    return [stem for stem in stems if _key(stem) not in map(_key, names)]


def own_columns(names: Collection[str]) -> list[str]:
    """Those of a table's column names that an earlier run wrote, and that are no features.

    >>> own_columns(["kind", "kind_confidence", "kind_filled", "order", "order_filled"])
    ['kind_confidence', 'kind_filled']
    """
    own = {name for stem in _stems(names) for name in names_beside(stem, names).values()}
    return [name for name in names if name in own or name in (FILLED_CELLS, VECTOR_ROW)]


def _stems(names: Collection[str]) -> list[str]:
    stems = (match[1] for name in names if (match := _MARK.fullmatch(name)))
    return [stem for stem in stems if names_beside(stem, names)["filled"] in names]


def _key(name: str) -> str:
    """What stays of a name when a program tidies the header."""
    return re.sub(r"[\W_]+", " ", name).strip().casefold()


def _is_ours(own: dict[str, str], names: Collection[str]) -> bool:
    return own["filled"] in names and any(own[part] in names for part in _PROOFS)
