"""``graphfit plot``: from a table or a graph file to a picture."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from graphfit.cli.fit_options import FitOptions
from graphfit.cli.output import JsonOption, graph_summary, print_summary
from graphfit.cli.plot_option import ColorOption, check_plot, color_column, save_plot
from graphfit.cli.table_options import table_summary, with_table_options

if TYPE_CHECKING:
    import pandas as pd

    from graphfit.core.graph import Graph
    from graphfit.fitting.progress import Progress
    from graphfit.io.tables import Table

commands = typer.Typer()

Kind = Literal["graph", "residuals", "degrees", "spectrum", "convergence", "blocks"]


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
    color: ColorOption = None,
    layout: Annotated[
        Literal["auto", "map", "points", "hops", "spectral"],
        typer.Option(help="Where vertices go; auto is a map, but for meshes and planar points."),
    ] = "auto",
    edges: Annotated[
        bool | None,
        typer.Option("--edges/--no-edges", help="By default they are drawn where they help."),
    ] = None,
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
    from graphfit.io.extensions import is_graph_file
    from graphfit.io.vertex_tables import read_vertex_table

    check_plot(output, page=kind == "graph")
    is_graph = edge_list or is_graph_file(file)
    if kind == "convergence" and (is_graph or options.model in ("knn", "epsilon")):
        raise ValueError("Convergence is drawn while fitting. Give a table and an optimal model.")
    if rows and not is_graph:
        raise ValueError("--rows goes with a graph file. Leave it out, or pass --edge-list.")
    history: list[Progress] = []
    if is_graph:
        graph, cells, labels = _read_network(file, rows, color, options)
        summary: dict[str, Any] = {"reading": graph.parameters.get("notes", [])}
    else:
        table = _read_table(file, options)
        preparation = options.prepare(table, [color] if color else [])
        graph, history = options.fit(table, preparation)
        cells, labels = table.frame, color_column(table, color) if color else None
        summary = table_summary(table, preparation, as_json)
    title = f"{file.name}: {graph.n_vertices:,} vertices, {graph.n_edges:,} edges"
    if kind == "graph":
        positions = read_vertex_table(graph, coordinates) if coordinates else layout
        hover = cells.drop(columns=[] if labels is None else [labels.name])
        if graph.points is not None and hover.empty:
            hover = None  # a saved graph shows its points
        save_plot(output, graph, labels, positions=positions, edges=edges, rows=hover, title=title)
    else:
        from graphfit.plotting.files import save_chart

        save_chart(kind, graph, output, labels, history, title)
    print_summary(summary | graph_summary(graph) | {"output": str(output)}, as_json)


def _read_table(file: Path, options: FitOptions) -> "Table":
    table = options.read(file)
    names = [name.casefold() for name in table.frame.columns]
    if names[:2] == ["source", "target"] and len(names) <= 3:
        raise ValueError(
            f"{file} looks like a list of edges. Pass --edge-list, or if it is a table, save "
            "its graph with 'graphfit fit' and plot that."
        )
    return table


def _read_network(
    file: Path, rows: Path | None, color: str | None, options: FitOptions
) -> tuple["Graph", "pd.DataFrame", "pd.Series | None"]:
    """The graph, what is known of each vertex, and the column of that to colour by."""
    from graphfit.io import vertex_tables
    from graphfit.io.graph_files import read_graph
    from graphfit.prepare.text import find_name

    graph = read_graph(file, encoding=options.encoding)
    keys = vertex_tables.vertex_keys(graph)
    if rows:
        table = options.read(rows)
        cells = vertex_tables.rows_by_vertex(graph, table)
        labels = color_column(table, color).loc[cells.index] if color else None
        return graph, cells.set_axis(keys).rename_axis("vertex"), labels
    cells = vertex_tables.vertex_attributes(graph).set_axis(keys).rename_axis("vertex")
    if not color:
        return graph, cells, None
    if cells.empty:
        raise ValueError(f"{file} has no vertex attributes to colour by. Give a table with --rows.")
    labels = cells[find_name(color, list(cells))]
    if labels.name in (find_name(name, list(cells)) for name in options.categorical or ()):
        return graph, cells, labels.astype("category")
    return graph, cells, labels.astype(float) if labels.dtype.kind in "iu" else labels
