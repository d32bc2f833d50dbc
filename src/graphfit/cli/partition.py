"""The command partition."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, cast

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
    jobs: Annotated[int | None, typer.Option(min=1, help="Threads. [default: one a core]")] = None,
    header: Header = None,
    weight: Weight = None,
    unweighted: Unweighted = False,
    encoding: Encoding = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Split a graph into balanced parts with a small cut."""
    from graphfit import partitioning
    from graphfit.io import vertex_tables
    from graphfit.io.text_files import write_text

    check_plot(plot)
    graph = read(file, header, weight, unweighted, encoding)
    suffix = "" if vertex_tables.is_numbered(graph) else ".csv"
    output = output or file.with_name(f"{unzipped(file).name}.part.{parts}{suffix}")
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
        n_jobs=jobs,
    )
    summary: dict[str, Any] = graph_facts(graph) | {
        "method": method,
        "parts": parts,
        "cut": result.cut,
        "imbalance": result.imbalance,
        "sizes": listed(result.sizes.tolist(), as_json),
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
    summary |= draw(plot, graph, "part", result.labels, title, points)
    print_summary(summary, as_json)
