"""The one reader of table files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from graphfit.core.files import PathLike
from graphfit.io.tables import delimited, typed_files
from graphfit.io.tables.layout import Layout, find_layout
from graphfit.io.tables.table import Format, ReadOptions, Table
from graphfit.io.tables.values import read_values
from graphfit.io.text_files import read_text
from graphfit.prepare.text import as_text, tidy

_LIBSVM_EXTENSIONS = (".libsvm", ".svm", ".svmlight")
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".npz", ".zip", ".bz2", ".xz")


def read_table(path: PathLike, options: ReadOptions | None = None) -> Table:
    """Read CSV, TSV or LIBSVM text (gzipped too), xlsx, Parquet or ``.npy``.

    Parameters
    ----------
    path : path-like
        The extension gives the format. Any other is text, whose separator is worked out.
    options : ReadOptions, optional
        Settings for a file that is ambiguous.

    Raises
    ------
    ValueError
        If the file is damaged, ambiguous, empty or above a limit on size.
    """
    path, options = Path(path), options or ReadOptions()
    try:
        return _read(path, options)
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def _read(path: Path, options: ReadOptions) -> Table:
    suffix, inner = path.suffix.lower(), extension(path)
    if inner in _NOT_READ or (suffix == ".gz" and inner in (".xlsx", ".parquet", ".npy")):
        raise ValueError(
            "graphfit does not read tables in this format. Save it as CSV or TSV "
            "(gzipped if you like), xlsx, Parquet, .npy or LIBSVM text."
        )
    if suffix in (".xlsx", ".xlsm"):
        return _read_workbook(path, options)
    if suffix in (".parquet", ".pq"):
        return _from_columns(path, "parquet", typed_files.read_parquet(path), options)
    if suffix == ".npy":
        return _from_columns(path, "npy", typed_files.read_npy(path), options)
    text = read_text(path, options.encoding)
    if inner in _LIBSVM_EXTENSIONS or (
        not options.separator and typed_files.is_libsvm(text.content)
    ):
        return _from_columns(path, "libsvm", typed_files.read_libsvm(text.content), options)
    grid = delimited.read_grid(text, options.separator)
    del text
    layout = find_layout(grid.cells, options.header, options.all_rows)
    notes = delimited.check_widths(grid, layout)
    if grid.dialect.encoding == "windows-1252":
        notes.append("not UTF-8, so read as Windows-1252; --encoding names another")
    table = _from_grid(path, "text", grid.cells, layout, grid.dialect.separator, options)
    return replace(table, dialect=grid.dialect, notes=(*notes, *table.notes))


def extension(path: Path) -> str:
    """The extension in lower case, before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_workbook(path: Path, options: ReadOptions) -> Table:
    from graphfit.io.tables import workbooks  # openpyxl is slow to import

    cells, sheet, notes = workbooks.read_sheet(path, options.sheet)
    texts = cells.map(as_text).astype(delimited.TEXT)
    layout = find_layout(texts, options.header, options.all_rows)
    table = _from_grid(path, "xlsx", cells, layout, None, options)
    return replace(table, sheet=sheet, notes=(*notes, *table.notes))


def _from_grid(
    path: Path,
    format: Format,
    cells: pd.DataFrame,
    layout: Layout,
    separator: str | None,
    options: ReadOptions,
) -> Table:
    given = [""] * len(layout.columns)
    if layout.header is not None:
        given = [as_text(name) for name in cells.iloc[layout.header].iloc[layout.columns]]
        given[0] = given[0].removeprefix("# ") or "unnamed"
    data = cells.iloc[layout.rows, layout.columns].set_axis(layout.rows + 1)
    data = data.set_axis(_distinct_names(given), axis=1)
    values, decimal, notes = read_values(dict(data.items()), separator, options)
    return Table(
        path, format, pd.DataFrame(values), cells, layout, (*layout.notes, *notes), decimal
    )


def _from_columns(path: Path, format: Format, cells: pd.DataFrame, options: ReadOptions) -> Table:
    if 0 in cells.shape:
        raise ValueError(f"it has no {'columns' if len(cells) else 'rows'} of data.")
    layout = Layout(None, np.arange(len(cells)), np.arange(cells.shape[1]))
    frame = cells
    if format == "parquet":
        frame = pd.concat([pa.array(column).to_pandas() for _, column in cells.items()], axis=1)
    elif all(dtype.kind in "biuf" for dtype in cells.dtypes):
        frame = cells.astype(np.float64)  # as floats, none of them is taken for an identifier
    frame = frame.set_axis(layout.rows + 1).set_axis(_distinct_names(cells.columns), axis=1)
    texts = {
        name: column.astype(delimited.TEXT)
        for name, column in frame.items()
        if column.dtype.kind == "O" and pd.api.types.infer_dtype(column) == "string"
    }
    values, _, notes = read_values(texts, None, options)
    for name, column in values.items():
        frame[name] = column
    if options.missing_numbers:
        for name in frame.select_dtypes("number"):
            frame[name] = frame[name].mask(frame[name].isin(options.missing_numbers))
    return Table(path, format, frame, cells, layout, tuple(notes))


def _distinct_names(given: Iterable[str]) -> list[str]:
    names = [tidy(name) or f"column_{position}" for position, name in enumerate(given, 1)]
    taken, seen = set(names), set()
    for position, name in enumerate(names):
        if name in seen:
            names[position] = free_name(f"{name}_{position + 1}", taken)
            taken.add(names[position])
        seen.add(name)
    return names


def free_name(name: str, taken: set[str]) -> str:
    """`name`, or if that is taken, the first of name_2, name_3, ... that is not."""
    candidates = (name if n == 1 else f"{name}_{n}" for n in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
