import gzip
import re
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from graphfit.core.wording import as_flags
from graphfit.io import text_files
from graphfit.io.tables import ReadOptions, grid, read_table, with_vectors

HEIGHTS = [1.5, 2.25, 0.5, 7.75, 3.5, 4.25, 6.5, 1.25]
INCOMES = [1200, 35000, 410, 2750, 98000, 15, 6400, 720]
CITIES = ["Köln", "Paris"] * 4
HEADER = "height,income,city\n"
BODY = "".join(f"{h},{i},{c}\n" for h, i, c in zip(HEIGHTS, INCOMES, CITIES, strict=True))
CLEAN = HEADER + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ReadOptions(**options))

    with as_flags({}):
        yield read


def values(table):
    return [column.tolist() for _, column in table.frame.items()]


SAVED_AS = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("35000", "35.000").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("35000", '"35,000"').replace("1200", '"1,200"'),
    "thousands spaces": GERMAN.replace("35000", "35\xa0000"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "titles": "Survey of 2024\n\n" + CLEAN,
    "padded titles": "Survey,,\nExported:,today,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "no header": BODY,
    "title and no header": "Survey\n\n" + BODY,
    "empty rows": CLEAN.replace("Paris\n", "Paris\n\n,,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",Paris", ', "Paris"'),
    "aligned by spaces": CLEAN.replace(",", "   "),
    "spaces and then a tab": re.sub(",(?=[KPc])", "\t", CLEAN).replace(",", "  "),
    "spaces and decimal commas": GERMAN.partition("\n")[2].replace(";", " "),
    "units": HEADER + "m,EUR,\n" + BODY,
    "dashes for units": HEADER + "-,-,\n" + BODY,
    "currency": CLEAN.replace(",410,", ",$410,"),
    "letter case": CLEAN.replace("Paris", "PARIS", 1),
    "decomposed accent": CLEAN.replace("ö", "o\u0308", 1),
    "NUL": CLEAN.replace("Paris", "Pa\0ris", 1),
    "total below": CLEAN + f"{sum(HEIGHTS)},{sum(INCOMES)},Total\n",
    "total above": HEADER + f"{sum(HEIGHTS)},{sum(INCOMES)},Total\n" + BODY,
    "footnote": CLEAN + "\nSource: the census\n",
    "repeated header": CLEAN.replace("3.5,", HEADER + "3.5,"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, content):
    assert values(read(content)) == [HEIGHTS, INCOMES, CITIES]


def test_gzip_and_a_named_encoding(read):
    content = gzip.compress(CLEAN.replace("Köln", "東京").encode("shift_jis"))
    table = read(content, "table.csv.gz", encoding="shift_jis")
    assert values(table) == [HEIGHTS, INCOMES, ["東京", "Paris"] * 4]


REFUSED = {
    "it is empty": "",
    "no rows of data": HEADER,
    "not text in UTF-8.*--encoding": bytes(range(256)),
    "not a text table": CLEAN.encode("utf-16-le").replace(b"\xf6", b"o"),
    "row 10 has 2 cells": CLEAN + "1.5,3",
    "row 3 has 4 cells": CLEAN.replace("35000", "35,000"),
    "row 2 .*quotation mark": CLEAN.replace("Köln", '"Köln'),
    "'1.234' in row 2.*--decimal": "a;b\n1.234;2.345\n2.111;3.100\n",
    "'8.000' in row 2.*--decimal": "a\tb\n8.000\t1\n256\t2\n16.000\t3\n",
    "could be column names or data.*--header": "0,1,2\n" + "3,1,2\n0,4,1\n" * 4,
    "names only some.*--separator": "x\n1,5\n2,25\n3,1\n",
    "not the sum.*--all-rows": CLEAN + "1.5,20,Total\n",
}


@pytest.mark.parametrize(("message", "content"), REFUSED.items(), ids=REFUSED)
def test_a_damaged_or_ambiguous_file_is_refused_with_the_cause(read, message, content):
    with pytest.raises(ValueError, match=message):
        read(content).fit_preparation()


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xlsx", "t.parquet", "t.npy", "t.svm", "t.xls"])
def test_a_file_that_is_not_what_its_extension_says(read, name):
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        read(CLEAN, name)


def test_options_settle_what_is_ambiguous(read):
    assert values(read("a;b\n1.234;2.345\n", decimal=",")) == [[1234], [2345]]
    assert values(read("a;b\n1.234;2.345\n", decimal=".")) == [[1.234], [2.345]]
    assert list(read("0,1\n3,4\n5,1\n", header=1).frame) == ["0", "1"]
    assert len(read(CLEAN + "1.5,20,Total\n", all_rows=True).frame) == 9
    assert read(CLEAN.replace("Paris", "PARIS", 1), match_case=True).frame.city.nunique() == 3


@pytest.mark.parametrize("first", ["?,NA,Paris", ",,Paris", "x1,3,Paris", "100,200,Paris"])
def test_an_odd_first_row_is_not_lost_as_a_header(read, first):
    assert len(read(f"{first}\n{BODY}").frame) == 9


def test_a_bare_column_of_labels_has_no_header(read):
    assert values(read("\n".join(CITIES))) == [CITIES]
    assert values(read("\n".join(["city", *CITIES]))) == [CITIES]


def test_numbered_columns_under_an_index(read):
    frame = pd.DataFrame(np.random.default_rng(0).integers(9, size=(30, 3)))
    table = read(frame.to_csv())
    assert_array_equal(table.fit_preparation().apply(table.frame), frame)


def test_missing_cells(read):
    table = read("a,b\n1,x\nNA,?\n?,x\n,y\n#N/A,\n4,y\n")
    assert table.frame.isna().sum().tolist() == [4, 2]


def test_other_marks_for_missing_cells(read):
    table = read("country,x\nNA,1\nUS,-999.0\nNA,2\nDE,4\n", missing=["-999"])
    assert table.fit_preparation().apply(table.frame).tolist() == [
        [0, 1, 0, 1],
        [0, 0, 1, 2],
        [0, 1, 0, 2],
        [1, 0, 0, 4],
    ]


def test_a_stray_word_is_reported_with_its_row_in_the_file(read):
    with pytest.raises(ValueError, match="'income' has 'lots' in row 6"):
        read("Survey\n\n" + CLEAN.replace("410", "lots")).fit_preparation()


def test_columns_are_found_in_any_case_or_by_position(read):
    table = read(CLEAN)
    assert [table.find(" Height"), table.find("3")] == ["height", "city"]
    with pytest.raises(ValueError, match="Did you mean 'income'"):
        table.find("incom")


def test_times_of_day_are_not_libsvm(read):
    table = read("x,when\n5.2,2024-01-01 12:30\n1.2,2024-01-03 12:30\n")
    assert table.frame.x.tolist() == [5.2, 1.2]


def test_libsvm_files_agree_whichever_features_they_mention(read):
    table = read("+1 1:0.5 3:2\n-1 2:1\n", "train.txt")
    preparation = table.fit_preparation()
    assert table.frame[table.find("target")].tolist() == [1, -1]
    assert preparation.apply(table.frame).tolist() == [[0.5, 0, 2], [0, 1, 0]]
    new = read("0 2:7\n", "new.svm")
    assert preparation.apply(new.frame_for(preparation)).tolist() == [[0, 7, 0]]


def test_parquet_leaves_out_the_index_that_pandas_saved(tmp_path):
    frame = pd.DataFrame({"height": HEIGHTS, "income": INCOMES}).iloc[[5, 0, 2, 7]]
    frame.to_parquet(tmp_path / "table.parquet")
    table = read_table(tmp_path / "table.parquet")
    assert_array_equal(table.fit_preparation().apply(table.frame), frame)


def test_every_column_of_an_array_is_used(tmp_path):
    array = np.column_stack([np.arange(8), INCOMES, INCOMES[::-1]])
    np.save(tmp_path / "table.npy", array)
    table = read_table(tmp_path / "table.npy")
    assert_array_equal(table.fit_preparation().apply(table.frame), array)


def test_a_workbook_with_a_cover_sheet_and_numbers_stored_as_text(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet("Data")
    for row in [["Survey"], [], ["h", "i", "c"], *zip(HEIGHTS, INCOMES, CITIES, strict=True)]:
        sheet.append(row)
    sheet["A4"] = "1.5"
    workbook.save(tmp_path / "table.xlsx")
    assert values(read_table(tmp_path / "table.xlsx")) == [HEIGHTS, INCOMES, CITIES]
    sheet["B5"] = "=1+1"
    workbook.save(tmp_path / "table.xlsx")
    with pytest.raises(ValueError, match="B5 has no stored result"):
        read_table(tmp_path / "table.xlsx")


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits_on_shape(read, monkeypatch, limit):
    monkeypatch.setattr(grid, limit, 2)
    with pytest.raises(ValueError, match="above the limit of 2"):
        read(CLEAN)


def test_the_limit_on_text_counts_unpacked_bytes(read, monkeypatch):
    monkeypatch.setattr(text_files, "MAX_TEXT_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="over 1 MiB"):
        read(gzip.compress(b"1,2\n" * 2**19), "table.csv.gz")


def test_a_wide_libsvm_file_is_reduced_and_later_files_alike(read):
    table = read("1 5:3 2000000000:4\n0 7:1\n1 5:1\n", "table.svm")
    preparation = table.fit_preparation()
    features = preparation.apply(table.frame_for(preparation))
    assert np.linalg.norm(features, axis=1) == pytest.approx([5, 1, 1], rel=1e-5)
    later = preparation.apply(read("0 7:1\n", "later.svm").frame_for(preparation))
    assert later == pytest.approx(features[1:2])


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (r'"said \"no\", and left"', 'said "no", and left'),
        (r'"a 5\" nail"', 'a 5" nail'),
        (r"this\, that", "this, that"),
        ('"C:\\temp\\"', "C:\\temp\\"),
        ('"a, ""b"", c"', 'a, "b", c'),
    ],
)
def test_backslashes_escape_only_where_that_mends_the_rows(read, cell, text):
    table = read(f"x,note,y\n1,{cell},\\N\n2,fine,3\n3,fine,4\n")
    assert table.frame.note.tolist() == [text, "fine", "fine"]
    assert table.frame.y.isna().tolist() == [True, False, False]


def test_arff(read):
    table = read(
        "% Trees\r\n@RELATION t\r\n@attribute 'trunk size' REAL\r\n@ATTRIBUTE old{0,1}\r\n"
        "@attribute note string\r\n\r\n@DATA\r\n"
        "1.5, 0, 'it\\'s 5%, or so'\r\n% two\r\n?,1,\"x\"\r\n",
        "t.arff",
    )
    assert list(table.frame) == ["trunk size", "old", "note"]
    assert table.frame.note.tolist() == ["it's 5%, or so", "x"]
    assert table.frame["trunk size"].isna().tolist() == [False, True]
    assert table.fit_preparation().column("old").kind == "category"


def labelled(*classes):
    return "x,y\n" + "".join(f"{x}.5,{y}\n" for x, y in enumerate(classes * 3))


@pytest.mark.parametrize("mark", ["NA", "NULL", r"\N", "(null)", "#N/A", "?", "(blank)"])
def test_a_null_mark_is_no_class_and_is_named(read, mark):
    table = read(labelled("oak", "elm", mark))
    assert table.column("y").isna().sum() == 3
    assert table.notes == (f"{mark!r} read as missing in 'y'",)


@pytest.mark.parametrize(
    "classes", [("EU", "APAC", "NA"), ("oak", "", "NA"), ("EU", "NULL", "NA"), ("a", "b", "None")]
)
def test_a_word_that_may_be_a_class_is_asked_about_and_both_answers_work(read, classes):
    content, word = labelled(*classes), classes[-1]
    with pytest.raises(ValueError, match=f"in row 4.*--missing '' .*--missing {word}"):
        read(content).column("y")
    assert (read(content, missing=[""]).column("y") == word).sum() == 3
    assert read(content, missing=[word]).column("y").iloc[2::3].isna().all()


def test_a_fault_in_a_column_counts_only_if_the_column_is_used(read):
    table = read("a;b;c\n1.234;01/02/2024;1\n2.111;03/04/2024;5\n")
    assert table.fit_preparation(ignore=["a", "b"]).feature_names == ("c",)


def test_the_flags_for_a_stray_word_work_on_a_target_too(read):
    content = CLEAN.replace("410", "lots")
    with pytest.raises(ValueError, match=r"--numeric income.*--categorical income"):
        read(content).column("income")
    table = read(content, numeric=["2"])
    assert table.column("income").isna().tolist() == [income == 410 for income in INCOMES]
    assert table.notes == ("'lots' read as missing in 'income'",)
    assert "lots" in read(content, categorical=["income"]).column("income").tolist()


def test_a_later_file_is_read_in_the_formats_of_the_fitted_one(read):
    preparation = read(
        "mass;code;x\n1,5 kg;01;-9\n2 kg;x;4\n3 kg;x;6\n", missing=["-9"]
    ).fit_preparation()
    later = read("x,CODE,mass\n-9,01,500.5 g\n")
    assert preparation.apply(later.frame_for(preparation))[0] == pytest.approx([0.5005, 0, 5])
    with pytest.raises(ValueError, match="'mass' has '2' in row 2"):
        read("x,code,mass\n1,x,2\n").frame_for(preparation)


def test_parquet_in_a_folder_with_a_named_index(tmp_path):
    frame = pd.DataFrame({"height": HEIGHTS, "city": CITIES}, pd.Index(INCOMES, name="income"))
    frame.to_parquet(tmp_path / "parts", partition_cols=["city"])
    table = read_table(tmp_path / "parts")
    assert sorted(table.frame.height) == sorted(HEIGHTS)
    assert table.fit_preparation().feature_names == ("height", "city=Paris")


@pytest.mark.parametrize("name", ["v.npy", "v.npz", "v.csv"])
def test_vectors_from_another_file(read, tmp_path, name):
    vectors = np.random.default_rng(0).random((8, 3))
    np.save(tmp_path / "v.npy", vectors)
    np.savetxt(tmp_path / "v.csv", vectors, delimiter=",")
    sparse.save_npz(tmp_path / "v.npz", sparse.csr_array(vectors))
    table = with_vectors(read(CLEAN), tmp_path / name)
    preparation = table.fit_preparation()
    assert_array_equal(preparation.apply(table.frame_for(preparation))[:, 3:], vectors)
    with pytest.raises(ValueError, match=r"fitted with vectors.*--vectors"):
        read(CLEAN).frame_for(preparation)
    with pytest.raises(ValueError, match="has 9 rows"):
        with_vectors(read(CLEAN + "1,2,Paris"), tmp_path / name)


def test_reading_csv_imports_no_slow_library(read):
    program = (
        "import sys; from graphfit.io.tables import read_table\n"
        "read_table(sys.argv[1]).fit_preparation(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", program, read(CLEAN).path], text=True)
    assert "pandas" in modules.split()
    assert {"sklearn", "scipy.stats", "networkx", "openpyxl"}.isdisjoint(modules.split())
