"""Two rules: what is written is read again with its meaning, and other cells stay as they were."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import python_calamine
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from graphfit.io.tables import read_table, write_table

N_ROWS = 8
FORMATS = ["csv", "tsv", "xlsx", "parquet"]
FORMS = ["{:.2f}", "{:.0f}", "${:,.2f}", "{:.1f}%", "{:.2f} kg", "${:.1f}M", "{:.0f}:30:00"]
WORDS = ["oak", "Köln", "a, b", 'say "no"', "=1+1", "@x", "x;y", "two\nlines", "<&>", "_x000D_"]
GAPS = ["", "NULL", "#N/A"]
quick = settings(
    max_examples=8,
    deadline=None,
    derandomize=True,
    phases=[Phase.generate],
    report_multiple_bugs=False,
)


def column(cells):
    """Cells whose third is missing, as are perhaps some later ones."""
    known, gap = st.lists(cells, min_size=N_ROWS, max_size=N_ROWS), st.sampled_from(GAPS)
    holes = st.sets(st.integers(2, N_ROWS - 4)).map(lambda rows: rows | {2})
    return st.builds(
        lambda c, g, h: [g if r in h else x for r, x in enumerate(c)], known, gap, holes
    )


amounts = st.sampled_from(FORMS).flatmap(lambda form: column(st.floats(1, 4000).map(form.format)))
tables = st.fixed_dictionaries(
    {
        "size": st.just([f"{row}.25" for row in range(N_ROWS)]),
        "code": st.just([f"00{row}" for row in range(N_ROWS)]),
        "amount": amounts,
        "kind": column(st.sampled_from(WORDS)),
    }
)


def save(columns, path):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    if path.suffix == ".parquet":
        pq.write_table(pa.table(columns), path)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([cell.replace("_x", "_x005F_x") or None for cell in row])
        for cell in (cell for row in book.active for cell in row):
            cell.data_type = "s" if cell.value else "n"
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows(rows)
    return path


def cells_of(path):
    """The rows of data, by a reader that is not graphfit's."""
    if path.suffix == ".parquet":
        return [list(row.values()) for row in pq.read_table(path).to_pylist()]
    if path.suffix == ".xlsx":
        with python_calamine.load_workbook(path) as book:
            return book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t"))[1:]


@pytest.mark.parametrize("output", FORMATS)
@pytest.mark.parametrize("source", FORMATS)
@quick
@given(tables, st.integers(-400, 400_000), st.lists(st.floats(-1e6, 1e6), min_size=8, max_size=8))
def test_what_is_written_is_read_with_the_same_meaning(
    tmp_path_factory, source, output, columns, quarters, extra
):
    folder = tmp_path_factory.mktemp("meaning")
    table = read_table(save(columns, folder / f"in.{source}"))
    amount = abs(quarters) / 400 // 0.25 * 0.25 if ":" in columns["amount"][0] else quarters / 4
    fill = {"amount": [amount] * N_ROWS, "kind": [table.frame.kind.iloc[0]] * N_ROWS}
    guesses = {"guess": fill["amount"]}
    write_table(
        table,
        folder / f"out.{output}",
        fill=fill,
        add={"extra": extra},
        replace=guesses,
        like={"guess": "amount"},
    )
    again = read_table(folder / f"out.{output}")
    assert list(again.frame) == [*columns, "guess", "extra"]
    assert again.column("extra").tolist() == extra
    assert again.column("guess").iloc[2] == again.column("amount").iloc[2]
    for name in columns:
        expected = table.column(name).fillna(fill[name][0]) if name in fill else table.column(name)
        pd.testing.assert_series_equal(
            again.column(name), expected, check_dtype=False, check_index=False, rtol=1e-12
        )


@pytest.mark.parametrize("extension", FORMATS)
@quick
@given(tables, st.lists(st.text('ab01.,;"\n\t =é\\', max_size=6), min_size=8, max_size=8))
def test_cells_that_were_not_asked_to_change_stay_as_they_were(
    tmp_path_factory, extension, columns, texts
):
    folder = tmp_path_factory.mktemp("cells")
    source = save(columns | {"note": [f"x{text}" for text in texts]}, folder / f"in.{extension}")
    table = read_table(source)
    write_table(
        table,
        folder / f"out.{extension}",
        fill={"amount": [1] * N_ROWS},
        add={"extra": range(N_ROWS)},
    )
    before, after = (
        np.array(cells_of(path), object) for path in (source, folder / f"out.{extension}")
    )
    differs = after[:, :-1] != before
    position = list(columns).index("amount")
    assert differs[:, position].tolist() == [cell in GAPS for cell in columns["amount"]]
    assert not np.delete(differs, position, axis=1).any()
