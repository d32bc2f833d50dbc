"""What one column holds, and how it becomes numbers."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from graphfit.core.arrays import Floats
from graphfit.prepare import dates
from graphfit.prepare.dates import DateOrder
from graphfit.prepare.identifiers import is_named_as_id
from graphfit.prepare.numerals import count_marks, has_codes, parse_numbers, parse_quantity
from graphfit.prepare.text import (
    MISSING_WORDS,
    counted,
    fold,
    is_gap,
    listing,
    tidy_cells,
    usual_spellings,
)

Kind = Literal["number", "date", "time", "vector", "category", "unused"]
MAX_CATEGORIES = 100
_FEW_VALUES = 20
_SAMPLE = 1000
# Words among few distinct numbers are categories ("1", "2", "3+") once they are this common.
_CATEGORY_WORD_SHARE = 0.05
# Numbers among this many distinct words are codes, like ticket numbers.
_CODE_WORD_SHARE = 0.1
_DESCRIPTIONS = {"number": "number", "date": "date, as days", "time": "time, as hours"}


@dataclass(frozen=True)
class Column:
    """How one column of a table becomes features.

    Attributes
    ----------
    name : str
    kind : {"number", "date", "time", "vector", "category", "unused"}
    description : str
        What was done to the column, for a summary.
    fill : tuple of float
        The features of a missing cell. Its length is the number of features.
    categories : tuple of str
        The categories that have an indicator, or both of two that share one.
    date_order : {"day-first", "month-first"} or None
    lenient : bool
        Whether a word among numbers counts as missing.
    """

    name: str
    kind: Kind
    description: str
    fill: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    lenient: bool = False

    @property
    def feature_names(self) -> list[str]:
        """The name of each feature."""
        if self.kind == "category":
            return [f"{self.name}={value}" for value in self.categories[-len(self.fill) :]]
        if self.kind == "vector":
            return [f"{self.name}[{position}]" for position in range(len(self.fill))]
        return [self.name] * len(self.fill)

    def encode(self, cells: pd.Series, date_order: DateOrder | None = None) -> Floats:
        """The features of `cells`, with NaN where a value is missing or a category unknown."""
        if self.kind == "category":
            return _indicators(cells, self.categories)
        if self.kind == "vector":
            return _vectors(cells, len(self.fill))
        if self.kind == "date" and not date_order:
            date_order = _shown_order(cells) or self.date_order
        return _measure(cells, self.kind, date_order, self.lenient)[:, np.newaxis]


def unused(name: str, reason: str) -> Column:
    """A column that gives no features."""
    return Column(name, "unused", f"left out: {reason}")


def column_kind(cells: pd.Series) -> Kind:
    """What most of a column's cells hold. A stray word does not make numbers into categories."""
    if cells.dtype.kind == "c":
        raise ValueError(f"Column {cells.name!r} holds complex numbers. Make them real first.")
    if cells.dtype.kind in "iuf":
        return "number"
    if cells.dtype.kind in "mM":
        return "date" if cells.dtype.kind == "M" else "time"
    if cells.dtype.kind == "b" or isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    if cells.dtype == object and any(map(types.is_list_like, cells)):
        return "vector"
    texts = tidy_cells(cells).dropna()
    texts = texts[~texts.map(is_gap).astype(bool)]
    if 2 * texts.map(dates.looks_like_date).sum() > len(texts):
        return "date"
    if 2 * texts.map(dates.parse_hours).count() > len(texts):
        return "time"
    return "number" if len(texts) and _mostly_numbers(texts) else "category"


def _mostly_numbers(texts: pd.Series) -> bool:
    is_number = _numbers(texts).notna()
    numbers, words = texts[is_number], texts[~is_number]
    if words.empty:
        return True
    if len(words) == 1:
        return len(numbers) > 1
    if numbers.nunique() <= _FEW_VALUES and len(numbers) >= 2 * numbers.nunique():
        return len(words) < _CATEGORY_WORD_SHARE * len(texts)
    # Amounts in several units are numbers to mend, not names to leave out.
    words = words[[not (" " in word and _is_quantity(word)) for word in words]]
    if len(numbers) < len(words):
        return len(numbers) > _FEW_VALUES >= words.nunique()
    # Codes have no fractions.
    return numbers.str.contains(r"[.,]").mean() > 0.5 or words.nunique() <= max(
        3, _CODE_WORD_SHARE * len(texts)
    )


def _is_quantity(text: str) -> bool:
    return bool(parse_quantity(text, ".") or parse_quantity(text, ","))


def fit_column(
    cells: pd.Series,
    choice: Literal["numeric", "categorical"] | None,
    date_order: DateOrder | None,
    match_case: bool,
    missing: Collection[str],
) -> Column:
    """Decide how a column becomes features. `choice` overrides what its cells suggest."""
    name = str(cells.name)
    if cells.isna().all():
        return unused(name, "empty")
    kind = column_kind(cells)
    if kind == "vector":
        return _fit_vectors(cells)
    if choice == "categorical" or (kind == "category" and choice is None):
        declared = choice is not None or isinstance(cells.dtype, pd.CategoricalDtype)
        return _fit_categories(cells, declared, match_case, missing)
    if kind == "category":
        kind = "number"
    if kind == "number" and choice is None and _holds_codes(cells):
        return _fit_categories(cells, False, match_case, missing)
    order = (date_order or _shown_order(cells)) if kind == "date" else None
    values = _measure(cells, kind, order, lenient=choice is not None)
    known = values[~np.isnan(values)]
    if not len(known):
        return unused(name, "no numbers")
    column = Column(name, kind, _DESCRIPTIONS[kind], (float(np.median(known)),))
    column = replace(column, date_order=order, lenient=choice is not None)
    return _note_missing(column, len(values) - len(known), "the median")


def _note_missing(column: Column, count: int, filling: str) -> Column:
    note = f"; {counted(count, 'missing cell')} filled with {filling}" if count else ""
    return replace(column, description=column.description + note)


def _holds_codes(cells: pd.Series) -> bool:
    if cells.dtype.kind in "iuf":
        return is_named_as_id(str(cells.name)) and not (cells.dropna() % 1).any()
    texts = tidy_cells(cells).dropna()
    if is_named_as_id(str(cells.name)):
        return not texts.str.contains(r"[.,]\d*[1-9]").any()
    return texts.is_unique and has_codes(texts)


def _numbers(texts: pd.Series) -> pd.Series:
    return parse_numbers(texts, count_marks(texts.dropna().unique()[:_SAMPLE]).certain or ".")


def _shown_order(cells: pd.Series) -> DateOrder | None:
    if cells.dtype.kind == "M":
        return None
    return dates.shown_order(tidy_cells(cells).dropna().unique())


def _measure(cells: pd.Series, kind: Kind, order: DateOrder | None, lenient: bool) -> Floats:
    if kind == "number" and cells.dtype.kind in "biuf":
        values = cells.to_numpy(np.float64, na_value=np.nan)
    elif kind == "date" and cells.dtype.kind == "M":
        values = dates.days_since_1970(cells).to_numpy()
    elif kind == "time" and cells.dtype.kind == "m":
        values = cells.dt.total_seconds().to_numpy(np.float64, na_value=np.nan) / 3600
    else:
        texts = tidy_cells(cells)
        if kind == "time":
            values = texts.map(dates.parse_hours, na_action="ignore").to_numpy(np.float64)
        else:
            parsed = dates.parse_days(texts, order) if kind == "date" else _numbers(texts)
            values = parsed.to_numpy()
        unread = texts[np.isnan(values)].dropna()
        if not lenient:
            _refuse_strays(unread[~unread.map(is_gap).astype(bool)], kind)
    infinite = np.isinf(values)
    if infinite.any() and not lenient:
        _refuse_strays(cells[infinite].astype(str), "finite number")
    return np.where(infinite, np.nan, values)


def _refuse_strays(strays: pd.Series, expected: str) -> None:
    if strays.empty:
        return
    others = f" (see also row {listing(strays.index[1:])})" if len(strays) > 1 else ""
    raise ValueError(
        f"Column {strays.name!r} has {strays.iloc[0]!r} in row {strays.index[0]}, which is not a "
        f"{expected} like the others{others}. Mend or empty the cell. On the command line, "
        "--numeric COLUMN reads such cells as missing and --categorical COLUMN makes categories."
    )


def as_numbers(cells: pd.Series) -> Floats:
    """A column as numbers, with NaN where one is missing. A stray word is a ValueError."""
    return _measure(cells, "number", None, lenient=False)


def _fit_categories(
    cells: pd.Series, declared: bool, match_case: bool, missing: Collection[str]
) -> Column:
    name = str(cells.name)
    texts = tidy_cells(cells, missing).dropna()
    if not match_case:
        texts = texts.map(usual_spellings(texts.value_counts().to_dict()))
    counts = texts.value_counts().sort_index()
    if len(counts) < 2:
        return _fit_ticks(cells, counts)
    if not declared and 2 < len(counts) == len(texts):
        return unused(name, "an identifier, different in every row")
    if not declared and len(counts) > max(_FEW_VALUES, len(texts) / 2):
        return unused(name, f"an identifier or free text, with {len(counts):,} different values")
    kept = counts.sort_values(ascending=False, kind="stable")[:MAX_CATEGORIES]
    kept = kept[sorted(kept.index, key=lambda text: (fold(text), text))]
    shares = (kept / len(texts)).tolist()
    description = f"{len(counts):,} categories"
    if len(kept) < len(counts):
        description += f", of which the commonest {len(kept)} are told apart"
    fill = tuple(shares[1:] if len(kept) == 2 else shares)
    column = Column(name, "category", description, fill, tuple(kept.index))
    return _note_missing(column, len(cells) - len(texts), "the categories' shares")


def _fit_ticks(cells: pd.Series, counts: pd.Series) -> Column:
    name = str(cells.name)
    if counts.empty or counts.iloc[0] == len(cells):
        return unused(name, "empty" if counts.empty else "the same in every row")
    return Column(name, "category", f"{counts.index[0]!r} or empty", (0.0,), tuple(counts.index))


def _indicators(cells: pd.Series, categories: tuple[str, ...]) -> Floats:
    exact = {category: position for position, category in enumerate(categories)}
    folded = {fold(category): position for category, position in exact.items()}
    codes, distinct = pd.factorize(tidy_cells(cells, MISSING_WORDS - set(categories)))
    positions = [exact.get(text, folded.get(fold(text), -1)) for text in distinct]
    rows = np.vstack([np.eye(len(categories)), np.full(len(categories), np.nan)])
    # Two categories need one indicator only.
    return rows[:, int(len(categories) == 2) :][np.array([*positions, -1])[codes]]


def _fit_vectors(cells: pd.Series) -> Column:
    length = len(next(filter(types.is_list_like, cells)))
    values = _vectors(cells, length)
    fill = pd.DataFrame(values).median().fillna(0.0)
    column = Column(str(cells.name), "vector", f"lists of {length} numbers", tuple(fill.tolist()))
    return _note_missing(column, int(np.isnan(values).any(axis=1).sum()), "the medians")


def _vectors(cells: pd.Series, length: int) -> Floats:
    values = np.full((len(cells), length), np.nan)
    for position in np.flatnonzero(cells.notna()):
        try:
            values[position] = np.asarray(cells.iloc[position], np.float64).reshape(length)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {cells.name!r} holds lists, and the one in row {cells.index[position]} is "
                f"not {counted(length, 'number')}. Mend it, or leave the column out."
            ) from error
    return values
