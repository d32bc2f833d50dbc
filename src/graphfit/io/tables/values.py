"""From a table's cells to its values: numbers in the file's notation, tidy text, missing cells."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphfit.core.arrays import Floats
from graphfit.io.tables.table import ReadOptions
from graphfit.prepare.numerals import (
    Mark,
    Marks,
    count_marks,
    has_codes,
    parse_numbers,
)
from graphfit.prepare.text import MISSING_WORDS, is_gap, listing, tidy_cells, usual_spellings

_SAMPLE = 1000
_LARGEST_WHOLE = 2**53


class _Column:
    """One column of text, with the numbers that a spreadsheet stored as such set aside."""

    def __init__(self, cells: pd.Series, options: ReadOptions) -> None:
        self.cells = cells
        self.missing = MISSING_WORDS if options.missing is None else options.missing
        self.missing_numbers = options.missing_numbers
        self.stored = np.full(len(cells), np.nan)
        self.plain: Floats | None = None
        if cells.dtype == object:
            is_stored = cells.map(lambda cell: type(cell) in (int, float)).to_numpy(bool)
            self.stored[is_stored] = cells[is_stored]
        else:
            self._try_plain()
        if self.plain is None:
            self.texts = tidy_cells(cells, self.missing)
            typed = self.texts[np.isnan(self.stored)].dropna().unique()
            self.marks = count_marks([text for text in typed[:_SAMPLE] if not is_gap(text)])

    def _try_plain(self) -> None:
        """The quick way, for the many columns that hold nothing but plain numbers."""
        texts = pc.utf8_trim_whitespace(pa.array(self.cells))
        absent = pc.is_in(texts, pa.array(["", *self.missing]))
        texts = pc.if_else(absent, None, texts)
        with suppress(pa.ArrowInvalid):
            values = pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False)
            if pc.any(pc.match_substring_regex(texts, r"^(0\d+|\d{16,})$")).as_py():
                return
            pointed = texts.filter(pc.match_substring(texts, "."))
            unsure = pointed.filter(pc.match_substring_regex(pointed, r"^.?[1-9]\d?\d?\.\d{3}$"))
            example = unsure[0].as_py() if len(unsure) else ""
            self.plain, self.marks = (
                values,
                Marks(len(pointed) - len(unsure), 0, len(unsure), example),
            )

    def values(self, mark: Mark) -> pd.Series:
        """Numbers if every cell is one or is missing, and tidy text otherwise."""
        if self.plain is not None:
            if mark == "." or self.marks == Marks():
                return self._as_series(self.plain)
            self.texts = tidy_cells(self.cells, self.missing)
        typed = self.texts.where(np.isnan(self.stored), None)
        numbers = parse_numbers(typed, mark).to_numpy()
        numbers = np.where(np.isnan(numbers) & self.texts.notna(), self.stored, numbers)
        unread = self.texts[np.isnan(numbers)].dropna().unique()
        if not np.isnan(numbers).all() and all(map(is_gap, unread)):
            if not has_codes(typed):
                return self._as_series(numbers)
            return self.texts.where(~np.isnan(numbers), None)
        # Text is read later with no knowledge of this file, so its numbers get decimal points.
        if mark == "," and self.marks != Marks():
            return self.texts.where(np.isnan(numbers), tidy_cells(self._as_series(numbers)))
        return self.texts

    def _as_series(self, numbers: Floats) -> pd.Series:
        numbers = np.where(np.isin(numbers, self.missing_numbers), np.nan, numbers)
        whole = (np.abs(numbers) < _LARGEST_WHOLE).all() and (numbers == np.rint(numbers)).all()
        return pd.Series(numbers.astype(np.int64) if whole else numbers, self.cells.index)


def read_values(
    cells: Mapping[str, pd.Series], separator: str | None, options: ReadOptions
) -> tuple[dict[str, pd.Series], Mark, list[str]]:
    """The values of columns of text, the file's decimal mark, and notes on what was assumed."""
    columns = {name: _Column(column, options) for name, column in cells.items()}
    mark = options.decimal or _file_mark(columns, separator)
    notes = ["decimal commas"] if mark == "," else []
    values = {}
    for name, column in columns.items():
        values[name] = column.values(options.decimal or column.marks.certain or mark)
        if values[name].dtype == object and not options.match_case:
            usual = usual_spellings(values[name].value_counts().to_dict())
            if others := [text for text in usual if usual[text] != text]:
                values[name] = values[name].map(usual).astype(object)
                notes.append(
                    f"column {name!r}: {listing(others)} read as "
                    f"{listing([usual[text] for text in others])}"
                )
    return values, mark, notes


def _groups_thousands(cells: pd.Series) -> bool:
    """Whether 8.000 stands beside 256, which no fixed number of decimals would give."""
    texts = cells.astype("string").str.strip()
    return bool(
        texts.str.fullmatch(r"-?[1-9]\d?\d?").any() and texts.str.contains(r"[.,]\d\d0$").any()
    )


def _file_mark(columns: Mapping[str, _Column], separator: str | None) -> Mark:
    votes = Counter(column.marks.likely for column in columns.values())
    if votes["."] != votes[","]:
        return "." if votes["."] > votes[","] else ","
    for name, column in columns.items():
        example = column.marks.example
        # Semicolons go with decimal commas, and other separators with decimal points.
        doubtful = "." if separator == ";" else None if separator == "," else ","
        if example and _groups_thousands(column.cells):
            doubtful = "." if "." in example else None if separator == "," else ","
        if doubtful and doubtful in example and not column.marks.certain:
            row = (tidy_cells(column.cells) == example).idxmax()
            raise ValueError(
                f"column {name!r} has {example!r} in row {row}, and no number shows whether "
                f"{doubtful!r} marks decimals or thousands. Pass --decimal point or comma."
            )
    unsure = any(column.marks.ambiguous for column in columns.values())
    return "," if separator == ";" and (unsure or not votes["."]) else "."
