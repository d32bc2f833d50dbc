"""Reading and writing graphs, in the format that a file's extension names."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from graphfit.core.adjacency import as_graph
from graphfit.core.files import PathLike, check_writable, extension_of, is_gzipped
from graphfit.core.graph import Graph, load_graph
from graphfit.io import networks
from graphfit.io.extensions import (
    EDGE_LISTS,
    GRAPHS,
    METIS,
    NETWORKS,
    PAJEK,
    SEPARATORS,
    WRITTEN_GRAPHS,
)
from graphfit.io.listed_edges import ListedEdges, tidy_name
from graphfit.io.matrix_market import format_matrix_market, parse_matrix_market
from graphfit.io.metis_format import format_metis, parse_metis
from graphfit.io.text_files import naming, read_bytes, read_text, write_text


def read_graph(
    path: PathLike,
    *,
    header: bool | None = None,
    weight: bool | str = True,
    encoding: str | None = None,
) -> Graph:
    """Open a graph file, gzipped or not.

    A directed file is read as its undirected graph, and a matrix as the graph of its entries'
    magnitudes. The result's ``parameters["notes"]`` lists every such change.

    Parameters
    ----------
    path : str or path
        Its extension gives the format: ``.graph`` (METIS), ``.mtx`` (Matrix Market), ``.gml``,
        ``.graphml``, ``.gexf``, ``.net`` (Pajek), ``.adjlist``, ``.npz`` (a saved Graph), or
        ``.csv``, ``.tsv``, ``.edges`` or ``.txt`` (an edge list or an adjacency matrix).
    header : bool, optional
        Whether an edge list starts with headings. Needed only where the file leaves it open.
    weight : bool or str
        False gives every edge weight 1. A name picks an edge list's column or an attribute.
    encoding : str, optional
        For text that is not UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    Graph
        With `names` if the file has them. A METIS file's vertex weights are in
        ``parameters["vertex_weights"]``, where `partition` finds them, and the vertices' other
        attributes are in ``parameters["vertex_attributes"]``.

    Raises
    ------
    ValueError
        If the file is malformed or ambiguous. The message gives the line.
    """
    extension = _known_extension(path, GRAPHS)
    if isinstance(weight, str) and extension not in (*NETWORKS, *EDGE_LISTS):
        raise ValueError(f"{path} has no named columns, so it has no {weight!r}. Leave that out.")
    if extension == ".npz":
        graph = load_graph(path)
        return graph if weight else _unweighted(graph)
    with naming(path):
        graph = _parse(Path(path), header, weight, encoding).to_graph()
    return graph if weight else _unweighted(graph)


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
    extension = _known_extension(path, WRITTEN_GRAPHS)
    graph = as_graph(A)
    if extension == ".npz":
        graph.save(path)
    elif extension == ".mtx":
        write_text(format_matrix_market(graph), path)
    elif extension in METIS:
        write_text(format_metis(graph), path)
    elif extension in NETWORKS:
        _check_names(graph)
        write_text(networks.format_network(graph, extension), path)
    else:
        from graphfit.io.edge_lists import format_edge_list

        _check_names(graph)
        write_text(format_edge_list(graph, SEPARATORS.get(extension, " ")), path)


def check_graph_output(path: PathLike) -> None:
    """Refuse, before any long work, a path to which a fitted graph cannot be written."""
    if _known_extension(path, WRITTEN_GRAPHS) in METIS:
        raise ValueError(
            f"Cannot write {path}: the METIS format holds whole-number weights only. "
            "Use .npz, .mtx or .csv."
        )
    check_writable(path)


def _known_extension(path: PathLike, known: tuple[str, ...]) -> str:
    extension = extension_of(path)
    if extension not in known or (extension == ".npz" and is_gzipped(path)):
        raise ValueError(
            f"The extension of {path} names no graph format that can be used here. Use one of "
            f"{', '.join(known)}; all but .npz may be followed by .gz."
        )
    return extension


def _parse(
    path: Path, header: bool | None, weight: bool | str, encoding: str | None
) -> ListedEdges:
    extension = extension_of(path)
    if extension in (".graphml", ".gexf"):  # XML names its own encoding
        return networks.parse_with_networkx(read_bytes(path), extension).listed(weight)
    text = read_text(path, encoding)
    content = text.content.replace("\r\n", "\n").replace("\r", "\n")
    if extension in METIS:
        return parse_metis(content)
    if extension == ".mtx":
        return parse_matrix_market(content)
    if extension in EDGE_LISTS:
        from graphfit.io.edge_lists import parse_edge_list  # only this needs pandas

        return parse_edge_list(text._replace(content=content), header, weight)
    if extension == ".adjlist":
        return networks.parse_adjacency_list(content).listed(weight)
    parse = networks.parse_pajek if extension in PAJEK else networks.parse_gml
    return parse(content).listed(weight)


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
