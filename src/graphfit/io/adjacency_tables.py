"""An adjacency matrix saved as a table, with or without the vertices' names."""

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
    width = len(grid.columns)
    if len(rows) < 2 or not all(read_numeral(cell or "0") for cell in grid.row(rows[-1])[1:]):
        return None
    top = [cell for cell in grid.row(rows[0]) if cell]
    if abs(len(rows) - width) <= 2:
        for has_top, has_side in ((1, 1), (0, 0), (1, 0), (0, 1)):
            if edges := _square(grid, rows[has_top:], top * has_top, has_side):
                return edges
    firsts = take(grid.columns[0], rows)
    is_wide = sum(map(bool, grid.row(rows[-1]))) >= _WIDE
    if is_wide and (all(map(read_numeral, top)) or len(pc.unique(firsts)) == len(rows)):
        raise ValueError(
            f"it is a matrix of {len(rows):,} rows and {width:,} columns, but an adjacency matrix "
            "is square, with the same names along both sides. If it does list edges, head the "
            "columns of their ends 'source' and 'target'."
        )
    return None


def _square(grid: Grid, rows: Integers, top: list[str], has_side: int) -> ListedEdges | None:
    n = len(rows)
    columns = [take(column, rows) for column in grid.columns[: has_side + n]]
    if len(columns) != has_side + n or any(grid.row(rows[0])[has_side + n :]):
        return None
    side = columns.pop(0).to_pylist() if has_side else []
    names = side or top[-n:]
    are_numbers = all(map(read_numeral, names))
    counts_up = names in ([str(v + first) for v in range(n)] for first in (0, 1))
    if names and (len(set(names)) < n or (top and sorted(top[-n:]) != sorted(names))):
        return None
    has_corner = bool(top and side) and (len(top) == n or not read_numeral(top[0]))
    if names and are_numbers and not (has_corner or (counts_up and not (top and side))):
        return None
    if top and side:
        by_name = dict(zip(top[-n:], columns, strict=True))
        columns = [by_name[name] for name in names]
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
