"""Numbers written as text: decimal marks, thousands separators, signs and units."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphfit.core.arrays import Floats
from graphfit.prepare.cells import Shape

Mark = Literal[".", ","]
_CURRENCY = re.compile(r"(?:US|[ACR])?\$|[€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD")
_LETTER = r"[^\W\d_⁰¹²³⁴-⁹]"
_MINUS = "-\N{MINUS SIGN}\N{EN DASH}"
_GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}"
_MAGNITUDES = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
_MAGNITUDES |= {"thousand": 1e3, "million": 1e6, "billion": 1e9}
_AFTER_CURRENCY = _MAGNITUDES | {"m": 1e6, "mn": 1e6, "MM": 1e6, "b": 1e9, "T": 1e12}
_FAMILIES = (
    {"g": 1, "mg": 1e-3, "kg": 1e3, "lb": 453.59237, "oz": 28.349523125},
    {"m": 1, "mm": 1e-3, "cm": 1e-2, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    {"l": 1, "ml": 1e-3, "cl": 1e-2},
    {"s": 1, "sec": 1, "ms": 1e-3, "min": 60, "h": 3600, "hr": 3600, "hour": 3600, "day": 86400},
    {"month": 1, "year": 12, "yr": 12},
    {"kb": 1, "mb": 1e3, "gb": 1e6, "tb": 1e9},
)
_SIZES = {unit: (next(iter(units)), size) for units in _FAMILIES for unit, size in units.items()}


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = (
        rf"[1-9][0-9]{{0,2}}(?:(?P<group>[{other}{_GROUPING}])[0-9]{{3}})+"
        rf"|[1-9][0-9]?(?:[{other}][0-9]{{2}})+(?P<lakh>[{other}])[0-9]{{3}}"
    )
    digits = rf"(?:{grouped}|[0-9]+)(?:[{mark}](?P<places>[0-9]*))?|[{mark}][0-9]+"
    unit = rf"%|(?!(?i:[ap]m)$)[°/]?{_LETTER}{{1,8}}(?:/{_LETTER}{{1,4}})?[²³]?|°|k?m[23]"
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[{_MINUS}+]?)(?P<prefix>(?:(?:{_CURRENCY.pattern}) ?)?)"
        rf"(?P<late>[{_MINUS}]?)(?P<digits>(?:{digits})(?:[eE][-+]?[0-9]+)?)"
        rf"(?P<suffix>(?: ?(?:{unit}))?(?: ?(?:{_CURRENCY.pattern}))?)(?P<last>-?)(?(open)\))"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


class Numeral(NamedTuple):
    """How one number is spelled."""

    match: re.Match[str]
    mark: Mark
    sign: int

    @property
    def unit(self) -> str:
        """All that stands around the digits, such as "kg" or "$M"."""
        return (self.match["prefix"] + self.match["suffix"]).replace(" ", "")

    @property
    def thousands(self) -> str:
        """What separates the thousands, if anything."""
        return self.match["group"] or self.match["lakh"] or ""

    def values(self, shape: Shape) -> Floats:
        """The numbers of all the texts that are spelled like this one, in their own unit."""
        digits = shape.part(self.match, "digits")
        for grouping in set(self.match["digits"]) & set(".," + _GROUPING) - {self.mark}:
            digits = pc.replace_substring(digits, grouping, "")
        digits = pc.replace_substring(digits, ",", ".") if self.mark == "," else digits
        return self.sign * np.asarray(digits.cast(pa.float64()))


@lru_cache(maxsize=1 << 12)
def read_numeral(text: str, mark: Mark | None = None) -> Numeral | None:
    """The number in tidy text with this decimal mark, or with either. None if there is none.

    >>> numeral = read_numeral("(1.234,5 €)")
    >>> numeral.mark, numeral.sign, numeral.thousands, numeral.unit
    (',', -1, '.', '€')
    """
    if mark is None:
        return read_numeral(text, ".") or read_numeral(text, ",")
    match = _PATTERNS[mark].fullmatch(text)
    signs = "".join(filter(None, match.group("open", "sign", "late", "last"))) if match else ""
    if match is None or len(signs) > 1:
        return None
    return Numeral(match, mark, 1 if signs in ("", "+") else -1)


def measure(unit: str) -> tuple[str, float]:
    """What a unit measures, and its size. Units that measure the same can be converted.

    >>> measure("$M"), measure("Kgs"), measure("apples")
    (('$', 1000000.0), ('g', 1000.0), ('apple', 1))
    """
    currency = "".join(_CURRENCY.findall(unit))
    rest = _CURRENCY.sub("", unit)
    magnitudes = _AFTER_CURRENCY if currency else _MAGNITUDES
    if rest in magnitudes:
        return currency, magnitudes[rest]
    word = unit.casefold().removesuffix("s") if len(unit) > 2 else unit
    word = word.casefold() if word.casefold() in _SIZES else word
    return _SIZES.get(word, (word, 1))


def is_currency(unit: str) -> bool:
    """Whether a unit is a currency and nothing more."""
    return bool(_CURRENCY.fullmatch(unit))


class Marks(NamedTuple):
    """How many cells need a decimal point or a comma, and those that can be read with either."""

    points: int
    commas: int
    ambiguous: list[Shape]

    @property
    def likely(self) -> Mark | None:
        """The mark that more cells prove."""
        return None if self.points == self.commas else "." if self.points > self.commas else ","

    @property
    def certain(self) -> Mark | None:
        """The likely mark, unless a few slips among cells such as 1,234 could explain it."""
        n_ambiguous = sum(shape.n_cells for shape in self.ambiguous)
        return self.likely if abs(self.points - self.commas) >= n_ambiguous else None


def count_marks(shapes: Sequence[Shape]) -> Marks:
    """What a column's texts show about its decimal mark."""
    points, commas, ambiguous = 0, 0, []
    for shape in shapes:
        with_point, with_comma = read_numeral(shape.example, "."), read_numeral(shape.example, ",")
        points += shape.n_cells * bool(with_point and not with_comma)
        commas += shape.n_cells * bool(with_comma and not with_point)
        if with_point and with_comma and re.search("[.,]", with_point.match["digits"]):
            ambiguous.append(shape)
    return Marks(points, commas, ambiguous)
