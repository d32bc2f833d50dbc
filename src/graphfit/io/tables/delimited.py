"""CSV and its relatives: from bytes to a grid of text, and back."""

import csv
import gzip
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.csv

from graphfit.core.arrays import Integers
from graphfit.io.tables import limits
from graphfit.io.tables.layout import Layout
from graphfit.io.tables.table import Dialect
from graphfit.io.text_files import Text
from graphfit.prepare.numerals import parse_quantity
from graphfit.prepare.text import counted, listing, tidy

TEXT = "string[pyarrow]"
# On a tie the earlier one wins, since commas also turn up inside numbers and sentences.
_SEPARATORS = "\t;|,"
_SAMPLE_CHARACTERS = 1 << 20
_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 50
# Rows that stop before their last, empty cells are a habit of the writer only when they are common.
_SHORT_ROW_SHARE = 0.05


class Grid(NamedTuple):
    """A file's cells, padded to one width, and the number that each row really has."""

    cells: pd.DataFrame
    widths: Integers
    dialect: Dialect


def read_grid(text: Text, separator: str | None) -> Grid:
    """Split a text file into cells, each exactly as it was written."""
    content, sample = text.content.encode(), text.content[:_SAMPLE_CHARACTERS]
    if 4 * sample.count("\0") > len(sample) or sample.startswith(("PK\3\4", "PAR1")):
        raise ValueError(
            "it is not a text table. Give it the extension of its format, or name its encoding "
            "with --encoding."
        )
    newline = re.search(r"\r\n?|\n", sample)
    separator = separator or _find_separator(sample)
    dialect = Dialect(separator, text.encoding, text.bom, newline[0] if newline else "\n")
    content = content.replace(b"\0", b"")  # pandas would end the cell there
    if separator == " ":
        content = re.sub(rb"(?m)^ +|(?<! ) +(?=\r|$)", b"", content.replace(b"\t", b" "))
    # The quotes in `a, "b, c"` only count if the space before them is passed over.
    padded = separator == " " or any(
        cell.lstrip(" ").startswith('"')
        for row in _sample_rows(sample, separator)
        for cell in row
        if cell.startswith(" ")
    )
    widths = np.array(_count_cells(content, separator, padded), np.int64)
    if not widths.any():
        return Grid(pd.DataFrame(), widths, dialect)
    cells = _split(content, separator, padded, widths)
    _align_header(cells, widths)
    return Grid(cells, widths, dialect)


def _split(content: bytes, separator: str, padded: bool, widths: Integers) -> pd.DataFrame:
    if padded or np.ptp(widths):
        return pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            header=None,
            names=range(widths.max()),
            dtype=TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=padded,
        )
    # Arrow is several times faster, but takes rows of one width only.
    names = [str(position) for position in range(widths[0])]
    cells = pyarrow.csv.read_csv(
        io.BytesIO(content),
        pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 26, use_threads=False),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.large_string())),
    )
    frame = cells.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    return frame.set_axis(range(len(names)), axis=1)


def _sample_rows(sample: str, separator: str) -> list[list[str]]:
    rows = csv.reader(
        io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=separator == " "
    )
    try:
        return list(islice((row for row in rows if "".join(row).strip()), _SAMPLE_ROWS))
    except csv.Error:  # a line too long to be one cell, so this is not the separator
        return []


def _find_separator(sample: str) -> str:
    if declared := re.match(r'"?sep=(.)"?[\r\n]', sample):
        return declared[1]

    def score(separator: str) -> tuple[bool, float, int]:
        rows = _sample_rows(sample, separator)
        split = sum(len(row) > 1 for row in rows)
        cells = [tidy(cell) for row in rows for cell in row[:_SAMPLE_CELLS]]
        numbers = [c for c in cells if parse_quantity(c, ".") or parse_quantity(c, ",")]
        return 2 * split > len(rows), len("".join(numbers)) / (len("".join(cells)) or 1), split

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best][0]:
        return best
    spaces_split, numbers, _ = score(" ")
    if spaces_split and numbers > max(scores[best][1], 0.2) and scores[best][1] < 0.5:
        return " "
    return max(",;\t|", key=lambda separator: scores[separator][2])


def _count_cells(content: bytes, separator: str, padded: bool, strict: bool = False) -> list[int]:
    """Each row's number of cells, which pandas does not report. Sizes are checked on the way."""
    limits.check_shape(content.count(b"\n"), 1)
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=strict)
    widths: list[int] = []
    widest = 0
    try:
        for row in rows:
            widths.append(len(row))
            if len(row) > widest or len(widths) % 1024 == 0:
                widest = max(widest, len(row))
                limits.check_shape(len(widths), widest)
    except csv.Error as error:
        raise ValueError(
            f"row {len(widths) + 1} cannot be read ({error}). Look there for a quotation mark "
            "that is never closed."
        ) from error
    # Where a cell spans lines, a stray quotation mark may have swallowed rows.
    if rows.line_num > len(widths) and not strict:
        return _count_cells(content, separator, padded, strict=True)
    return widths


def _align_header(cells: pd.DataFrame, widths: Integers) -> None:
    """Put the names above their columns where R or NumPy wrote the header one cell off."""
    others = widths[1:][widths[1:] > 0]
    if len(others) < 2 or np.ptp(others):
        return
    names = cells.iloc[0].tolist()
    body = cells.iloc[1:][widths[1:] > 0]
    if widths[0] == others[0] + 1 and names[0] == "#":
        cells.iloc[0] = [*names[1:], ""]
        widths[0] -= 1
    elif 1 < widths[0] == others[0] - 1 and (body.iloc[:, -1] != "").any():
        first = body.iloc[:, 0]
        counts = first.tolist() == [str(number + 1) for number in range(len(first))]
        if counts or (first.is_unique and first.str.match(r"[A-Za-z]").all()):
            cells.iloc[0] = ["", *names[:-1]]
            widths[0] += 1


def check_widths(grid: Grid, layout: Layout) -> list[str]:
    """Refuse rows whose cells may have slipped into other columns. Returns notes on the others."""
    widths = grid.widths[layout.rows]
    usual = np.bincount(widths).argmax() if layout.header is None else grid.widths[layout.header]
    extra = grid.cells.iloc[layout.rows, usual:].apply(lambda cells: cells.str.strip() != "")
    long = layout.rows[extra.any(axis=1).to_numpy(bool)]
    short = layout.rows[widths < min(usual, layout.columns[-1] + 1)]
    if len(long) or 0 < len(short) <= max(1, _SHORT_ROW_SHARE * len(widths)):
        row = long[0] if len(long) else short[0]
        remedy = (
            "Put quotes around a cell that contains the separator, or pass --separator."
            if len(long)
            else "Add what is missing, with a separator for each empty cell."
        )
        raise ValueError(
            f"row {row + 1} has {counted(grid.widths[row], 'cell')} where the table has {usual}. "
            + remedy
        )
    return [f"rows that end early, read as missing cells: {listing(short + 1)}"] * bool(len(short))


def write_rows(
    file: BinaryIO, rows: Iterable[Sequence[str]], dialect: Dialect, packed: bool
) -> None:
    """Write rows of text, quoting only the cells that need it."""
    with gzip.GzipFile("", "wb", 6, file, mtime=0) if packed else nullcontext(file) as stream:
        text = io.TextIOWrapper(stream, dialect.encoding, newline="")
        if dialect.bom:
            text.write("\ufeff")
        line = io.StringIO()
        # With both line-end characters here, a cell that has either is quoted.
        writer = csv.writer(line, delimiter=dialect.separator, lineterminator="\r\n")
        for row in rows:
            writer.writerow(row)
            text.write(line.getvalue().removesuffix("\r\n") + dialect.newline)
            line.seek(0)
            line.truncate()
        text.detach()
