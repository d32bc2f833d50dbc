"""The graph itself, drawn with Matplotlib."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from graphfit.core.adjacency import as_graph
from graphfit.core.arrays import Floats
from graphfit.core.graph import Graph
from graphfit.plotting import styles
from graphfit.plotting.annotations import font_size, place_names
from graphfit.plotting.layouts import LayoutName, axis_names, resolve_positions

# More edges or dots than this would make an SVG or PDF file too slow to open.
_MOST_VECTOR_SHAPES = 20_000
_FULL_SIZE_INCHES = 4.5
_MOST_LARGE_KEYS = 20
_LONGEST_NAME_BESIDE = 30
_BAR_ENDS = ("neither", "min", "max", "both")


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # chooses a backend, which writing a file has no need of

    return pyplot.subplots(layout="constrained")[1]


def plot_graph(
    A: Any,
    labels: Any = None,
    *,
    positions: ArrayLike | LayoutName = "auto",
    given: ArrayLike | None = None,
    edges: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a graph's vertices, coloured and named by label, over edges shaded by log weight.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    labels : array-like of shape (n_vertices,), optional
        Classes, clusters or parts. Floats get a colour scale, unless they are a few whole numbers.
    positions : array-like of shape (n_vertices, 2), or a layout of `graph_positions`
    given : array-like of shape (n_vertices,), optional
        True where a label was given, and False where it was filled. The fewer kind is outlined.
    edges : bool, optional
        Whether to draw the edges. By default they are drawn unless they would make a hairball.
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    graph = as_graph(A)
    colouring = styles.read_labels(labels, graph.n_vertices)
    marks = styles.read_marks(given, graph.n_vertices)
    points = resolve_positions(graph, positions)
    ax = axes_or_new(ax)
    if styles.edges_help(graph, points) if edges is None else edges:
        _draw_edges(ax, graph, points, strength=0.7)
    _draw_vertices(ax, points, colouring, marks, getattr(labels, "name", None))
    if isinstance(colouring, styles.Classes):
        _draw_names(ax, points, colouring)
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
        linewidths=0.15 * _diameter(ax, graph.n_vertices),
        rasterized=len(weight) > _MOST_VECTOR_SHAPES,
        zorder=1,
    )
    ax.add_collection(lines, autolim=False)


def _draw_vertices(
    ax: Axes,
    points: Floats,
    labels: styles.Classes | Floats,
    marks: styles.Markers | None,
    name: Any,
) -> None:
    title = "" if name is None else styles.shown(name)
    n, keys = len(points), []
    is_marked = np.zeros(n, bool) if marks is None else marks.is_marked
    diameters = _diameter(ax, n) * np.ones(n)
    diameters[is_marked] = (diameters[0] + _diameter(ax, max(1, is_marked.sum()))) * 0.6
    is_classes = isinstance(labels, styles.Classes)
    if isinstance(labels, styles.Classes):
        is_known = np.array(labels.colours)[labels.codes] != styles.GREY
    else:
        is_known = np.isfinite(labels)
    # Grey goes underneath, so that a few known labels stay visible. No class covers the others.
    order = np.lexsort((np.random.default_rng(0).random(n), is_known, is_marked))
    look: dict[str, Any] = {
        "s": diameters[order] ** 2,
        "linewidths": 0 if marks is None else 0.14 * (diameters * is_marked)[order],
        "edgecolors": "black",
        "rasterized": n > _MOST_VECTOR_SHAPES,
        "zorder": 2,
    }
    x, y = points[order].T
    if isinstance(labels, styles.Classes):
        ax.scatter(x, y, c=to_rgba_array(labels.colours)[labels.codes[order]], **look)
        if len(labels.names) <= styles.MAX_LEGEND_ENTRIES:
            pairs = zip(labels.names, labels.colours, strict=False)
            keys = [(text, _key(colour, colour)) for text, colour in pairs]
    else:
        scale = colormaps[styles.COLOUR_MAP].with_extremes(bad=styles.GREY)
        low, high = styles.colour_range(labels)
        dots = ax.scatter(x, y, c=labels[order], cmap=scale, plotnonfinite=True, **look)
        dots.set_clim(low, high)
        ends = _BAR_ENDS[int(np.nanmin(labels) < low) + 2 * int(np.nanmax(labels) > high)]
        ax.figure.colorbar(dots, ax=ax, shrink=0.7, extend=ends).set_label(title, parse_math=False)
    if marks is not None:
        keys.append((marks.marked_name, _key(styles.GREY, "black")))
        keys.append((marks.plain_name, _key(styles.GREY, styles.GREY)))
    if keys:
        _draw_legend(ax, keys, title if is_classes else "", beside=is_classes)


def _key(fill: str, outline: str) -> Line2D:
    return Line2D([], [], marker="o", linestyle="", color=fill, markeredgecolor=outline)


def _draw_legend(ax: Axes, keys: list[tuple[str, Line2D]], title: str, *, beside: bool) -> None:
    names, handles = zip(*keys, strict=True)
    where: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    if not beside:  # the colour bar is there
        where = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 2}
    elif max(map(len, names)) > _LONGEST_NAME_BESIDE:
        where = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.06), "ncols": 2, "fontsize": 8}
    elif len(keys) > _MOST_LARGE_KEYS:
        where["fontsize"] = "small"
    blanks = [" "] * len(keys)
    legend = ax.legend(handles, blanks, title=" " * bool(title), frameon=False, **where)
    # Set apart, since a legend hides names that start with "_" and reads "$" as mathematics.
    for text, words in zip([legend.get_title(), *legend.get_texts()], [title, *names], strict=True):
        text.set(text=words, parse_math=False)


def _draw_names(ax: Axes, points: Floats, classes: styles.Classes) -> None:
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    for x, y, text in place_names(points, classes, (width, height)):
        ax.text(
            x,
            y,
            text,
            fontsize=font_size(classes),
            ha="center",
            va="center",
            parse_math=False,
            path_effects=[withStroke(linewidth=0.3 * font_size(classes), foreground="white")],
            in_layout=False,
            zorder=3,
        )


def _frame(ax: Axes, points: Floats, names: tuple[str, str] | None) -> None:
    if styles.keeps_aspect(points, names):
        ax.set_aspect("equal", adjustable="datalim")
    if names is None:
        ax.set_axis_off()
    else:
        ax.set_xlabel(styles.shown(names[0]), parse_math=False)
        ax.set_ylabel(styles.shown(names[1]), parse_math=False)
