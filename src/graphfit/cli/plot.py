"""``graphfit plot``: from a table or a graph file to a picture."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from graphfit.cli.fit_options import FitOptions
from graphfit.cli.output import JsonOption, graph_summary, print_summary
from graphfit.cli.plot_option import check_plot, save_plot
from graphfit.cli.table_options import table_summary, with_table_options

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from graphfit.core.graph import Graph
    from graphfit.fitting.progress import Progress
    from graphfit.io.tables import Table

commands = typer.Typer()

Kind = Literal["graph", "residuals", "degrees", "spectrum", "convergence", "blocks"]
_GRAPH_EXTENSIONS = (
    ".npz",
    ".mtx",
    ".gml",
    ".graph",
    ".metis",
    ".mgraph",
    ".edges",
    ".edgelist",
    ".el",
)


@commands.command()
@with_table_options
def plot(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A graph file, or a table to fit a graph to.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help=".png, .svg or .pdf; for the graph also .html."
        ),
    ],
    kind: Annotated[Kind, typer.Option(help="What to draw.")] = "graph",
    color: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Colour or block by a column, and do not fit to it."),
    ] = None,
    layout: Annotated[
        Literal["auto", "points", "hops", "spectral"],
        typer.Option(help="Place vertices by their points (auto), or by the edges alone."),
    ] = "auto",
    rows: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="For a graph file: a row a vertex, for --color and hover."
        ),
    ] = None,
    coordinates: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Place vertices here: x and y, a row each.")
    ] = None,
    edge_list: Annotated[
        bool, typer.Option("--edge-list", help="Read a .csv, .tsv or .txt FILE as edges.")
    ] = False,
    as_json: JsonOption = False,
    *,
    options: FitOptions,
) -> None:
    """Draw a graph, its residuals, degrees, spectrum or blocks, or the solver's convergence."""
    from graphfit.io.graph_files import extension_of, read_graph
    from graphfit.io.tables import read_table

    check_plot(output, page=kind == "graph")
    is_graph = edge_list or extension_of(file) in _GRAPH_EXTENSIONS
    if kind == "convergence" and (is_graph or options.model in ("knn", "epsilon")):
        raise ValueError("Convergence is drawn while fitting. Give a table and an optimal model.")
    if rows and not is_graph:
        raise ValueError("--rows goes with a graph file. Leave it out, or pass --edge-list.")
    if color and is_graph and not rows:
        raise ValueError("--color names a column of a table. Give that table with --rows.")
    table: Table | None
    history: list[Progress] = []
    if is_graph:
        graph = read_graph(file)
        table = _check_length(options.read(rows), graph) if rows else None
        summary: dict[str, Any] = {"reading": graph.parameters.get("notes", [])}
    else:
        table = options.read(file)
        names = [name.casefold() for name in table.frame.columns]
        if names[:2] == ["source", "target"] and len(names) <= 3:
            raise ValueError(
                f"{file} looks like a list of edges. Pass --edge-list, or if it is a table, save "
                "its graph with 'graphfit fit' and plot that."
            )
        preparation = options.prepare(table, [color] if color else [])
        graph, history = options.fit(table, preparation)
        summary = table_summary(table, preparation, as_json)
    labels = _labels(table, color, options) if table and color else None
    title = f"{file.name}: {graph.n_vertices:,} vertices, {graph.n_edges:,} edges"
    if kind == "graph":
        positions: Any = layout
        if coordinates:
            positions = _positions(_check_length(read_table(coordinates), graph))
        hover = table and table.frame.drop(columns=[] if labels is None else [labels.name])
        save_plot(output, graph, labels, positions=positions, rows=hover, title=title)
    else:
        from graphfit.plotting.files import figure_file

        with figure_file(output, title, (11, 6) if kind == "blocks" else (8, 6)) as figure:
            _draw_chart(figure, kind, graph, labels, history)
    print_summary(summary | graph_summary(graph) | {"output": str(output)}, as_json)


def _check_length(table: "Table", graph: "Graph") -> "Table":
    if len(table.frame) != graph.n_vertices:
        raise ValueError(
            f"{table.path} has {len(table.frame):,} rows, but the graph has {graph.n_vertices:,} "
            "vertices. Give one row for each vertex, in their order."
        )
    return table


def _positions(table: "Table") -> Any:
    from graphfit.prepare.columns import as_numbers

    if table.frame.shape[1] not in (2, 3):
        raise ValueError(f"{table.path} must have two or three columns: x, y and perhaps z.")
    return table.frame.apply(as_numbers)


def _labels(table: "Table", color: str, options: FitOptions) -> "pd.Series":
    labels = table.frame[table.find(color)]
    if labels.name in map(table.find, options.categorical or ()):
        return labels.astype("category")
    # As floats, many different whole numbers get a colour scale.
    return labels.astype(float) if labels.dtype.kind in "iu" else labels


def _draw_chart(
    figure: "Figure",
    kind: Kind,
    graph: "Graph",
    labels: "pd.Series | None",
    history: "list[Progress]",
) -> None:
    from graphfit import plotting

    if kind == "residuals":
        plotting.plot_residuals(graph, ax=figure.subplots())
    elif kind == "degrees":
        plotting.plot_degrees(graph, ax=figure.subplots())
    elif kind == "spectrum":
        plotting.plot_spectrum(graph, ax=figure.subplots())
    elif kind == "convergence":
        plotting.plot_convergence(history, ax=figure.subplots())
    else:
        if labels is None:
            from graphfit.partitioning import communities

            order, heading = communities(graph).order, "by community"
        else:
            order, heading = labels.factorize(sort=True)[0].argsort(kind="stable"), "by label"
        before, after = figure.subplots(1, 2)
        plotting.plot_adjacency(graph, ax=before).set_title("as given")
        plotting.plot_adjacency(graph, order, ax=after).set_title(heading)
