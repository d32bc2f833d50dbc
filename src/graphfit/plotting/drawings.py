"""The graph itself, drawn with Matplotlib."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from graphfit.core.adjacency import as_graph
from graphfit.core.arrays import Floats
from graphfit.core.graph import Graph
from graphfit.plotting import styles
from graphfit.plotting.layouts import Layout, axis_names, resolve_positions

# More edges than this would make an SVG or PDF file too slow to open.
_MOST_VECTOR_EDGES = 20_000
_FULL_SIZE_INCHES = 4.5


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # chooses a backend, which writing a file has no need of

    return pyplot.subplots(layout="constrained")[1]


def plot_graph(
    A: Any, labels: Any = None, *, positions: ArrayLike | Layout = "auto", ax: Axes | None = None
) -> Axes:
    """Draw a graph, with its edges shaded by log weight and its vertices coloured by label.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    labels : array-like of shape (n_vertices,), optional
        Classes, clusters or parts. Floats get a colour scale, unless they are a few whole numbers.
    positions : array-like of shape (n_vertices, 2), or a layout of `graph_positions`
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    graph = as_graph(A)
    colouring = styles.read_labels(labels, graph.n_vertices)
    points = resolve_positions(graph, positions)
    ax = axes_or_new(ax)
    _draw_edges(ax, graph, points, strength=1)
    _draw_vertices(ax, points, colouring, getattr(labels, "name", None))
    _frame(ax, points, axis_names(graph, positions))
    return ax


def plot_residuals(graph: Graph, *, ax: Axes | None = None) -> Axes:
    """Draw an arrow from each distinct point to the weighted mean of its neighbours.

    The arrow is the point's row of ``-L X`` over its degree, at true scale. Points with over two
    columns are shown, with their arrows, on the first two principal components.
    """
    if getattr(graph, "points", None) is None:
        raise ValueError("Residuals need a graph with points. Fit one to a table.")
    points = resolve_positions(graph, "points")
    ax = axes_or_new(ax)
    _draw_edges(ax, graph, points, strength=0.4)
    weights, starts = graph.adjacency[graph.distinct][:, graph.distinct], points[graph.distinct]
    degrees = weights.sum(axis=1)[:, None]
    arrows = (weights @ starts - degrees * starts) / np.where(degrees > 0, degrees, 1)
    size = _diameter(ax, len(starts))
    ax.scatter(
        starts[:, 0], starts[:, 1], s=(0.6 * size) ** 2, color=styles.BLUE, linewidths=0, zorder=2
    )
    ax.quiver(
        *starts.T,
        *arrows.T,
        angles="xy",
        scale_units="xy",
        scale=1,
        color="tab:red",
        width=0.0006 * size,
        minlength=0,
        zorder=3,
    )
    _frame(ax, points, axis_names(graph, "points"))
    return ax


def _diameter(ax: Axes, n_vertices: int) -> float:
    inches = min(ax.bbox.size) / ax.figure.dpi
    return styles.vertex_diameter(n_vertices) * min(1, inches / _FULL_SIZE_INCHES)


def _draw_edges(ax: Axes, graph: Graph, points: Floats, strength: float) -> None:
    source, target, weight = graph.edges
    colours = np.repeat(to_rgba_array(styles.INK), len(weight), axis=0)
    colours[:, 3] = strength * styles.edge_opacities(weight)
    lines = LineCollection(
        list(np.stack([points[source], points[target]], axis=1)),
        colors=colours,
        linewidths=0.18 * _diameter(ax, graph.n_vertices),
        rasterized=len(weight) > _MOST_VECTOR_EDGES,
        zorder=1,
    )
    ax.add_collection(lines, autolim=False)


def _draw_vertices(ax: Axes, points: Floats, labels: styles.Classes | Floats, name: Any) -> None:
    title = "" if name is None else styles.shown(name)
    size = _diameter(ax, len(points)) ** 2
    x, y = points.T
    look: dict[str, Any] = {"s": size, "linewidths": 0, "zorder": 2}
    if not isinstance(labels, styles.Classes):
        scale = colormaps[styles.COLOUR_MAP].with_extremes(bad=styles.GREY)
        dots = ax.scatter(x, y, c=labels, cmap=scale, plotnonfinite=True, **look)
        ax.figure.colorbar(dots, ax=ax, shrink=0.7).set_label(title, parse_math=False)
        return
    # Grey goes underneath, so that a few known labels stay visible.
    order = np.argsort(np.array(labels.colours)[labels.codes] != styles.GREY, kind="stable")
    ax.scatter(x[order], y[order], c=to_rgba_array(labels.colours)[labels.codes[order]], **look)
    if 0 < len(labels.names) <= styles.MAX_LEGEND_ENTRIES:
        legend = ax.legend(
            [Line2D([], [], marker="o", linestyle="", color=colour) for colour in labels.colours],
            [" "] * len(labels.names),
            title=" " * bool(title),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            ncols=1 + (len(labels.names) > 20),
        )
        # Set apart, since a legend hides names that start with "_" and reads "$" as mathematics.
        texts = [legend.get_title(), *legend.get_texts()]
        for text, words in zip(texts, [title, *labels.names], strict=True):
            text.set(text=words, parse_math=False)


def _frame(ax: Axes, points: Floats, names: tuple[str, str] | None) -> None:
    if styles.keeps_aspect(points, names):
        ax.set_aspect("equal", adjustable="datalim")
    if names is None:
        ax.set_axis_off()
    else:
        ax.set_xlabel(styles.shown(names[0]), parse_math=False)
        ax.set_ylabel(styles.shown(names[1]), parse_math=False)
