"""The command communities."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphfit.cli.graph_options import (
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

if TYPE_CHECKING:
    pass

commands = typer.Typer()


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
    graph = read(file, header, weight, unweighted)
    output = output or unzipped(file).with_suffix(".communities.csv")
    vertex_tables.check_vertex_output(output, file)
    result = partitioning.communities(graph, density, propagate=propagate, min_size=min_size)
    columns = {"community": result.labels} | ({"core": result.core * 1} if propagate else {})
    vertex_tables.write_vertex_table(graph, columns, output)
    summary: dict[str, Any] = graph_facts(graph) | {
        "communities": len(result.sizes),
        "sizes": listed(result.sizes.tolist(), as_json),
        "unassigned": int((result.labels < 0).sum()),
        "output": str(output),
    }
    if not len(result.sizes):
        summary["notes"].append(
            f"no group of similar vertices has density {density:g}; lower --density, or split the "
            "graph with graphfit partition"
        )
    summary |= draw(plot, graph, "community", result.labels, file.name)
    print_summary(summary, as_json)
