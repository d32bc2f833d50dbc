"""Rows of text that hold vertices' names, which stay text in a spreadsheet."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

# A spreadsheet would run these as formulas. A leading apostrophe keeps them text.
_FORMULA = re.compile(r"'*(?![-+]\d+(\.\d+)?\Z)[-+=@]")
_NEEDS_QUOTES = re.compile(r'["\t\n\r;,|]|\A[#%]|\}\Z')


def tidy_name(name: str) -> str:
    """One spelling for names that look the same: composed accents, and plain spaces."""
    return name if name.isascii() else unicodedata.normalize("NFC", name).replace("\xa0", " ")


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `delimited_lines` adds."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def delimited_lines(
    headings: Sequence[str], rows: Iterable[Sequence[object]], separator: str
) -> Iterator[str]:
    """Lines of a table. With spaces as the separator, the headings are a comment."""

    def as_cell(value: object) -> str:
        if not isinstance(value, str):
            return repr(value)
        if _FORMULA.match(value) and (separator != " " or value.startswith("'")):
            value = f"'{value}"
        if separator in value or _NEEDS_QUOTES.search(value):
            return '"' + value.replace('"', '""') + '"'
        return value

    yield ("# " if separator == " " else "") + separator.join(headings) + "\n"
    for row in rows:
        yield separator.join(map(as_cell, row)) + "\n"
