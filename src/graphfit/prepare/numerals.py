"""Numbers written as text: decimal marks, thousands separators, signs and units."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

Mark = Literal[".", ","]
_CURRENCIES = "$€£¥₹"
_LETTER = r"[^\W\d_⁰¹²³⁴-⁹]"
_PADDED_OR_LONG = r"0\d+|\d{16,}"


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    return re.compile(
        rf"(?P<sign>[-+]?)(?:(?P<currency>[{_CURRENCIES}]) ?(?P<late_sign>-?))?"
        rf"(?P<digits>(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?P<exponent>[eE][-+]?\d+)?"
        rf"(?: ?(?P<unit>[%{_CURRENCIES}]"
        rf"|°?{_LETTER}{{1,8}}(?:/{_LETTER}{{1,4}})?[²³]?|°|k?m[23]))?"
        r"(?P<last_sign>-?)"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


class Quantity(NamedTuple):
    """A number, and the unit or currency that was written with it."""

    value: float
    unit: str


def parse_quantity(text: str, mark: Mark) -> Quantity | None:
    """The number in tidy `text`, whose decimal mark is `mark`, or None if it holds none.

    >>> parse_quantity("(1.234,5 €)", ",")
    Quantity(value=-1234.5, unit='€')
    """
    text = text.translate(_TYPOGRAPHY)
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    if text.lstrip("+-").casefold() in ("inf", "infinity", "∞"):
        return Quantity(-np.inf if text.startswith("-") else np.inf, "")
    match = _PATTERNS[mark].fullmatch(text)
    if match is None:
        return None
    sign = match["sign"] + (match["late_sign"] or "") + match["last_sign"]
    if len(sign) > 1:
        return None
    value = float(sign + match["digits"].translate(_TO_PLAIN[mark]) + (match["exponent"] or ""))
    unit = (match["currency"] or "") + (match["unit"] or "")
    return Quantity(value / 100 if unit == "%" else value, unit)


def parse_numbers(texts: pd.Series, mark: Mark) -> pd.Series:
    """The number in each tidy cell, or NaN where it has none or its unit is not the column's."""
    codes, distinct = pd.factorize(texts)
    quantities = [parse_quantity(text, mark) for text in distinct]
    units: Counter[str] = Counter()
    for quantity, count in zip(quantities, np.bincount(codes[codes >= 0]), strict=True):
        if quantity:
            units[quantity.unit] += count
    ranked = sorted(units, key=lambda unit: (-units[unit], unit))
    # People leave out a currency sign freely, but "5" beside "5k" or "5%" is another amount.
    same = ranked[:2] if all(unit in _CURRENCIES for unit in ranked[:2]) else ranked[:1]
    same = same if "" in same else same[:1]
    values = [q.value if q and q.unit in same else np.nan for q in quantities]
    return pd.Series(np.array([*values, np.nan])[codes], texts.index, name=texts.name)


class Marks(NamedTuple):
    """What a column's cells show about its decimal mark."""

    points: int = 0
    commas: int = 0
    ambiguous: int = 0
    example: str = ""

    @property
    def likely(self) -> Mark | None:
        """The mark that more cells prove."""
        return None if self.points == self.commas else "." if self.points > self.commas else ","

    @property
    def certain(self) -> Mark | None:
        """The likely mark, unless a few slips among cells such as 1,234 could explain it."""
        return self.likely if abs(self.points - self.commas) >= self.ambiguous else None


def count_marks(texts: Iterable[str]) -> Marks:
    """Count the tidy cells that need a decimal point, need a comma, or read both ways."""
    points = commas = words = numbers = 0
    ambiguous = []
    for text in texts:
        with_point, with_comma = parse_quantity(text, "."), parse_quantity(text, ",")
        numbers += bool(with_point or with_comma)
        words += not (with_point or with_comma)
        points += bool(with_point and not with_comma)
        commas += bool(with_comma and not with_point)
        if with_point and with_comma and with_point != with_comma:
            ambiguous.append(text)
    if words > numbers:
        return Marks()
    return Marks(points, commas, len(ambiguous), ambiguous[0] if ambiguous else "")


def has_codes(texts: pd.Series) -> bool:
    """Whether a column of digits has some that a number would not keep, such as those of 007."""
    texts = texts.dropna().astype("string[pyarrow]")
    return bool(texts.str.isdigit().all() and texts.str.fullmatch(_PADDED_OR_LONG).any())
