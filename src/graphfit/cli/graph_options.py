"""What the commands that read a graph file share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphfit.cli.plot_option import save_plot
from graphfit.core.files import is_gzipped

if TYPE_CHECKING:
    from graphfit.core.arrays import Integers
    from graphfit.core.graph import Graph

_LISTED = 10

GraphFile = Annotated[
    Path,
    typer.Argument(
        metavar="GRAPH",
        help="METIS (.graph), Matrix Market (.mtx), GML, GraphML, GEXF, Pajek (.net), an edge list "
        "or adjacency matrix (.csv, .tsv, .edges, .txt) or a saved graph (.npz). Text may be "
        "gzipped.",
    ),
]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether an edge list starts with headings."),
]
Weight = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column or attribute with the edge weights."),
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")
]
Unweighted = Annotated[bool, typer.Option("--unweighted", help="Give every edge weight 1.")]


def draw(
    plot: Path | None, graph: Graph, name: str, labels: Integers, title: str, points: Any = None
) -> dict[str, str]:
    if plot is None:
        return {}
    import pandas as pd

    from graphfit.io.vertex_tables import vertex_keys

    save_plot(
        plot,
        graph,
        pd.Series(labels, name=name),
        positions="auto" if points is None else points,
        rows={"vertex": vertex_keys(graph)},
        title=title,
    )
    return {"plot": str(plot)}


def read(
    file: Path,
    header: bool | None,
    weight: str | None,
    unweighted: bool,
    encoding: str | None = None,
) -> Graph:
    from graphfit.io.graph_files import read_graph

    if weight and unweighted:
        raise ValueError("--weight and --unweighted contradict each other. Give one of them.")
    return read_graph(file, header=header, weight=weight or not unweighted, encoding=encoding)


def unzipped(file: Path) -> Path:
    return file.with_suffix("") if is_gzipped(file) else file


def graph_facts(graph: Graph) -> dict[str, Any]:
    return {
        "vertices": graph.n_vertices,
        "edges": graph.n_edges,
        "components": graph.n_components,
        "notes": list(graph.parameters.get("notes", [])),
    }


def listed(sizes: list[int], as_json: bool) -> list[int] | str:
    """All of the sizes for a script, and a line of them for a person."""
    if as_json:
        return sizes
    more = f" and {len(sizes) - _LISTED} more" if len(sizes) > _LISTED else ""
    return ", ".join(map(str, sizes[:_LISTED])) + more or "none"
