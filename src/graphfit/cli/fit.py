"""``graphfit fit``: from a table to a graph."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphfit.cli.fit_options import FitOptions
from graphfit.cli.output import JsonOption, graph_summary, print_summary
from graphfit.cli.plot_option import PlotOption, check_plot, save_plot
from graphfit.cli.table_options import (
    TableArgument,
    table_summary,
    with_table_options,
)

if TYPE_CHECKING:
    pass

commands = typer.Typer()


@commands.command()
@with_table_options
def fit(
    file: TableArgument,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Save the graph: .npz keeps everything; also .mtx, .gml, .csv, .tsv or .edges.",
        ),
    ] = None,
    plot: PlotOption = None,
    as_json: JsonOption = False,
    *,
    options: FitOptions,
) -> None:
    """Fit a graph to the rows of a table, and prove how close to optimal it is."""
    from graphfit.io.graph_files import check_graph_output, write_graph

    if output is not None:
        check_graph_output(output)
    options.check_output(output, file)
    check_plot(plot)
    table = options.read(file)
    preparation = options.prepare(table)
    start = time.perf_counter()
    graph, _ = options.fit(table, preparation)
    seconds = round(time.perf_counter() - start, 2)
    if output is not None:
        write_graph(graph, output)
    save_plot(plot, graph, rows=table.frame, title=f"{file.name}: {graph.model} graph")
    summary = table_summary(table, preparation, as_json)
    summary["scale"] = "none" if graph.scaling is None else "standard"
    summary |= graph_summary(graph) | {"seconds": seconds}
    summary |= {key: str(path) for key, path in (("output", output), ("plot", plot)) if path}
    print_summary(summary, as_json)
