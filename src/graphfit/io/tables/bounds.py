"""Finding the table in a grid: its header and data, among titles, units, totals and notes.

The later rows show what each column holds. A row is data if any of its cells fits its column, by
being a number among numbers or a word that the column repeats.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from graphfit.core.arrays import Booleans, Integers
from graphfit.core.wording import option
from graphfit.io.tables.grid import Grid, has_text, take
from graphfit.io.tables.totals import find_totals, value_of
from graphfit.prepare.missing import GAPS
from graphfit.prepare.text import counted, listing, tidy

_HEAD_ROWS = 100
_EDGE_COLUMNS = 16
_MOST_TITLE_ROWS = 40
_MOST_HEADER_ROWS = 4
_MOST_NOTE_ROWS = 50
# Rows that stop before their last, empty cells are a habit of the writer only when they are common.
_SHORT_ROW_SHARE = 0.05
_NOTE = re.compile(r"[#*`(©†].*|[^:]{1,25}:( .*)?")
_SENTENCE = re.compile(r"\S+( \S+){3}")
_UNIT = re.compile(r"[(\[].*[)\]]|units?:?|text|string|-", re.IGNORECASE)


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
    head = _Head(grid, rows[rows >= (header or 0) - 1])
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
    return headers[0], [
        ""
        if not any(stack)
        else group
        if group and sizes[group] == 1
        else " ".join(dict.fromkeys(filter(None, (group, *stack[1:]))))
        for group, stack in zip(groups, stacks, strict=True)
    ]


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


def _sort_cells(texts: np.ndarray) -> tuple[np.ndarray, Booleans]:
    """Each cell's `value_of`, and whether it is a word."""
    values = np.vectorize(value_of, [float])(texts)
    words = np.isnan(values)
    words[words] = [text.lower() not in GAPS for text in texts[words]]
    return values, words


class _Head:
    """The first `rows` of a grid, in its first and last `columns`, with what each cell holds."""

    def __init__(self, grid: Grid, rows: Integers) -> None:
        self.grid, self.rows = grid, rows
        every = np.arange(len(grid.columns))
        self.columns = np.union1d(every[:_EDGE_COLUMNS], every[-_EDGE_COLUMNS:])
        self.texts = self._read(rows[:_HEAD_ROWS])
        self.values, self.words = _sort_cells(self.texts)
        self.filled, self.numbers = self.texts != "", ~np.isnan(self.values)
        self.body = body = slice(len(self.texts) // 2, None)
        self.used = self.filled[body].any(axis=0)
        self.numeric = self.numbers[body].sum(axis=0) > self.words[body].sum(axis=0)
        self.n_numbers = self.numbers[:, self.numeric].sum(axis=1)
        self.n_words = self.words[:, self.numeric].sum(axis=1)
        tallies = [Counter(filter(None, cells)) for cells in self.texts[body].T]
        # A new word is a surprise in a column that seldom has one.
        self.regular = np.array([10 * [*t.values()].count(1) < t.total() for t in tallies])
        self.prose = np.array(
            [2 * sum(map(bool, map(_SENTENCE.match, t))) > len(t) for t in tallies]
        )
        self.wide = 2 * self.filled[:, self.used].sum(axis=1) > self.used.sum()
        # The first column of row names, as pandas and R write it, has no name.
        self.wide |= self.filled[:, 1:].all(axis=1) & (self.n_words > 0) & (len(every) > 1)

    def _read(self, rows: Integers) -> np.ndarray:
        columns = (take(self.grid.columns[j], rows).to_pylist() for j in self.columns)
        return np.array([list(map(tidy, cells)) for cells in columns], object).T

    def _follows(self, row: int) -> bool:
        return bool(row > 0 and self.rows[row] == self.rows[row - 1] + 1)

    def _recurs(self, row: int) -> Booleans:
        """For each word of a row in a column of text, whether a later row has it too."""
        later = self.texts[row + 1 :]
        if self.numeric.any():  # then a copy of the whole row is a repeated header
            later = later[(later != self.texts[row]).any(axis=1)]
        return (later == self.texts[row]).any(axis=0)[self.words[row] & ~self.numeric]

    def first_data_row(self) -> int:
        first = int(np.argmax(self.wide | (self.n_numbers > self.n_words)))
        while first > 0 and self._recurs(first - 1).any():
            first -= 1
        return first

    def find_header(self) -> int | None:
        """The position in `rows` of a row of names, if there is one."""
        first = int(np.argmax(self.wide))
        # Details of an export can be as wide as a narrow table. They end at a blank row or colon.
        for row in range(first + 1, min(len(self.texts) - 1, _MOST_TITLE_ROWS)):
            if (self.wide & (self.n_words == 0) & ~self.words[:, 0])[:row].any():
                break
            is_apart = not self._follows(row) or all(map(_NOTE.fullmatch, self.texts[:row, 0]))
            is_new = (self.texts[row] != self.texts[first]).any() and not self._recurs(row).any()
            if (
                is_apart
                and is_new
                and self.wide[row]
                and self.n_words[row] == self.numeric.sum() > 0
            ):
                first = row
                break
        if self._is_names(first):
            return first
        start = min(first, self.first_data_row())
        above = self.texts[start - 1, self.filled[start - 1]]
        if (
            self._follows(start)
            and above[0][0] not in "#`"
            and (len(above) > 1 or self.used.sum() == 2)
        ):
            number = self.rows[start - 1] + 1
            raise ValueError(
                f"row {number} ({listing(above)}) names only some of the {self.used.sum()} "
                f"columns below it. Pass {option('header', number)} if it is the header, "
                f"{option('header', 0)} if it is a title, or {option('separator', 'semicolon')} if "
                "the commas are decimal marks."
            )
        return None

    def _is_names(self, row: int) -> bool:
        recurs = self._recurs(row)
        if not self.numeric.any():
            return 2 * int(recurs.sum()) <= len(recurs)
        if self.n_words[row] and not self.n_numbers[row]:
            return True
        return not recurs.any() and (
            self.n_words[row] >= max(self.n_numbers[row], 1) or self._are_numbered_names(row)
        )

    def _are_numbered_names(self, row: int) -> bool:
        """Whether a row's numbers are names: 0, 1, 2, ..., years or wavelengths."""
        columns = self.numeric & self.numbers[row]
        values, later = self.values[row, columns], self.values[row + 1 :, columns]
        later, steps = later[np.isfinite(later).all(axis=1)], np.diff(values)
        if not len(values) or not len(later) or not ((steps > 0).all() or (steps < 0).all()):
            return False
        if self.n_words[row]:
            return len(values) > 1
        steps, next_steps = steps[: _EDGE_COLUMNS // 2], np.diff(later[0])[: _EDGE_COLUMNS // 2]
        counts, next_counts = values[0] in (0, 1) and (steps == 1).all(), (next_steps == 1).all()
        heads_index = not self.filled[row, 0] and self.filled[row + 1 :, 0].all()
        if counts and (heads_index or (len(values) >= 4 and not next_counts)):
            return True
        if len(later) < 5:
            return False
        low, high = later.min(axis=0), later.max(axis=0)
        far = (values > 2 * high - low) | (values < 2 * low - high)
        unlike = (far | ((values % 1 == 0) & (2 * (later % 1 == 0).sum(axis=0) < len(later)))).all()
        is_even = len(values) >= 3 and far.all() and np.allclose(steps, steps[0], rtol=0.1)
        if is_even or (unlike and (self.words[row] & self.regular).any()):
            return True
        doubtful = unlike and len(values) > 1 and (counts or far.all() or len(values) >= 4)
        if doubtful or (values.tolist() == [0, 1, 2] and not next_counts):
            number = self.rows[row] + 1
            raise ValueError(
                f"row {number} ({listing(self.texts[row])}) could be column names or data. Pass "
                f"{option('header', number)} for names, or {option('header', 0)} for data."
            )
        return False

    def header_rows(self, names: int, chosen: bool, all_rows: bool) -> list[int]:
        """The row of `names`, with rows of groups above it and of questions or units below it."""
        rows = [names]
        while not chosen and self._follows(rows[0]) and self._names_groups(rows[0] - 1):
            rows.insert(0, rows[0] - 1)
        last = min(rows[0] + _MOST_HEADER_ROWS, len(self.texts) - 1)
        while not all_rows and rows[-1] + 1 < last and self._continues(rows):
            rows.append(rows[-1] + 1)
        return rows

    def _names_groups(self, row: int) -> bool:
        is_title = self.filled[row, 0] and len(set(self.texts[row]) - {""}) == 1
        return not is_title and not _NOTE.fullmatch(self.texts[row, 0])

    def _continues(self, header: list[int]) -> bool:
        row = header[-1] + 1
        words, filled, above = self.words[row], self.filled[row], self.texts[row - 1]
        lacks_label = not filled[0] and self.filled[row + 1 :, 0].all()
        if lacks_label and filled[1:].all() and (above[1:-1] == above[2:]).any():
            return True  # it tells repeated names apart, if only by numbers such as years
        if self.n_numbers[row] or self._recurs(row).any():
            return False
        if set(self.texts[row]) <= {"", "-"} or (len(header) > 1 and not filled[1:].any()):
            return True  # pandas puts the name of the index in a row of its own
        surprises = words & (self.numeric | self.regular)
        are_units = self.n_words[row] and all(
            map(_UNIT.fullmatch, self.texts[row, words & ~self.numeric])
        )
        is_odd = surprises.sum() + lacks_label > 1 or are_units
        return bool(is_odd) and not self._fits(self.rows[row], words, self.rows[row + 1 :])

    def _fits(self, row: int, words: Booleans, others: Integers) -> bool:
        """Whether any word of a row is found again in its column, anywhere in the `others`."""
        others = (
            np.setdiff1d(others, self.grid.copies(row, others), True)
            if self.numeric.any()
            else others
        )
        columns = (self.grid.columns[j] for j in self.columns[words & ~self.numeric])
        return any(pc.equal(take(cells, others), cells[row]).true_count for cells in columns)

    def find_notes(self, data: Integers) -> Integers:
        """The last rows of `data` that hold notes, in any column."""
        start = max(len(data) - _MOST_NOTE_ROWS, 1)
        for end in range(len(data), start, -1):
            is_apart = data[end - 1] - data[start - 1] > end - start
            if not self._is_note(data[end - 1], is_apart, data[: end - 1]):
                return data[end:]
        return data[start:]

    def _is_note(self, row: int, is_apart: bool, above: Integers) -> bool:
        texts = self._read(np.array([row]))[0]
        values, words = _sort_cells(texts)
        filled = np.flatnonzero(texts != "")
        if not (words | ((texts != "") & ~self.numeric)).any() or self.used.sum() < 2:
            return False
        first = filled[0]
        is_marked = bool(_NOTE.fullmatch(texts[first]))
        if len(filled) > 1:  # such as "Source:" beside "census", and "Rows:" beside 150
            has_number = (~np.isnan(values) & self.numeric).any()
            looks_so = texts[first].endswith(":") or (
                is_apart and self.numeric.any() and not has_number
            )
        elif self.prose[first]:  # a text that nobody has labelled yet looks just like a note
            looks_so = is_apart and is_marked
        else:
            is_surprise = self.numeric[first] or self.regular[first] or self.used.sum() > 2
            looks_so = (
                is_marked or bool(_SENTENCE.match(texts[first])) or (is_apart and is_surprise)
            )
        return looks_so and not self._fits(row, words, above)
