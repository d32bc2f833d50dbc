"""Writing a picture, in the format that a file's extension names."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from graphfit.core.adjacency import as_graph
from graphfit.core.files import PathLike, atomic_write, check_writable
from graphfit.core.graph import Graph
from graphfit.fitting.progress import Progress
from graphfit.partitioning import communities
from graphfit.plotting import charts
from graphfit.plotting.drawings import plot_graph, plot_residuals
from graphfit.plotting.layouts import LayoutName, axis_names, resolve_positions
from graphfit.plotting.styles import shown

# With no date in it, the same picture gives the same file.
_METADATA: dict[str, dict[str, Any]] = {
    ".png": {},
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
}
_CHARTS: dict[str, Callable[..., Any]] = {
    "residuals": plot_residuals,
    "degrees": charts.plot_degrees,
    "spectrum": charts.plot_spectrum,
}


def check_picture_output(path: PathLike, *, page: bool = True) -> None:
    """Refuse a path that cannot take a picture, before any long work. `page` allows .html."""
    extensions = [*_METADATA, *[".html"] * page]
    if Path(path).suffix.lower() not in extensions:
        raise ValueError(f"Cannot draw this picture in {path}. Use {', '.join(extensions)}.")
    check_writable(path)


@contextmanager
def figure_file(path: PathLike, title: str, size: tuple[float, float] = (8, 6)) -> Iterator[Figure]:
    """A new figure, which is written to `path` if the block succeeds."""
    check_picture_output(path, page=False)
    suffix = Path(path).suffix.lower()
    with rc_context({"svg.hashsalt": "graphfit", "text.usetex": False}):
        figure = Figure(size, layout="constrained")
        if title:
            figure.suptitle(shown(title), parse_math=False)
        yield figure
        with atomic_write(path) as file:
            figure.savefig(file, format=suffix[1:], dpi=150, metadata=_METADATA[suffix])


def save_chart(
    kind: str, graph: Graph, path: PathLike, labels: Any, history: Sequence[Progress], title: str
) -> None:
    """Draw a graph's "residuals", "degrees", "spectrum" or "blocks", or its fit's "convergence"."""
    with figure_file(path, title, (11, 6) if kind == "blocks" else (8, 6)) as figure:
        if kind == "convergence":
            charts.plot_convergence(history, ax=figure.subplots())
        elif kind == "blocks":
            groups = communities(graph).labels if labels is None else labels
            order = np.argsort(pd.factorize(groups, sort=True)[0], kind="stable")
            before, after = figure.subplots(1, 2)
            charts.plot_adjacency(graph, ax=before).set_title("as given")
            heading = "by community" if labels is None else "by label"
            charts.plot_adjacency(graph, order, ax=after).set_title(heading)
        else:
            _CHARTS[kind](graph, ax=figure.subplots())


def save_picture(
    A: Any,
    path: PathLike,
    labels: Any = None,
    *,
    positions: ArrayLike | LayoutName = "auto",
    given: ArrayLike | None = None,
    edges: bool | None = None,
    rows: Any = None,
    title: str = "",
) -> None:
    """Draw a graph in a file, whole or not at all.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    path : str or path
        ``.png``, ``.svg`` or ``.pdf``, or ``.html`` for an offline page with zoom and hover.
    labels, positions, given, edges
        As in `plot_graph`. The name of a pandas Series heads the legend.
    rows : data frame with a row for each vertex, optional
        What the page shows on hover, beside the label. By default the graph's points or names.
    title : str
    """
    check_picture_output(path)
    graph = as_graph(A)
    if Path(path).suffix.lower() != ".html":
        with figure_file(path, title, (10, 7.5)) as figure:
            ax = figure.subplots()
            plot_graph(graph, labels, positions=positions, given=given, edges=edges, ax=ax)
        return
    from graphfit.plotting.page import format_page  # Bokeh is slow to import

    if rows is not None:
        rows = pd.DataFrame(rows.to_pandas() if hasattr(rows, "to_pandas") else rows)
        if len(rows) != graph.n_vertices:
            raise ValueError(
                f"Give a row for each of {graph.n_vertices} vertices, not {len(rows)}."
            )
    points, axes = resolve_positions(graph, positions), axis_names(graph, positions)
    page = format_page(graph, labels, points, axes, rows, shown(title) or "Graph", given, edges)
    with atomic_write(path) as file:
        file.write(page.encode())
