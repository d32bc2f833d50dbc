"""The markup inside an xlsx file.

Libraries that open and save a whole workbook drop what they do not know, and every formula's
result. So cells are written into the sheet's own XML, and all other parts are copied as they are.
"""

import datetime
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

from graphfit.prepare.text import as_text

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1 << 20, 1 << 14, (1 << 15) - 1
# By row and then column, counting from 0.
Changes = Mapping[int, Mapping[int, Any]]

_WORKBOOK, _RELATIONS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_TAG = r"(?:\w+:)?"  # some programs give every element a prefix
_ROW = re.compile(rf"<{_TAG}row\b([^>]*?)(?:/>|>(.*?)</{_TAG}row>)", re.DOTALL)
_CELL = re.compile(rf"<{_TAG}c\b([^>]*?)(?:/>|>(.*?)</{_TAG}c>)", re.DOTALL)
_FORMULA_CELL = re.compile(
    rf"<{_TAG}c\b([^>]*)><{_TAG}f\b([^>]*?)(?:/>|>([^<]*)</{_TAG}f>)(?:<{_TAG}v>([^<]*))?"
)
_ADDRESS = re.compile(r"""\br=["']([A-Z]*)(\d+)""")
_STYLE = re.compile(r"""\bs=["'](\d+)""")
_NEEDS_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_DIGITS = 15
_MOMENTS = (datetime.datetime, datetime.date, datetime.time, datetime.timedelta)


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
    targets = {
        e.get("Id"): e.get("Target", "") for e in ElementTree.fromstring(parts.read(_RELATIONS))
    }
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
    only_zeros = {result for *_, result in cells} == {"0"} and b"fullCalcOnLoad" in parts.read(
        _WORKBOOK
    )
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
    for kind, form in zip(
        _MOMENTS, ("yyyy-mm-dd h:mm:ss", "yyyy-mm-dd", "h:mm:ss", "[h]:mm:ss"), strict=True
    ):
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
        dropped = "calcChain" if macros else "calcChain|vbaProject"
        for name in ("[Content_Types].xml", _RELATIONS):
            edited[name] = re.sub(
                rf'<[^<>]*(?:PartName|Target)="[^"]*(?:{dropped})[^<>]*/>',
                "",
                old.read(name).decode(),
            )
        if not macros:
            plain = "openxmlformats-officedocument.spreadsheetml.sheet.main"
            edited["[Content_Types].xml"] = edited["[Content_Types].xml"].replace(
                "ms-excel.sheet.macroEnabled.main", plain
            )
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
        self.epoch = datetime.datetime(
            *(1904, 1, 1) if re.search(r'date1904="(1|true)', book) else (1899, 12, 30)
        )
        data = re.search(rf"<({_TAG})sheetData\b[^>]*?(/?)>", markup)
        assert data is not None
        self.tag = data[1]
        body, _, self.foot = (
            ("", "", markup[data.end() :])
            if data[2]
            else markup[data.end() :].rpartition(f"</{self.tag}sheetData>")
        )
        # The recorded size is optional, and would now be too small.
        self.head = re.sub(rf"<{_TAG}dimension\b[^>]*/>", "", markup[: data.start()])
        self.rows = dict(
            _numbered(_ROW, _unshared(body, changes), lambda address: int(address[2]) - 1)
        )
        self.column_styles = {
            column: _style(self._cells(row).get(j)) for column, (row, j) in models.items()
        }

    def _cells(self, row: int) -> dict[int, re.Match[str]]:
        content = self.rows[row][2] if row in self.rows else ""
        return dict(_numbered(_CELL, content or "", lambda address: _column(address[1])))

    def edited(self) -> str:
        rows = (
            self._row(row) if row in self.changes else self.rows[row][0]
            for row in sorted({*self.rows, *self.changes})
        )
        foot = re.sub(
            rf'<{_TAG}mergeCell ref="([A-Z]+)(\d+)[^>]*/>', self._unless_changed, self.foot
        )
        foot = re.sub(
            rf"<({_TAG}mergeCells)\b[^>]*>(\s*</\1>)?",
            lambda m: "" if m[2] or m[0].endswith("/>") else f"<{m[1]}>",
            foot,
        )
        return f"{self.head}<{self.tag}sheetData>{''.join(rows)}</{self.tag}sheetData>{foot}"

    def _unless_changed(self, merged: re.Match[str]) -> str:
        return "" if _column(merged[1]) in self.changes.get(int(merged[2]) - 1, ()) else merged[0]

    def _row(self, row: int) -> str:
        old = self._cells(row)
        cells = {column: cell[0] for column, cell in old.items()}
        for column, value in self.changes[row].items():
            style = _style(old.get(column)) or self.column_styles.get(column)
            cells[column] = self._cell(f"{_letters(column)}{row + 1}", style or "", value)
        kept = (
            re.sub(r"""\s(?:r|spans)=["'][^"']*["']""", "", self.rows[row][1])
            if row in self.rows
            else ""
        )
        content = "".join(cells[column] for column in sorted(cells))
        return f'<{self.tag}row r="{row + 1}"{kept}>{content}</{self.tag}row>'

    def _cell(self, address: str, style: str, value: Any) -> str:
        tag, kind = self.tag, ""
        if isinstance(value, _MOMENTS) and getattr(value, "tzinfo", None) is None:
            from openpyxl.utils.datetime import to_excel

            style = style or next(
                (s for t, s in self.type_styles.items() if isinstance(value, t)), ""
            )
            value = to_excel(value, self.epoch) if style else value
        if value is None or value == "":
            return f'<{tag}c r="{address}"{style}/>'
        if isinstance(value, bool):
            kind, value = ' t="b"', int(value)
        if (isinstance(value, float) and value - value == 0) or (
            isinstance(value, int) and abs(value) < 10**_DIGITS
        ):
            return f'<{tag}c r="{address}"{style}{kind}><{tag}v>{value}</{tag}v></{tag}c>'
        text = as_text(value)
        if len(text) > MAX_CHARACTERS:
            raise ValueError(
                f"The text for cell {address} is too long for a workbook. Write CSV or Parquet."
            )
        text = escape(_NEEDS_CODE.sub(lambda match: f"_x{ord(match[0]):04X}_", text), quote=False)
        inline = f'<{tag}is><{tag}t xml:space="preserve">{text}</{tag}t></{tag}is>'
        return f'<{tag}c r="{address}"{style} t="inlineStr">{inline}</{tag}c>'


def _numbered(
    pattern: re.Pattern[str], markup: str, place: Any
) -> Iterator[tuple[int, re.Match[str]]]:
    """Rows or cells with their positions. One with no address follows the one before it."""
    position = -1
    for element in pattern.finditer(markup):
        address = _ADDRESS.search(element[1])
        position = place(address) if address else position + 1
        yield position, element


def _style(cell: re.Match[str] | None) -> str:
    style = cell and _STYLE.search(cell[1])
    return f' s="{style[1]}"' if style and style[1] != "0" else ""


def _unshared(body: str, changes: Changes) -> str:
    """Spell out each formula that is stored as a copy of one in a cell that will be replaced."""
    if 't="shared"' not in body:
        return body
    from html import unescape

    from openpyxl.formula.translate import Translator

    originals: dict[str, Translator] = {}

    def spell_out(cell: re.Match[str]) -> str:
        address, group = _ADDRESS.search(cell[1]), re.search(r'si="(\d+)"', cell[2])
        if not address or not group:
            return cell[0]
        if cell[3] and _column(address[1]) in changes.get(int(address[2]) - 1, ()):
            originals[group[1]] = Translator("=" + unescape(cell[3]), address[1] + address[2])
        if cell[3] or group[1] not in originals:
            return cell[0]
        formula = escape(originals[group[1]].translate_formula(address[1] + address[2])[1:], False)
        return re.sub(
            rf"<({_TAG}f)\b[^>]*?(?:/>|></\1>)", lambda f: f"<{f[1]}>{formula}</{f[1]}>", cell[0]
        )

    return _FORMULA_CELL.sub(spell_out, body)
