"""Edge lists: a row for each edge, with two vertex names and perhaps a weight."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.graph import Graph
from graphfit.io.listed_edges import ListedEdges
from graphfit.io.name_cells import delimited_lines, tidy_name, unescape_formula

_SOURCE_HEADING = re.compile(r"(source|src|from|start|origin|sender)(node|vertex)?(id|name)?")
_TARGET_HEADING = re.compile(
    r"(target|tgt|dst|dest|destination|to|end|receiver|recipient)(node|vertex)?(id|name)?"
)
_NUMBERED_HEADINGS = re.compile(
    r"(node|vertex|id|name|user|person|gene|protein)(1 (\1)2|a (\1)b)|u v|i j"
)
_WEIGHT_HEADINGS = ("weight", "weights", "w", "value", "count", "strength")
_NOT_WEIGHT_HEADING = re.compile(r"(edge)?id|key|index|year|date|time|timestamp|type|label|")
_COMMENT = re.compile(r"[#%](?!\w)|sep=.$")
_NETWORKX_ATTRIBUTES = re.compile(r"\{(?:.*?'weight': (?:np\.\w+\()?([^,)}]+).*|'.*|)\}$")
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_ROWS_SEARCHED = 20


class _Row(NamedTuple):
    line: int
    cells: list[str]


def parse_edge_list(text: str, header: bool | None, weight: bool | str) -> ListedEdges:
    """Read vertices in numeric order if all names are integers, else in order of appearance."""
    rows, separator = _split_rows(tidy_name(text))
    headings, rows = _take_header(rows, header, separator)
    if not rows:
        raise ValueError("it lists no edges. Give one a line, as 'source,target[,weight]'.")
    source_column, target_column = _named_ends(headings) or _first_two(headings)
    weight_column = _weight_column(headings, rows, (source_column, target_column), weight)
    _check_widths(rows, headings, (source_column, target_column))
    ends = [row.cells[column] for row in rows for column in (source_column, target_column)]
    names = list(dict.fromkeys(ends))
    if all(map(_INTEGER.fullmatch, names)):
        names.sort(key=int)
    index = {name: position for position, name in enumerate(names)}
    pairs = np.array([index[name] for name in ends])
    edges = ListedEdges(
        len(names), pairs[::2], pairs[1::2], None, tuple(map(unescape_formula, names))
    )
    spellings = Counter(map(str.casefold, names))
    if alike := [name for name in names if spellings[name.casefold()] > 1]:
        edges.notes.append(f"names that differ in case are different vertices: {alike[:6]}")
    if weight_column is not None:
        edges.weight = _parse_weights(rows, weight_column, separator)
        column = repr(headings[weight_column]) if headings else weight_column + 1
        edges.notes.append(f"weights from column {column}")
    used = (source_column, target_column, weight_column)
    if unused := [name for column, name in enumerate(headings) if name and column not in used]:
        edges.notes.append(f"columns not used: {', '.join(unused)}")
    return edges


def _split_rows(text: str) -> tuple[list[_Row], str]:
    lines = [
        "" if _COMMENT.match(line.lstrip()) else _NETWORKX_ATTRIBUTES.sub(_weight_only, line)
        for line in map(str.rstrip, text.split("\n"))
    ]
    separator = _find_separator(
        [line for line in lines[:1000] if line] or list(filter(None, lines))
    )
    if separator == " ":
        lines = [line.replace("\t", " ").partition(" # ")[0] for line in lines]
    reader = csv.reader(
        (f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=False
    )
    rows, line = [], 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if any("\n" in cell for cell in row) and reader.line_num == len(lines):
                raise csv.Error("a quote is never closed")
            if cells:
                rows.append(_Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} cannot be split ({error}). Check its quotes.") from error
    return _without_comments(rows), separator


def _weight_only(attributes: re.Match[str]) -> str:
    return attributes[1] or "1"


def _find_separator(lines: list[str]) -> str:
    unquoted = [re.sub(r'"[^"]*"', "x", line).strip(" ") for line in lines]
    for separator in "\t;,|":
        holders = [line for line in unquoted if separator in line]
        # In "a b 0,5" the comma is a decimal mark.
        if 2 * len(holders) >= len(lines) > 0 and not (
            separator == ","
            and all(re.fullmatch(r"[^, ]+ +[^, ]+ +\d+,\d+", line) for line in holders)
            and len(holders) > 1
        ):
            return separator
    return " "


def _without_comments(rows: list[_Row]) -> list[_Row]:
    """Drop lines such as "#comment", but keep edges between hashtags."""
    plain = [row for row in rows if row.cells[0][:1] not in ("#", "%")]
    if len(plain) in (0, len(rows)):
        return rows
    if all(_INTEGER.fullmatch(row.cells[0]) for row in plain[1:]) and len(plain) > 1:
        return plain
    widths = {len(row.cells) for row in plain}
    return [row for row in rows if len(row.cells) in widths]


def _words(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]


def _named_ends(cells: list[str]) -> tuple[int, int] | None:
    sources, targets = (
        [column for column, word in enumerate(_words(cells)) if heading.fullmatch(word)]
        for heading in (_SOURCE_HEADING, _TARGET_HEADING)
    )
    return (sources[0], targets[0]) if sources and targets else None


def _first_two(headings: list[str]) -> tuple[int, int]:
    """The first two columns, after the unnamed row numbers that pandas and R write."""
    return (1, 2) if len(headings) > 2 and not headings[0] else (0, 1)


def _take_header(
    rows: list[_Row], header: bool | None, separator: str
) -> tuple[list[str], list[_Row]]:
    """The headings, if any, and the rows of edges. Titles above the headings are dropped."""
    if header is False or not rows:
        return [], rows
    wide = [index for index, row in enumerate(rows[:_ROWS_SEARCHED]) if len(row.cells) > 1] or [0]
    named = [index for index in wide if _named_ends(rows[index].cells)]
    for start in dict.fromkeys([*named[:1], wide[0]]):
        first = rows[start]
        # Files that were joined repeat their header.
        body = [row for row in rows[start + 1 :] if row.cells != first.cells]
        if header or _is_header(first, body, separator):
            return first.cells, body
    return [], rows


def _is_header(first: _Row, body: list[_Row], separator: str) -> bool:
    cells = first.cells
    if len(cells) < 2 or any(map(_NUMBER.fullmatch, cells)):
        return False
    if body and any(
        all(len(row.cells) > column and _NUMBER.fullmatch(row.cells[column]) for row in body[:1000])
        for column in range(len(cells))
    ):
        return True
    columns = _named_ends(cells) or _first_two(cells)
    ends = {cells[column] for column in columns}
    if any(not ends.isdisjoint(row.cells) for row in body):
        return False
    if _named_ends(cells) or _NUMBERED_HEADINGS.fullmatch(" ".join(_words(cells[:2]))):
        return True
    if separator == " " or not body:
        return False
    raise ValueError(
        f"line {first.line}, {separator.join(cells)[:60]!r}, could be a header, or an edge whose "
        "ends appear nowhere else. Choose with --header or --no-header (header=True or False)."
    )


def _weight_column(
    headings: list[str], rows: list[_Row], ends: tuple[int, int], weight: bool | str
) -> int | None:
    words = _words(headings)
    if isinstance(weight, str):
        if _words([weight])[0] not in words:
            raise ValueError(f"it has no column {weight!r}. Its headings are {headings}.")
        return words.index(_words([weight])[0])
    if not weight:
        return None
    if not headings:
        return 2 if any(len(row.cells) > 2 for row in rows) else None
    others = [column for column in range(len(words)) if column not in ends]
    for word in _WEIGHT_HEADINGS:
        if named := [column for column in others if words[column] == word]:
            return named[0]
    numeric = [
        column
        for column in others
        if not _NOT_WEIGHT_HEADING.fullmatch(words[column])
        and any(
            _NUMBER.fullmatch(cell)
            for row in rows[:_ROWS_SEARCHED]
            for cell in row.cells[column : column + 1]
        )
    ]
    if len(numeric) > 1:
        raise ValueError(
            f"any of the columns {[headings[column] for column in numeric]} could be the weight. "
            "Choose with --weight COLUMN or --unweighted (weight='COLUMN' or False)."
        )
    return numeric[0] if numeric else None


def _check_widths(rows: list[_Row], headings: list[str], ends: tuple[int, int]) -> None:
    width = len(headings) or Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    source, target = ends
    for line, cells in rows:
        if len(cells) <= max(ends) or not cells[source] or not cells[target]:
            raise ValueError(
                f"line {line}, {' '.join(cells)[:60]!r}, does not name two vertices. Mend it, "
                "start a comment with '# ', or list an isolated vertex as its own neighbour."
            )
        if len(cells) > width:
            raise ValueError(
                f"line {line} has {len(cells)} cells, not {width}. Put quotes around a name that "
                "holds the separator, or start a comment with '# '."
            )


def _parse_weights(rows: list[_Row], column: int, separator: str) -> Floats:
    cells = [row.cells[column] if len(row.cells) > column else "" for row in rows]
    commas = [index for index, cell in enumerate(cells) if "," in cell]
    if commas and (
        any("." in cell for cell in cells)
        or (separator != ";" and all(_THOUSANDS.fullmatch(cells[index]) for index in commas))
    ):
        raise ValueError(
            f"the comma in the weight {cells[commas[0]]!r} on line {rows[commas[0]].line} could "
            "mark decimals or thousands. Save the weights with no thousands separator."
        )
    weights = np.array([_as_number(cell.replace(",", ".")) for cell in cells])
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(bad):
        raise ValueError(
            f"line {rows[bad[0]].line} has the weight {cells[bad[0]][:60]!r}, not a number of at "
            "least 0. Mend it, or ignore the weights with --unweighted (weight=False)."
        )
    return weights


def _as_number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def format_edge_list(graph: Graph, separator: str) -> Iterator[str]:
    """The lines of the file. An isolated vertex is kept as a self-loop of weight 0."""
    names = graph.names or range(graph.n_vertices)
    alone = np.flatnonzero(graph.degrees == 0).tolist()
    rows = [*zip(*(column.tolist() for column in graph.edges), strict=True)]
    rows += [(vertex, vertex, 0) for vertex in alone]
    return delimited_lines(
        ("source", "target", "weight"),
        ((names[source], names[target], weight) for source, target, weight in rows),
        separator,
    )
