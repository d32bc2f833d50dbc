import datetime
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.datavalidation import DataValidation

from graphfit.io.tables import check_table_output, read_table, write_table

ROWS = [["len", "share", "kind"], *([x, x / 20, "ab"[x % 2]] for x in range(2, 8)), [9, None, None]]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    return book


@pytest.fixture
def save(tmp_path):
    """Save a workbook, and rewrite its parts as another program would have written them."""

    def save(book, *rewrites):
        book.save(tmp_path / "plain.xlsx")
        with zipfile.ZipFile(tmp_path / "in.xlsx", "w") as new:
            for name, text in parts(tmp_path / "plain.xlsx").items():
                for part, pattern, replacement in rewrites:
                    text = re.sub(pattern, replacement, text) if part in name else text
                new.writestr(name, text)
        return tmp_path / "in.xlsx"

    return save


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def filled(path, **edits):
    write_table(read_table(path), path.with_name("out.xlsx"), **edits)
    return path.with_name("out.xlsx")


def test_results_lists_and_charts_survive_and_new_cells_take_their_columns_form(book, save):
    sheet = book.active
    sheet["D1"] = "twice"
    for row in range(2, 9):
        sheet[f"D{row}"] = f"=2*A{row}"
    sheet["B2"].number_format = "0%"
    sheet.add_data_validation(DataValidation(type="list", formula1='"a,b"', sqref="C2:C8"))
    chart = BarChart()
    chart.add_data(Reference(sheet, 1, 2, 1, 8))
    sheet.add_chart(chart, "H2")
    source = save(book, (SHEET, r"A(\d)</f><v\s*(/>|></v>)", r"A\1</f><v>1\1</v>"))
    out = filled(source, fill={"kind": ["b"] * 7, "share": [0.5] * 7}, add={"sure": [0.25] * 7})
    assert pd.read_excel(out).iloc[-1].tolist() == [9, 0.5, "b", 18, 0.25]
    assert read_table(out).frame.twice.tolist() == list(range(12, 19))
    before, after = parts(source), parts(out)
    assert {name for name in before if before[name] != after[name]} == {SHEET, "xl/workbook.xml"}
    assert before[SHEET].partition("</sheetData>")[2] == after[SHEET].partition("</sheetData>")[2]
    again = openpyxl.load_workbook(out).active
    assert (again["B8"].number_format, again["D8"].value) == ("0%", "=2*A8")


@pytest.mark.parametrize("result", [r"\1", "</f><v>0</v>"])
def test_formulas_that_were_never_calculated_are_refused(book, save, result):
    book.active["A3"] = "=1+2"
    with pytest.raises(ValueError, match=r"A3 has no stored result\. Open"):
        read_table(save(book, (SHEET, r"(</f><v\s*(/>|></v>))", result)))


def test_filling_the_formula_that_others_share_keeps_theirs(book, save):
    first = '<c r="C2" t="e"><f t="shared" ref="C2:C3" si="0">F(A2)</f><v>#N/A</v></c>'
    second = '<c r="C3" t="str"><f t="shared" si="0"/><v>b</v></c>'
    source = save(book, (SHEET, '<c r="C2".*?</c>', first), (SHEET, '<c r="C3".*?</c>', second))
    sheet = openpyxl.load_workbook(filled(source, fill={"kind": ["a"] * 7})).active
    assert (sheet["C2"].value, sheet["C3"].value) == ("a", "=F(A3)")


def test_each_merged_cell_has_the_value_and_only_empty_ranges_are_split(book, save):
    sheet = book.active
    sheet.insert_rows(1, 2)
    sheet["A1"], sheet["A2"], sheet["C2"], sheet["C9"] = "Trees", "size", "kind", None
    for area in ("A1:C1", "A2:B2", "C2:C3", "C4:C6", "C9:C10"):
        sheet.merge_cells(area)
    frame = read_table(save(book)).frame
    assert list(frame) == ["len", "share", "kind"]
    assert frame.kind.fillna("?").tolist() == list("aaaba??")
    out = filled(save(book), fill={"kind": list("bbbbbab")})
    assert read_table(out).frame.kind.tolist() == list("aaabaab")
    assert len(openpyxl.load_workbook(out).active.merged_cells.ranges) == 4


@pytest.mark.parametrize(
    "rewrites",
    [
        [("styles", r"<fill><patternFill\s*/></fill>", "<fill/>")],
        [(SHEET, r"<(/?)(?=\w)", r"<\1x:"), (SHEET, "xmlns=", "xmlns:x=")],
        [(SHEET, r' r="[A-C]?\d"', "")],
        [(SHEET, r'<dimension ref="[^"]*"', '<dimension ref="A1"')],
    ],
    ids=["empty style", "prefixes", "no addresses", "wrong size"],
)
def test_workbooks_from_other_programs(book, save, rewrites):
    frame = read_table(filled(save(book, *rewrites), fill={"kind": ["b"] * 7})).frame
    assert frame.len.tolist() == [row[0] for row in ROWS[1:]]
    assert frame.kind.tolist() == list("abababb")


def test_coded_characters_and_formula_like_text(book, save, tmp_path):
    book.active["C2"], book.active["C3"] = "one_x000D_two", "=1+1"
    book.active["C3"].data_type = "s"
    table = read_table(save(book))
    assert table.cells("kind").tolist()[:2] == ["one\rtwo", "=1+1"]
    write_table(table, tmp_path / "out.csv", fill={"kind": ["=1+1"] * 7})
    assert (tmp_path / "out.csv").read_text().count(",'=1+1") == 2
    assert read_table(tmp_path / "out.csv").frame.kind.tolist().count("=1+1") == 2


def test_dates_and_durations_are_filled_as_such(book, save):
    for row in range(2, 8):
        book.active[f"B{row}"] = datetime.date(1970, 1, row)
        book.active[f"C{row}"] = datetime.timedelta(hours=10 * row)
    out = filled(save(book), fill={"share": [31.2] * 7, "kind": [25.5] * 7})
    last = [cell.value for cell in openpyxl.load_workbook(out).active[8]]
    assert last == [9, datetime.datetime(1970, 2, 1), datetime.timedelta(hours=25.5)]


def test_a_far_cell_is_refused_before_memory_is_taken(book, save):
    book.active["XFD900000"] = 1
    with pytest.raises(ValueError, match="cells, above the limit"):
        read_table(save(book))


@pytest.mark.parametrize("extension", ["xls", "ods"])
def test_older_and_open_formats(request, tmp_path, extension):
    table = read_table(request.path.with_name(f"merged.{extension}"))
    assert table.frame.kind.fillna("?").tolist() == list("aaabab?")
    assert check_table_output(tmp_path / "out.xlsx", table) == [
        "the output has only this sheet's values"
    ]
    write_table(table, tmp_path / "out.xlsx")
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.xlsx").frame, table.frame)
