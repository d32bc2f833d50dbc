"""Edge lists: a row for each edge, with two vertex names and perhaps a weight."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphfit.core.arrays import Floats, Integers
from graphfit.core.graph import Graph
from graphfit.core.wording import option
from graphfit.io.adjacency_tables import read_matrix, read_weights
from graphfit.io.listed_edges import ListedEdges, bad_weight, tidy_name
from graphfit.io.tables import delimited
from graphfit.io.tables.grid import Dialect, Grid, has_text, take
from graphfit.io.text_files import Text
from graphfit.prepare.cells import TEXT
from graphfit.prepare.numerals import read_numeral
from graphfit.prepare.text import fold, listing

_END = r"(node|vertex)?(id|name)?"
_SOURCE_HEADING = re.compile(rf"(source|src|from|start|origin|sender){_END}")
_TARGET_HEADING = re.compile(rf"(target|tgt|dst|dest|destination|to|end|receiver|recipient){_END}")
_NUMBERED_HEADINGS = re.compile(
    r"(node|vertex|id|name|user|person|gene|protein)(1 (\1)2|a (\1)b)|u v|i j"
)
_WEIGHT_HEADINGS = ("weight", "weights", "w", "value", "count", "strength")
_NOT_WEIGHT_HEADING = re.compile(r"(edge)?id|key|index|year|date|time|timestamp|type|label|")
_COMMENT = re.compile(r'(?m)^ *(?:[#%]+(?:[ \t].*)?|```.*)$|("[^"]*")| # .*')
_NETWORKX_ATTRIBUTES = re.compile(r"(?m)\{(?:.*?'weight': (?:np\.\w+\()?([^,)}]+).*|'.*|)\}$")
_OWN_HEADER = "# source target weight\n"
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_HEAD_ROWS = 20


def parse_edge_list(text: Text, header: bool | None, weight: bool | str) -> ListedEdges:
    """Read vertices in numeric order if all names are integers, else in order of appearance."""
    grid = _read_cells(text)
    rows = np.flatnonzero(~grid.blank)
    is_named = any(_named_ends(grid.row(row)) for row in rows[:1]) or isinstance(weight, str)
    if not is_named and (matrix := read_matrix(grid, rows)):
        return matrix
    headings, body = _take_header(grid, rows, header)
    body = _without_remarks(grid, body, bool(headings))
    if not len(body):
        raise ValueError("it lists no edges. Give one a line, as 'source,target[,weight]'.")
    ends = _named_ends(headings) or ((1, 2) if len(headings) > 2 and not headings[0] else (0, 1))
    _check_rows(grid, body, len(headings), ends)
    edges = _index_ends(grid, body, ends)
    if len(skipped := np.setdiff1d(rows, body, assume_unique=True)) > bool(headings):
        edges.notes.append(f"lines read as titles, headings or comments: {listing(skipped + 1)}")
    column = _weight_column(grid, body, headings, ends, weight)
    titles = [*headings, *range(len(headings) + 1, len(grid.columns) + 1)]
    if column is not None:
        edges.weight = _weights(grid, body, column)
        edges.notes.append(f"weights from column {titles[column]!r}")
    others = [j for j in range(len(grid.columns)) if j not in (*ends, column) and titles[j]]
    if unused := [titles[j] for j in others if has_text(take(grid.columns[j], body)).any()]:
        edges.notes.append(f"columns not used: {listing(unused)}")
    return edges


def _read_cells(text: Text) -> Grid:
    """The grid without comments, with NetworkX's dicts as weights, and with no spaces around."""
    content = tidy_name(text.content)
    content = content.removeprefix("# ") if content.startswith(_OWN_HEADER) else content
    end = content.find("\n", max(map(content.rfind, "#%`")) + 1) + 1 or len(content)
    content = _COMMENT.sub(r"\1", content[:end]) + content[end:]
    if "}" in content:
        content = _NETWORKX_ATTRIBUTES.sub(lambda attributes: attributes[1] or "1", content)
    sample = re.sub(r'"[^"]*"', "x", content.lstrip()[: 1 << 14])
    # In "a b 0,5" the comma is a decimal mark.
    is_spaced = not re.search(r"[,;|\t]", re.sub(r"(?m)^[^, \n]+ +[^, \n]+ +\d+,\d*$", "", sample))
    separator = " " if is_spaced else delimited.find_separator(sample, otherwise=" ")
    grid = delimited.read_grid(text._replace(content=content), separator, any_size=True)
    grid.columns[:] = map(pc.utf8_trim_whitespace, grid.columns)
    return grid


def _words(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]


def _named_ends(cells: list[str]) -> tuple[int, int] | None:
    sources, targets = (
        [column for column, word in enumerate(_words(cells)) if heading.fullmatch(word)]
        for heading in (_SOURCE_HEADING, _TARGET_HEADING)
    )
    return (sources[0], targets[0]) if sources and targets else None


def _occurs(grid: Grid, name: str, rows: Integers, columns: tuple[int, int] = (0, 1)) -> bool:
    cells = (take(column, rows) for j, column in enumerate(grid.columns) if j in columns)
    return any(pc.equal(column, name).true_count for column in cells)


def _take_header(grid: Grid, rows: Integers, header: bool | None) -> tuple[list[str], Integers]:
    """The headings, if any, and the rows of edges."""
    head = [[cell for cell in grid.row(row) if cell] for row in rows[:_HEAD_ROWS]]
    wide = [index for index, cells in enumerate(head) if len(cells) > 1]
    if header is False or not wide:
        return [], rows
    start = wide[0]
    # What stands above the headings is a title only if it cannot be an edge.
    for index in (index for index in wide if _named_ends(head[index])):
        is_apart = rows[index] - rows[index - 1] > 1 or len(head[index - 1]) != len(head[index])
        above = (cells[0] for cells in head[:index])
        if (is_apart or head[index - 1][0].endswith(":")) and not any(
            _occurs(grid, name, rows[index:]) for name in above
        ):
            start = index
        break
    cells, body = grid.row(rows[start]), rows[start + 1 :]
    # Files that were joined repeat their header.
    body = np.delete(body, np.searchsorted(body, grid.copies(rows[start], body)))
    if header or _is_header(grid, cells, rows[start], body):
        return cells[: 1 + max(j for j, cell in enumerate(cells) if cell)], body
    return [], rows[start:] if rows[start] > rows[start - 1] + 1 else rows


def _is_header(grid: Grid, cells: list[str], row: int, body: Integers) -> bool:
    if any(map(read_numeral, cells)) or not len(body):
        return bool(_named_ends(cells))
    named, columns = _named_ends(cells), zip(cells, grid.columns, strict=True)
    heads = (take(column, body[:100]).to_pylist() for name, column in columns if name)
    if any(all(map(read_numeral, head)) for head in heads):
        return True
    n_again = sum(_occurs(grid, cells[j], body, named or (0, 1)) for j in named or (0, 1))
    if not n_again and (named or _NUMBERED_HEADINGS.fullmatch(" ".join(_words(cells[:2])))):
        return True
    assert grid.dialect is not None
    if not named and (n_again or grid.dialect.separator == " " or cells[0][:1] in "#%"):
        return False
    if named and _words(cells[:2]) == ["start", "end"] and n_again:
        return False
    raise ValueError(
        f"line {row + 1}, {listing(cells)}, could be a header or an edge. Choose with "
        f"{_switch('header', True)} or {_switch('header', False)}."
    )


def _switch(name: str, value: bool) -> str:
    flag = option(name)
    return option(name, value) if flag == name else flag if value else f"--no-{name}"


def _without_remarks(grid: Grid, rows: Integers, has_header: bool) -> Integers:
    """Drop lines such as "#comment", but keep the edges of a hashtag."""
    firsts = pc.utf8_slice_codeunits(take(grid.columns[0], rows), 0, 1)
    is_marked = np.asarray(pc.is_in(firsts, pa.array(["#", "%"], TEXT)))
    if not is_marked.any() or is_marked.all() or grid.widths is None:
        return rows
    plain = rows[~is_marked]
    is_remark = is_marked & ~np.isin(grid.widths[rows], grid.widths[plain])
    for index in range(0 if has_header else min(int(is_marked.argmin()), _HEAD_ROWS)):
        first, second = [*grid.row(rows[index]), ""][:2]
        others = np.delete(rows, index)
        is_edge = second[:1] == "#" or _occurs(grid, first, others) or _occurs(grid, second, others)
        is_remark[index] |= not is_edge
    return rows[~is_remark]


def _check_rows(grid: Grid, rows: Integers, n_headings: int, ends: tuple[int, int]) -> None:
    widths = np.zeros(len(rows), int)
    is_whole = np.full(len(rows), len(grid.columns) > max(ends))
    for j, column in enumerate(grid.columns):
        filled = np.asarray(pc.binary_length(take(column, rows))) > 0
        widths[filled] = j + 1
        is_whole &= filled | (j not in ends)
    if not is_whole.all():
        row = rows[is_whole.argmin()]
        remedy = "Mend it, or start a comment with '# '."
        if not n_headings and grid.dialect is not None and grid.dialect.separator == " ":
            remedy += " If each line lists a vertex and its neighbours, name the file .adjlist."
        line = " ".join(grid.row(row)).strip()[:60]
        raise ValueError(f"line {row + 1}, {line!r}, does not name two vertices. {remedy}")
    usual = n_headings or np.bincount(widths).argmax()
    if widths.max() > usual:
        raise ValueError(
            f"line {rows[widths.argmax()] + 1} has {widths.max()} cells, not {usual}. Put quotes "
            "around a name that holds the separator, or start a comment with '# '."
        )


def _index_ends(grid: Grid, rows: Integers, ends: tuple[int, int]) -> ListedEdges:
    encoded = pa.concat_arrays([take(grid.columns[j], rows) for j in ends]).dictionary_encode()
    pairs, order = pd.factorize(np.asarray(encoded.indices).reshape(2, -1).ravel("F"))
    names = encoded.dictionary.take(order).to_pylist()
    notes = list(grid.notes)
    if all(map(_INTEGER.fullmatch, names)):
        order = np.argsort(list(map(int, names)), kind="stable")
        pairs, names = np.argsort(order)[pairs], [names[vertex] for vertex in order]
    else:
        folded = list(map(fold, names))
        spellings = Counter(folded)
        if alike := [name for name, key in zip(names, folded, strict=True) if spellings[key] > 1]:
            notes.append(
                f"names that differ only in case or the like are different vertices: {alike[:6]}"
            )
        names = list(map(delimited.unguarded, names))
    return ListedEdges(len(names), pairs[::2], pairs[1::2], None, tuple(names), notes=notes)


def _weight_column(
    grid: Grid, rows: Integers, headings: list[str], ends: tuple[int, int], weight: bool | str
) -> int | None:
    words = _words(headings)
    if isinstance(weight, str):
        if _words([weight])[0] not in words:
            raise ValueError(f"it has no column {weight!r}. Its headings are {headings}.")
        return words.index(_words([weight])[0])
    if not weight or len(grid.columns) < 3:
        return None
    if not headings:
        return 2 if has_text(take(grid.columns[2], rows)).any() else None
    others = [column for column in range(len(words)) if column not in ends]
    for word in _WEIGHT_HEADINGS:
        if named := [column for column in others if words[column] == word]:
            return named[0]
    numeric = [
        column
        for column in others
        if not _NOT_WEIGHT_HEADING.fullmatch(words[column])
        and any(map(read_numeral, take(grid.columns[column], rows[:_HEAD_ROWS]).to_pylist()))
    ]
    if len(numeric) > 1:
        raise ValueError(
            f"any of the columns {listing([headings[j] for j in numeric])} could be the weight. "
            f"Name one with {option('weight')}."
        )
    return numeric[0] if numeric else None


def _weights(grid: Grid, rows: Integers, column: int) -> Floats:
    weights = read_weights(grid, take(grid.columns[column], rows))
    if (bad := ~(weights >= 0)).any():
        row = rows[bad.argmax()]
        cell = grid.columns[column][row].as_py()
        assert grid.dialect is not None
        # Ignoring the weights would cut such a name short.
        if grid.dialect.separator == " " and cell and not read_numeral(cell):
            raise ValueError(
                f"line {row + 1} has the word {cell[:60]!r} where a weight belongs. Put quotes "
                "around names that hold spaces, or add a first line that names the columns."
            )
        raise bad_weight(f"line {row + 1}", cell[:60])
    return weights


def format_rows(columns: Mapping[str, Any], separator: str) -> Iterator[str]:
    """The text of a table of names and numbers. Between spaces, the headings are a comment."""
    yield "# " * (separator == " ") + separator.join(columns) + "\n"
    cells = [delimited.as_cells(pa.array(values)) for values in columns.values()]
    yield from delimited.join_rows(cells, Dialect(separator), also_quoted="\t;,|#%`")


def format_edge_list(graph: Graph, separator: str) -> Iterator[str]:
    """The text of the file. An isolated vertex is kept as a self-loop of weight 0."""
    names = pa.array(graph.names or np.arange(graph.n_vertices))
    alone = np.flatnonzero(graph.degrees == 0)
    source, target, weight = graph.edges
    ends = {"source": names.take(np.r_[source, alone]), "target": names.take(np.r_[target, alone])}
    return format_rows(ends | {"weight": np.r_[weight, 0.0 * alone]}, separator)
