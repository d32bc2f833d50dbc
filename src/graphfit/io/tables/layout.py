"""Finding the table on a sheet: its header and data, among titles, units, totals and footnotes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.prepare.dates import looks_like_date, parse_hours
from graphfit.prepare.numerals import count_marks, parse_numbers, parse_quantity
from graphfit.prepare.text import fold, is_gap, listing, tidy, tidy_cells

_HEAD_ROWS = 200
_PROFILE_ROWS = 40
_PROFILE_COLUMNS = 200
_FOOT_ROWS = 10
_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|合計|合计):?")
_AVERAGE = re.compile(r"(average|avg|mean|mittelwert):?")
_NOTE = re.compile(r"^[#*`]|: |( \S+){3}")
_UNIT = re.compile(r"[(\[].*[)\]]|units?:?|text|string|-")


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a table lies among a file's cells. Positions count from 0.

    Attributes
    ----------
    header : int or None
        The row of column names.
    rows, columns : ndarray of int
        The rows and columns of data.
    notes : tuple of str
        What was passed over.
    """

    header: int | None
    rows: Integers
    columns: Integers
    notes: tuple[str, ...] = ()


def find_layout(texts: pd.DataFrame, header: int | None, all_rows: bool) -> Layout:
    """Locate the table in a grid of text. `header` counts from 1, and 0 means none."""
    rows = np.flatnonzero(~_blank_rows(texts))
    if header and header - 1 not in rows:
        raise ValueError(f"row {header} is empty, so it cannot be the header. Check --header.")
    if not len(rows):
        raise ValueError("it is empty. Export the table again.")
    below = rows[rows >= header - 1] if header else rows
    head = _Head(texts, below[:_HEAD_ROWS])
    if header is None:
        names, start = head.find_header()
    else:
        names, start = (0, 1) if header else (None, 0 if all_rows else head.first_data_row())
    skipped = {"above the table": rows[rows < below[start if names is None else names]]}
    data = below[start:]
    if not all_rows:
        if names is not None:
            n_units = int(start < len(head.rows) and head.is_units(start))
            skipped["of units"], data = data[:n_units], data[n_units:]
            repeats = _repeats(texts, data, below[names])
            skipped["repeating the header"], data = data[repeats], data[~repeats]
        end = _end_of_data(texts, data, head)
        first = int(end > 1 and _is_leading_total(texts, data[:end], head))
        skipped["of totals or notes"], data = np.r_[data[:first], data[end:]], data[first:end]
    if not len(data):
        raise ValueError("it has no rows of data. Export the table again, or check --header.")
    header_row = None if names is None else int(below[names])
    table_rows = data if header_row is None else np.r_[header_row, data]
    columns = [j for j in range(texts.shape[1]) if _has_text(texts.iloc[:, j], table_rows)]
    notes = [
        f"passed over {'row' if len(found) == 1 else 'rows'} {what}: {listing(found + 1)}"
        for what, found in skipped.items()
        if len(found)
    ]
    if header is None and names is not None and head.n_numbers[names] > head.n_words[names]:
        notes.append(f"row {below[names] + 1} read as column names; --header 0 reads it as data")
    if header_row is None:
        notes.append("no header, so the columns are numbered from 1")
    return Layout(header_row, data, np.array(columns), tuple(notes))


def _blank_rows(texts: pd.DataFrame) -> Booleans:
    blank = np.ones(len(texts), bool)
    for _, cells in texts.items():
        if not blank.any():
            break
        blank[blank] = (cells[blank].str.strip() == "").to_numpy(bool)
    return blank


def _has_text(cells: pd.Series, rows: Integers) -> bool:
    return bool(cells.iloc[rows[0]].strip() or (cells.iloc[rows].str.strip() != "").any())


def _repeats(texts: pd.DataFrame, rows: Integers, header: int) -> Booleans:
    same = np.full(len(rows), texts.shape[1] > 1)
    for _, cells in texts.items():
        if not same.any():
            break
        same[same] = (cells.iloc[rows[same]] == cells.iloc[header]).to_numpy(bool)
    return same


def _value(text: str) -> float:
    """The number in a cell, 0 for a date or a time, and NaN for anything else."""
    quantity = parse_quantity(text, ".") or parse_quantity(text, ",")
    if quantity:
        return quantity.value
    return 0.0 if looks_like_date(text) or parse_hours(text) >= 0 else np.nan


def _each(function: Callable[[str], object], texts: np.ndarray, dtype: type) -> np.ndarray:
    return np.array(list(map(cache(function), texts.flat)), dtype).reshape(texts.shape)


class _Head:
    """The first rows that are not blank, with what each cell holds."""

    def __init__(self, texts: pd.DataFrame, rows: Integers) -> None:
        self.rows = rows
        columns = np.arange(texts.shape[1])
        half = _PROFILE_COLUMNS // 2
        self.columns = np.union1d(columns[:half], columns[-half:])
        self.texts = self.read(texts, rows)
        self.values = _each(_value, self.texts, float)
        self.filled = self.texts != ""
        self.numbers = ~np.isnan(self.values)
        self.words = ~self.numbers & ~_each(is_gap, self.texts, bool)
        # The later rows show what each column holds, whatever stands above the table.
        self.body = slice(max(len(rows) // 2, len(rows) - 2 * _PROFILE_ROWS), None)
        self.used = self.filled[self.body].any(axis=0)
        self.numeric = self.numbers[self.body].sum(axis=0) > self.words[self.body].sum(axis=0)
        self.n_numbers = self.numbers[:, self.numeric].sum(axis=1)
        self.n_words = self.words[:, self.numeric].sum(axis=1)
        self.wide = 2 * self.filled[:, self.used].sum(axis=1) > self.used.sum()
        # The first column of row names, as pandas and R write it, has no name.
        self.wide |= self.filled[:, 1:].all(axis=1) & (self.n_words > 0) & (len(columns) > 1)

    def read(self, texts: pd.DataFrame, rows: Integers) -> np.ndarray:
        cells = texts.iloc[rows, self.columns].to_numpy(object)
        return _each(tidy, cells, object)

    def first_data_row(self) -> int:
        first = int(np.argmax(self.wide | (self.n_numbers > self.n_words)))
        # A row with few cells is data, not a title, if it has one of its column's categories.
        while first > 0 and self._recurs(first - 1).any():
            first -= 1
        return first

    def find_header(self) -> tuple[int | None, int]:
        """The positions in `rows` of the column names, if any, and of the first row after them."""
        first = self._first_candidate()
        if not self._is_names(first):
            start = min(first, self.first_data_row())
            self._refuse_partial_header(start)
            return None, start
        # Group names or a title may stand right above the names, and repeat or leave out cells.
        names = first
        for row in range(first + 1, min(first + 4, len(self.rows) - 1)):
            if self.n_numbers[row] or not self.n_words[row]:
                break
            if self._n_distinct(row) > self._n_distinct(names) and not self._has_brackets(row):
                names = row
        return names, names + 1

    def _first_candidate(self) -> int:
        first = int(np.argmax(self.wide))
        # Details of an export can be as wide as a narrow table. They end at a blank row or colon.
        for row in range(first + 1, min(len(self.rows) - 1, _PROFILE_ROWS)):
            above = slice(0, row)
            if (self.wide[above] & (self.n_words[above] == 0) & ~self.words[above, 0]).any():
                break
            set_apart = self.rows[row] > self.rows[row - 1] + 1
            labelled = all(text[-1:] == ":" or text[:1] == "#" for text in self.texts[above, 0])
            narrower = self.filled[above].sum(axis=1).max() < self.filled[row].sum()
            if (
                (set_apart or labelled or narrower)
                and self.wide[row]
                and self.n_words[row] == self.numeric.sum() > 0
                and not self._recurs(row).any()
                and (self.texts[row] != self.texts[first]).any()
                and not self._has_brackets(row)
            ):
                return row
        return first

    def _n_distinct(self, row: int) -> int:
        return len(set(self.texts[row, self.filled[row]]))

    def _has_brackets(self, row: int) -> bool:
        return all(map(_UNIT.fullmatch, self.texts[row, self.filled[row]]))

    def _recurs(self, row: int) -> Booleans:
        """For each word of a row in a column of text, whether a later row has it too."""
        later = self.texts[row + 1 :]
        if self.numeric.any():  # then a copy of the whole row is a repeated header
            later = later[(later != self.texts[row]).any(axis=1)]
        return (later == self.texts[row]).any(axis=0)[self.words[row] & ~self.numeric]

    def _is_names(self, row: int) -> bool:
        if not self.numeric.any():
            recurs = self._recurs(row)
            return 2 * int(recurs.sum()) <= len(recurs)
        if self.n_words[row] and not self.n_numbers[row]:
            return True
        if self._recurs(row).any():
            return False
        return self.n_words[row] >= max(self.n_numbers[row], 1) or self._are_numbered_names(row)

    def _are_numbered_names(self, row: int) -> bool:
        """Whether a row's numbers are names: 0, 1, 2, ..., years or wavelengths."""
        columns = self.numeric & self.numbers[row]
        values, later = self.values[row, columns], self.values[row + 1 :, columns]
        later = later[np.isfinite(later).all(axis=1)]
        if not len(values) or not len(later) or not np.isfinite(values).all():
            return False
        steps = np.diff(values)
        if not ((steps > 0).all() or (steps < 0).all()):
            return False
        if self.n_words[row]:
            return len(values) > 1
        low, high = later.min(axis=0), later.max(axis=0)
        far = (values > 2 * high - low) | (values < 2 * low - high)
        lone_whole = (values % 1 == 0) & (2 * (later % 1 == 0).sum(axis=0) < len(later))
        counts = values[0] in (0, 1) and (steps == 1).all()
        next_counts = (np.diff(later[0]) == 1).all()
        heads_index = not self.filled[row, 0] and self.filled[row + 1 :, 0].all()
        if counts and (heads_index or (len(values) >= 4 and not next_counts)):
            return True
        if len(later) < 5:
            return False
        unlike = (far | lone_whole).all()
        # A word that its column never repeats, such as "target", is a name too.
        if unlike and (self.words[row] & self._is_repetitive()).any():
            return True
        if len(values) >= 3 and far.all() and np.allclose(steps, steps[0], rtol=0.1):
            return True
        doubtful = unlike and len(values) > 1 and (counts or far.all() or len(values) >= 4)
        if doubtful or (values.tolist() == [0, 1, 2] and not next_counts):
            raise ValueError(
                f"row {self.rows[row] + 1} ({listing(self.texts[row])}) could be column names or "
                f"data. Pass --header {self.rows[row] + 1} for names, or --header 0 for data."
            )
        return False

    def _is_repetitive(self) -> Booleans:
        body = self.texts[self.body]
        return np.array([2 * len(set(cells)) <= len(cells) for cells in body.T])

    def _refuse_partial_header(self, start: int) -> None:
        if start == 0 or self.rows[start] > self.rows[start - 1] + 1:
            return
        above = self.texts[start - 1, self.filled[start - 1]]
        if not above[0].startswith(("#", "`")) and (len(above) > 1 or self.used.sum() == 2):
            number = self.rows[start - 1] + 1
            raise ValueError(
                f"row {number} ({listing(above)}) names only some of the {self.used.sum()} "
                f"columns below it. Pass --header {number} if it is the header, --header 0 if it "
                "is a title, or --separator ';' if the commas are decimal marks."
            )

    def is_units(self, row: int) -> bool:
        """Whether the row below the header has units, not values."""
        if set(self.texts[row]) <= {"", "-"}:
            return True
        units = self.words[row] & self.numeric
        if self.n_numbers[row] or not units.any() or self._recurs(row).any():
            return False
        others = self.texts[row, self.words[row] & ~self.numeric]
        return units.sum() > 1 or all(_UNIT.fullmatch(fold(text)) for text in others)


def _end_of_data(texts: pd.DataFrame, rows: Integers, head: _Head) -> int:
    """The number of `rows` that come before any totals and footnotes."""
    end = len(rows)
    start = max(end - _FOOT_ROWS, 1)
    if start >= end:
        return end
    foot = head.read(texts, rows[start:])
    gaps = [start + i for i, (a, b) in enumerate(pairwise(rows[start - 1 :])) if b > a + 1]
    while end > start:
        cells = foot[end - 1 - start]
        filled = np.flatnonzero(cells != "")
        if not len(filled):
            break
        first = filled[0]
        label = fold(cells[first])
        is_word = np.isnan(_value(cells[first])) and not is_gap(cells[first])
        is_note = is_word and len(filled) == 1 < head.used.sum() and first <= np.argmax(head.used)
        # One word alone could be a row whose other cells are missing, or a slip among numbers.
        set_apart = bool(gaps) and gaps[0] < end
        is_note = is_note and (set_apart or bool(_NOTE.search(label)))
        if not is_note and not _is_total(texts, rows[: end - 1], cells, head):
            break
        end -= 1
    return end


def _is_leading_total(texts: pd.DataFrame, rows: Integers, head: _Head) -> bool:
    cells = head.read(texts, rows[:1])[0]
    labelled = any(_TOTAL.fullmatch(fold(text)) for text in cells)
    return labelled and _is_total(texts, rows[1:], cells, head)


def _is_total(texts: pd.DataFrame, above: Integers, cells: np.ndarray, head: _Head) -> bool:
    words = [j for j, text in enumerate(cells) if np.isnan(_value(text)) and not is_gap(text)]
    label = fold(cells[words[0]]) if words else ""
    if len(set(cells[words])) > 1 or (
        words and not (_TOTAL.fullmatch(label) or _AVERAGE.fullmatch(label))
    ):
        return False
    if words and head.numeric[words[0]]:
        return True
    if words and (texts.iloc[above, head.columns[words[0]]].str.strip() == cells[words[0]]).any():
        return False
    columns = [j for j in np.flatnonzero(head.numeric) if abs(_value(cells[j])) > 0][:4]
    totals = (_column(texts.iloc[above, head.columns[j]], cells[j]) for j in columns)
    if _TOTAL.fullmatch(label):
        if not columns or any(np.isclose(last, rest.sum(), rtol=0.02) for last, rest in totals):
            return True
        raise ValueError(
            f"a row says {cells[words[0]]!r}, but is not the sum of the others. "
            "Delete any rows of totals and subtotals, or pass --all-rows if it is data."
        )
    if len(above) < 5 or not columns:
        return False
    if words:
        return all(np.isclose(last, rest.mean(), rtol=0.02) for last, rest in totals)
    # With no label, only a row far above the first ones is worth summing the columns for.
    typical = np.nanmax(np.abs(head.values[: len(above), columns]), axis=0, initial=0)
    if not (np.abs([_value(cells[j]) for j in columns]) > 2 * typical).all():
        return False
    return all(np.isclose(last, rest.sum(), rtol=1e-3) for last, rest in totals)


def _column(above: pd.Series, last: str) -> tuple[float, Floats]:
    texts = tidy_cells(pd.Series([*above, last]))
    values = parse_numbers(texts, count_marks(texts.dropna()).likely or ".").to_numpy()
    return values[-1], values[:-1][np.isfinite(values[:-1])]
