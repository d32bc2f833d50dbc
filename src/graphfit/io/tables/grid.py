"""What every reader of a table file returns, and the largest that is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphfit.core.arrays import Booleans, Integers

MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 100_000_000


def check_shape(n_rows: int, n_columns: int, max_cells: int | None = None) -> None:
    """Refuse a table with too many rows, columns or cells, before the memory is taken."""
    for what, count, limit in (
        ("rows", n_rows, MAX_ROWS),
        ("columns", n_columns, MAX_COLUMNS),
        ("cells", n_rows * n_columns, max_cells or MAX_CELLS),
    ):
        if count > limit:
            raise ValueError(
                f"it has at least {count:,} {what}, above the limit of {limit:,}. "
                "Use a sample of its rows, or fewer columns."
            )


@dataclass(frozen=True)
class Dialect:
    """How a text file was written."""

    separator: str = ","
    encoding: str = "utf-8"
    bom: bool = False
    newline: str = "\n"
    blank_lines: bool = False  # whether its empty rows go without separators


@dataclass(frozen=True, eq=False)
class Grid:
    """Every cell of a file, as the file has it.

    Attributes
    ----------
    columns : list of pyarrow arrays
        From text or a sheet, each cell's text, with titles, headers and empty rows. From a format
        that has a `schema`, the data in its own types.
    notes : list of str
        What was assumed in reading.
    dialect, widths : Dialect and ndarray, or None
        From text: how it was written, and how many cells each row really has.
    sheet, stored : str and ndarray of objects, or None
        From a workbook: the sheet's name, and each cell's number, date or text.
    schema : pyarrow.Schema or None
        The columns' names and types.
    labels : mapping of str to str
        The columns that the format says are no features, each with the reason.
    vectors : sparse matrix or None
        Features that are too many to be columns.
    """

    columns: list[pa.Array]
    notes: list[str] = field(default_factory=list)
    dialect: Dialect | None = None
    widths: Integers | None = None
    sheet: str | None = None
    stored: np.ndarray | None = None
    schema: pa.Schema | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    vectors: Any = None

    @property
    def n_rows(self) -> int:
        """The number of rows, whatever they hold."""
        return len(self.columns[0]) if self.columns else 0

    @cached_property
    def blank(self) -> Booleans:
        """Which rows have no text."""
        blank = np.full(self.n_rows, True)
        for column in self.columns:
            if not blank.any():
                break
            blank[blank] = ~has_text(column.filter(blank))
        return blank

    def row(self, position: int) -> list[str]:
        """The cells of one row."""
        return [column[position].as_py() for column in self.columns]

    def copies(self, row: int, among: Integers) -> Integers:
        """Those of some rows that equal one row."""
        for column in self.columns:
            if len(among):
                among = among[np.asarray(pc.equal(take(column, among), column[row]))]
        return among


def has_text(cells: pa.Array) -> Booleans:
    """Which cells hold more than spaces."""
    return np.asarray(pc.binary_length(pc.utf8_trim_whitespace(cells))) > 0


def take(column: pa.Array, rows: Integers) -> pa.Array:
    """A column's cells in rising rows, with no copy if the rows have no gaps."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return column.slice(rows[0], len(rows))
    return column.take(rows)


def scatter(column: pa.Array, rows: Sequence[int] | Integers, cells: pa.Array) -> pa.Array:
    """A column with some rows replaced."""
    order = np.arange(len(column))
    order[rows] = len(column) + np.arange(len(cells))
    return pa.concat_arrays([column, cells]).take(order)
