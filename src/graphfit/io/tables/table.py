"""A table that was read from a file, and the options for reading one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphfit.core.wording import option
from graphfit.io.tables.bounds import Bounds
from graphfit.io.tables.grid import Grid, take
from graphfit.io.tables.typed_files import LIBSVM_LABEL
from graphfit.prepare.cells import TEXT, tidy_cells
from graphfit.prepare.columns import Column, unused
from graphfit.prepare.formats import ColumnFormat
from graphfit.prepare.inference import Hints
from graphfit.prepare.numerals import Mark
from graphfit.prepare.preparation import Preparation, fit_preparation
from graphfit.prepare.reduction import select_columns
from graphfit.prepare.text import find_name, fold
from graphfit.prepare.vectors import VECTORS, as_column


@dataclass(frozen=True)
class ReadOptions(Hints):
    """Settings for a file that is ambiguous, besides the `Hints` about its cells.

    Attributes
    ----------
    separator, encoding, sheet : str or None
    header : int or None
        The row that has the column names, counting from 1, or 0 if none has.
    all_rows : bool
        Whether rows that look like units, totals or notes are data.
    match_case : bool
        Whether "Red" and "red" are two values.
    """

    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: int | None = None
    all_rows: bool = False
    match_case: bool = False


def find_column(name: str, names: Sequence[str]) -> str:
    """The column that a user means: a name in any letter case, or a position from 1."""
    if name not in names and name.isdecimal() and 1 <= int(name) <= len(names):
        return names[int(name) - 1]
    return find_name(name, names)


def data_cells(grid: Grid, rows: np.ndarray, column: int, index: pd.Index, name: str) -> pd.Series:
    """Some cells of one column as a series, in the type that the file gave them."""
    if grid.stored is not None:
        cells = grid.stored[rows, column]
        return pd.Series(np.where(cells == "", None, cells), index, name=name).infer_objects()
    cells = take(grid.columns[column], rows)
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(TEXT).cast(pa.float64())  # the nearest float, which a direct cast misses
    if cells.type in (pa.string(), TEXT, pa.string_view(), pa.null()):
        cells = pd.arrays.ArrowStringArray(cells if cells.type == TEXT else cells.cast(TEXT))
    elif pa.types.is_nested(cells.type):
        cells = pd.arrays.ArrowExtensionArray(cells)
    else:
        cells = cells.to_pandas(date_as_object=False).array
    return pd.Series(cells, index, name=name, copy=False)


@dataclass(frozen=True, eq=False)
class Table:
    """A table's values, with what is needed to write its file again.

    Attributes
    ----------
    frame : DataFrame
        The data rows under distinct names. The index is each row's number in the file, from 1.
        A column of numbers has a numeric dtype, and a column of text is tidy, in one spelling a
        value. Missing cells, and only those, are NA.
    formats : mapping of str to ColumnFormat
    grid, bounds : Grid and Bounds
        Every cell as the file had it, and where `frame` lies among them.
    notes : tuple of str
        What was assumed or passed over, for a summary.
    decimal : str or None
        The decimal mark, if the user gave it or the file proves it.
    vectors : array or sparse matrix of shape (n_rows, n_columns), or None
        Features that are not among the columns.
    """

    path: Path
    frame: pd.DataFrame
    formats: Mapping[str, ColumnFormat]
    grid: Grid
    bounds: Bounds
    options: ReadOptions
    notes: tuple[str, ...]
    decimal: Mark | None
    vectors: Any = None

    def find(self, name: str) -> str:
        """The column that a user means: a name in any letter case, or a position from 1."""
        if self.grid.vectors is not None and fold(name) == "target":
            return LIBSVM_LABEL
        return find_column(name, list(self.frame))

    def position(self, name: str) -> int:
        """Where a column lies in the grid."""
        return int(self.bounds.columns[self.frame.columns.get_loc(name)])

    def cells(self, name: str) -> pd.Series:
        """A column's cells as the file has them."""
        return data_cells(self.grid, self.bounds.rows, self.position(name), self.frame.index, name)

    def column(self, name: str) -> pd.Series:
        """The values of a column whose missing cells will be filled, as its format parses them.

        A ValueError asks about any cell that could be either a value or missing.
        """
        self.check_gaps(name)
        cells, format = self.frame[name], self.formats[name]
        is_parsed = format.kind == "category" or cells.dtype.kind in "iu"
        return cells if is_parsed else format.parse(cells, self.options.dates)

    def check_gaps(self, name: str) -> None:
        """Refuse to guess whether a word such as NA is one of a column's values."""
        for word in self.formats[name].doubtful:
            row, no_word = (self.frame[name] == word).idxmax(), "''"
            raise ValueError(
                f"Column {name!r} has {word!r} in row {row}, which could be a value or mean that "
                f"the cell is missing. Pass {option('missing', no_word)} if it is a value, or "
                f"{option('missing', word)} if such cells are to be filled."
            )

    def fit_preparation(
        self, *, ignore: Collection[str] = (), text_model: str | None = None
    ) -> Preparation:
        """`fit_preparation` with the formats and options of reading. `find` finds the names."""
        options, ignore = self.options, [self.find(name) for name in ignore]
        chosen = {*options.choices(), *ignore}
        labels = {name: why for name, why in self.grid.labels.items() if name not in chosen}
        preparation = fit_preparation(
            self._with_vectors(self.frame),
            ignore=[*ignore, *labels],
            numeric=options.numeric,
            categorical=options.categorical,
            text=options.text,
            text_model=text_model,
            dates=options.dates,
            match_case=options.match_case,
            formats=self.formats,
        )
        columns = (
            unused(column.name, column.format, labels[column.name])
            if column.name in labels
            else column
            for column in preparation.columns
        )
        return Preparation(tuple(columns))

    def frame_for(self, preparation: Preparation) -> pd.DataFrame:
        """The columns that a preparation uses, read in its own formats.

        Unnamed columns are matched by position, to all of the fitted columns or to those that are
        used. A LIBSVM file has zeros in the columns that it does not mention.
        """
        used = [column for column in preparation.used if column.name != VECTORS]
        matrix, vectors = self.grid.vectors, self.vectors
        if matrix is not None and all(column.name.startswith("feature_") for column in used):
            wanted = [int(column.name.removeprefix("feature_")) for column in used]
            values = select_columns(matrix, np.array(wanted, int)).toarray()
            frame = pd.DataFrame(values, self.frame.index, [column.name for column in used])
            vectors = matrix if vectors is None else vectors
        else:
            names = self._match_names(preparation)
            columns = {column.name: self._read_as(names[column.name], column) for column in used}
            frame = pd.DataFrame(columns, self.frame.index)
        if len(used) == len(preparation.used):
            return frame
        if vectors is None:
            raise ValueError(
                f"The model was fitted with vectors. Give them with {option('vectors')}."
            )
        return replace(self, vectors=vectors)._with_vectors(frame)

    def _match_names(self, preparation: Preparation) -> dict[str, str]:
        own = list(self.frame)
        if own == [f"column_{position}" for position in range(1, len(own) + 1)]:
            for columns in (preparation.columns, preparation.used):
                names = [column.name for column in columns if column.name != VECTORS]
                if len(names) == len(own):
                    return dict(zip(names, own, strict=True))
        wanted = (column.name for column in preparation.used if column.name != VECTORS)
        return {name: name if name in self.frame else find_name(name, own) for name in wanted}

    def _read_as(self, name: str, column: Column) -> pd.Series:
        own, saved = self.formats[name], column.format
        if own is saved or saved.kind == "vector":
            return self.frame[name]
        # Where nothing proves the mark and this file's custom differs from the model's, ask.
        marks = {saved.decimal if saved.unit is not None else None, own.decimal} - {None}
        decimal = self.decimal or (marks.pop() if len(marks) == 1 else None)
        missing = (*saved.missing, *(self.options.missing or ()))
        if saved.kind == "number" and column.kind == "number":
            return replace(saved, decimal=decimal, missing=missing).parse(self.cells(name))
        cells = self.cells(name)
        return cells if cells.dtype.kind in "mM" else tidy_cells(cells, missing)

    def _with_vectors(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self.vectors is None:
            return frame
        return pd.concat([frame, as_column(self.vectors, frame.index).rename(VECTORS)], axis=1)
