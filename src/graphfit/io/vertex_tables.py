"""Files with a row for each vertex: coordinates and weights in, parts and communities out."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.files import check_writable
from graphfit.core.graph import Graph
from graphfit.io.graph_files import extension_of, write_text
from graphfit.io.name_cells import delimited_lines, tidy_name
from graphfit.prepare.text import as_text

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_NOT_TEXT = (".xlsx", ".xls", ".parquet", ".npy", ".npz", ".json")


def vertex_keys(graph: Graph) -> list[str] | range:
    """What the graph's file calls each vertex."""
    first = graph.parameters.get("numbered_from", 0)
    return list(graph.names) if graph.names else range(first, first + graph.n_vertices)


def is_numbered(graph: Graph) -> bool:
    """Whether the vertices count up from 0 or 1, so that a line's position can stand for one."""
    counting = (tuple(map(str, range(first, first + graph.n_vertices))) for first in (0, 1))
    return not graph.names or graph.names in counting


def is_table(path: Path) -> bool:
    """Whether `write_vertex_table` knows the extension."""
    return extension_of(path) in _SEPARATORS


def check_vertex_output(path: Path, *inputs: Path | None) -> None:
    """Refuse, before any long work, a path that is an input or cannot take the text."""
    check_writable(path)
    if path.exists() and any(given and given.exists() and path.samefile(given) for given in inputs):
        raise ValueError(f"Cannot write {path}: it is an input. Choose another name with -o.")
    if extension_of(path) in _NOT_TEXT:
        raise ValueError(f"Cannot write {path}: the result is text. End its name with .csv.")


def write_vertex_table(graph: Graph, columns: Mapping[str, np.ndarray], path: Path) -> None:
    """Write each vertex's name and values, with tabs for ``.tsv`` and otherwise commas."""
    rows = zip(vertex_keys(graph), *(column.tolist() for column in columns.values()), strict=True)
    separator = _SEPARATORS.get(extension_of(path), ",")
    write_text(delimited_lines(("vertex", *columns), rows, separator), path)


def read_vertex_table(graph: Graph, path: Path) -> Floats:
    """A table's numbers in order of vertex. Its first column may name the vertices."""
    from graphfit.io.tables import read_table  # pandas is slow to import

    table = read_table(path)
    frame = table.frame
    if len(frame) != graph.n_vertices:
        raise ValueError(
            f"{path} has {len(frame)} rows for {graph.n_vertices} vertices. Give one row a vertex."
        )
    firsts = table.cells(frame.columns[0]).map(as_text)
    rows = {tidy_name(str(cell)).strip(): row for row, cell in enumerate(firsts)}
    keys = [tidy_name(str(key)) for key in vertex_keys(graph)]
    missing = [key for key in keys if key not in rows]
    if frame.shape[1] > 1 and not missing:
        frame = frame.iloc[[rows[key] for key in keys], 1:]
    elif not is_numbered(graph):
        raise ValueError(
            f"{path} has no row for the vertex {(missing or keys)[0]!r}. Start each row with the "
            "vertex's name."
        )
    for name, column in frame.items():
        if column.dtype.kind not in "biuf" or column.isna().any():
            raise ValueError(f"{path}: column {name!r} is not all numbers. Mend or remove it.")
    return frame.to_numpy(np.float64)
