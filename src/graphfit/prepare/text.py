"""Text as people type it: stray spaces, and several spellings of one value or name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from difflib import get_close_matches

import numpy as np

# In codes this short, such as the genotypes AA, Aa and aa, letter case can carry meaning.
_LONGEST_CODE = 2
_LEAST_CODE_SHARE = 0.2
_LEAST_CODE_COUNT = 3
_MOST_LISTED = 8
# Normalising raised digits would turn 10³ into 103.
_NOT_RAISED = re.compile("[^⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_FORMULA_GUARD = re.compile(r"\A'+(?=[-+=@])")


def tidy(text: str) -> str:
    """`text` in one Unicode form, with single plain spaces inside and none around.

    The apostrophe that keeps a spreadsheet from running a cell as a formula is dropped.
    """
    if not text.isascii():
        text = _NOT_RAISED.sub(lambda part: unicodedata.normalize("NFKC", part[0]), text)
    text = " ".join(text.replace("\0", "").split())
    return _FORMULA_GUARD.sub("", text) if text.startswith("'") else text


def fold(text: str) -> str:
    """What two spellings of one name or value have in common."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold().removesuffix(".")


def as_text(value: object) -> str:
    """A cell as text. Whole numbers have no decimal part, so that 1 and 1.0 read the same."""
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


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
