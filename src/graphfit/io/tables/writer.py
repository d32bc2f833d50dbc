"""Giving the user's table back, with cells filled in and columns added."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphfit.core.files import PathLike, atomic_write, check_writable, extension_of, is_gzipped
from graphfit.io import extensions
from graphfit.io.tables import xlsx
from graphfit.io.tables.delimited import as_cells, join_rows
from graphfit.io.tables.edits import Edits, decimal_mark, edited_array, plan_edits, typed_array
from graphfit.io.tables.grid import Dialect, scatter, take
from graphfit.io.tables.table import Table
from graphfit.io.text_files import write_text
from graphfit.prepare.cells import TEXT, Cells, as_texts
from graphfit.prepare.formats import ColumnFormat
from graphfit.prepare.reduction import is_wide

_BINARY_OUTPUTS = (*extensions.XLSX, *extensions.PARQUET, ".npy")


def check_table_output(path: PathLike, table: Table | None = None) -> list[str]:
    """Refuse, before any long work, a path that cannot take a table or this `table`.

    Returns notes on what the output will not keep.
    """
    extension = extension_of(path)
    if extension not in extensions.TEXT and (extension not in _BINARY_OUTPUTS or is_gzipped(path)):
        raise ValueError(
            f"Cannot write a table to {path}. End its name with .csv, .tsv or .txt (and .gz if "
            "you like), .xlsx, .parquet or .npy."
        )
    check_writable(path)
    if table is None:
        return []
    source, grid = extension_of(table.path), table.grid
    words = [
        name
        for name, cells in table.frame.items()
        if cells.dtype.kind not in "biuf" and cells.notna().any()
    ]
    if extension == ".npy" and words:
        raise ValueError(f"Cannot write {path}: column {words[0]!r} is not numbers. Write CSV.")
    if extension == ".xlsm" != source:
        raise ValueError(f"Cannot write {path}: the input has no macros. End the name with .xlsx.")
    is_too_large = grid.n_rows >= xlsx.MAX_ROWS or len(grid.columns) >= xlsx.MAX_COLUMNS
    if extension in extensions.XLSX and is_too_large:
        raise ValueError(f"Cannot write {path}: the table does not fit on a sheet. Write CSV.")
    if grid.sheet and not {source, extension} <= set(extensions.XLSX):
        return ["the output has only this sheet's values"]
    if source == ".xlsm" != extension:
        return ["the output has no macros; name it .xlsm to keep them"]
    return ["the output has the labels, but not the sparse features"] * is_wide(grid.vectors)


def write_table(
    table: Table,
    path: PathLike,
    *,
    fill: Mapping[str, Any] | None = None,
    replace: Mapping[str, Any] | None = None,
    add: Mapping[str, Any] | None = None,
    formats: Mapping[str, ColumnFormat] | None = None,
    like: Mapping[str, str] | None = None,
) -> list[str]:
    """Write `table` with cells filled or replaced and columns added, whole or not at all.

    Every other cell, and the order of the rows, stays as it was.

    Parameters
    ----------
    table : Table
    path : path-like
        The extension gives the format. Text keeps the input's separator, decimal mark, encoding
        and line ends.
    fill, replace, add : mapping of str to array-like of shape (n_rows,)
        One value a row, as the column's format parses them. `fill` writes only the missing cells.
        `replace` writes those that differ, with NA for an empty cell, and adds a column that the
        table lacks. `add` appends columns. Numbers are written in full, so round them first.
    formats : mapping of str to ColumnFormat
        The formats of added columns, and of values from a model that was fitted to another table.
    like : mapping of str to str
        For a column in `replace`, another whose spellings, type and rounding its cells get.

    Returns
    -------
    list of str
        The names of the new columns. One in `add` that the table has already gets a suffix, as in
        "cluster_2".
    """
    path, extension = Path(path), extension_of(path)
    check_table_output(path, table)
    edits = plan_edits(table, fill or {}, replace or {}, add or {}, formats or {}, like or {})
    if extension in extensions.TEXT:
        _write_text(path, table, edits)
    elif extension in extensions.XLSX:
        _write_workbook(path, table, edits)
    elif extension == ".npy":
        _write_array(path, table, edits)
    else:
        import pyarrow.parquet as pq

        with atomic_write(path) as file:
            pq.write_table(_as_arrow(table, edits), file)
    return list(edits.added)


def _edited_columns(table: Table, edits: Edits) -> list[pa.Array]:
    """The grid's columns with the new cells."""
    columns = list(table.grid.columns)
    for name, edit in edits.changed.items():
        position = table.position(name)
        if table.grid.schema is not None:
            columns[position] = edited_array(columns[position], edit)
        else:
            cells = as_texts(pd.Series(edit.cells, dtype=object)).fill_null("")
            columns[position] = scatter(columns[position], table.bounds.rows[edit.rows], cells)
    return columns


def _write_text(path: Path, table: Table, edits: Edits) -> None:
    grid, bounds = table.grid, table.bounds
    columns, rows, header = _edited_columns(table, edits), bounds.rows, bounds.header
    if grid.dialect is None:
        columns = [as_cells(column) for column in columns]
    if grid.schema is not None:
        names = as_cells(pa.array(grid.schema.names))
        columns = [pa.concat_arrays([names[j : j + 1], cells]) for j, cells in enumerate(columns)]
        rows, header = rows + 1, 0
    first = bounds.columns[-1] + 1
    width = first + len(edits.added)
    columns += [pa.repeat(pa.scalar("", TEXT), len(columns[0]))] * (width - len(columns))
    for position, (name, values) in enumerate(edits.added.items(), first):
        columns[position] = scatter(columns[position], rows, as_cells(values, decimal_mark(table)))
        if header is not None:
            columns[position] = scatter(columns[position], [header], as_cells(pa.array([name])))
    dialect = _output_dialect(table, extension_of(path))
    if grid.widths is not None:  # titles and notes keep their own number of cells
        widths = np.where(grid.widths >= first, np.maximum(grid.widths, width), grid.widths)
        widths[rows] = np.maximum(widths[rows], width)
        widths[grid.blank & dialect.blank_lines] = 1
        for position in range(widths.min(), len(columns)):
            columns[position] = pc.if_else(widths > position, columns[position], None)
    try:
        write_text(join_rows(columns, dialect), path, dialect.encoding)
    except UnicodeEncodeError as error:
        raise ValueError(
            f"Cannot write {error.object[error.start]!r} in {dialect.encoding}, the encoding of "
            f"{table.path}. Save that file as UTF-8, or write xlsx."
        ) from error


def _output_dialect(table: Table, wanted: str) -> Dialect:
    dialect = table.grid.dialect or Dialect()
    separator = dialect.separator
    if wanted == ".csv" and separator in " \t" and extension_of(table.path) != ".csv":
        separator = ";" if table.decimal == "," else ","
    elif extensions.SEPARATORS.get(wanted) == "\t" or separator == " ":  # which hides empty cells
        separator = "\t"
    return dataclasses.replace(dialect, separator=separator)


def _bare_numbers(table: Table, name: str, texts: pa.Array) -> np.ndarray | None:
    """The numbers in a column of text, unless its cells say more, as 5 kg and 007 do."""
    format = table.formats[name]
    if table.frame[name].dtype.kind not in "if" or format.pattern or format.lenient:
        return None
    cells = Cells(pd.Series(pd.arrays.ArrowStringArray(texts)))
    is_padded = any(re.match(r"0\d", shape.example) for shape in cells.shapes)
    values, unread = dataclasses.replace(format, missing=()).read(cells)
    return None if is_padded or unread.any() else values


def _write_workbook(path: Path, table: Table, edits: Edits) -> None:
    grid, bounds = table.grid, table.bounds
    rows, header = (bounds.rows + 1, 0) if grid.schema is not None else (bounds.rows, bounds.header)
    is_copy = grid.sheet is not None and extension_of(table.path) in extensions.XLSX
    changes: dict[int, dict[int, Any]] = defaultdict(dict)

    def put(position: int, cells: Iterable[tuple[int, Any]]) -> None:
        for row, cell in cells:
            changes[row][position] = cell

    for position, column in enumerate(() if is_copy else _sheet_columns(table, edits)):
        put(position, enumerate(column))
    positions = {name: table.position(name) for name in edits.changed if grid.sheet}
    for name, position in positions.items():
        edit = edits.changed[name]
        put(position, zip(rows[edit.rows].tolist(), edit.cells, strict=True))
    for position, name in enumerate(edits.added, int(bounds.columns[-1]) + 1):
        positions[name], cells = position, _for_sheet(_typed_addition(table, edits, name))
        put(position, zip(rows.tolist(), cells, strict=True))
        put(position, [] if header is None else [(header, name)])
    models = {
        position: (rows[table.frame[model].notna().argmax()], table.position(model))
        for name, position in positions.items()
        if (model := edits.like.get(name, name)) in table.frame
    }
    with atomic_write(path) as file:
        if is_copy and grid.sheet:
            macros = extension_of(path) == ".xlsm"
            xlsx.write_changed(file, table.path, grid.sheet, changes, models=models, macros=macros)
        else:
            xlsx.write_new(file, changes)


def _sheet_columns(table: Table, edits: Edits) -> Iterable[Any]:
    """Every cell for a new sheet, by column. Those of another sheet are not edited yet."""
    grid, rows, columns = table.grid, table.bounds.rows, _edited_columns(table, edits)
    if grid.stored is not None:
        return grid.stored.T
    if grid.schema is not None:
        return ([n, *_for_sheet(c)] for n, c in zip(grid.schema.names, columns, strict=True))
    cells = [column.to_numpy(zero_copy_only=False) for column in columns]
    for name, j in zip(table.frame, table.bounds.columns, strict=True):
        if (numbers := _bare_numbers(table, name, take(columns[j], rows))) is not None:
            cells[j][rows] = np.where(np.isnan(numbers), cells[j][rows], numbers.astype(object))
    return cells


def _for_sheet(values: pa.Array) -> list[Any]:
    if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        # By way of text, a float32 gains no digits.
        texts = as_cells(values)
        values = pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.float64())
    return list(values.to_pylist())


def _as_arrow(table: Table, edits: Edits) -> pa.Table:
    grid, rows, columns = table.grid, table.bounds.rows, _edited_columns(table, edits)
    if grid.schema is not None:
        fields = [
            field.with_type(column.type) for field, column in zip(grid.schema, columns, strict=True)
        ]
        result = pa.table(columns, schema=pa.schema(fields, grid.schema.metadata))
    else:
        texts = {name: take(columns[table.position(name)], rows) for name in table.frame}
        result = pa.table({name: _typed_column(table, name, texts[name], edits) for name in texts})
    for name in edits.added:
        result = result.append_column(name, _typed_addition(table, edits, name))
    return result


def _typed_addition(table: Table, edits: Edits, name: str) -> pa.Array:
    """A new column, as numbers if it imitates a column of text that becomes numbers."""
    values, model = edits.added[name], edits.like.get(name, "")
    if table.grid.dialect is None or model not in table.frame:
        return values
    numbers = _bare_numbers(table, model, values.cast(TEXT))
    return values if numbers is None else pa.array(numbers, from_pandas=True)


def _typed_column(table: Table, name: str, texts: pa.Array, edits: Edits) -> pa.Array:
    """A column of text or of a sheet in one type."""
    if table.grid.stored is not None and table.cells(name).dtype != object:
        cells = table.cells(name).to_numpy(object, na_value=None)
        if name in edits.changed:
            cells[edits.changed[name].rows] = edits.changed[name].cells
        return typed_array(cells)
    numbers = _bare_numbers(table, name, texts)
    if numbers is None:
        return pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.string())
    is_whole = table.frame[name].dtype.kind == "i" and not (numbers % 1).any()
    return pa.array(numbers.astype(np.int64) if is_whole else numbers, from_pandas=True)


def _write_array(path: Path, table: Table, edits: Edits) -> None:
    columns, names = [], [*table.frame, *edits.added]
    for name, cells in zip(names, _as_arrow(table, edits).columns, strict=True):
        format = (
            table.formats[name]
            if cells.type == pa.string() and name in table.frame
            else ColumnFormat()
        )
        values, unread = dataclasses.replace(format, kind="number").read(Cells(cells.to_pandas()))
        if unread.any():
            raise ValueError(f"Cannot write {path}: column {name!r} is not numbers. Write CSV.")
        columns.append(values)
    with atomic_write(path) as file:
        np.save(file, np.column_stack(columns), allow_pickle=False)
