"""Telling rows of totals, subtotals and averages from rows of data, by checking their sums."""

import re
from collections import Counter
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
_LARGEST = 1e100  # a code such as 1e999 is not infinite
_LEAST_ROWS = 5
_LAST_ROWS = 3


@lru_cache(maxsize=1 << 12)
def value_of(text: str) -> float:
    """The number in a tidy cell, roughly. It is 0 for a date or a time, and NaN for a word."""
    if text[-1:].isdigit():
        with suppress(ValueError):
            return max(-_LARGEST, min(float(text), _LARGEST))
    if numeral := read_numeral(text):
        digits = re.sub(rf"[^\d{numeral.mark}]", "", numeral.match["digits"])
        return numeral.sign * float(digits.replace(",", "."))
    return 0.0 if match_date(text) or match_time(text) else np.nan


def find_totals(grid: Grid, data: Integers, columns: Integers, numeric: Booleans) -> Integers:
    """The rows of `data` that sum up others. `numeric` says which of the `columns` hold numbers."""
    labels = _find_labels(grid, data, np.union1d(columns[~numeric], columns[:1]))
    if len(data) > _LEAST_ROWS and _is_outsize(grid, data, columns):
        labels.setdefault(len(data) - 1, "")
    if not labels or not numeric.any():
        return data[:0]
    summed = columns[numeric][:_SUMMED_COLUMNS]
    values = np.column_stack([_numbers(take(grid.columns[j], data)) for j in summed])
    rows, counts = sorted(labels), Counter(labels.values())
    others = np.delete(values, rows, axis=0)
    grand_total, n_known = np.nansum(others, axis=0), (~np.isnan(others)).sum(axis=0)
    totals = []
    for before, row, after in zip([-1, *rows], rows, [*rows[1:], len(data)], strict=False):
        label, is_at_end = labels[row], row >= len(data) - _LAST_ROWS and counts[labels[row]] == 1
        is_plain = bool(re.fullmatch(rf"(?i){_TOTAL}:?", label))
        if re.search(rf"(?i){_AVERAGE}:?$", label):
            share = _agreement(values[row], grand_total / np.maximum(n_known, 1), _ROUNDING)
            is_total = is_at_end and len(others) >= _LEAST_ROWS and share == 1
        else:
            blocks = (values[before + 1 : row], values[row + 1 : after])
            # One number that equals its neighbour proves little.
            sums = [np.nansum(block, axis=0) for block in blocks if block.size > (not is_plain)]
            tolerance = _ROUNDING if is_plain else 1e-3
            share = max(_agreement(values[row], total, tolerance) for total in (*sums, grand_total))
            # A total's row may average some columns, but a vaguer label needs better proof.
            is_total = share > 0 if is_plain else share >= (0.5 if label else 1)
            is_total |= is_plain and is_at_end and np.isnan(values[row]).all()
        if is_total:
            totals.append(row)
        elif is_plain and (is_at_end or label.lower().startswith(("sub", "grand"))):
            raise ValueError(
                f"row {data[row] + 1} says {label!r}, but is not the sum of the others. "
                f"Delete it if it is a total, or pass {option('all_rows')} if it is data."
            )
    # A word that labels many rows, and a true sum in only some, is a category.
    proven = Counter(labels[row] for row in totals)
    return data[[row for row in totals if 2 * proven[labels[row]] > counts[labels[row]]]]


def _find_labels(grid: Grid, data: Integers, columns: Integers) -> dict[int, str]:
    """The cells that say "Total" or the like, by their position in `data`."""
    labels = {}
    for j in columns:
        cells = take(grid.columns[j], data)
        content = characters(cells)[0].tobytes().lower()  # far quicker to search than the cells
        if any(word.encode() in content for word in _TOTAL_WORDS + _AVERAGE_WORDS):
            for row in np.flatnonzero(pc.match_substring_regex(cells, _LABEL)):
                labels[int(row)] = tidy(cells[row].as_py())
    return labels


def _is_outsize(grid: Grid, data: Integers, columns: Integers) -> bool:
    """Whether the last row has nothing but numbers, each larger than those just above it."""
    rows = data[-_LEAST_ROWS - 1 :]
    last = [take(grid.columns[j], rows).to_pylist() for j in columns[:_SUMMED_COLUMNS]]
    values = [np.abs([value_of(tidy(text)) for text in cells]) for cells in last if cells[-1]]
    return bool(values) and all(v[-1] > 2 * np.nan_to_num(v[:-1]).max() for v in values)


def _numbers(cells: pa.Array) -> Floats:
    series = pd.Series(pd.arrays.ArrowStringArray(cells))
    format = infer_format(series, numeric=True)
    return replace(format, kind="number", decimal=format.decimal or ".").read(Cells(series))[0]


def _agreement(row: Floats, expected: Floats, tolerance: float) -> float:
    """The share of a row's numbers, zeros aside, that are as expected."""
    is_close = np.abs(row - expected) <= tolerance * np.abs(expected)
    return float((is_close & (row != 0)).sum() / max((np.abs(row) > 0).sum(), 1))
