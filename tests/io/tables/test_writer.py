import csv
import gzip
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphfit.io.tables import ReadOptions, read_table, write_table
from graphfit.prepare.inference import infer_format

GERMAN = "Umfrage\r\n\r\ncode;größe;art\r\n007;1,50;Rot\r\n012;1.200,5;NA\r\n013; 3 ;=1+1\r\n"


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_bytes(GERMAN.encode("cp1252"))
    return read_table(tmp_path / "in.csv")


def sheet_rows(path, title=None):
    workbook = openpyxl.load_workbook(path)
    return list((workbook[title] if title else workbook.active).iter_rows())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_unchanged_table_is_written_byte_for_byte(tmp_path, encoding):
    (tmp_path / "in.csv").write_bytes(GERMAN.encode(encoding))
    write_table(read_table(tmp_path / "in.csv"), tmp_path / "out.csv.gz")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == GERMAN.encode(encoding)


def test_only_missing_cells_are_filled_and_new_numbers_take_the_decimal_mark(table, tmp_path):
    names = write_table(
        table, tmp_path / "out.csv", fill={"art": ["x", "Rot", "x"]}, add={"art": [0.5, 1, 0.25]}
    )
    assert names == ["art_2"]
    assert (tmp_path / "out.csv").read_bytes().decode("cp1252") == (
        "Umfrage\r\n\r\ncode;größe;art;art_2\r\n"
        "007;1,50;Rot;0,5\r\n012;1.200,5;Rot;1\r\n013; 3 ;=1+1;0,25\r\n"
    )


def test_in_xlsx_text_stays_text_and_numbers_are_numbers(table, tmp_path):
    write_table(table, tmp_path / "out.xlsx", add={"=new": ["=A1", "#N/A", "+1"]})
    rows = sheet_rows(tmp_path / "out.xlsx")[2:]
    assert [[cell.value for cell in row] for row in rows] == [
        ["code", "größe", "art", "=new"],
        ["007", 1.5, "Rot", "=A1"],
        ["012", 1200.5, "NA", "#N/A"],
        ["013", 3, "=1+1", "+1"],
    ]
    assert {cell.data_type for row in rows for cell in row} == {"s", "n"}


def test_each_column_keeps_its_own_decimal_mark_in_xlsx(tmp_path):
    (tmp_path / "in.csv").write_text("a;b;c\n1,5;2,5;1.234\n2,5;0,5;0.5\n3,5;1,5;0.25\n")
    write_table(read_table(tmp_path / "in.csv"), tmp_path / "out.xlsx")
    assert [cell.value for cell in sheet_rows(tmp_path / "out.xlsx")[1]] == [1.5, 2.5, 1.234]


def test_a_workbook_keeps_its_other_sheets_and_formats(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["x", "label"], [7, "a"], [2, None], [3, "b"]]:
        workbook.active.append(row)
    workbook.active["A2"].number_format = "000"
    workbook.create_sheet("Notes").append(["=SUM(Sheet!A2:A4)"])
    workbook.save(tmp_path / "in.xlsx")
    write_table(read_table(tmp_path / "in.xlsx"), tmp_path / "out.xlsx", fill={"label": ["=b"] * 3})
    rows = sheet_rows(tmp_path / "out.xlsx")
    assert [(row[1].value, row[1].data_type) for row in rows[1:3]] == [("a", "s"), ("=b", "s")]
    assert rows[1][0].number_format == "000"
    assert sheet_rows(tmp_path / "out.xlsx", "Notes")[0][0].value == "=SUM(Sheet!A2:A4)"


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame(
        {
            "big": [2**62 + 1, 5, 7],
            "when": pd.date_range("2024", periods=3, tz="UTC"),
            "label": pd.Categorical(["a", None, "b"]),
        }
    )
    frame.to_parquet(tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet")
    write_table(table, tmp_path / "out.parquet", fill={"label": ["b"] * 3})
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.fillna("b"))


def test_an_array_is_filled_and_extended(tmp_path):
    np.save(tmp_path / "in.npy", [[1, np.nan], [2, 5]])
    table = read_table(tmp_path / "in.npy")
    write_table(table, tmp_path / "out.npy", fill={"column_2": [3, 3]}, add={"part": [0, 1]})
    assert np.load(tmp_path / "out.npy").tolist() == [[1, 3, 0], [2, 5, 1]]


@pytest.mark.parametrize(
    ("name", "message"), [("out.csv", "in windows-1252"), ("out.npy", "not numbers")]
)
def test_a_failed_write_leaves_the_old_file_whole(table, tmp_path, name, message):
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=message):
        write_table(table, tmp_path / name, add={"city": ["a", "b", "東京"]})
    assert (tmp_path / name).read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", name}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text('ab01.,;"\n\r\t =é', max_size=6), min_size=1, max_size=5))
def test_any_cell_comes_back_as_it_was(tmp_path_factory, cells):
    folder = tmp_path_factory.mktemp("cells")
    rows = [["x", "text"], *([str(i), cell] for i, cell in enumerate(cells))]
    with (folder / "in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    options = ReadOptions(separator=",", decimal=".", header=1, all_rows=True)
    write_table(read_table(folder / "in.csv", options), folder / "out.csv")
    with (folder / "out.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == rows


def test_parquet_keeps_its_index_ordered_categories_decimals_and_whole_numbers(tmp_path):
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical(["low", None, "high"], ["low", "mid", "high"], ordered=True),
            "price": [Decimal("1.50"), None, Decimal("12.25")],
            "count": pd.array([2**62 + 1, None, 3]),
            "ok": pd.array([True, None, False]),
        },
        pd.Index([30, 10, 20], name="key"),
    )
    frame.to_parquet(tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet")
    fill = {"grade": "high", "price": 3.14159, "count": 6.7, "ok": table.frame.ok.iloc[0]}
    write_table(table, tmp_path / "out.parquet", fill={n: [v] * 3 for n, v in fill.items()})
    frame.loc[10] = ["high", Decimal("3.14"), 7, True]
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame)


def test_replacing_rewrites_only_the_cells_that_differ(table, tmp_path):
    new = {"größe": [1.5, np.nan, 4.5], "mehr": [None, 2.5, 1]}
    assert write_table(table, tmp_path / "out.csv", replace=new) == ["mehr"]
    assert (tmp_path / "out.csv").read_text("cp1252").splitlines()[3:] == [
        "007;1,50;Rot;",
        "012;;NA;2,5",
        "013;4,5;=1+1;1",
    ]


def test_a_models_answers_are_written_in_its_unit_and_the_files_decimal_mark(table, tmp_path):
    format = infer_format(pd.Series(["1,200.5 kg", "2 kg"]))
    write_table(table, tmp_path / "out.csv", add={"m": [1.5, 2, 3000]}, formats={"m": format})
    assert read_table(tmp_path / "out.csv").cells("m").tolist() == ["1,5 kg", "2 kg", "3000 kg"]


def test_replacing_a_date_leaves_the_spelling_of_the_others(tmp_path):
    (tmp_path / "in.csv").write_text("x,day\n1,1/31/1970\n2,2/1/1970\n")
    write_table(read_table(tmp_path / "in.csv"), tmp_path / "out.csv", replace={"day": [30, 40]})
    assert (tmp_path / "out.csv").read_text() == "x,day\n1,1/31/1970\n2,02/10/1970\n"
