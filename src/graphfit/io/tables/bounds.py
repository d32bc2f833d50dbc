"""Finding the table in a grid: its names and data, among titles, units, totals and notes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from graphfit.core.arrays import Integers
from graphfit.core.wording import option
from graphfit.io.tables.grid import Grid, has_text, take
from graphfit.io.tables.head import Head
from graphfit.io.tables.totals import find_totals
from graphfit.prepare.text import counted, listing, tidy

# Rows that stop before their last, empty cells are a habit of the writer only when they are common.
_SHORT_ROW_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class Bounds:
    """Where a table lies in a grid. Positions count from 0.

    Attributes
    ----------
    header : int or None
        The row that gets the names of new columns.
    names : list of str
        The name of each column, or "" if it has none.
    rows, columns : ndarray of int
        The rows and columns of data.
    notes : tuple of str
        What was passed over.
    """

    header: int | None
    names: list[str]
    rows: Integers
    columns: Integers
    notes: tuple[str, ...] = ()


def find_bounds(grid: Grid, header: int | None, all_rows: bool) -> Bounds:
    """Locate the table in a grid of text. `header` counts from 1, and 0 means none."""
    rows = np.flatnonzero(~grid.blank)
    if header and header - 1 not in rows:
        raise ValueError(f"row {header} is empty, so it is no header. Check {option('header')}.")
    if not len(rows):
        raise ValueError("it is empty. Export the table again.")
    head = Head(grid, rows[rows >= (header or 0) - 1])
    first = head.find_header() if header is None else 0 if header else None
    headers = [] if first is None else head.header_rows(first, bool(header), all_rows)
    start = headers[-1] + 1 if headers else 0 if all_rows else head.first_data_row()
    data, headers = head.rows[start:], head.rows[headers].tolist()
    if not len(data):
        raise ValueError(f"it has no rows of data. Export it again, or check {option('header')}.")
    names_row, names = _merge_names(grid, headers, bool(header))
    skipped = {"above the table": rows[rows < [*headers, *data[:1]][0]]}
    skipped["of the header"] = np.setdiff1d(headers, [names_row]).astype(int)
    if not all_rows:
        copies = [grid.copies(row, data) for row in headers if len(grid.columns) > 1]
        skipped["repeating the header"] = np.concatenate([data[:0], *copies])
        data = _without(data, skipped["repeating the header"])
        skipped["of notes"] = head.find_notes(data)
        data = _without(data, skipped["of notes"])
        skipped["of totals"] = find_totals(grid, data, head.columns, head.numeric)
        data = _without(data, skipped["of totals"])
    skipped["with no cells"] = data[0] + np.flatnonzero(grid.blank[data[0] : data[-1]])
    notes = [
        f"passed over {'row' if len(found) == 1 else 'rows'} {what}: {_row_numbers(found)}"
        for what, found in skipped.items()
        if len(found)
    ]
    if header is None and first is not None and head.n_numbers[first] > head.n_words[first]:
        notes.append(
            f"row {head.rows[first] + 1} read as column names; "
            f"{option('header', 0)} reads it as data"
        )
    notes += ["no header, so the columns are numbered from 1"] * (not headers)
    columns = [
        j
        for j, cells in enumerate(grid.columns)
        if names[j] or cells[data[0]].as_py().strip() or has_text(take(cells, data)).any()
    ]
    notes += _check_widths(grid, names_row, data, columns[-1] + 1)
    return Bounds(names_row, [names[j] for j in columns], data, np.array(columns), tuple(notes))


def _without(rows: Integers, others: Integers) -> Integers:
    if len(others) == len(rows):
        raise ValueError(f"it has no rows of data. Export it again, or pass {option('all_rows')}.")
    return np.delete(rows, np.searchsorted(rows, others))


def _row_numbers(rows: Integers) -> str:
    runs = np.split(rows + 1, np.flatnonzero(np.diff(rows) != 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _merge_names(grid: Grid, headers: list[int], chosen: bool) -> tuple[int | None, list[str]]:
    """The main row of the header, and one name for each column from all of its rows."""
    if not headers:
        return None, [""] * len(grid.columns)
    levels = [[tidy(cell) for cell in grid.row(row)] for row in headers]
    stacks = list(zip(*levels, strict=True))
    named = [j for j, stack in enumerate(stacks) if any(stack)]
    for row, level in zip(headers[:1] if chosen else headers, levels, strict=False):
        names = [level[j] for j in named if j or levels[0][j]]  # row labels may have no name
        if len(levels) == 1 or (all(names) and len(set(names)) == len(names)):
            return row, [name or "".join(stack) for name, stack in zip(level, stacks, strict=True)]
    # A group's name stands above its first column, or above each of them.
    groups = pd.Series(levels[0]).replace("", None).ffill().fillna("").tolist()
    sizes = Counter(groups[j] for j in named)
    names = [""] * len(stacks)
    for j in named:
        parts = (groups[j],) if groups[j] and sizes[groups[j]] == 1 else (groups[j], *stacks[j][1:])
        names[j] = " ".join(dict.fromkeys(filter(None, parts)))
    return headers[0], names


def _check_widths(grid: Grid, header: int | None, data: Integers, width: int) -> list[str]:
    """Refuse rows whose cells may have slipped into other columns. Returns notes on the others."""
    if grid.widths is None:
        return []
    widths = grid.widths[data]
    usual = np.bincount(widths).argmax() if header is None else grid.widths[header]
    is_long = np.any([has_text(take(cells, data)) for cells in grid.columns[usual:]], axis=0)
    long, short = data[np.flatnonzero(is_long)], data[widths < min(usual, width)]
    if len(long) or 0 < len(short) <= max(1, _SHORT_ROW_SHARE * len(widths)):
        row = long[0] if len(long) else short[0]
        remedy = (
            f"Put quotes around a cell that contains the separator, or pass {option('separator')}."
            if len(long)
            else "Add what is missing, with a separator for each empty cell."
        )
        cells = counted(grid.widths[row], "cell")
        raise ValueError(f"row {row + 1} has {cells} where the table has {usual}. {remedy}")
    return [f"rows that end early, read as missing cells: {listing(short + 1)}"] * bool(len(short))
