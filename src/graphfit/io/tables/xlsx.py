"""The markup inside an xlsx file.

Libraries that open and save a whole workbook drop what they do not know, and every formula's
result. So cells are written into the sheet's own XML, and all other parts are copied as they are.
"""

import datetime
import io
import math
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from functools import cache
from html import escape, unescape
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

from graphfit.prepare.text import as_text

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1 << 20, 1 << 14, (1 << 15) - 1
# By row and then column, counting from 0.
Changes = Mapping[int, Mapping[int, Any]]

_WORKBOOK, _RELATIONS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_TYPES = "[Content_Types].xml"
_WITH_MACROS = "ms-excel.sheet.macroEnabled.main"
_WITHOUT_MACROS = "openxmlformats-officedocument.spreadsheetml.sheet.main"
_TAG = r"(?:\w+:)?"  # some programs give every element a prefix
_ROW = re.compile(rf"<{_TAG}row\b([^>]*?)(?:/>|>(.*?)</{_TAG}row>)", re.DOTALL)
_CELL = re.compile(rf"<{_TAG}c\b([^>]*?)(?:/>|>(.*?)</{_TAG}c>)", re.DOTALL)
_FORMULA_CELL = re.compile(
    rf"<{_TAG}c\b([^>]*)><{_TAG}f\b([^>]*?)(?:/>|>([^<]*)</{_TAG}f>)(?:<{_TAG}v>([^<]*))?"
)
_MERGED = re.compile(rf'<{_TAG}mergeCell ref="([A-Z]+)(\d+)[^>]*/>')
_ADDRESS = re.compile(r"""\br=["']([A-Z]*)(\d+)""")
_STYLE = re.compile(r"""\bs=["'](\d+)""")
_NEEDS_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_DIGITS = 15
_MOMENTS = {
    datetime.datetime: "yyyy-mm-dd h:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "h:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_MOMENT_TYPES = tuple(_MOMENTS)


@cache
def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


@cache
def _column(letters: str) -> int:
    return 26 * (_column(letters[:-1]) + 1) + ord(letters[-1]) - ord("A") if letters else -1


def _sheet_part(parts: zipfile.ZipFile, title: str) -> str:
    sheets = ElementTree.fromstring(parts.read(_WORKBOOK)).iterfind(".//{*}sheet")
    sheet = {element.get("name"): element for element in sheets}[title]
    key = next(value for name, value in sheet.items() if name.endswith("}id"))
    relations = ElementTree.fromstring(parts.read(_RELATIONS))
    targets = {relation.get("Id"): relation.get("Target", "") for relation in relations}
    return posixpath.normpath(posixpath.join("/xl", targets[key])).lstrip("/")


def sheet_markup(parts: zipfile.ZipFile, title: str) -> str:
    """A sheet's XML, or "" if the archive is another kind of workbook."""
    return parts.read(_sheet_part(parts, title)).decode() if _WORKBOOK in parts.namelist() else ""


def extent(markup: str) -> tuple[int, int]:
    """At least how many rows and columns the values span. calamine takes memory for all of them."""
    end = max(markup.rfind("v></"), markup.rfind("is></"), 0)
    last = _ADDRESS.search(markup, max(markup.rfind(' r="', 0, end), 0), end)
    far = set(re.findall(r' r="([A-Z]{2,3})\d+"[^>/]*>', markup))
    return int(last[2]) if last else 0, max(map(_column, far), default=0) + 1


def uncalculated(parts: zipfile.ZipFile, markup: str) -> str | None:
    """The address of a formula that no spreadsheet program has worked out yet, if there is one."""
    cells = _FORMULA_CELL.findall(markup) if re.search(r"[<:]f[ >/]", markup) else []
    # XlsxWriter stores 0 for every formula, and asks for a calculation.
    results = {result for *_, result in cells}
    only_zeros = results == {"0"} and b"fullCalcOnLoad" in parts.read(_WORKBOOK)
    for attributes, *_, result in cells:
        if only_zeros or not (result or '"str"' in attributes):  # text may really be empty
            return "".join(address.groups()) if (address := _ADDRESS.search(attributes)) else "?"
    return None


def write_new(file: BinaryIO, changes: Changes) -> None:
    """Write a workbook of one sheet."""
    import openpyxl

    workbook, blank = openpyxl.Workbook(), io.BytesIO()
    workbook.active.title = "Sheet1"
    styles = {}
    for kind, form in _MOMENTS.items():
        cell = openpyxl.cell.Cell(workbook.active)
        cell.number_format = form
        styles[kind] = f' s="{cell.style_id}"'
    workbook.save(blank)
    write_changed(file, blank, "Sheet1", changes, styles=styles)


def write_changed(
    file: BinaryIO,
    source: Path | BinaryIO,
    title: str,
    changes: Changes,
    *,
    models: Mapping[int, tuple[int, int]] | None = None,
    styles: Mapping[type, str] | None = None,
    macros: bool = False,
) -> None:
    """Copy the workbook `source` with some cells of one sheet changed.

    A changed cell with no style gets that of the cell that `models` names for its column, or
    else the one that `styles` has for its type.
    """
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(file, "w") as new:
        part, book = _sheet_part(old, title), old.read(_WORKBOOK).decode()
        sheet = _Sheet(old.read(part).decode(), changes, models or {}, styles or {}, book)
        # With no record of the last calculation, formulas that use the new cells are run again.
        edited = {part: sheet.edited(), _WORKBOOK: re.sub(r'calcId="\d+"', 'calcId="0"', book)}
        # The order of calculation may list a formula that was replaced, and is rebuilt anyway.
        dropped = "calcChain" if macros else "calcChain|vbaProject"
        mention = rf'<[^<>]*(?:PartName|Target)="[^"]*(?:{dropped})[^<>]*/>'
        for name in (_TYPES, _RELATIONS):
            edited[name] = re.sub(mention, "", old.read(name).decode())
        if not macros:
            edited[_TYPES] = edited[_TYPES].replace(_WITH_MACROS, _WITHOUT_MACROS)
        for name in old.namelist():
            if not re.search(dropped, name):
                content = edited[name] if name in edited else old.read(name)
                new.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 3)


class _Sheet:
    """A sheet's XML, and the cells to put into it."""

    def __init__(
        self,
        markup: str,
        changes: Changes,
        models: Mapping[int, tuple[int, int]],
        styles: Mapping[type, str],
        book: str,
    ) -> None:
        self.changes, self.type_styles = changes, styles
        is_1904 = re.search(r'date1904="(1|true)', book)
        self.epoch = datetime.datetime(1904, 1, 1) if is_1904 else datetime.datetime(1899, 12, 30)
        markup = re.sub(rf"<({_TAG}sheetData)\s*/>", r"<\1></\1>", markup)
        head, self.tag, rest = re.split(rf"<({_TAG})sheetData\b[^>]*>", markup, maxsplit=1)
        body, _, foot = rest.rpartition(f"</{self.tag}sheetData>")
        self.foot: str = foot
        # The recorded size is optional, and would now be too small.
        self.head = re.sub(rf"<{_TAG}dimension\b[^>]*/>", "", head)
        self.rows = dict(_numbered(_ROW, _unshared(body, changes)))
        self.column_styles = {
            column: _style(self._cells(row).get(j)) for column, (row, j) in models.items()
        }

    def _cells(self, row: int) -> dict[int, re.Match[str]]:
        return dict(_numbered(_CELL, self.rows[row][2] or "")) if row in self.rows else {}

    def edited(self) -> str:
        """The whole sheet. A merged range is split if it gets new cells, so that they show."""
        numbers = sorted({*self.rows, *self.changes})
        rows = "".join(self._row(n) if n in self.changes else self.rows[n][0] for n in numbers)
        foot = _MERGED.sub(
            lambda area: "" if _is_changed(area, self.changes) else area[0], self.foot
        )
        foot = re.sub(rf"<({_TAG}mergeCells) [^>/]*>", r"<\1>", foot)  # its count is optional
        foot = re.sub(rf"<({_TAG}mergeCells)>\s*</\1>", "", foot)
        return f"{self.head}<{self.tag}sheetData>{rows}</{self.tag}sheetData>{foot}"

    def _row(self, row: int) -> str:
        old = self._cells(row)
        cells = {column: cell[0] for column, cell in old.items()}
        for column, value in self.changes[row].items():
            style, model = _style(old.get(column)), self.column_styles.get(column, "")
            if isinstance(value, _MOMENT_TYPES) and getattr(value, "tzinfo", None) is None:
                style, value = self._moment(value, model)
            cells[column] = self._cell(f"{_letters(column)}{row + 1}", style or model, value)
        attributes = self.rows[row][1] if row in self.rows else ""
        attributes = re.sub(r"""\s(?:r|spans)=["'][^"']*["']""", "", attributes)
        content = "".join(cells[column] for column in sorted(cells))
        return f'<{self.tag}row r="{row + 1}"{attributes}>{content}</{self.tag}row>'

    def _moment(self, value: Any, model: str) -> tuple[str, Any]:
        """A date is a number with a date's style. With no such style at hand, it becomes text."""
        from openpyxl.utils.datetime import to_excel

        styles = (style for kind, style in self.type_styles.items() if isinstance(value, kind))
        style = model or next(styles, "")
        return style, to_excel(value, self.epoch) if style else value

    def _cell(self, address: str, style: str, value: Any) -> str:
        tag = self.tag
        if value is None or value == "":
            return f'<{tag}c r="{address}"{style}/>'
        if isinstance(value, bool):
            return f'<{tag}c r="{address}"{style} t="b"><{tag}v>{value:d}</{tag}v></{tag}c>'
        limit = math.inf if isinstance(value, float) else 10**_DIGITS
        if isinstance(value, int | float) and abs(value) < limit:
            return f'<{tag}c r="{address}"{style}><{tag}v>{value}</{tag}v></{tag}c>'
        text = as_text(value)
        if len(text) > MAX_CHARACTERS:
            raise ValueError(
                f"The text for cell {address} is too long for a workbook. Write CSV or Parquet."
            )
        text = escape(_NEEDS_CODE.sub(lambda match: f"_x{ord(match[0]):04X}_", text), quote=False)
        inline = f'<{tag}is><{tag}t xml:space="preserve">{text}</{tag}t></{tag}is>'
        return f'<{tag}c r="{address}"{style} t="inlineStr">{inline}</{tag}c>'


def _is_changed(address: re.Match[str], changes: Changes) -> bool:
    return _column(address[1]) in changes.get(int(address[2]) - 1, ())


def _numbered(pattern: re.Pattern[str], markup: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Rows or cells with their positions. One with no address follows the one before it."""
    position = -1
    for element in pattern.finditer(markup):
        position += 1
        if address := _ADDRESS.search(element[1]):
            position = _column(address[1]) if address[1] else int(address[2]) - 1
        yield position, element


def _style(cell: re.Match[str] | None) -> str:
    style = cell and _STYLE.search(cell[1])
    return f' s="{style[1]}"' if style and style[1] != "0" else ""


def _unshared(body: str, changes: Changes) -> str:
    """Spell out each formula that is stored as a copy of one in a cell that will be replaced."""
    if 't="shared"' not in body:
        return body
    from openpyxl.formula.translate import Translator

    originals: dict[str, Translator] = {}

    def spell_out(cell: re.Match[str]) -> str:
        address, group = _ADDRESS.search(cell[1]), re.search(r'si="(\d+)"', cell[2])
        if not address or not group:
            return cell[0]
        if cell[3] and _is_changed(address, changes):
            originals[group[1]] = Translator("=" + unescape(cell[3]), address[1] + address[2])
        if cell[3] or group[1] not in originals:
            return cell[0]
        formula = escape(originals[group[1]].translate_formula(address[1] + address[2])[1:], False)
        return re.sub(
            rf"<({_TAG}f)\b[^>]*?(?:/>|></\1>)", lambda f: f"<{f[1]}>{formula}</{f[1]}>", cell[0]
        )

    return _FORMULA_CELL.sub(spell_out, body)
