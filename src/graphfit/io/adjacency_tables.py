"""An adjacency matrix saved as a table, with or without the vertices' names."""

from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphfit.core.arrays import Floats, Integers
from graphfit.io.listed_edges import ListedEdges
from graphfit.io.tables.grid import Grid, take
from graphfit.prepare.cells import Cells, characters
from graphfit.prepare.formats import AmbiguityError, ColumnFormat
from graphfit.prepare.numerals import read_numeral
from graphfit.prepare.text import fold

# With fewer columns than this, a table of numbers is more likely a list of edges.
_WIDE = 5


def read_weights(grid: Grid, cells: pa.Array) -> Floats:
    """The number in each of a grid's cells, or NaN."""
    has_commas = (characters(cells)[0] == ord(",")).any()
    is_custom = grid.dialect is not None and grid.dialect.separator == ";"
    format = ColumnFormat(decimal="." if not has_commas else "," if is_custom else None)
    try:
        return format.read(Cells(pd.Series(pd.arrays.ArrowStringArray(cells))))[0]
    except AmbiguityError as error:
        example = cells.filter(pc.match_substring(cells, ","))[0].as_py()
        raise ValueError(
            f"the comma in the weight {example!r} could mark decimals or thousands. Save the "
            "weights with no thousands separator."
        ) from error


def read_matrix(grid: Grid, rows: Integers) -> ListedEdges | None:
    """The graph of a square table of numbers. None if the rows may be a list of edges."""
    last = grid.row(rows[-1]) if len(rows) > 1 else []
    words = [j for j, cell in enumerate(last) if not read_numeral(cell or "0")]
    if len(last) < 3:
        return None
    # The column of names goes first, and titles go.
    order = [*words[:1], *(j for j in range(len(last)) if j not in words[:1])]
    grid = replace(grid, columns=[grid.columns[j] for j in order])
    is_title = (
        sum(map(bool, row)) == 1 and not read_numeral(row[0] or "0")
        for row in map(grid.row, rows[:-1])
    )
    rows = rows[len(list(takewhile(bool, is_title))) :]
    top = [cell for cell in grid.row(rows[0]) if cell]
    if len(words) < 2 and abs(len(rows) - len(last)) <= 2:
        for has_top, has_side in ((1, 1), (0, 0), (1, 0), (0, 1)):
            if edges := _square(grid, rows[has_top:], top * has_top, has_side):
                return edges
    n_numbers, n_names = (
        sum(map(bool, last)) - len(words),
        len(pc.unique(take(grid.columns[0], rows))),
    )
    is_labelled = n_names == len(rows) or not pc.max(grid.columns[0]).as_py()
    is_bare = all(map(read_numeral, top))
    if (is_bare or is_labelled) and n_numbers >= (3 if words == [0] and is_labelled else _WIDE):
        raise ValueError(
            f"it is a matrix of {len(rows):,} rows and {len(last):,} columns, but an adjacency "
            "matrix is square, has only numbers, and has the same names along both sides. If it "
            "lists edges, head the columns of their ends 'source' and 'target'."
        )
    return None


def _square(grid: Grid, rows: Integers, top: list[str], has_side: int) -> ListedEdges | None:
    n = len(rows)
    columns = [take(column, rows) for column in grid.columns[: has_side + n]]
    if n < 2 or len(columns) != has_side + n or any(grid.row(rows[0])[has_side + n :]):
        return None
    side = columns.pop(0).to_pylist() if has_side else []
    names = side or top[-n:]
    are_numbers = all(map(read_numeral, names))
    counts_up = names in ([str(v + first) for v in range(n)] for first in (0, 1))
    spelled = str if set(top[-n:]) == set(names) else fold
    if names and (
        len(set(map(spelled, names))) < n
        or (top and set(map(spelled, top[-n:])) != set(map(spelled, names)))
    ):
        return None
    has_corner = bool(top and side) and (len(top) == n or not read_numeral(top[0]))
    if names and are_numbers and not (has_corner or (counts_up and not (top and side))):
        return None
    if top and side:
        by_name = dict(zip(map(spelled, top[-n:]), columns, strict=True))
        columns = [by_name[spelled(name)] for name in names]
    cells = pa.concat_arrays(columns)
    matrix = read_weights(grid, pc.if_else(pc.equal(cells, ""), "0", cells)).reshape(n, n).T
    is_typical = not matrix.diagonal().any() or (matrix == matrix.T).all() or matrix.max() == 1
    if np.isnan(matrix).any() or not (n >= _WIDE or (top and side) or (is_typical and n > 2)):
        return None
    source, target = np.nonzero(matrix)
    notes = [*grid.notes, f"read as the adjacency matrix of {n:,} vertices"]
    notes += ["a signed matrix, read with weights |a_ij|"] * bool((matrix < 0).any())
    weight = np.abs(matrix[source, target])
    return ListedEdges(n, source, target, weight, tuple(names) or None, True, notes)
