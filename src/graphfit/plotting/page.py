"""A graph as one HTML page that needs no network, drawn by Bokeh."""

import html
import json
from typing import Any

import numpy as np
import pandas as pd
from bokeh import models
from bokeh.embed import json_item
from bokeh.models.annotations import LabelSet, Legend, LegendItem
from bokeh.plotting import figure
from bokeh.resources import Resources
from bokeh.transform import linear_cmap

from graphfit.core.arrays import Floats
from graphfit.core.graph import Graph
from graphfit.plotting import styles
from graphfit.plotting.annotations import font_size, place_names
from graphfit.plotting.layouts import unscaled_points

MAX_EDGES = 50_000
MAX_HOVER_COLUMNS = 30
_USUAL_SIZE = (700, 450)  # of the picture, in points
_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{margin: 0; height: 100vh; display: flex; flex-direction: column; font: 14px sans-serif}}
p {{margin: 8px 12px}}
#graph {{flex: 1; min-height: 0}}
</style>
{library}
</head>
<body>
<p><b>{title}</b> {note}</p>
<div id="graph"></div>
<script>Bokeh.embed.embed_item({item}, "graph")</script>
</body>
</html>
"""


def format_page(
    graph: Graph,
    labels: Any,
    points: Floats,
    axes: tuple[str, str] | None,
    rows: pd.DataFrame | None,
    title: str,
    given: Any = None,
    edges: bool | None = None,
) -> str:
    """The page's HTML. Hovering over a vertex shows its label and its line of `rows`."""
    plot = figure(
        sizing_mode="stretch_both",
        tools="pan,wheel_zoom,box_zoom,reset",
        active_scroll="wheel_zoom",
        match_aspect=styles.keeps_aspect(points, axes),
    )
    plot.toolbar.logo = None
    plot.grid.visible = False
    plot.axis.visible = axes is not None
    if axes is not None:
        plot.xaxis.axis_label, plot.yaxis.axis_label = map(_plain, axes)
    edges = styles.edges_help(graph, points) if edges is None else edges
    if edges:
        _draw_edges(plot, graph, points)
    name = getattr(labels, "name", None)
    name = "label" if name is None else styles.shown(name)
    colouring, marks = (
        styles.read_labels(labels, len(points)),
        styles.read_marks(given, len(points)),
    )
    dots = _draw_vertices(plot, points, colouring, marks, name)
    if isinstance(colouring, styles.Classes):
        _draw_names(plot, points, colouring)
    fields = _hover_fields(graph, rows)
    if marks is not None:
        fields.insert(1, (f"{name} was", pd.Series(np.where(given, "given", "filled"))))
    if labels is not None:
        fields.insert(1, (name, pd.Series(labels)))
    tooltips = []
    for number, (heading, cells) in enumerate(fields):
        # Bokeh shows a field's heading and value as text, never as markup.
        dots.data_source.data[f"field{number}"] = _as_texts(cells)
        tooltips.append((heading, f"@field{number}"))
    plot.add_tools(models.HoverTool(renderers=[dots], tooltips=tooltips, limit=1))
    note = "Scroll to zoom, drag to move, and point at a vertex for its values."
    if marks is not None:
        note += f" The outlined labels were {marks.marked_name}, and the others {marks.plain_name}."
    if not edges:
        note += " The edges are left out."
    elif graph.n_edges > MAX_EDGES:
        note += f" The heaviest {MAX_EDGES:,} of {graph.n_edges:,} edges are drawn."
    return _PAGE.format(
        title=html.escape(title),
        note=note,
        library=Resources(mode="inline", components=["bokeh"], log_level="warn").render_js(),
        item=json.dumps(json_item(plot)).replace("<", "\\u003c"),  # so no cell ends the script
    )


def _plain(text: str) -> models.PlainText:
    return models.PlainText(text=styles.shown(text))


def _draw_edges(plot: figure, graph: Graph, points: Floats) -> None:
    source, target, weight = graph.edges
    # Ties are broken at random, so that an unweighted graph is thinned evenly.
    kept = np.lexsort((np.random.default_rng(0).random(len(weight)), -weight))[:MAX_EDGES]
    ends = np.column_stack([points[source[kept]], points[target[kept]]])
    opacities = styles.edge_opacities(weight)[kept].astype(np.float32)
    plot.segment(*ends.T, color=styles.INK, alpha=opacities)


def _draw_names(plot: figure, points: Floats, classes: styles.Classes) -> None:
    if names := place_names(points, classes, _USUAL_SIZE):
        source = models.ColumnDataSource(pd.DataFrame(names).to_dict("list"))
        look: dict[str, Any] = {"text_align": "center", "text_baseline": "middle"}
        look |= {"background_fill_color": "white", "background_fill_alpha": 0.7}
        size = f"{font_size(classes) + 2:g}pt"
        # Unlike a text glyph, a LabelSet never reads its text as mathematics.
        plot.add_layout(
            LabelSet(x="x", y="y", text="text", source=source, text_font_size=size, **look)
        )


def _draw_vertices(
    plot: figure,
    points: Floats,
    labels: styles.Classes | Floats,
    marks: styles.Markers | None,
    name: str,
) -> Any:
    source = models.ColumnDataSource({"x": points[:, 0], "y": points[:, 1]})
    size = max(4, 1.5 * styles.vertex_diameter(len(points)))
    look: dict[str, Any] = {"source": source, "size": size, "line_color": None}
    if marks is not None:
        source.data["outline"] = marks.is_marked.astype(np.float32)
        source.data["size"] = size * (1 + marks.is_marked / 2)
        look |= {"size": "size", "line_color": "black", "line_alpha": "outline"}
    if not isinstance(labels, styles.Classes):
        source.data["amount"] = labels
        low, high = styles.colour_range(labels)
        scale = linear_cmap("amount", "Viridis256", low, high, nan_color=styles.GREY)
        dots: Any = plot.scatter("x", "y", fill_color=scale, **look)
        plot.add_layout(dots.construct_color_bar(title=_plain(name)), "right")
        return dots
    source.data["colour"] = np.array(labels.colours)[labels.codes].tolist()
    dots = plot.scatter("x", "y", fill_color="colour", **look)
    if 0 < len(labels.names) <= styles.MAX_LEGEND_ENTRIES:
        firsts = np.unique(labels.codes, return_index=True)[1].tolist()
        items = [
            LegendItem(label={"value": text}, renderers=[dots], index=first)
            for text, first in zip(labels.names, firsts, strict=True)
        ]
        plot.add_layout(Legend(items=items, title=name, spacing=0), "right")
    return dots


def _hover_fields(graph: Graph, rows: pd.DataFrame | None) -> list[tuple[str, pd.Series]]:
    if rows is None and graph.points is not None:
        rows = pd.DataFrame(unscaled_points(graph), columns=graph.columns).add_prefix(
            "" if graph.columns else "column "
        )
    if rows is None:
        return [("vertex", pd.Series(graph.names or range(graph.n_vertices)))]
    columns = rows.iloc[:, :MAX_HOVER_COLUMNS].items()
    return [
        (rows.index.name or "row", rows.index.to_series()),
        *((styles.shown(n), cells) for n, cells in columns),
    ]


def _as_texts(cells: pd.Series) -> list[str]:
    # Ten digits hide the rounding that undoing a scaling leaves.
    show = "{:.10g}".format if cells.dtype == np.float64 else styles.shown
    return [show(cell) if known else "" for cell, known in zip(cells, cells.notna(), strict=True)]
