"""A column's format: what its cells mean, and how to write another like them."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from graphfit.core.arrays import Booleans, Floats
from graphfit.core.wording import option
from graphfit.prepare import dates
from graphfit.prepare.cells import Cells, Shape, tidy_cells
from graphfit.prepare.dates import DateOrder
from graphfit.prepare.numerals import Mark, count_marks, is_currency, measure, read_numeral
from graphfit.prepare.text import as_text, listing

Kind = Literal["number", "date", "time", "vector", "category"]
EPOCH = datetime.datetime(1970, 1, 1)


@dataclass(frozen=True)
class ColumnFormat:
    """How one column spells its values. It is inferred once, and saved with a model.

    Attributes
    ----------
    kind : {"number", "date", "time", "vector", "category"}
    missing : tuple of str
        The words that stand for a missing cell.
    doubtful : tuple of str
        Categories that might be such words too.
    lenient : bool
        Whether any other word among numbers, dates or times is missing, and not an error.
    decimal, date_order : str or None
        How to read 1,234 and 01/02/2024 in a column that does not prove it. None refuses them.
    unit : str or None
        The unit of numbers, or None to take any column's own. For times, what 59:30 stands for.
    pattern : str
        How to write a value, such as "${}M", "%d/%m/%Y" or a `dates.time_pattern`.
    thousands : str
    places : int
        The separator of thousands, and the least number of decimals, in writing a number.
    """

    kind: Kind = "number"
    missing: tuple[str, ...] = ()
    doubtful: tuple[str, ...] = ()
    lenient: bool = False
    decimal: Mark | None = "."
    date_order: DateOrder | None = None
    unit: str | None = ""
    pattern: str = ""
    thousands: str = ""
    places: int = 0

    @property
    def is_amount(self) -> bool:
        """Whether the cells are numbers with a unit, a currency or a separator of thousands."""
        return self.kind == "number" and bool(self.pattern or self.thousands)

    def parse(self, cells: pd.Series | Cells, order: DateOrder | None = None) -> pd.Series:
        """The cells' values, with NA where one is missing.

        Numbers, dates (as days since 1970) and times (as hours) are floats, and categories are
        tidy text. `order` overrides the order of day and month. A cell that does not fit the
        format is a ValueError.
        """
        series = cells.series if isinstance(cells, Cells) else cells
        if self.kind == "vector":
            return series
        if self.kind == "category":
            return tidy_cells(series, self.missing)
        values, unread = self.read(cells if isinstance(cells, Cells) else Cells(cells), order)
        if unread.any() and not self.lenient:
            raise ValueError(self._about_strays(series[unread]))
        return pd.Series(values, series.index, name=series.name, copy=True)

    def read(self, cells: Cells, order: DateOrder | None = None) -> tuple[Floats, Booleans]:
        """Each cell's number or NaN, and which cells are neither read nor missing."""
        stored, values = cells.series.dtype.kind, cells.numbers
        if stored in "mM":
            values = (
                dates.days_since_1970(cells.series)
                if stored == "M"
                else dates.in_hours(cells.series)
            )
        unread = np.isinf(values)
        if self.kind != {"M": "date", "m": "time"}.get(stored, "number"):
            unread = ~np.isnan(values)
        elif cells.is_plain and self.unit and np.isnan(self._size("", self.unit)):
            unread = np.abs(values) > 0
        if (present := cells.without(self.missing)).any():
            parsed = np.full(len(cells.texts), np.nan)
            for shape, found in zip(cells.shapes, self._read_shapes(cells, order), strict=True):
                parsed[shape.places] = found
            values = np.where(cells.by_row(present, False), cells.by_row(parsed, np.nan), values)
            unread |= cells.by_row(present & ~np.isfinite(parsed), False)
        codes = [float(word) for word in self.missing if re.fullmatch(r"-?\d+\.?\d*", word)]
        is_absent = unread | np.isin(values, codes) if codes else unread
        return np.where(is_absent, np.nan, values) if is_absent.any() else values, unread

    def _read_shapes(self, cells: Cells, order: DateOrder | None) -> list[Any]:
        if self.kind == "number":
            return self._read_numbers(cells)
        if self.kind == "time":
            return self._read_times(cells)
        order = order or dates.shown_order(cells.shapes) or self.date_order
        for shape in cells.shapes if order is None else ():
            if (unsure := dates.needs_order(shape)).any():
                raise _ambiguity(cells, shape, int(unsure.argmax()), "dates")
        return [dates.days(shape, order) for shape in cells.shapes]

    def _read_times(self, cells: Cells) -> list[Any]:
        unit = self.unit or dates.short_unit(cells.shapes)
        # Fitted to times such as 59:30 alone, a model cannot tell how 1:02:03 compares with them.
        is_open = not self.unit and re.fullmatch(r"\{H[^}]*\}:\{M[^}]*\}", self.pattern)
        return [
            dates.hours(shape, unit == "m:ss")
            if not is_open or dates.is_short(shape.example)
            else np.nan
            for shape in cells.shapes
        ]

    def _read_numbers(self, cells: Cells) -> list[Any]:
        marks = count_marks(cells.shapes)
        mark = marks.certain or self.decimal
        if mark is None and marks.ambiguous:
            raise _ambiguity(cells, marks.ambiguous[0], 0, "decimal")
        numerals = [read_numeral(shape.example, mark) for shape in cells.shapes]
        units: Counter[str] = Counter()
        for shape, numeral in zip(cells.shapes, numerals, strict=True):
            units.update({numeral.unit: shape.n_cells} if numeral else {})
        unit = self.unit if self.unit is not None else max(units, key=units.__getitem__, default="")
        sizes = {given: self._size(given, unit) for given in units}
        if not unit and set(units) <= {"", "B"}:
            sizes["B"] = np.nan  # a house number, not billions
        divisor = 100 if unit == "%" else 1
        values = [
            numeral.values(shape) * sizes[numeral.unit] / divisor if numeral else np.nan
            for shape, numeral in zip(cells.shapes, numerals, strict=True)
        ]
        # Zero is the same in every unit, so people leave the unit out.
        return [0 if s.example == "0" else v for s, v in zip(cells.shapes, values, strict=True)]

    def _size(self, given: str, unit: str) -> float:
        """How many of the column's unit make one of a cell's, or NaN if they do not convert."""
        (what, size), (wanted, base) = measure(given), measure(unit)
        if not given and unit:  # people leave out a currency sign freely, but no other unit
            return 1 if is_currency(unit) and self._written_size == 1 else np.nan
        return size / base if what == wanted or (not unit and is_currency(what)) else np.nan

    @property
    def _written_size(self) -> float:
        written = measure(self.pattern.format("").replace(" ", ""))[1]
        return 0.01 if self.unit == "%" else written / measure(self.unit or "")[1]

    def _about_strays(self, strays: pd.Series) -> str:
        name, first = strays.name, as_text(strays.iloc[0])
        example = self.write([1.5])[0] if self.pattern else None
        like = f"a {self.kind} like {repr(example) if example else 'the others'}"
        others = f" (see also row {listing(strays.index[1:])})" if len(strays) > 1 else ""
        return (
            f"Column {name!r} has {first!r} in row {strays.index[0]}, which is not {like}{others}. "
            f"Mend or empty the cell. In fitting, {option('numeric', name)} reads such cells as "
            f"missing, and {option('categorical', name)} makes categories."
        )

    def write(self, values: Iterable[Any]) -> list[str]:
        """Values such as `parse` gives, as cells in the column's own form. NA is an empty cell."""
        return ["" if pd.isna(value) else self._write(value) for value in values]

    def moment(self, days: float) -> datetime.datetime:
        """Days since 1970 as a date, rounded to the day, minute or second as the column's are."""
        step = 1 if "%S" in self.pattern else 60 if "%M" in self.pattern else 86400
        return EPOCH + datetime.timedelta(seconds=round(days * 86400 / step) * step)

    def _write(self, value: Any) -> str:
        if self.kind in ("category", "vector") or isinstance(value, str):
            return as_text(value)
        if self.kind == "date":
            return self.moment(value).strftime(self.pattern or "%Y-%m-%d")
        if self.kind == "time":
            text = dates.write_time(value, self.pattern or "{H:01.0f}:{M:02.0f}:{S:02.0f}")
            return text.removeprefix("0:") if self.unit == "m:ss" else text
        if not self.is_amount:
            return as_text(value).replace(".", self.decimal or ".")
        number = float(f"{abs(value) / self._written_size:.15g}")
        whole, _, fraction = np.format_float_positional(number).partition(".")
        digits = f"{int(whole):,}".replace(",", self.thousands)
        if fraction := fraction.ljust(self.places, "0"):
            digits += (self.decimal or ".") + fraction
        return "-" * bool(value < 0) + (self.pattern or "{}").format(digits)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `json.dumps` takes. `from_dict` is the inverse."""
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "ColumnFormat":
        """Rebuild what `to_dict` gave."""
        fields: dict[str, Any] = {
            n: tuple(v) if isinstance(v, list) else v for n, v in saved.items()
        }
        return cls(**fields)


class AmbiguityError(ValueError):
    """Cells that can be read in two ways."""


def _ambiguity(cells: Cells, shape: Shape, position: int, flag: str) -> AmbiguityError:
    row = cells.series.index[np.argmax(cells.codes == shape.places[position])]
    question, answers = {
        "dates": ("the day or the month comes first", ("day-first", "month-first")),
        "decimal": ("that marks decimals or thousands", ("point", "comma")),
    }[flag]
    remedy = f"Pass {option(flag, answers[0])} or {option(flag, answers[1])}."
    return AmbiguityError(
        f"Column {cells.series.name!r} has {shape.texts[position].as_py()!r} in row {row}, and no "
        f"cell shows whether {question}. "
        + (remedy if option(flag) != flag else "Convert the column with pandas first.")
    )
