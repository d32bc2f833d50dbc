"""Excel workbooks."""

import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import openpyxl
import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, Cell, MergedCell, WriteOnlyCell
from openpyxl.worksheet.formula import ArrayFormula

from graphfit.io.tables import limits
from graphfit.prepare.text import find_name

MAX_SHEET_ROWS = 1 << 20
MAX_SHEET_COLUMNS = 1 << 14
_MAX_CELL_CHARACTERS = (1 << 15) - 1
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, SyntaxError, TypeError, IndexError)


@contextmanager
def _open(path: Path, **options: bool) -> Iterator[openpyxl.Workbook]:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(part.file_size for part in archive.infolist())
            if size > limits.MAX_WORKBOOK_BYTES:
                raise ValueError(
                    f"it unpacks to over {limits.MAX_WORKBOOK_BYTES >> 20} MiB, the limit for a "
                    "workbook. Save the sheet as CSV."
                )
            with closing(openpyxl.load_workbook(file, **options)) as workbook:
                yield workbook
        except _DAMAGE as error:
            raise ValueError(
                f"it is damaged, has a password or is not an xlsx workbook ({error}). "
                "Save it again as xlsx or CSV."
            ) from error


def read_sheet(path: Path, name: str | None) -> tuple[pd.DataFrame, str, list[str]]:
    """The cells and the name of a sheet, and notes. By default, the first sheet with a table."""
    with _open(path, read_only=True, data_only=True) as workbook:
        sheets = {sheet.title: sheet for sheet in workbook.worksheets}
        names = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]
        if name is not None:
            names = [find_name(name, list(sheets), "sheet")]
        grids = {}
        for title in names:
            grids[title] = _read_cells(sheets[title])
            if ((grids[title] != "").sum(axis=1) > 1).sum() > 2:
                break
    if not grids:
        raise ValueError("it has no visible sheet. Name one with --sheet.")
    title = max(grids, key=lambda title: (grids[title] != "").to_numpy().sum())
    _refuse_uncalculated(path, title, grids[title])
    notes = [f"sheet {title!r} of {len(sheets)}; --sheet chooses another"] * (len(names) > 1)
    return grids[title], title, notes


def _read_cells(sheet: Any) -> pd.DataFrame:
    sheet.reset_dimensions()  # some programs record the wrong size
    rows: dict[int, list[Any]] = {}
    width = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True)):
        cells = ["" if cell is None else cell for cell in row]
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            rows[number] = cells
            width = max(width, len(cells))
        limits.check_shape(number + 1, width if cells else 0, limits.MAX_WORKBOOK_CELLS)
    every = (rows.get(number, []) for number in range(max(rows, default=-1) + 1))
    return pd.DataFrame([row + [""] * (width - len(row)) for row in every], dtype=object)


def _refuse_uncalculated(path: Path, title: str, cells: pd.DataFrame) -> None:
    """A formula that no spreadsheet has worked out yet would pass for an empty cell."""
    empty = (cells == "").to_numpy()
    if not empty.any():
        return
    with (
        _open(path, read_only=True) as formulas,
        _open(path, read_only=True, data_only=True) as results,
    ):
        sheet = formulas[title]
        sheet.reset_dimensions()
        for row, values in enumerate(sheet.iter_rows(max_row=len(cells), max_col=empty.shape[1])):
            for column, cell in enumerate(values):
                is_formula = cell.data_type == "f" or isinstance(cell.value, ArrayFormula)
                if not (is_formula and empty[row, column]):
                    continue
                # A formula that gives empty text is marked as text, and shows a calculated sheet.
                if results[title].cell(row + 1, column + 1).data_type != "n":
                    return
                raise ValueError(
                    f"the formula in cell {cell.coordinate} has no stored result. Open "
                    "the workbook in a spreadsheet program and save it, so that it is calculated."
                )


def _set(cell: Cell, value: Any) -> Cell:
    if isinstance(value, str):
        if len(value) > _MAX_CELL_CHARACTERS:
            raise ValueError(
                f"The text that starts {value[:20]!r} is too long for a cell of a workbook. "
                "Write CSV or Parquet instead."
            )
        cell.value = ILLEGAL_CHARACTERS_RE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        cell.data_type = "s"  # never a formula or an error, whatever it starts with
    else:
        cell.value = value
    return cell


def write_new(file: BinaryIO, rows: Iterable[Sequence[Any]]) -> None:
    """Write rows of plain Python values as a workbook of one sheet."""
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    try:
        for row in rows:
            sheet.append([None if v == "" else _set(WriteOnlyCell(sheet), v) for v in row])
    finally:
        workbook.save(file)  # also clears away the sheet's temporary file


def write_changed(
    file: BinaryIO, source: Path, title: str, changes: Mapping[tuple[int, int], Any]
) -> None:
    """Write the workbook `source` with some cells, by row and column from 0, of a sheet changed."""
    with _open(source, rich_text=True) as workbook:
        sheet = workbook[title]
        for (row, column), value in changes.items():
            cell = sheet.cell(row + 1, column + 1)
            if isinstance(cell, MergedCell):
                merged = next(area for area in sheet.merged_cells if cell.coordinate in area)
                sheet.unmerge_cells(merged.coord)
            _set(sheet.cell(row + 1, column + 1), None if value == "" else value)
        workbook.save(file)
