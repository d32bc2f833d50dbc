"""The one reader of table files: from a file to a grid, to the table in it, and to its values."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from graphfit.core.files import PathLike, extension_of, is_gzipped
from graphfit.core.wording import option
from graphfit.io import extensions
from graphfit.io.tables import delimited, typed_files
from graphfit.io.tables.bounds import Bounds, find_bounds
from graphfit.io.tables.grid import Grid, has_text, scatter
from graphfit.io.tables.table import ReadOptions, Table, data_cells, find_column
from graphfit.io.text_files import naming, read_text
from graphfit.prepare.cells import TEXT, Cells
from graphfit.prepare.formats import ColumnFormat
from graphfit.prepare.inference import CHOICES, FEW_VALUES, infer_formats
from graphfit.prepare.numerals import read_numeral
from graphfit.prepare.reduction import is_wide
from graphfit.prepare.text import listing, tidy, usual_spellings

_LARGEST_WHOLE = 2**53


def read_table(path: PathLike, options: ReadOptions | None = None) -> Table:
    """Read CSV, TSV, ARFF or LIBSVM text (gzipped too), a workbook, Parquet or ``.npy``.

    Parameters
    ----------
    path : path-like
        The extension gives the format. Any other is text, whose separator is worked out, and a
        folder holds the parts of a Parquet table.
    options : ReadOptions, optional
        Settings for a file that is ambiguous.

    Raises
    ------
    ValueError
        If the file is damaged, ambiguous, empty or above a limit on size. A fault in one column's
        cells is raised only when that column is used.
    """
    path, options = Path(path), options or ReadOptions()
    with naming(path):
        grid = _read_grid(path, options)
        if grid.schema is None:
            bounds = find_bounds(grid, options.header, options.all_rows)
        elif grid.n_rows:
            bounds = Bounds(
                None, grid.schema.names, np.arange(grid.n_rows), np.arange(len(grid.columns))
            )
        else:
            raise ValueError("it has no rows of data. Export it again.")
    return _read_values(path, grid, bounds, options)


def with_vectors(table: Table, path: PathLike) -> Table:
    """`table` with a vector for each row, from ``.npy``, a sparse ``.npz`` or another table."""
    path = Path(path)
    matrix: Any
    if extension_of(path) == ".npz":
        with naming(path):
            matrix = _load_sparse(path)
    elif path.suffix.lower() == ".npy":
        with naming(path):
            matrix = typed_files.load_array(path)
    else:
        given = read_table(path)
        preparation = given.fit_preparation()
        matrix = preparation.apply(given.frame_for(preparation))
    if matrix.shape[0] != len(table.frame) or matrix.ndim != 2:
        raise ValueError(
            f"{path} has shape {matrix.shape}, but {table.path} has {len(table.frame):,} rows of "
            "data. Give one row of numbers for each of them, in the same order."
        )
    return replace(table, vectors=matrix)


def _load_sparse(path: Path) -> Any:
    try:
        matrix = sparse.load_npz(path)
    except (ValueError, KeyError, EOFError, BadZipFile) as error:
        raise ValueError(
            "it is not from scipy.sparse.save_npz. Save a dense array as .npy."
        ) from error
    return matrix if is_wide(matrix) else matrix.toarray()


def _read_grid(path: Path, options: ReadOptions) -> Grid:
    extension = extension_of(path)
    if extension in extensions.NOT_TABLES or (
        is_gzipped(path) and extension in extensions.BINARY_TABLES
    ):
        raise ValueError(
            "graphfit does not read tables in this format. Save it as CSV or TSV "
            "(gzipped if you like), xlsx, Parquet or .npy."
        )
    if extension in extensions.PARQUET or path.is_dir():
        return typed_files.read_parquet(path)
    if extension in extensions.WORKBOOKS:
        from graphfit.io.tables.workbooks import read_sheet

        return read_sheet(path, options.sheet)
    if extension == ".npy":
        return typed_files.read_npy(path)
    text = read_text(path, options.encoding)
    if extension == ".arff":
        return typed_files.read_arff(text.content)
    if extension in extensions.LIBSVM or (
        not options.separator and typed_files.is_libsvm(text.content)
    ):
        return typed_files.read_libsvm(text.content)
    return _align_header(delimited.read_grid(text, options.separator))


def _align_header(grid: Grid) -> Grid:
    """Put the names above their columns where R or NumPy wrote the header one cell off."""
    assert grid.widths is not None
    body = 1 + np.flatnonzero(~grid.blank[1:])
    if (
        len(body) < 2
        or np.ptp(grid.widths[body])
        or not (shift := grid.widths[body[0]] - grid.widths[0])
    ):
        return grid
    names, labels = grid.row(0), grid.columns[0].take(body).to_pylist()
    are_labels = len(set(labels)) == len(labels) and (
        labels[0] == "1" or all(label[:1].isalpha() for label in labels)
    )
    if shift == -1 and names[0] == "#":
        names = [*names[1:], ""]
    elif shift == 1 < grid.widths[0] and are_labels and has_text(grid.columns[-1]).any():
        names = ["", *names[:-1]]
    else:
        return grid
    columns = [
        scatter(c, [0], pa.array([n], TEXT)) for c, n in zip(grid.columns, names, strict=True)
    ]
    return replace(grid, columns=columns, widths=np.r_[grid.widths[body[0]], grid.widths[1:]])


def _read_values(path: Path, grid: Grid, bounds: Bounds, options: ReadOptions) -> Table:
    given = bounds.names
    if bounds.header is not None:
        given = [given[0].removeprefix("# ") or "unnamed", *given[1:]]
    names, index = _distinct_names(given), pd.Index(bounds.rows + 1)
    chosen: dict[str, Any] = {
        choice: [find_column(name, names) for name in getattr(options, choice)]
        for choice in CHOICES
    }
    options = replace(options, **chosen)
    columns = {
        name: Cells(data_cells(grid, bounds.rows, position, index, name))
        for name, position in zip(names, bounds.columns, strict=True)
    }
    separator = grid.dialect.separator if grid.dialect else "" if grid.sheet else ","
    formats, decimal = infer_formats(columns, options, separator)
    notes = [*grid.notes, *bounds.notes, *_about_formats(columns, formats)]
    notes += [
        f"a second column {a!r} is called {b!r}"
        for a, b in zip(given, names, strict=True)
        if a and tidy(a) != b
    ]
    values = {}
    for name, cells in columns.items():
        values[name] = _values(cells, formats[name], keep_type=grid.schema is not None)
        is_few = len(cells.texts) <= max(FEW_VALUES, len(index) / 2)
        if (
            formats[name].kind == "category"
            and values[name].dtype == object
            and is_few
            and not options.match_case
        ):
            values[name], note = _in_one_spelling(values[name], cells, formats[name])
            notes += note
    frame = pd.DataFrame(values, index, copy=False)
    vectors = grid.vectors if is_wide(grid.vectors) else None
    return Table(path, frame, formats, grid, bounds, options, tuple(notes), decimal, vectors)


def _values(cells: Cells, format: ColumnFormat, keep_type: bool) -> Any:
    """Numbers if every cell is one or is missing, else tidy text or the file's own type."""
    series = cells.series
    is_text = series.dtype == object or isinstance(series.dtype, pd.StringDtype)
    if format.kind == "number" and (is_text or format.missing or not keep_type):
        with suppress(ValueError):  # it is raised again if the column is used
            numbers, unread = format.read(cells)
            is_whole = (numbers == np.rint(numbers)).all() and np.abs(
                numbers
            ).max() < _LARGEST_WHOLE
            if format.lenient or not unread.any():
                return numbers.astype(np.int64 if is_whole else np.float64)
    if format.kind == "vector" or (not is_text and not format.missing):
        return series
    texts = cells.tidy(format.missing)
    return texts if is_text else series.where(texts.notna())


def _in_one_spelling(
    texts: pd.Series, cells: Cells, format: ColumnFormat
) -> tuple[pd.Series, list[str]]:
    counts = Counter[str]()
    for text, count in zip(cells.texts.to_pylist(), cells.counts.tolist(), strict=True):
        counts[text] += count
    usual = usual_spellings({t: n for t, n in counts.items() if t and t not in format.missing})
    others = {text: spelling for text, spelling in usual.items() if spelling != text}
    if not others:
        return texts, []
    note = f"column {texts.name!r}: {listing(others)} read as {listing(others.values())}"
    return texts.mask(texts.isin(others), texts.map(others)), [note]


def _about_formats(columns: Mapping[str, Cells], formats: Mapping[str, ColumnFormat]) -> list[str]:
    facts: dict[str, list[str]] = {}
    for name, format in formats.items():
        cells = columns[name]
        words = {*cells.among(format.missing), *filter(read_numeral, format.missing)}
        found = [f"{word!r} read as missing" for word in sorted(words)]
        found += [
            f"{word!r} read as a value, unless {option('missing')} names it,"
            for word in format.doubtful
        ]
        if format.decimal == "," and (cells.mark or any("," in s.example for s in cells.shapes)):
            found.append("decimal commas")
        found += [f"dates read {format.date_order}"] * bool(
            format.kind == "date" and format.date_order
        )
        if format.kind == "number":
            numerals = filter(None, (read_numeral(shape.example) for shape in cells.shapes))
            if len(units := {numeral.unit for numeral in numerals} - {""}) > 1:
                found.append(f"{listing(sorted(units))} converted to one unit")
        if format.lenient and (unread := format.read(cells)[1]).any():
            found.append(f"{listing(cells.series[unread].unique().tolist())} read as missing")
        for fact in found:
            facts.setdefault(fact, []).append(name)
    return [f"{fact} in {listing(names)}" for fact, names in facts.items()]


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
