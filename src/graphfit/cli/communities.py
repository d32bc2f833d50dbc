"""The command communities."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from graphfit.cli.graph_options import (
    Encoding,
    GraphFile,
    Header,
    Unweighted,
    Weight,
    draw,
    graph_facts,
    listed,
    read,
    unzipped,
)
from graphfit.cli.output import JsonOption, print_summary
from graphfit.cli.plot_option import PlotOption, check_plot

commands = typer.Typer()


@commands.command()
def communities(
    file: GraphFile,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="A .csv or .tsv of vertices and their communities. "
            "[default: the graph's name, ending in .communities.csv]",
        ),
    ] = None,
    method: Annotated[
        Literal["modularity", "blocking"] | None,
        typer.Option(help="modularity, unless a flag for blocking is given."),
    ] = None,
    resolution: Annotated[
        float | None, typer.Option(help="modularity: above 1 for smaller communities.")
    ] = None,
    density: Annotated[
        float | None,
        typer.Option(help="blocking: the least share of pairs that are edges; 0.4 by default."),
    ] = None,
    propagate: Annotated[
        bool, typer.Option("--propagate", help="blocking: other vertices join their neighbours.")
    ] = False,
    min_size: Annotated[
        int | None, typer.Option(min=2, help="blocking: the fewest vertices; 3 by default.")
    ] = None,
    header: Header = None,
    weight: Weight = None,
    unweighted: Unweighted = False,
    encoding: Encoding = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the communities of a network, without being told how many."""
    from graphfit import partitioning
    from graphfit.io import vertex_tables

    check_plot(plot)
    graph = read(file, header, weight, unweighted, encoding)
    output = output or unzipped(file).with_suffix(".communities.csv")
    vertex_tables.check_vertex_output(output, file)
    result = partitioning.communities(
        graph, density, method=method, resolution=resolution, propagate=propagate, min_size=min_size
    )
    columns = {"community": result.labels} | ({"core": result.core * 1} if propagate else {})
    vertex_tables.write_vertex_table(graph, columns, output)
    summary: dict[str, Any] = graph_facts(graph) | {
        "method": result.method,
        "modularity": round(result.modularity, 4),
        "communities": len(result.sizes),
        "sizes": listed(result.sizes.tolist(), as_json),
        "unassigned": int((result.labels < 0).sum()),
        "output": str(output),
    }
    if not len(result.sizes):
        summary["notes"].append(
            "no group of similar vertices is dense enough; --method modularity, with no flags for "
            "blocking, gives every vertex a community"
        )
    summary |= draw(plot, graph, "community", result.labels, file.name)
    print_summary(summary, as_json)
