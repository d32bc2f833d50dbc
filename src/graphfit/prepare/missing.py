"""The words that stand for a missing cell."""

import re
from collections.abc import Collection

_SPREADSHEET_ERRORS = (
    "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #NV #N/D #WERT! #BEZUG!"
)
_OF_PROGRAMS = r"NA N/A n/a NaN nan NULL Null null <NA> NaT ? \N (null) [NULL] <null> (blank)"
NULL_MARKS = frozenset(f"{_OF_PROGRAMS} {_SPREADSHEET_ERRORS}".split())
# Among words these can be values ("Na", "none", "-"), so they mean "missing" among numbers only.
GAPS = frozenset(
    ["", "none", "nil", "missing", "unknown", "n.a.", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"]
) | {word.casefold() for word in NULL_MARKS}
DOUBTFUL = ("NA", "None", "-", ".")
_REGION = re.compile(r"[A-Z]{2}|APAC|EMEA|LATAM|(?i:africa|asia|europe|oceania)")


def doubtful_words(values: Collection[str], has_empty_cells: bool) -> list[str]:
    """The words among a column's categories that could be either a value or a null mark."""
    others = [value for value in values if value not in NULL_MARKS]
    has_gaps = has_empty_cells or len(others) + ("NA" in values) < len(values)
    if "NA" not in values:
        return [] if has_gaps else [word for word in DOUBTFUL if word in values]
    among_regions = 2 * sum(bool(_REGION.fullmatch(value)) for value in others) > len(others)
    return ["NA"] if others and (has_gaps or among_regions) else []
