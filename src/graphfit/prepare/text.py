"""Text as people type it: stray spaces, words for "missing", and several spellings of a value."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
MISSING_WORDS = frozenset(
    ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "?", *_SPREADSHEET_ERRORS]
)
# Among words these can be values ("Na", "none", "-"), so they mean "missing" among numbers only.
_GAPS_AMONG_NUMBERS = frozenset(
    ["none", "missing", "unknown", "n.a.", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\\n"]
) | {word.casefold() for word in MISSING_WORDS}
# In codes this short, such as the genotypes AA, Aa and aa, letter case can carry meaning.
_LONGEST_CODE = 2
_LEAST_CODE_SHARE = 0.2
_LEAST_CODE_COUNT = 3
_MOST_LISTED = 8
# Normalising raised digits would turn 10³ into 103.
_NOT_RAISED = re.compile("[^⁰¹²³⁴⁵⁶⁷⁸⁹]+")


def tidy(text: str) -> str:
    """`text` in one Unicode form, with single plain spaces inside and none around."""
    if not text.isascii():
        text = _NOT_RAISED.sub(lambda part: unicodedata.normalize("NFKC", part[0]), text)
    return " ".join(text.replace("\0", "").split())


def fold(text: str) -> str:
    """What two spellings of one name or value have in common."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold().removesuffix(".")


def is_gap(text: str) -> bool:
    """Whether tidy text means "missing" in a column of numbers or dates."""
    return not text or text.casefold() in _GAPS_AMONG_NUMBERS


def as_text(value: object) -> str:
    """A cell as text. Whole numbers have no decimal part, so that 1 and 1.0 read the same."""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return str(value)


def tidy_cells(cells: pd.Series, missing: Collection[str] = MISSING_WORDS) -> pd.Series:
    """Each cell as tidy text, or None where it is missing."""
    codes, distinct = pd.factorize(cells)
    texts = [tidy(as_text(value)) for value in distinct.tolist()]
    known = [text if text and text not in missing else None for text in texts]
    return pd.Series(np.array([*known, None])[codes], cells.index, object, cells.name)


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each text to the commonest of those that differ from it in letter case only.

    >>> usual_spellings({"Red": 1, "red": 5, "Aa": 4, "aa": 5})
    {'aa': 'aa', 'Aa': 'Aa', 'red': 'red', 'Red': 'red'}
    """
    groups = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        groups[fold(text)].append(text)
    usual = {}
    for folded, texts in groups.items():
        is_code = len(folded) <= _LONGEST_CODE and folded not in ("no", "ok")
        common = max(_LEAST_CODE_COUNT, _LEAST_CODE_SHARE * counts[texts[0]])
        for text in texts:
            usual[text] = text if is_code and counts[text] >= common else texts[0]
    return usual


def find_name(name: str, names: Sequence[str], what: str = "column") -> str:
    """The one of `names` that `name` means, whatever its letter case and spacing."""
    if name in names:
        return name
    matches = [other for other in names if fold(other) == fold(name)]
    if len(matches) == 1:
        return matches[0]
    close = matches or get_close_matches(name, names, n=1)
    hint = f"Did you mean {' or '.join(map(repr, close))}? " if close else ""
    raise ValueError(f"There is no {what} {name!r}. {hint}The {what}s are {listing(names)}.")


def listing(items: Collection[object]) -> str:
    """The first few items, for a message."""
    shown = [repr(item) if isinstance(item, str) else str(item) for item in items][:_MOST_LISTED]
    more = len(items) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def counted(number: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "2 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
