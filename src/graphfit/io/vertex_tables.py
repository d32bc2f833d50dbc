"""Tables with a row for each vertex: attributes, coordinates and weights in, and groups out.

pandas is imported late, since a graph can be read and partitioned without it.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.files import check_output, extension_of
from graphfit.core.graph import Graph
from graphfit.io.extensions import BINARY_TABLES, NOT_TABLES, SEPARATORS
from graphfit.io.text_files import write_text

if TYPE_CHECKING:
    import pandas as pd

    from graphfit.io.tables import Table


def vertex_keys(graph: Graph) -> list[str] | range:
    """What the graph's file calls each vertex."""
    first = graph.parameters.get("numbered_from", 0)
    return list(graph.names) if graph.names else range(first, first + graph.n_vertices)


def vertex_attributes(graph: Graph) -> pd.DataFrame:
    """What the graph's file says about each vertex, with a column for each attribute."""
    import pandas as pd

    return pd.DataFrame(graph.parameters.get("vertex_attributes", {}), range(graph.n_vertices))


def is_numbered(graph: Graph) -> bool:
    """Whether the vertices count up from 0 or 1, so that a line's position can stand for one."""
    counting = (tuple(map(str, range(first, first + graph.n_vertices))) for first in (0, 1))
    return not graph.names or graph.names in counting


def is_table(path: Path) -> bool:
    """Whether `write_vertex_table` knows the extension."""
    return extension_of(path) in SEPARATORS


def check_vertex_output(path: Path, *inputs: Path | None) -> None:
    """Refuse, before any long work, a path that is an input or cannot take the text."""
    check_output(path, *inputs)
    if extension_of(path) in (*BINARY_TABLES, *NOT_TABLES):
        raise ValueError(f"Cannot write {path}: the result is text. End its name with .csv.")


def write_vertex_table(graph: Graph, columns: Mapping[str, np.ndarray], path: Path) -> None:
    """Write each vertex's name and values, with tabs for ``.tsv`` and otherwise commas."""
    from graphfit.io.edge_lists import format_rows

    separator = SEPARATORS.get(extension_of(path), ",")
    write_text(format_rows({"vertex": vertex_keys(graph), **columns}, separator), path)


def rows_by_vertex(graph: Graph, table: Table) -> pd.DataFrame:
    """A table's rows in order of vertex: by a column that names the vertices, or as they stand."""
    return _match(graph, table)[0]


def _match(graph: Graph, table: Table) -> tuple[pd.DataFrame, str | None]:
    from graphfit.prepare.cells import tidy_cells
    from graphfit.prepare.text import tidy

    frame, keys = table.frame, [tidy(str(key)) for key in vertex_keys(graph)]
    absent = keys
    # Numbers in a later column could be anything, such as a rank.
    for name in frame.columns[: 1 if is_numbered(graph) else None] if frame.shape[1] > 1 else ():
        rows = {cell: row for row, cell in enumerate(tidy_cells(table.cells(name)))}
        absent = min(absent, [key for key in keys if key not in rows], key=len)
        if not absent and len(rows) == len(frame):
            return frame.iloc[[rows[key] for key in keys]], name
        if not absent:
            raise ValueError(f"{table.path} repeats a vertex in {name!r}. Give each one row.")
    if not is_numbered(graph) and len(absent) < len(keys):
        raise ValueError(f"{table.path} has no row for the vertex {absent[0]!r}. Add one.")
    if len(frame) != graph.n_vertices:
        raise ValueError(
            f"{table.path} has {len(frame):,} rows for {graph.n_vertices:,} vertices. "
            "Give one row for each vertex."
        )
    return frame, None


def read_vertex_table(graph: Graph, path: Path) -> Floats:
    """A table's numbers in order of vertex. Vertices that have names are matched by them."""
    from graphfit.io.tables import read_table

    frame, names = _match(graph, read_table(path))
    if names is None and not is_numbered(graph):
        raise ValueError(
            f"{path} has no row for the vertex {vertex_keys(graph)[0]!r}. Start each row with the "
            "vertex's name."
        )
    frame = frame.drop(columns=names or [])
    for name, column in frame.items():
        if column.dtype.kind not in "biuf" or column.isna().any():
            raise ValueError(f"{path}: column {name!r} is not all numbers. Mend or remove it.")
    return frame.to_numpy(np.float64)
