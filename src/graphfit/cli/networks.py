"""The commands that take a graph: ``partition`` and ``communities``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from graphfit.cli.output import JsonOption, print_summary
from graphfit.cli.plot_option import PlotOption, check_plot, save_plot

if TYPE_CHECKING:
    from graphfit.core.arrays import Integers
    from graphfit.core.graph import Graph

commands = typer.Typer()

_LISTED = 10

GraphFile = Annotated[
    Path,
    typer.Argument(
        metavar="GRAPH",
        help="METIS (.graph), Matrix Market (.mtx), GML, an edge list (.csv, .tsv, .edges, .txt) "
        "or a saved graph (.npz). Text may be gzipped.",
    ),
]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether an edge list starts with headings."),
]
Weight = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column or GML attribute with the edge weights."),
]
Unweighted = Annotated[bool, typer.Option("--unweighted", help="Give every edge weight 1.")]


@commands.command()
def partition(
    file: GraphFile,
    parts: Annotated[int, typer.Option("--parts", "-k", min=1, help="The number of parts.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .csv or .tsv gets vertices and parts, and any other file one part a line. "
            "[default: GRAPH.part.PARTS, with .csv added if the vertices have names]",
        ),
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            help="auto (smallest cut), metis (fastest), kahip, spectral, levelset, bubble, or "
            "with coordinates: coordinate, inertial, circles."
        ),
    ] = "auto",
    imbalance: Annotated[
        float, typer.Option(help="How far a part may exceed an even share; 0.03 is 3%.")
    ] = 0.03,
    coordinates: Annotated[
        Path | None, typer.Option(help="A table with each vertex's position.")
    ] = None,
    vertex_weights: Annotated[
        Path | None, typer.Option(help="A table with each vertex's weight.")
    ] = None,
    refine: Annotated[
        bool, typer.Option("--refine", help="Improve the boundary. auto always does.")
    ] = False,
    effort: Annotated[float, typer.Option(help="Multiplies the work of auto and --refine.")] = 1,
    seed: Annotated[int, typer.Option(help="The random seed.")] = 0,
    header: Header = None,
    weight: Weight = None,
    unweighted: Unweighted = False,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Split a graph into balanced parts with a small cut."""
    from graphfit import partitioning
    from graphfit.io import vertex_tables
    from graphfit.io.graph_files import write_text

    check_plot(plot)
    graph = _read(file, header, weight, unweighted)
    suffix = "" if vertex_tables.is_numbered(graph) else ".csv"
    output = output or file.with_name(f"{_unzipped(file).name}.part.{parts}{suffix}")
    vertex_tables.check_vertex_output(output, file, coordinates, vertex_weights)
    points, loads = (
        vertex_tables.read_vertex_table(graph, path) if path else None
        for path in (coordinates, vertex_weights)
    )
    result = partitioning.partition(
        graph,
        parts,
        cast("Any", method),
        imbalance,
        coordinates=points,
        vertex_weights=loads,
        refine=refine,
        effort=effort,
        random_state=seed,
    )
    summary: dict[str, Any] = _graph_facts(graph) | {
        "method": method,
        "parts": parts,
        "cut": result.cut,
        "imbalance": result.imbalance,
        "sizes": _listed(result.sizes.tolist(), as_json),
        "boundary_vertices": len(result.boundary),
        "connected_parts": int(result.connected.sum()),
        "output": str(output),
    }
    if vertex_tables.is_table(output):
        vertex_tables.write_vertex_table(graph, {"part": result.labels}, output)
    else:
        write_text((f"{label}\n" for label in result.labels.tolist()), output)
        if suffix:
            summary["notes"].append("the part file has no vertex names; a .csv output has them")
    title = f"{file.name}: {parts} parts, cut {result.cut:.7g}"
    summary |= _draw(plot, graph, "part", result.labels, title, points)
    print_summary(summary, as_json)


@commands.command()
def communities(
    file: GraphFile,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .csv or .tsv of vertices and communities, with -1 outside them all. "
            "[default: the graph's name, ending in .communities.csv]",
        ),
    ] = None,
    density: Annotated[
        float, typer.Option(help="The least share of a community's pairs that are edges.")
    ] = 0.4,
    propagate: Annotated[
        bool, typer.Option("--propagate", help="Let the other vertices join their neighbours.")
    ] = False,
    min_size: Annotated[int, typer.Option(min=2, help="The fewest vertices in a community.")] = 3,
    header: Header = None,
    weight: Weight = None,
    unweighted: Unweighted = False,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the dense groups of a network, without being told how many."""
    from graphfit import partitioning
    from graphfit.io import vertex_tables

    check_plot(plot)
    graph = _read(file, header, weight, unweighted)
    output = output or _unzipped(file).with_suffix(".communities.csv")
    vertex_tables.check_vertex_output(output, file)
    result = partitioning.communities(graph, density, propagate=propagate, min_size=min_size)
    columns = {"community": result.labels} | ({"core": result.core * 1} if propagate else {})
    vertex_tables.write_vertex_table(graph, columns, output)
    summary: dict[str, Any] = _graph_facts(graph) | {
        "communities": len(result.sizes),
        "sizes": _listed(result.sizes.tolist(), as_json),
        "unassigned": int((result.labels < 0).sum()),
        "output": str(output),
    }
    if not len(result.sizes):
        summary["notes"].append(
            f"no group of similar vertices has density {density:g}; lower --density, or split the "
            "graph with graphfit partition"
        )
    summary |= _draw(plot, graph, "community", result.labels, file.name)
    print_summary(summary, as_json)


def _draw(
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


def _read(file: Path, header: bool | None, weight: str | None, unweighted: bool) -> Graph:
    from graphfit.io.graph_files import read_graph

    if weight and unweighted:
        raise ValueError("--weight and --unweighted contradict each other. Give one of them.")
    return read_graph(file, header=header, weight=weight or not unweighted)


def _unzipped(file: Path) -> Path:
    return file.with_suffix("") if file.suffix.lower() == ".gz" else file


def _graph_facts(graph: Graph) -> dict[str, Any]:
    return {
        "vertices": graph.n_vertices,
        "edges": graph.n_edges,
        "components": graph.n_components,
        "notes": list(graph.parameters.get("notes", [])),
    }


def _listed(sizes: list[int], as_json: bool) -> list[int] | str:
    """All of the sizes for a script, and a line of them for a person."""
    if as_json:
        return sizes
    more = f" and {len(sizes) - _LISTED} more" if len(sizes) > _LISTED else ""
    return ", ".join(map(str, sizes[:_LISTED])) + more or "none"
