"""What a grid's first rows show about its columns, and so which rows are headers or notes.

A row is data if any of its cells fits its column, by being a number among numbers or a word that
the column repeats.
"""

import re
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from graphfit.core.arrays import Booleans, Integers
from graphfit.core.wording import option
from graphfit.io.tables.grid import Grid, take
from graphfit.io.tables.totals import value_of
from graphfit.prepare.missing import GAPS
from graphfit.prepare.text import listing, tidy

_HEAD_ROWS = 100
_EDGE_COLUMNS = 16
_MOST_TITLE_ROWS = 40
_MOST_HEADER_ROWS = 4
_MOST_NOTE_ROWS = 50
_NOTE = re.compile(r"[#*`(©†].*|[^:]{1,25}:( .*)?")
_UNIT = re.compile(r"[(\[].*[)\]]|units?:?|text|string|-", re.IGNORECASE)


def _reads_as_note(text: str) -> bool:
    return bool(_NOTE.fullmatch(text) or text.count(" ") >= 3)


def _sort_cells(texts: np.ndarray) -> tuple[np.ndarray, Booleans]:
    """Each cell's `value_of`, and whether it is a word."""
    values = np.vectorize(value_of, [float])(texts)
    words = np.isnan(values)
    words[words] = [text.lower() not in GAPS for text in texts[words]]
    return values, words


class Head:
    """The first `rows` of a grid, in its first and last `columns`, with what each cell holds.

    Attributes
    ----------
    filled, numbers, words : ndarray of bool
        For each cell. Dates and times count as numbers, and marks such as NA are not words.
    used, numeric, regular, prose : ndarray of bool
        For each column, as its later rows show: whether it has any cells, mostly numbers, seldom
        a new word, and texts that read like notes.
    wide, n_numbers, n_words : ndarray
        For each row: whether it fills most columns, and what it has in the numeric ones.
    """

    def __init__(self, grid: Grid, rows: Integers) -> None:
        self.grid, self.rows = grid, rows
        every = np.arange(len(grid.columns))
        self.columns = np.union1d(every[:_EDGE_COLUMNS], every[-_EDGE_COLUMNS:])
        self.texts = self._read(rows[:_HEAD_ROWS])
        self.values, self.words = _sort_cells(self.texts)
        self.filled, self.numbers = self.texts != "", ~np.isnan(self.values)
        body = slice(len(self.texts) // 2, None)
        self.used = self.filled[body].any(axis=0)
        self.numeric = self.numbers[body].sum(axis=0) > self.words[body].sum(axis=0)
        self.n_numbers = self.numbers[:, self.numeric].sum(axis=1)
        self.n_words = self.words[:, self.numeric].sum(axis=1)
        tallies = [Counter(filter(None, cells)) for cells in self.texts[body].T]
        self.regular = np.array([10 * [*t.values()].count(1) < t.total() for t in tallies])
        self.prose = np.array([10 * sum(map(_reads_as_note, t)) > max(len(t), 10) for t in tallies])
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
        """The position in `rows` of the first that is no title, where there is no header."""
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
            names_all = self.wide[row] and self.n_words[row] == self.numeric.sum() > 0
            if is_apart and is_new and names_all:
                first = row
                break
        if self._is_names(first):
            return first
        start = min(first, self.first_data_row())
        above = self.texts[start - 1, self.filled[start - 1]]
        may_be_names = len(above) > 1 or self.used.sum() == 2
        if self._follows(start) and may_be_names and above[0][0] not in "#`":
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
        is_strange = not recurs.any() and (self.words[row] & self.regular).sum() > 1
        if (self.n_words[row] or is_strange) and not self.n_numbers[row]:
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
        others = self.texts[row, words & ~self.numeric]
        are_units = self.n_words[row] and all(map(_UNIT.fullmatch, others))
        is_odd = surprises.sum() + lacks_label > 1 or are_units
        return bool(is_odd) and not self._fits(self.rows[row], words, self.rows[row + 1 :])

    def _fits(self, row: int, words: Booleans, others: Integers) -> bool:
        """Whether any word of a row is found again in its column, anywhere in the `others`."""
        if self.numeric.any():
            others = np.setdiff1d(others, self.grid.copies(row, others), assume_unique=True)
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
        is_wide = self.used.sum() > 2
        if len(filled) > 1:  # such as "Source:" beside "census", and "Rows:" beside 150
            lacks_numbers = self.numeric.any() and np.isnan(values[self.numeric]).all()
            looks_so = texts[first].endswith(":") or (is_apart and lacks_numbers)
        elif self.prose[first]:  # a text that nobody has labelled yet looks much like a note
            looks_so = (is_apart or self.numeric.sum() > 1) and bool(_NOTE.fullmatch(texts[first]))
        else:
            is_surprise = self.numeric[first] or self.regular[first] or is_wide
            looks_so = _reads_as_note(texts[first]) or (is_apart and is_surprise)
        return looks_so and not self._fits(row, words, above)
