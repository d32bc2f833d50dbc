"""Giving the user's table back, with cells filled in and columns added."""

import datetime
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from graphfit.core.files import PathLike, atomic_write, check_writable
from graphfit.io.tables import delimited
from graphfit.io.tables.reader import extension, free_name
from graphfit.io.tables.table import Dialect, Table
from graphfit.prepare.text import as_text

_TEXT_EXTENSIONS = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data")
_BINARY_EXTENSIONS = (".xlsx", ".parquet", ".npy")
_CELLS_PER_CHUNK = 1 << 20
_SPREADSHEET_DIGITS = 15
_BARE_NUMBER = re.compile(r"[-+\d\s.,']+(?:[eE][-+]?\d+\s*)?")


def check_table_output(path: PathLike) -> None:
    """Refuse a path that `write_table` cannot write, before any long work is done for it."""
    path = Path(path)
    if extension(path) not in _TEXT_EXTENSIONS and path.suffix.lower() not in _BINARY_EXTENSIONS:
        raise ValueError(
            f"Cannot write a table to {path}. End its name with .csv, .tsv or .txt (and .gz if "
            "you like), .xlsx, .parquet or .npy."
        )
    check_writable(path)


def write_table(
    table: Table,
    path: PathLike,
    *,
    fill: Mapping[str, Any] | None = None,
    add: Mapping[str, Any] | None = None,
) -> list[str]:
    """Write `table` with its missing cells filled and columns added, whole or not at all.

    Every other cell, and the order of the rows, stays as it was.

    Parameters
    ----------
    table : Table
    path : path-like
        The extension gives the format. Text keeps the input's separator, decimal mark, encoding
        and line ends.
    fill : mapping of str to array-like of shape (n_rows,)
        For a column of ``table.frame``, one value a row, of which only those at its missing cells
        are written. A value that the column already has is spelled as it is there.
    add : mapping of str to array-like of shape (n_rows,)
        New columns, to go after the last. Numbers are written in full, so round them first.

    Returns
    -------
    list of str
        The names of the new columns. A name that the table already has gets a suffix, as in
        "cluster_2".
    """
    path = Path(path)
    check_table_output(path)
    filled = {name: _fillings(table, name, values) for name, values in (fill or {}).items()}
    added: dict[str, pd.Series] = {}
    for name, values in (add or {}).items():
        added[free_name(name, {*table.frame.columns, *added})] = _by_row(table, values)
    suffix = path.suffix.lower()
    with atomic_write(path) as file:
        if suffix == ".parquet":
            pq.write_table(_as_arrow(table, filled, added), file)
        elif suffix == ".npy":
            np.save(file, _as_array(table, filled, added), allow_pickle=False)
        elif suffix == ".xlsx":
            _write_workbook(file, table, filled, added)
        else:
            _write_text(file, path, table, filled, added)
    return list(added)


Columns = Mapping[str, pd.Series]


def _by_row(table: Table, values: Any) -> pd.Series:
    """One value a data row, indexed by the row's position among the file's cells."""
    return pd.Series(np.asarray(values), table.layout.rows)


def _fillings(table: Table, name: str, values: Any) -> pd.Series:
    return _by_row(table, values)[table.frame[name].isna().to_numpy()].dropna()


def _position(table: Table, name: str) -> int:
    return int(table.layout.columns[table.frame.columns.get_loc(name)])


def _as_spelled(table: Table, name: str, values: pd.Series) -> dict[int, Any]:
    """The cells to write for `values`: the commonest spelling of each that the column has."""
    known = table.frame[name].notna().to_numpy()
    cells = table.cells.iloc[table.layout.rows[known], _position(table, name)]
    pairs = pd.Series(zip(table.frame[name][known].tolist(), cells.tolist(), strict=True))
    spellings = dict(pairs.value_counts(sort=False).sort_values(kind="stable").index)
    return {row: spellings.get(v, v) for row, v in zip(values.index, values.tolist(), strict=True)}


def _changes(table: Table, filled: Columns, added: Columns) -> dict[int, dict[int, Any]]:
    """The new cells, by column and then row."""
    changes = {_position(table, name): _as_spelled(table, name, v) for name, v in filled.items()}
    for position, (name, values) in enumerate(added.items(), _first_free_column(table)):
        changes[position] = dict(zip(values.index, values.tolist(), strict=True))
        if table.layout.header is not None:
            changes[position][table.layout.header] = name
    return changes


def _first_free_column(table: Table) -> int:
    return int(table.layout.columns[-1]) + 1


def _rows(table: Table, filled: Columns, added: Columns) -> Iterator[list[Any]]:
    """Every row of the output as Python values, with "" for an empty cell."""
    changes = _changes(table, filled, added)
    width = _first_free_column(table) + len(added)
    in_table = np.isin(np.arange(len(table.cells)), table.layout.rows)
    if table.layout.header is not None:
        in_table[table.layout.header] = True
    if table.format not in ("text", "xlsx"):
        yield [*table.cells.columns, *added]
    step = max(1, _CELLS_PER_CHUNK // table.cells.shape[1])
    for start in range(0, len(table.cells), step):
        chunk = table.cells.iloc[start : start + step]
        # Iterating over an array keeps float32 values, which print without added digits.
        columns = [c.to_numpy() if c.dtype == np.float32 else c.tolist() for _, c in chunk.items()]
        for number, cells in enumerate(zip(*columns, strict=True), start):
            row = [*cells, *[""] * (width - len(cells))]
            for position, values in changes.items():
                row[position] = values.get(number, row[position])
            row = ["" if _is_absent(cell) else cell for cell in row]
            while len(row) > width * in_table[number] and row[-1] == "":
                row.pop()
            yield row


def _is_absent(cell: Any) -> bool:
    return cell is None or cell is pd.NA or cell is pd.NaT or cell != cell


def _write_text(file: BinaryIO, path: Path, table: Table, filled: Columns, added: Columns) -> None:
    dialect = _output_dialect(table, extension(path))
    decimal = table.decimal if table.format == "text" else "."

    def spell(cell: Any) -> str:
        if isinstance(cell, str):
            return cell
        if isinstance(cell, float | np.floating):
            return as_text(cell).replace(".", decimal)
        return str(cell).removesuffix(" 00:00:00")

    rows = ([spell(cell) for cell in row] for row in _rows(table, filled, added))
    if table.format == "text" and table.cells.iloc[0, 0].startswith("sep="):
        next(rows)
        rows = (row for part in ([["sep=", ""]], rows) for row in part)
    try:
        delimited.write_rows(file, rows, dialect, packed=path.suffix.lower() == ".gz")
    except UnicodeEncodeError as error:
        raise ValueError(
            f"Cannot write {error.object[error.start]!r} in {dialect.encoding}, the encoding of "
            f"{table.path}. Save that file as UTF-8, or write xlsx."
        ) from error


def _output_dialect(table: Table, wanted: str) -> Dialect:
    separator = table.dialect.separator
    if wanted == ".csv" and separator in " \t" and extension(table.path) != ".csv":
        separator = ";" if table.decimal == "," else ","
    elif wanted in (".tsv", ".tab") or separator == " ":  # spaces cannot show an empty cell
        separator = "\t"
    return replace(table.dialect, separator=separator)


def _write_workbook(file: BinaryIO, table: Table, filled: Columns, added: Columns) -> None:
    from graphfit.io.tables import workbooks  # openpyxl is slow to import

    n_rows = len(table.cells) + (table.format not in ("text", "xlsx"))
    n_columns = _first_free_column(table) + len(added)
    if n_rows > workbooks.MAX_SHEET_ROWS or n_columns > workbooks.MAX_SHEET_COLUMNS:
        raise ValueError(
            f"{n_rows:,} rows of {n_columns:,} columns do not fit on a sheet. Write CSV or Parquet."
        )
    if table.sheet is not None:
        changes = {
            (row, column): _for_sheet(value)
            for column, values in _changes(table, filled, added).items()
            for row, value in values.items()
        }
        workbooks.write_changed(file, table.path, table.sheet, changes)
        return
    rows = _rows(table, filled, added)
    if table.format == "text":
        rows = _with_numbers(table, filled, rows)
    workbooks.write_new(file, ([_for_sheet(cell) for cell in row] for row in rows))


def _with_numbers(table: Table, filled: Columns, rows: Iterator[list[Any]]) -> Iterator[list[Any]]:
    """Rows of text with the numbers as they were read, except those that would lose a unit."""
    frame = table.frame.set_axis(table.layout.rows).select_dtypes("number")
    frame = frame.fillna({name: pd.to_numeric(filled[name]) for name in filled if name in frame})
    positions = [_position(table, name) for name in frame]
    numbers = frame.reindex(range(len(table.cells))).to_numpy(np.float64)
    for row, values in zip(rows, numbers, strict=True):
        for position, value in zip(positions, values.tolist(), strict=True):
            if math.isfinite(value) and _BARE_NUMBER.fullmatch(str(row[position])):
                row[position] = value
        yield row


def _for_sheet(cell: Any) -> Any:
    """A value that a sheet holds exactly, or else its text."""
    if _is_absent(cell):
        return ""
    if isinstance(cell, np.floating):
        cell = float(str(cell))
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else str(cell)
    if isinstance(cell, int):
        return cell if abs(cell) < 10**_SPREADSHEET_DIGITS else str(cell)
    is_moment = isinstance(cell, datetime.date | datetime.time | datetime.timedelta)
    return cell if is_moment and getattr(cell, "tzinfo", None) is None else str(cell)


def _as_arrow(table: Table, filled: Columns, added: Columns) -> pa.Table:
    columns = []
    for name, position in zip(table.frame.columns, table.layout.columns, strict=True):
        cells = table.cells.iloc[table.layout.rows, position]
        values = table.frame[name].set_axis(table.layout.rows)
        if table.format in ("text", "xlsx"):
            is_numeric = values.dtype.kind in "if"
            cells = values if is_numeric else _one_type(cells.where(cells != "", None))
        if name in filled:
            new = filled[name].to_dict()
            if cells is not values:
                new = _as_spelled(table, name, filled[name])
            columns.append(_filled_array(cells, new))
        else:
            columns.append(pa.array(cells))
    names = table.cells.columns if table.format == "parquet" else table.frame.columns
    return pa.table([*columns, *map(pa.array, added.values())], names=[*names, *added])


def _one_type(cells: pd.Series) -> pd.Series:
    mixed = cells.dtype == object and cells.dropna().map(type).nunique() > 1
    return cells.map(as_text, na_action="ignore") if mixed else cells


def _filled_array(cells: pd.Series, new: Mapping[int, Any]) -> pa.Array:
    values = [new.get(row, cell) for row, cell in zip(cells.index, cells.tolist(), strict=True)]
    values = [None if _is_absent(value) else value for value in values]
    array = pa.array(
        _one_type(pd.Series(values, dtype=object))
        if any(isinstance(v, str) for v in values)
        else values
    )
    try:
        return array.cast(pa.array(cells).type)
    except pa.ArrowException:  # fractions in a column of whole numbers
        return array


def _as_array(table: Table, filled: Columns, added: Columns) -> np.ndarray:
    frame = table.frame.set_axis(table.layout.rows)
    columns = dict(frame.items()) | dict(added)
    for name, values in filled.items():
        columns[name] = values.reindex(frame.index).where(frame[name].isna(), frame[name])
    for name, cells in columns.items():
        if cells.infer_objects().dtype.kind not in "biuf":
            raise ValueError(
                f"Column {name!r} is not numbers, which .npy needs. Write CSV instead."
            )
    return np.column_stack([cells.to_numpy(np.float64) for cells in columns.values()])
