"""Finding the header and the data among everything else on a sheet."""

import numpy as np
import pandas as pd
import pytest

from graphfit.core.wording import as_flags
from graphfit.io.tables import ReadOptions, read_table

SIZES = np.random.default_rng(0).integers(10, 99, (24, 2))
ROWS = [f"{['North', 'South', 'West'][i // 8]},{a},{b}\n" for i, (a, b) in enumerate(SIZES)]
HEADER, BODY = "region,len,wid\n", "".join(ROWS)
TICKETS = [f"Where is my card number {i} now,{'ab'[i % 2]}\n" for i in range(20)]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "table.csv").write_text(content)
        return read_table(tmp_path / "table.csv", ReadOptions(**options))

    with as_flags({}):
        yield read


def assert_whole(table, names=("region", "len", "wid")):
    assert tuple(table.frame) == tuple(names)
    assert table.frame.iloc[:, -2:].to_numpy().tolist() == SIZES.tolist()


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (HEADER + 'Where?,How long?,How wide?\n{"id":1},{"id":2},{"id":3}\n', "region len wid"),
        (",Size,\n" + HEADER, "region len wid"),
        ("Place,Size,Size\n" + HEADER, "region len wid"),
        ("region,Size,\n,len,wid\n", "region Size_len Size_wid"),
        ("region,Size,\nResponse,Response,Other\n", "region Size_Response Size_Other"),
        (",sales,sales\n,2020,2021\nregion,,\n", "region 2020 2021"),
    ],
)
def test_several_header_rows_give_one_set_of_names(read, header, names):
    assert_whole(read(header + BODY), [name.replace("_", " ") for name in names.split()])


def test_the_header_that_pandas_writes_for_grouped_columns(read):
    columns = pd.MultiIndex.from_product([["len", "wid"], ["min", "max"]])
    frame = pd.DataFrame(np.tile(SIZES, 2), [f"tree {i}" for i in range(24)], columns)
    table = read(frame.rename_axis("tree").to_csv())
    assert_whole(table, ["tree", "len min", "len max", "wid min", "wid max"])


@pytest.mark.parametrize("header", [None, 1])
def test_a_survey_with_answers_under_one_question(read, header):
    people = "".join(f"{100 + i},{'I' * (i % 2)},II,III,IV,{'MF'[i % 2]}\n" for i in range(20))
    table = read("id,Seen,,,,Gender\n,A,B,C,D,Response\n" + people, header=header)
    assert list(table.frame) == ["id", "Seen A", "Seen B", "Seen C", "Seen D", "Gender"]
    assert len(table.frame) == 20


@pytest.mark.parametrize(
    "notes",
    [
        ",,Source: the census\n",
        ",* estimated,\n,,Widths were taken at the base\n",
        "\nConfidential,,\n",
        "Source:,census,\n",
        "\nChecked by,Ann,\n",
        "(24 rows),,\n",
    ],
)
def test_notes_under_the_table_in_any_column(read, notes):
    table = read(HEADER + BODY + notes)
    assert_whole(table)
    assert "of notes: 2" in table.notes[0]


@pytest.mark.parametrize("label", ["Subtotal", "Total", "{} Total", "Total {}"])
def test_subtotals_between_the_rows_are_named_and_all_rows_keeps_them(read, label):
    content = HEADER
    for start in (0, 8, 16):
        a, b = SIZES[start : start + 8].sum(axis=0)
        content += "".join(ROWS[start : start + 8]) + f"{label.format(start)},{a},{b}\n"
    content += "Grand Total,{},{}\n".format(*SIZES.sum(axis=0))
    assert_whole(read(content))
    assert read(content).notes == ("passed over rows of totals: 10, 19, 28-29",)
    assert len(read(content, all_rows=True).frame) == 28


def test_a_last_row_of_sums_with_no_label(read):
    assert_whole(read(HEADER + BODY + ",{},{}\n".format(*SIZES.sum(axis=0))))


@pytest.mark.parametrize(
    "last", ["Total Recall,50,60\n", "West,,\n", "East,,\n", "North,9000,9000\n"]
)
def test_last_rows_that_are_data(read, last):
    assert len(read(HEADER + BODY + last).frame) == 25


@pytest.mark.parametrize(
    "tail", ["Note: I lost my card today,\n", "\nMy card has not come yet,\nhi,\n"]
)
def test_unlabelled_last_texts_are_data(read, tail):
    frame = read("text,label\n" + "".join(TICKETS) + tail).frame
    assert frame.label.isna().sum() == tail.count(",")


@pytest.mark.parametrize("word", ["Average", "Total", "lump sum"])
def test_a_category_that_sounds_like_a_total_is_data(read, word):
    rows = "".join(f"{[word, 'Good', 'Poor'][i % 3]},{2000 + i % 7}\n" for i in range(40))
    assert len(read("rating,year\n" + rows).frame) == 40


def test_a_first_row_with_rare_values_is_data(read):
    assert len(read("text,label\nWho are you and why,c\n" + "".join(TICKETS)).frame) == 21


def test_the_flags_that_messages_advise_give_the_right_table(read):
    with pytest.raises(ValueError, match=r"row 26 says 'Total'.*--all-rows"):
        read(HEADER + BODY + "Total,1,2\n")
    assert read(HEADER + BODY + "Total,1,2\n", all_rows=True).frame.len.iloc[-1] == 1
    commas = "x\n1,5\n2,25\n3,1\n"
    with pytest.raises(ValueError, match="--separator semicolon"):
        read(commas)
    assert read(commas, separator=";").frame.x.tolist() == [1.5, 2.25, 3.1]
