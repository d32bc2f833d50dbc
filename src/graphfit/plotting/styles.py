"""Colours and sizes that the figures and the page share."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.graph import Graph
from graphfit.prepare.text import as_text

BLUE = "#1f77b4"
GREY = "#bbbbbb"
INK = "#30343c"
COLOUR_MAP = "viridis"
MAX_LEGEND_ENTRIES = 30
_LONGEST_TEXT = 60
_FEW_VALUES = 20
_MOST_DECADES = 4
_FEW_EDGES = 3000
# The edges' total length, in spacings of evenly spread vertices, for each vertex. A mesh has 3.
_MOST_INK = 6
_PAIRS = [to_hex(colormaps["tab20"](i)) for i in range(20) if i // 2 != 7]  # grey means unknown
_PALETTE = [*_PAIRS[::2], *_PAIRS[1::2], *(to_hex(colormaps["tab20b"](i)) for i in range(0, 20, 2))]
_PALETTE += ["#000000", "#ffe119"]


class Classes(NamedTuple):
    """Each vertex's class as a position among `names` and `colours`."""

    codes: Integers
    names: list[str]
    colours: list[str]


def shown(value: object) -> str:
    """A name or a cell as one short line of printable text."""
    text = "".join(c if c.isprintable() else " " for c in as_text(value)[: _LONGEST_TEXT + 1])
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"


def read_labels(labels: Any, n_vertices: int) -> Classes | Floats:
    """Labels as classes, or as amounts if they are floats other than a few whole numbers."""
    if labels is None:
        return Classes(np.zeros(n_vertices, np.intp), [], [BLUE])
    if np.shape(labels) != (n_vertices,):
        raise ValueError(
            f"Give one label for each of the {n_vertices} vertices, not shape {np.shape(labels)}."
        )
    values = pd.Series(labels).infer_objects()
    if values.dtype.kind == "f" and (values.nunique() > _FEW_VALUES or (values % 1 > 0).any()):
        amounts = values.to_numpy(np.float64, na_value=np.nan)
        return np.where(np.isfinite(amounts), amounts, np.nan)
    codes, distinct = pd.factorize(values, sort=True)
    names = [shown(value) for value in distinct]
    # Beside groups numbered from 0, -1 stands for none.
    colours = [GREY] * (names[:2] == ["-1", "0"])
    colours += [_PALETTE[i % len(_PALETTE)] for i in range(len(names) - len(colours))]
    if (codes < 0).any():
        return Classes(codes + 1, ["(missing)", *names], [GREY, *colours])
    return Classes(codes, names, colours)


class Markers(NamedTuple):
    """The vertices to stand out: those of the given and the filled labels that are fewer."""

    is_marked: Booleans
    marked_name: str
    plain_name: str


def read_marks(given: Any, n_vertices: int) -> Markers | None:
    """What to mark, given which labels were given. None if there is nothing to tell apart."""
    if given is None:
        return None
    is_given = np.asarray(given)
    if is_given.shape != (n_vertices,) or is_given.dtype != bool:
        raise ValueError(f"given must hold True or False for each of the {n_vertices} vertices.")
    if is_given.all():
        return None
    if is_given.mean() <= 0.5:
        return Markers(is_given, "given", "filled")
    return Markers(~is_given, "filled", "given")


def colour_range(amounts: Floats) -> tuple[float, float]:
    """The ends of the colour scale. A hundredth of the amounts may lie beyond each."""
    known = amounts[np.isfinite(amounts)]
    low, high = np.quantile(known, 0.01, method="lower"), np.quantile(known, 0.99, method="higher")
    return (low, high) if low < high else (known.min(), known.max())


def edges_help(graph: Graph, points: Floats) -> bool:
    """Whether the edges are few, or short enough not to make a hairball."""
    if graph.n_edges <= _FEW_EDGES:
        return True
    source, target, _ = graph.edges
    unit = points / np.maximum(np.ptp(points, axis=0), np.finfo(float).tiny)
    length = np.linalg.norm(unit[source] - unit[target], axis=1).sum()
    return bool(length <= _MOST_INK * np.sqrt(len(points)))


def edge_opacities(weights: Floats) -> Floats:
    """Opacity by log weight, and fainter all round where there are many edges."""
    logs = np.log10(weights)
    strongest = float(np.clip(60 / np.sqrt(max(len(weights), 1)), 0.12, 0.85))
    low, high = np.percentile(logs, [2, 98]) if len(logs) else (0, 0)
    if high - low < 1e-9:
        return np.full(len(weights), 0.5 * strongest)
    span = np.clip(high - low, 1, _MOST_DECADES)
    return strongest * np.interp(logs, [high - span, high - span / 2, high], [0.08, 0.35, 1])


def vertex_diameter(n_vertices: int) -> float:
    """In points: small enough to leave the edges, and each other, visible."""
    return float(np.clip(28 / n_vertices**0.27, 1.2, 8))


def keeps_aspect(positions: Floats, names: tuple[str, str] | None) -> bool:
    """Whether to draw both axes at one scale. Columns in very different units are not."""
    spans = np.ptp(positions, axis=0)
    return names is None or bool(spans.max() <= 4 * spans.min())
