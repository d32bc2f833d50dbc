"""Telling rows of totals, subtotals and averages from rows of data, by checking their sums."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.wording import option
from graphfit.io.tables.grid import Grid, take
from graphfit.prepare.cells import Cells, characters
from graphfit.prepare.dates import match_date, match_time
from graphfit.prepare.inference import infer_format
from graphfit.prepare.numerals import read_numeral
from graphfit.prepare.text import tidy

_TOTAL_WORDS = ("total", "totaal", "sum", "gesamt", "ergebnis", "合計", "合计", "小計")
_AVERAGE_WORDS = ("average", "avg", "mean", "mittelwert")
_TOTAL = rf"(grand |sub-? ?|zwischen)?({'|'.join(_TOTAL_WORDS)})(s|m?e)?"
_AVERAGE = f"({'|'.join(_AVERAGE_WORDS)})"
# Spreadsheets label a subtotal "North Total".
_LABEL = rf"(?i)^\s*((.{{1,40}} )?({_TOTAL}|{_AVERAGE})|{_TOTAL}[ :].{{1,40}}):?\s*$"
_SUMMED_COLUMNS = 8
_ROUNDING = 0.02


@lru_cache(maxsize=1 << 12)
def value_of(text: str) -> float:
    """The number in a tidy cell, roughly. It is 0 for a date or a time, and NaN for a word."""
    with suppress(ValueError):
        return float(text) if text[-1:].isdigit() else float("")
    if numeral := read_numeral(text):
        digits = re.sub(rf"[^\d{numeral.mark}]", "", numeral.match["digits"])
        return numeral.sign * float(digits.replace(",", "."))
    return 0.0 if match_date(text) or match_time(text) else np.nan


def find_totals(grid: Grid, data: Integers, columns: Integers, numeric: Booleans) -> Integers:
    """The rows of `data` that sum up others. `numeric` says which of the `columns` hold numbers."""
    labels: dict[int, str] = {}
    for j in np.union1d(columns[~numeric], columns[:1]):
        cells = take(grid.columns[j], data)
        content = characters(cells)[0].tobytes().lower()  # far quicker to search than the cells
        if any(word.encode() in content for word in _TOTAL_WORDS + _AVERAGE_WORDS):
            found = np.flatnonzero(pc.match_substring_regex(cells, _LABEL))
            labels |= {int(row): tidy(cells[row].as_py()) for row in found}
    if len(data) > 5 and _is_outsize(grid, data, columns):
        labels.setdefault(len(data) - 1, "")
    if not labels or not numeric.any():
        return data[:0]
    summed = columns[numeric][:_SUMMED_COLUMNS]
    values = np.column_stack([_numbers(take(grid.columns[j], data)) for j in summed])
    rows, counts = sorted(labels), pd.Series(labels).value_counts()
    others = np.delete(values, rows, axis=0)
    totals = []
    for before, row, after in zip([-1, *rows], rows, [*rows[1:], len(data)], strict=False):
        blocks = (values[before + 1 : row], values[row + 1 : after], others)
        if any(_sums_up(values[row], block, labels[row]) for block in blocks):
            totals.append(row)
        elif counts[labels[row]] == 1 and re.fullmatch(rf"(?i){_TOTAL}:?", labels[row]):
            raise ValueError(
                f"row {data[row] + 1} says {labels[row]!r}, but is not the sum of the others. "
                f"Delete it if it is a total, or pass {option('all_rows')} if it is data."
            )
    # A word that labels many rows, and a true sum in only some, is a category.
    proven = pd.Series([labels[row] for row in totals]).value_counts()
    return data[[row for row in totals if 2 * proven[labels[row]] > counts[labels[row]]]]


def _is_outsize(grid: Grid, data: Integers, columns: Integers) -> bool:
    """Whether the last row has nothing but numbers, each larger than those just above it."""
    last = [grid.columns[j].take(data[-6:]).to_pylist() for j in columns[:_SUMMED_COLUMNS]]
    values = np.abs([[value_of(tidy(text)) for text in cells] for cells in last if cells[-1]])
    return bool(len(values)) and bool(
        (values[:, -1] > 2 * np.nan_to_num(values[:, :-1]).max(1)).all()
    )


def _numbers(cells: pa.Array) -> Floats:
    series = pd.Series(pd.arrays.ArrowStringArray(cells))
    format = infer_format(series, numeric=True)
    return replace(format, kind="number", decimal=format.decimal or ".").read(Cells(series))[0]


def _sums_up(row: Floats, block: Floats, label: str) -> bool:
    is_average = bool(re.search(rf"(?i){_AVERAGE}:?$", label))
    is_plain = bool(re.fullmatch(rf"(?i){_TOTAL}:?", label))
    stated = np.nan_to_num(row) != 0
    if not stated.any() or len(block) < (5 if is_average else 1):
        return is_plain and not stated.any()
    sums = np.nansum(block, axis=0)
    if is_average:
        sums = sums / np.maximum((~np.isnan(block)).sum(axis=0), 1)
    agree = np.isclose(row, sums, rtol=_ROUNDING if is_plain or is_average else 1e-3)[stated]
    # A total's row may average some columns, but a vaguer label needs better proof.
    return bool(
        agree.any() if is_plain else agree.all() if is_average or not label else agree.mean() >= 0.5
    )
