"""Reading a sheet of a workbook, through calamine."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import python_calamine as calamine

from graphfit.core.wording import option
from graphfit.io.tables import xlsx
from graphfit.io.tables.grid import Grid, check_shape
from graphfit.prepare.cells import TEXT
from graphfit.prepare.text import as_text, counted, find_name

MAX_BYTES = 1 << 29
MAX_CELLS = 10_000_000
_DAMAGE = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, SyntaxError)
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
Area = tuple[tuple[int, int], tuple[int, int]]


def read_sheet(path: Path, name: str | None) -> Grid:
    """The cells of a sheet. By default it is the first visible one that holds a table."""
    path.stat()
    try:
        parts = zipfile.ZipFile(path) if zipfile.is_zipfile(path) else None
        try:
            return _read_sheet(path, name, parts)
        finally:
            if parts:
                parts.close()
    except _DAMAGE as error:
        raise ValueError(
            f"it is damaged, has a password or is not a workbook ({error}). "
            "Save it again as xlsx or CSV."
        ) from error


def _read_sheet(path: Path, name: str | None, parts: zipfile.ZipFile | None) -> Grid:
    if parts and sum(part.file_size for part in parts.infolist()) > MAX_BYTES:
        raise ValueError(f"it unpacks to over {MAX_BYTES >> 20} MiB, the limit. Save it as CSV.")
    is_ods = parts is not None and "content.xml" in parts.namelist()
    with path.open("rb") as file, calamine.load_workbook(file) as workbook:
        sheets = [s for s in workbook.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        titles = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        if name is not None:
            titles = [find_name(name, workbook.sheet_names, "sheet")]
        if not titles:
            raise ValueError(f"it has no visible sheet. Name one with {option('sheet')}.")
        found = []
        for title in titles:
            markup = xlsx.sheet_markup(parts, title) if parts else ""
            check_shape(*xlsx.extent(markup), MAX_CELLS)
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=not is_ods)
            check_shape(sheet.total_height, sheet.total_width, MAX_CELLS)
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            found.append((np.array(rows or [[""]], object), sheet, markup))
            if ((found[-1][0] != "").sum(axis=1) > 1).sum() > 2:
                break
    stored, sheet, markup = max(found, key=lambda sheet: (sheet[0] != "").sum())
    if parts and (cell := xlsx.uncalculated(parts, markup)):
        raise ValueError(
            f"the formula in cell {cell} has no stored result. Open the workbook in a spreadsheet "
            "program and save it, so that it is calculated."
        )
    is_error = np.frompyfunc(type, 1, 1)(stored) == np.array(calamine.CellError, object)
    stored[is_error] = [error.value for error in stored[is_error]]
    areas = _merged_in_ods(parts, sheet.name) if parts and is_ods else sheet.merged_cell_ranges
    n_spread = _spread(stored, areas)
    notes = [f"sheet {sheet.name!r} of {len(titles)}; {option('sheet')} chooses another"]
    notes = notes * (len(titles) > 1)
    notes += [f"{counted(n_spread, 'merged range')}: each cell has the value"] * bool(n_spread)
    columns = [pa.array(map(as_text, cells), TEXT, size=len(cells)) for cells in stored.T]
    return Grid(columns, notes, sheet=sheet.name, stored=stored)


def _spread(stored: np.ndarray, areas: list[Area]) -> int:
    """Give each cell of a merged range its value, except in a title or note across its own row."""
    is_alone = (stored != "").sum(axis=1) == 1
    count = 0
    for (top, left), (bottom, right) in areas:
        value = stored[top, left] if top < len(stored) and left < stored.shape[1] else ""
        if value != "" and not (left == 0 < right and is_alone[top]):
            stored[top : bottom + 1, left : right + 1] = value
            count += 1
    return count


def _merged_in_ods(parts: zipfile.ZipFile, title: str) -> list[Area]:
    """calamine does not report these."""
    content = parts.read("content.xml")
    if not re.search(rb'-spanned="', content):
        return []

    def count(element: Any, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    tables = ElementTree.fromstring(content).iter(f"{_ODS}table")
    areas, top = [], 0
    for row in next(t for t in tables if t.get(f"{_ODS}name") == title).iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            areas += [((top, left), (top + height - 1, left + width - 1))] * (height * width > 1)
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
    return areas
