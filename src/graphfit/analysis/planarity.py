"""An optimal graph of points in the plane with no crossing edges.

Crossing edges ``ac`` and ``bd`` can hand weight to the four sides of ``abcd`` without changing
``L X``, and every degree then grows (Daitch, Kelner and Spielman, 2009). So the weights of greatest
sum, over pairs that include those sides, have no such crossing. Each round adds the sides of the
crossings that remain, so the rounds end.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from graphfit.analysis.framework import Framework, check_size, framework_of, with_edges
from graphfit.analysis.reweighting import Reweighting
from graphfit.analysis.span import span_coordinates
from graphfit.core.arrays import Floats, Integers
from graphfit.core.graph import Edges, Graph

MAX_ROWS = 10_000
# A point is on an edge's line if it is nearer than this share of the edge's length.
_ON_LINE = 1e-10
_EDGES_PER_CHUNK = 256


def planarize(graph: Graph) -> Graph:
    """Trade the crossing edges of an optimal graph of 2-D points for edges that do not cross.

    Drawn with straight lines, no two edges among the distinct rows cross, and none passes through
    a third row. The result has the same objective, and is feasible.

    Parameters
    ----------
    graph : Graph
        Hard or soft, with no lift, and with up to 10,000 distinct rows that lie in one plane.

    Returns
    -------
    Graph
        `graph` itself if it has no crossing.
    """
    frame = framework_of(graph, "planarize", fitted=True)
    check_size(frame, "planarize", MAX_ROWS)
    points = span_coordinates(frame.points)
    n_points, width = points.shape
    if width > 2:
        raise ValueError(
            f"planarize needs points in a plane, and these span {width} dimensions. Fit a graph "
            "to two columns, or call sparsest for an optimal graph with few edges."
        )
    plane = np.pad(points, ((0, 0), (0, 2 - width)))
    edges, free = frame.edges, np.empty(0, np.int64)
    while len(tangled := _tangled_pairs(plane, edges)):
        if np.isin(tangled, free).all():
            raise ValueError(
                "Some edges cross at points too close together to tell apart. Fit the graph with "
                "merge=0.1, or drop far outliers."
            )
        free = np.union1d(free, tangled)
        known = edges.source * n_points + edges.target
        keys = np.union1d(known, free)
        weights = np.zeros(len(keys))
        weights[np.searchsorted(keys, known)] = edges.weight
        widened = Framework(points, Edges(keys // n_points, keys % n_points, weights))
        reweighting = Reweighting(widened, pinned=np.zeros(n_points, bool))
        edges = reweighting.minimise(-np.ones(len(keys)), np.isin(keys, free))
    return graph if edges is frame.edges else with_edges(graph, edges)


def _tangled_pairs(plane: Floats, edges: Edges) -> Integers:
    """As ``i * n + j``, the edges that cross or pass through a point, and their replacements."""
    ends = np.array(edges[:2])[:, edges.weight > 0]
    places = plane @ [1, 1j]
    starts, stops = places[ends]
    middles, lengths = plane[ends].mean(axis=0), np.abs(stops - starts)

    def seen_from(edge: Integers, point: Integers) -> np.ndarray:
        """A point as a complex number, in axes that put the edge from 0 to 1."""
        return (places[point] - starts[edge]) / (stops[edge] - starts[edge])

    def separates(edge: Integers, other: Integers) -> np.ndarray:
        heights = seen_from(edge, ends[:, other]).imag
        return (heights.min(axis=0) < -_ON_LINE) & (heights.max(axis=0) > _ON_LINE)

    pairs: list[tuple[Integers, Integers]] = []
    # Of two edges that cross, the longer has the other's middle within its own length.
    for edge, other in _within(middles, middles, lengths):
        crossing = separates(edge, other) & separates(other, edge)
        pairs += combinations([*ends[:, edge[crossing]], *ends[:, other[crossing]]], 2)
    for edge, point in _within(plane, middles, lengths / 2):
        place = seen_from(edge, point)
        inside = (np.abs(place.imag) <= _ON_LINE) & (point != ends[:, edge]).all(axis=0)
        # An edge through other points can hand its weight to the chain of steps between them.
        long = np.unique(edge[inside])
        edge = np.concatenate([edge[inside], long, long])
        point = np.concatenate([point[inside], *ends[:, long]])
        order = np.lexsort([seen_from(edge, point).real, edge])
        is_step = np.diff(edge[order]) == 0
        pairs += [tuple(ends[:, long]), (point[order[:-1][is_step]], point[order[1:][is_step]])]
    lower, upper = np.sort(np.hstack(pairs), axis=0)
    return np.unique(lower * len(plane) + upper)


def _within(points: Floats, centres: Floats, radii: Floats) -> Iterator[tuple[Integers, Integers]]:
    """In chunks, the numbers of a circle and of each point inside it."""
    tree = KDTree(points)
    for start in range(0, len(centres), _EDGES_PER_CHUNK):
        chunk = np.arange(start, min(start + _EDGES_PER_CHUNK, len(centres)))
        inside = tree.query_ball_point(centres[chunk], radii[chunk])
        yield np.repeat(chunk, list(map(len, inside))), np.concatenate(inside).astype(np.int64)
