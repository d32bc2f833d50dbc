"""Reading and writing graphs, in the format that a file's extension names."""

import gzip
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphfit.core.adjacency import as_graph
from graphfit.core.files import PathLike, atomic_write, check_writable
from graphfit.core.graph import Graph, load_graph
from graphfit.io.edge_lists import format_edge_list, parse_edge_list
from graphfit.io.gml_format import format_gml, parse_gml
from graphfit.io.listed_edges import ListedEdges
from graphfit.io.matrix_market import format_matrix_market, parse_matrix_market
from graphfit.io.metis_format import format_metis, parse_metis
from graphfit.io.name_cells import tidy_name
from graphfit.io.text_files import read_text

_METIS = (".graph", ".metis", ".mgraph")
EDGE_LIST_SEPARATORS = {".csv": ",", ".tsv": "\t"} | dict.fromkeys(
    (".edges", ".edgelist", ".el", ".txt"), " "
)
_EXTENSIONS = (".npz", ".mtx", *_METIS, ".gml", *EDGE_LIST_SEPARATORS)


def read_graph(path: PathLike, *, header: bool | None = None, weight: bool | str = True) -> Graph:
    """Open a graph file, gzipped or not.

    A directed file is read as its undirected graph, and a matrix as the graph of its entries'
    magnitudes. The result's ``parameters["notes"]`` lists every such change.

    Parameters
    ----------
    path : str or path
        Its extension gives the format: ``.graph`` (METIS), ``.mtx`` (Matrix Market), ``.gml``,
        ``.npz`` (a saved Graph), or ``.csv``, ``.tsv``, ``.edges`` or ``.txt`` (an edge list).
    header : bool, optional
        Whether an edge list starts with headings. Needed only where the file leaves it open.
    weight : bool or str
        False gives every edge weight 1. A name picks an edge list's column or a GML attribute.

    Returns
    -------
    Graph
        With `names` if the file has them. A METIS file's vertex weights are in
        ``parameters["vertex_weights"]``, where `partition` finds them.

    Raises
    ------
    ValueError
        If the file is malformed or ambiguous. The message gives the line.
    """
    extension = _known_extension(path)
    if isinstance(weight, str) and extension not in (".gml", *EDGE_LIST_SEPARATORS):
        raise ValueError(f"{path} has no named columns, so it has no {weight!r}. Leave that out.")
    if extension == ".npz":
        graph = load_graph(path)
        return graph if weight else _unweighted(graph)
    try:
        text = read_text(Path(path)).content.replace("\r\n", "\n").replace("\r", "\n")
        edges = _parse(text, extension, header, weight)
        return edges.to_graph() if weight else _unweighted(edges.to_graph())
    except ValueError as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def write_graph(A: Any, path: PathLike) -> None:
    """Write a graph, whole or not at all, with its weights exact.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    path : str or path
        Its extension gives the format, as for `read_graph`, and a further ``.gz`` compresses a
        text format. Only ``.npz`` holds a fitted graph's points and certificate, and METIS holds
        whole-number weights only.
    """
    extension = _known_extension(path)
    graph = as_graph(A)
    if extension == ".npz":
        graph.save(path)
    elif extension == ".mtx":
        write_text(format_matrix_market(graph), path)
    elif extension in _METIS:
        write_text(format_metis(graph), path)
    else:
        _check_names(graph)
        separator = EDGE_LIST_SEPARATORS.get(extension)
        write_text(format_edge_list(graph, separator) if separator else format_gml(graph), path)


def check_graph_output(path: PathLike) -> None:
    """Refuse, before any long work, a path to which a fitted graph cannot be written."""
    if _known_extension(path) in _METIS:
        raise ValueError(
            f"Cannot write {path}: the METIS format holds whole-number weights only. "
            "Use .npz, .mtx or .csv."
        )
    check_writable(path)


def extension_of(path: PathLike) -> str:
    """The extension in lower case, before any ``.gz``."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def write_text(pieces: Iterable[str], path: PathLike) -> None:
    """Write UTF-8 text atomically, gzipped if the name ends in ``.gz``."""
    with (
        atomic_write(path) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0)
        if _is_gzipped(path)
        else nullcontext(file) as out,
    ):
        out.writelines(piece.encode() for piece in pieces)


def _is_gzipped(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def _known_extension(path: PathLike) -> str:
    extension = extension_of(path)
    if extension not in _EXTENSIONS or (extension == ".npz" and _is_gzipped(path)):
        raise ValueError(
            f"The extension of {path} names no graph format. Use one of {', '.join(_EXTENSIONS)}; "
            "all but .npz may be followed by .gz."
        )
    return extension


def _parse(text: str, extension: str, header: bool | None, weight: bool | str) -> ListedEdges:
    if extension in _METIS:
        return parse_metis(text)
    if extension == ".mtx":
        return parse_matrix_market(text)
    if extension == ".gml":
        return parse_gml(text, weight)
    return parse_edge_list(text, header, weight)


def _unweighted(graph: Graph) -> Graph:
    adjacency = graph.adjacency.copy()
    adjacency.data[:] = 1
    return replace(graph, adjacency=adjacency, certificate=None, bandwidths=None)


def _check_names(graph: Graph) -> None:
    distinct = {tidy_name(name).strip() for name in graph.names or ()} - {""}
    if graph.names and len(distinct) < graph.n_vertices:
        raise ValueError(
            "Some vertices have an empty name or share one, so this format would merge them. "
            "Rename them, or write .npz."
        )
