"""CSV and its relatives: from text to a grid, and back. Tables and edge lists both use it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from graphfit.core.arrays import Integers
from graphfit.core.wording import option
from graphfit.io.tables.grid import Dialect, Grid, check_shape
from graphfit.io.text_files import Text
from graphfit.prepare.cells import TEXT, characters
from graphfit.prepare.numerals import read_numeral
from graphfit.prepare.text import as_text, tidy

# On a tie the earlier one wins, since commas also turn up inside numbers and sentences.
_SEPARATORS = "\t;|,"
_SAMPLE_CHARACTERS = 1 << 18
_SAMPLE_ROWS = 50
_SAMPLE_CELLS = 12
_CELLS_PER_CHUNK = 1 << 20
_QUOTED = r'"(?:[^"]++|"")*+"'
_SPACED_NUMBERS = re.compile(r" *([-+]?\d[\d.,eE+-]* +)+[-+]?\d[\d.,eE+-]* *")
# A spreadsheet would run these as formulas.
_FORMULA = r"^[\t\r ']*[-+=@]."


def read_grid(text: Text, separator: str | None, *, any_size: bool = False) -> Grid:
    """Split a text file into cells, each exactly as it was written."""
    sample = text.content[:_SAMPLE_CHARACTERS]
    if 4 * sample.count("\0") > len(sample) or sample.startswith(("PK\3\4", "PAR1")):
        raise ValueError(
            "it is not a text table. Give it the extension of its format, or name its encoding "
            f"with {option('encoding')}."
        )
    separator = separator or find_separator(sample)
    content, notes = _in_standard_form(text.content.replace("\0", ""), separator)
    columns, widths = split_rows(content, separator, any_size)
    if text.encoding == "windows-1252":
        notes.append(f"not UTF-8, so read as Windows-1252; {option('encoding')} names another")
    newline = next(re.finditer(r"\r\n?|\n", sample + "\n"))[0]
    blank_lines = (
        content.startswith(newline) or 2 * newline in sample + content[-_SAMPLE_CHARACTERS:]
    )
    return Grid(
        columns, notes, Dialect(separator, text.encoding, text.bom, newline, blank_lines), widths
    )


def _rows(content: str, separator: str, **options: Any) -> Any:
    return csv.reader(io.StringIO(content, newline=""), delimiter=separator, **options)


def _sample_rows(sample: str, separator: str) -> list[list[str]]:
    sample = sample.replace("\t", " ") if separator == " " else sample
    rows = _rows(sample, separator, skipinitialspace=True)
    try:
        return list(islice((row for row in rows if "".join(row).strip()), _SAMPLE_ROWS))
    except csv.Error:  # a line too long to be one cell, so this is not the separator
        return []


def find_separator(sample: str, otherwise: str = ",") -> str:
    """The separator that splits most rows, and leaves the most text as whole numbers."""
    if declared := re.match(r'"?sep=(.)"?[\r\n]', sample):
        return declared[1]

    def score(separator: str) -> tuple[bool, float, int]:
        rows = _sample_rows(sample, separator) if separator in sample else []
        split = sum(len(row) > 1 for row in rows)
        cells = [tidy(cell) for row in rows for cell in row[:_SAMPLE_CELLS]] if split else []
        numbers = "".join(filter(read_numeral, cells))
        return 2 * split > len(rows), len(numbers) / (len("".join(cells)) or 1), split

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    rows = _sample_rows(sample, best)
    if scores[best][0]:
        return " " if _is_spaced(sample, best, rows) and score(" ")[1] > scores[best][1] else best
    spaces_split, numbers, _ = score(" ")
    if spaces_split and numbers > 0.2 and not all(read_numeral(tidy(row[0])) for row in rows[1:]):
        return " "
    splits = {otherwise: len(rows)} | {mark: split for mark, (*_, split) in scores.items()}
    return max(otherwise + ";\t|", key=splits.__getitem__)


def _is_spaced(sample: str, rival: str, rows: list[list[str]]) -> bool:
    """Whether spaces part the cells, though the `rows` also have a tab or decimal commas."""
    widths = {len(list(filter(None, row))) for row in _sample_rows(sample, " ")}
    if rival == "\t":
        runs = [[cell for cell in row if _SPACED_NUMBERS.fullmatch(cell)] for row in rows]
        return 2 * sum(not all(map(read_numeral, cells)) for cells in runs) > len(rows)
    return rival == "," and len(widths) == 1 < min(widths) and not re.search(r"\D,|,\D", sample)


def _in_standard_form(content: str, separator: str) -> tuple[str, list[str]]:
    """The same cells with single separators, no spaces around quotes, and quotes doubled."""
    between, notes = re.escape(separator), []
    if "\\" in content and re.search(rf'\\["{between}]', content):
        escaped = re.sub(
            rf'(?s)\\([\\"\r\n{between}])|(\\)', lambda m: m[0] + (m[2] or ""), content
        )
        options = {"escapechar": "\\", "skipinitialspace": True}
        if _count_odd_rows(escaped, separator, **options) < _count_odd_rows(content, separator):
            rewritten = io.StringIO()
            csv.writer(rewritten, delimiter=separator).writerows(
                _rows(escaped, separator, **options)
            )
            content = rewritten.getvalue()
            notes.append("a backslash before a quotation mark or a separator read as an escape")
    if separator == " ":
        content = content.replace("\t", " ")
        if content[:1] == " " or any(odd in content for odd in ("  ", " \n", "\n ", " \r", "\r ")):
            extra = r"(?<![^\r\n ]) ++| ++(?![^\r\n])"
            content = (
                re.sub(extra, "", content)
                if '"' not in content
                else re.sub(rf"({_QUOTED})|{extra}", r"\1", content)
            )
        content = content.rstrip(" ")
    elif '"' in content and re.search(rf'{between} +"', content):
        edge = rf"[^\r\n{between}]"
        content = re.sub(rf"(?<!{edge}) *({_QUOTED}) *(?!{edge})", r"\1", content)
    return content, notes


def _count_odd_rows(content: str, separator: str, **options: Any) -> float:
    try:
        widths = Counter(map(len, filter(None, _rows(content, separator, strict=True, **options))))
    except csv.Error:
        return np.inf
    return widths.total() - max(widths.values())


def split_rows(content: str, separator: str, any_size: bool) -> tuple[list[pa.Array], Integers]:
    """The columns of standard CSV, padded with empty cells, and each row's own number of cells."""
    check = (lambda *shape: None) if any_size else check_shape
    content += "" if content.endswith(("\n", "\r")) else "\n"
    n_lines = content.count("\n") or content.count("\r")
    sample = _sample_rows(content[: 4 * _SAMPLE_CHARACTERS], separator) or [[""]]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    check(n_lines, width)
    odd: dict[int, str] = {}  # Arrow takes rows of one width, and hands over the others
    names = [str(position) for position in range(width)]
    encoded = content.encode()
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(encoded),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(encoded) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: odd.update({row.number - 1: row.text}) or "skip",
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, TEXT)),
        )
    except pa.ArrowInvalid as error:
        raise ValueError(f"it cannot be split into cells ({error}). Check its quotes.") from error
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in cells.columns]
    widths = np.full(len(cells) + len(odd), width)
    if '"' in content and (len(widths) < n_lines or content.count('"') % 2):
        _check_quotes(content, separator)
    if not odd:
        return columns, widths
    try:
        rows = [next(_rows(text, separator)) for text in odd.values()]
    except csv.Error as error:
        raise ValueError(f"it cannot be split into cells ({error}). Check its quotes.") from error
    widths[list(odd)] = list(map(len, rows))
    check(len(widths), widths.max())
    order = np.argsort(
        np.r_[np.delete(np.arange(len(widths)), list(odd)), list(odd)], kind="stable"
    )
    columns += [pa.repeat(pa.scalar("", TEXT), len(cells))] * (widths.max() - width)
    added = ([row[j] if j < len(row) else "" for row in rows] for j in range(len(columns)))
    joined = zip(columns, added, strict=True)
    return [pa.concat_arrays([c, pa.array(more, TEXT)]).take(order) for c, more in joined], widths


def _check_quotes(content: str, separator: str) -> None:
    """Where a cell spans lines, a stray quotation mark may have swallowed rows."""
    n_read = 0
    try:
        for _ in _rows(content, separator, strict=True):
            n_read += 1
    except csv.Error as error:
        raise ValueError(
            f"row {n_read + 1} cannot be read ({error}). Look there for a quotation mark that is "
            "never closed."
        ) from error


def as_cells(values: pa.Array, decimal: str = ".") -> pa.Array:
    """Typed values as the cells of a text file."""
    kind = values.type
    if pa.types.is_floating(kind):
        values = values.cast(pa.float32()) if pa.types.is_float16(kind) else values
        texts = pc.if_else(pc.is_nan(values), None, values).cast(TEXT)
        return (texts if decimal == "." else pc.replace_substring(texts, ".", decimal)).fill_null(
            ""
        )
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return values.cast(TEXT).fill_null("")
    if pa.types.is_boolean(kind):
        return pc.if_else(values, "True", "False").cast(TEXT).fill_null("")
    if kind not in (TEXT, pa.string()):
        cells = values.to_pylist()
        values = pa.array([None if c is None else as_text(c) for c in cells], TEXT)
    return _guard_formulas(values.cast(TEXT).fill_null(""))


def _guard_formulas(cells: pa.Array) -> pa.Array:
    """Text with an apostrophe before each cell that a spreadsheet would run. Reading drops it."""
    risky = pc.unique(cells.filter(pc.match_substring_regex(cells, _FORMULA))).to_pylist()
    formulas = pa.array([text for text in risky if not read_numeral(text)], TEXT)
    if not len(formulas):
        return cells
    return pc.if_else(pc.is_in(cells, formulas), pc.binary_replace_slice(cells, 0, 0, "'"), cells)


def unguarded(cell: str) -> str:
    """A cell without the apostrophe that `as_cells` adds."""
    return cell[1:] if cell.startswith("'") and re.match(_FORMULA, cell) else cell


def join_rows(
    columns: Sequence[pa.Array], dialect: Dialect, also_quoted: str = ""
) -> Iterator[str]:
    """Pieces of CSV text. A row ends at its first null, and only cells that need it are quoted."""
    special = f'"\r\n{dialect.separator}{also_quoted}'
    is_special = np.isin(np.arange(256), list(special.encode()))
    pattern = "[" + "".join(f"\\x{ord(character):02x}" for character in special) + "]"
    quote, nothing = pa.scalar('"', TEXT), pa.scalar("", TEXT)

    def quoted(cells: pa.Array) -> pa.Array:
        if not is_special[characters(cells)[0]].any():
            return cells
        doubled = pc.replace_substring(cells, '"', '""')
        enclosed = pc.binary_join_element_wise(quote, doubled, quote, nothing)
        return pc.if_else(pc.match_substring_regex(cells, pattern), enclosed, cells)

    yield "\ufeff" * dialect.bom
    step = max(_CELLS_PER_CHUNK // len(columns), 1 << 12)
    for start in range(0, len(columns[0]), step):
        cells = [quoted(column.slice(start, step)) for column in columns]
        between = pa.scalar(dialect.separator, TEXT)
        lines = pc.binary_join_element_wise(*cells, between, null_handling="skip")
        lines = pc.binary_join_element_wise(lines, nothing, pa.scalar(dialect.newline, TEXT))
        yield characters(lines)[0].tobytes().decode()
