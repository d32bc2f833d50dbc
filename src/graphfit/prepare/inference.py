"""Inferring the format of each column of a table. Files and data frames both come through here."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from graphfit.core.arrays import Booleans
from graphfit.prepare import dates, vectors
from graphfit.prepare.cells import Cells
from graphfit.prepare.dates import DateOrder
from graphfit.prepare.formats import ColumnFormat, Kind
from graphfit.prepare.identifiers import is_named_as_id
from graphfit.prepare.missing import DOUBTFUL, NULL_MARKS, doubtful_words
from graphfit.prepare.numerals import Mark, Marks, count_marks, is_currency, measure, read_numeral

CHOICES = ("numeric", "categorical", "text")
FEW_VALUES = 20
_SAMPLE = 100
# Cells that do not fit make a column categories ("1", "2", "3+") once they are this common.
_CATEGORY_SHARE = 0.05
# Numbers among this many distinct words are codes, like ticket numbers.
_CODE_SHARE = 0.1


@dataclass(frozen=True)
class Hints:
    """What the user said about a table's cells. The rest is inferred.

    Attributes
    ----------
    decimal, dates : str or None
        How to read 1,234 and 01/02/2024.
    missing : collection of str or None
        What marks a missing cell besides being empty, in place of NA, ? and the like.
    numeric, categorical, text : collection of str
        Columns to read as numbers, in which words count as missing, as categories and as text.
    """

    decimal: Mark | None = None
    dates: DateOrder | None = None
    missing: Collection[str] | None = None
    numeric: Collection[str] = ()
    categorical: Collection[str] = ()
    text: Collection[str] = ()

    def choices(self) -> dict[str, str]:
        """Which of the `CHOICES` was made for each column that has one."""
        choices: dict[str, str] = {}
        for choice in CHOICES:
            for name in getattr(self, choice):
                if (other := choices.setdefault(name, choice)) != choice:
                    raise ValueError(f"Column {name!r} cannot be {other} and {choice}. Choose one.")
        return choices


def infer_format(cells: pd.Series, numeric: bool = False) -> ColumnFormat:
    """The format of one column by itself."""
    return infer_formats({"": Cells(cells)}, Hints(numeric=[""] * numeric))[0][""]


def infer_formats(
    columns: Mapping[str, Cells], hints: Hints, separator: str = ","
) -> tuple[dict[str, ColumnFormat], Mark | None]:
    """Each column's format, and the table's decimal mark if it is given or proven."""
    choices, numeric = hints.choices(), hints.numeric
    kinds = {name: _likely_kind(cells, name in numeric) for name, cells in columns.items()}
    marks = {name: _marks(columns[name]) for name in columns if kinds[name] == "number"}
    lead = sum({".": 1, ",": -1, None: 0}[column.likely] for column in marks.values())
    shown: Mark | None = hints.decimal or ("." if lead > 0 else "," if lead < 0 else None)
    formats = {}
    for name, cells in columns.items():
        start = ColumnFormat(kinds[name], _missing_words(cells, hints), lenient=name in numeric)
        if name in marks:
            mark = marks[name].certain or shown or _customary_mark(cells, marks[name], separator)
            found = _number_format(cells, replace(start, decimal=mark))
        else:
            found = _calendar_format(cells, start, hints.dates)
        if name not in numeric and _are_categories(cells, found, name in choices):
            found = _category_format(cells, hints)
        formats[name] = found
    return formats, shown


def _likely_kind(cells: Cells, numeric: bool) -> Kind:
    dtype = cells.series.dtype
    if dtype.kind == "c":
        raise ValueError(f"Column {cells.series.name!r} holds complex numbers. Make them real.")
    if dtype.kind in "mM":
        return "date" if dtype.kind == "M" else "time"
    if not numeric and (dtype.kind == "b" or isinstance(dtype, pd.CategoricalDtype)):
        return "category"
    if dtype.kind not in "OU" or cells.is_plain:
        return "number"
    if vectors.holds_vectors(cells):
        return "vector"
    present = cells.codes[cells.by_row(cells.without(()), False)]
    sample = cells.texts.take(present[:: len(present) // _SAMPLE + 1]).to_pylist()
    n_dates, n_times, measured = 0, 0, Counter[str]()
    for text, count in Counter(re.sub(r"\d", "1", text) for text in sample).items():
        if "1" in text:
            n_dates += count * bool(dates.match_date(text))
            n_times += count * bool(dates.match_time(text))
            measured.update({measure(n.unit)[0]: count} if (n := read_numeral(text)) else {})
    if 2 * n_dates > len(sample):
        return "date"
    if 2 * n_times > len(sample) and n_times > max(measured.values(), default=0):
        return "time"
    return "number" if measured or numeric or not np.isnan(cells.numbers).all() else "category"


def _marks(cells: Cells) -> Marks:
    if cells.mark is None:
        return count_marks(cells.shapes)
    return Marks(cells.mark == ".", cells.mark == ",", [])


def _customary_mark(cells: Cells, marks: Marks, separator: str) -> Mark | None:
    """The mark that goes with the separator, or None where cells such as 1.234 speak against it."""
    usual: Mark = "," if separator == ";" else "."
    texts = [text for shape in marks.ambiguous for text in shape.texts[:_SAMPLE].to_pylist()]
    if separator != "," and any(("." if usual == "," else ",") in text for text in texts):
        return None
    # No fixed number of decimals would put 8.000 beside 256.
    has_short = texts and any(re.fullmatch(r"-?[1-9]\d?\d?", s.example) for s in cells.shapes)
    return None if has_short and any(re.search(rf"[{usual}]\d\d0$", t) for t in texts) else usual


def _missing_words(cells: Cells, hints: Hints) -> tuple[str, ...]:
    if hints.missing is not None:
        return tuple(word for word in hints.missing if word)
    is_gap = ~cells.without(())
    return tuple(sorted(set(cells.texts.filter(is_gap).to_pylist()) - {""})) if is_gap.any() else ()


def _number_format(cells: Cells, start: ColumnFormat) -> ColumnFormat:
    """`start` with the commonest unit and way of writing."""
    if not cells.shapes:
        return start
    spelled = [
        (n, s.n_cells) for s in cells.shapes if (n := read_numeral(s.example, start.decimal))
    ]
    counts = Counter({"": int((~np.isnan(cells.numbers)).sum())})
    for numeral, count in spelled:
        counts[numeral.unit] += count * (numeral.match.string != "0")
    unit = max(counts, key=lambda unit: (counts[unit], bool(unit)))
    numerals = [numeral for numeral, _ in spelled]
    thousands = next(filter(None, (numeral.thousands for numeral in numerals)), "")
    alike = [numeral.match for numeral in numerals if numeral.unit == unit]
    places = min((len(match["places"] or "") for match in alike), default=0)
    pattern = f"{alike[0]['prefix']}{{}}{alike[0]['suffix']}" if unit else ""
    measured = measure(unit)[0]
    if is_currency(measured) or (not measured and len(+counts) > 1):
        unit = measured  # $56.7M counts in dollars, but 300 K by itself may be kelvins
    return replace(start, unit=unit, pattern=pattern, thousands=thousands, places=places)


def _calendar_format(cells: Cells, start: ColumnFormat, order: DateOrder | None) -> ColumnFormat:
    if start.kind == "time" and cells.shapes:
        unit, pattern = dates.short_unit(cells.shapes), dates.time_pattern(cells.shapes)
        return replace(start, unit=unit, pattern=pattern)
    if start.kind == "date" and cells.shapes:
        order = order or dates.shown_order(cells.shapes)
        example = next(shape.example for shape in cells.shapes if dates.match_date(shape.example))
        return replace(start, date_order=order, pattern=dates.date_pattern(example, order))
    if start.kind == "date" and (dates.days_since_1970(cells.series) % 1 > 0).any():
        return replace(start, pattern="%Y-%m-%d %H:%M:%S")
    return start


def _are_categories(cells: Cells, found: ColumnFormat, declared: bool) -> bool:
    """Whether a column is categories after all. A stray word among numbers does not make it so."""
    if found.kind == "category" or (declared and (found.kind != "number" or found.is_amount)):
        return True
    if found.kind == "vector" or not (present := cells.without(found.missing)).any():
        return False
    guess = replace(found, decimal=found.decimal or ".", date_order=found.date_order or "day-first")
    values, unread = guess.read(cells)
    n_read, n_unread = int((~np.isnan(values)).sum()), int(unread.sum())
    if found.kind == "number" and not n_unread:
        return _are_padded_codes(cells, present)
    if declared or n_unread < 2:
        return declared or n_read < 2 * n_unread
    is_unread = np.isin(np.arange(len(present)), cells.codes[unread])
    strays = [shape for shape in cells.shapes if is_unread[shape.places].any()]
    common = _CATEGORY_SHARE * (n_read + n_unread)
    if found.kind != "number":
        return sum(cells.counts[s.places][is_unread[s.places]].sum() for s in strays) >= common
    n_codes = sum(shape.n_cells for shape in strays if re.fullmatch(r"\d+[^\W\d]+", shape.example))
    if n_codes >= max(common, 2):  # such as 2012PASS beside 2013FAIL
        return True
    n_values = len(np.unique(values[~np.isnan(values)]))
    if n_values <= FEW_VALUES and n_read >= 2 * n_values:
        return n_unread >= common
    # Amounts in other units are numbers to mend, not names.
    amounts = [shape for shape in strays if read_numeral(shape.example)]
    n_words = int(is_unread.sum()) - sum(len(shape.texts) for shape in amounts)
    if n_read < n_unread - sum(shape.n_cells for shape in amounts):
        return not n_read > FEW_VALUES >= n_words
    has_fractions = 2 * (values % 1 > 0).sum() > n_read  # which codes do not have
    return not has_fractions and n_words > max(3, _CODE_SHARE * (n_read + n_unread))


def _are_padded_codes(cells: Cells, present: Booleans) -> bool:
    """Whether digits such as 007 would lose something as numbers, and name things."""
    examples = [shape.example for shape in cells.shapes]
    if not all(map(str.isdigit, examples)):
        return False
    is_padded = any(re.fullmatch(r"0\d+", text) for text in examples)
    name = str(cells.series.name)
    are_names = is_named_as_id(name) or cells.counts[present].max() == 1
    return (is_padded and are_names) or any(len(text) > 15 for text in examples)


def _category_format(cells: Cells, hints: Hints) -> ColumnFormat:
    if hints.missing is not None:
        return ColumnFormat("category", _missing_words(cells, hints))
    doubtful: list[str] = []
    if cells.among(DOUBTFUL):
        has_empty_cells = bool(cells.among([""]) or cells.series.isna().any())
        doubtful = doubtful_words(set(cells.texts.to_pylist()) - {""}, has_empty_cells)
    return ColumnFormat("category", tuple(cells.among(NULL_MARKS - set(doubtful))), tuple(doubtful))
