"""Where to draw each vertex."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from graphfit.core.adjacency import as_graph
from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice
from graphfit.core.graph import Graph
from graphfit.fitting.spec import TABLE_MERGE, GraphSpec
from graphfit.linalg.eigenpairs import smallest_eigenpairs

LayoutName = Literal["auto", "map", "points", "hops", "spectral"]
_PIVOTS = 50
_MARGIN = 1.25
_NEARLY_ONE = 0.9
_ROUGH_FIT = GraphSpec(merge=TABLE_MERGE, tol=0.03, certify=False)
# A network is a small world, and no mesh, if its longest path is under this many times log2(n).
_SMALL_WORLD = 1.5
_FEWEST_MAPPED = 20
_ROOM = 0.3  # around a vertex, as a share of what an even spread would give it
_PUSHES = 30


def graph_positions(A: Any, layout: LayoutName = "auto") -> Floats:
    """Two coordinates for each vertex, the same on every run.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    layout : {"auto", "map", "points", "hops", "spectral"}
        "map": neighbours in the graph lie close, as in `GraphEmbedding`. "points": the graph's
        points before scaling or, with over two columns, their first two principal components.
        "hops": distances follow the number of edges between vertices. "spectral": two eigenvectors
        of the affinity's Laplacian. "auto" is "points" for one or two columns, "hops" for a graph
        with no points and long paths, such as a mesh, and otherwise "map".

    Returns
    -------
    ndarray of shape (n_vertices, 2)
    """
    check_choice("layout", layout, get_args(LayoutName))
    graph = as_graph(A)
    if graph.points is None:
        if layout == "points":
            raise ValueError(
                'This graph has no points. Use the layout "map", "hops" or "spectral".'
            )
    elif _shows_points(graph, layout):
        if graph.points.shape[1] > 2:
            from sklearn.decomposition import PCA  # slow to import

            return PCA(2, random_state=0).fit_transform(graph.points)
        return _two_columns(unscaled_points(graph))
    elif layout in ("auto", "map"):
        return _map_of_table(graph)
    return _by_component(graph, layout)


def _shows_points(graph: Graph, layout: str) -> bool:
    has_few_columns = graph.points is not None and graph.points.shape[1] <= 2
    return layout == "points" or (layout == "auto" and has_few_columns)


def unscaled_points(graph: Graph) -> Floats:
    """A graph's points in the input's own units, unless the cosine metric has lost those."""
    assert graph.points is not None
    if graph.scaling is None or graph.metric == "cosine":
        return graph.points
    return _unmixed_points(graph) * graph.scaling.divisor + graph.scaling.offset


def _unmixed_points(graph: Graph) -> Floats:
    assert graph.points is not None
    if graph.scaling is None or graph.scaling.mixing is None:
        return graph.points
    return (graph.points @ np.linalg.pinv(graph.scaling.mixing)).round(10)


def _map_of_table(graph: Graph) -> Floats:
    """The map that `GraphEmbedding` makes, for which a table with categories is fitted again."""
    # These import scikit-learn, which is slow.
    from graphfit.learn.methods.maps import map_coordinates
    from graphfit.learn.metrics.indicators import indicator_weights
    from graphfit.learn.vertices import DistinctGraph

    if graph.scaling is not None:
        points = _unmixed_points(graph)
        weights = indicator_weights(points)
        if weights is not None and weights.min() < _NEARLY_ONE:
            graph = _ROUGH_FIT.build(points * weights)
    vertices = DistinctGraph.of(graph, graph.points)
    return map_coordinates(vertices.weighted("affinity"), vertices.points)[vertices.of_row]


def _two_columns(points: Floats) -> Floats:
    return np.pad(points[:, :2], ((0, 0), (0, max(0, 2 - points.shape[1]))))


def resolve_positions(graph: Graph, positions: ArrayLike | LayoutName) -> Floats:
    """The coordinates for a layout's name, or the first two columns of given ones."""
    if isinstance(positions, str):
        return graph_positions(graph, positions)  # type: ignore[arg-type]
    points = np.asarray(positions, np.float64)
    if (
        points.ndim not in (1, 2)
        or len(points) != graph.n_vertices
        or not np.isfinite(points).all()
    ):
        raise ValueError(
            f"The positions must be finite, with a row for each of {graph.n_vertices} vertices. "
            f"Their shape is {points.shape}."
        )
    return _two_columns(points.reshape(len(points), -1))


def axis_names(graph: Graph, positions: ArrayLike | LayoutName) -> tuple[str, str] | None:
    """What the two coordinates measure, or None where they have no meaning of their own."""
    if (
        graph.points is None
        or not isinstance(positions, str)
        or not _shows_points(graph, positions)
    ):
        return None
    if graph.points.shape[1] > 2:
        return "principal component 1", "principal component 2"
    first, second, *_ = *(graph.columns or ()), "", ""
    return first, second


def _by_component(graph: Graph, layout: LayoutName) -> Floats:
    """Lay each component out in a box whose area follows its size, and stack the boxes in rows."""
    sizes = np.bincount(graph.components)
    order = np.lexsort((graph.components, -sizes[graph.components]))
    blocks = graph.affinity[order][:, order]
    positions = np.empty((graph.n_vertices, 2))
    width = _MARGIN * np.sqrt(graph.n_vertices)
    start, left, top, height = 0, 0.0, 0.0, 0.0
    for size in np.sort(sizes)[::-1]:
        rows = slice(start, start + size)
        if size <= 2:
            points = _two_columns(np.arange(size, dtype=np.float64)[:, None])
        else:
            points = _connected_positions(blocks[rows, rows], layout)
        points = (points - points.min(axis=0)) * np.sqrt(size) / (np.ptp(points, axis=0).max() or 1)
        box = np.ptp(points, axis=0) + max(1, (_MARGIN - 1) * np.sqrt(size) / 2)
        if left and left + box[0] > width:
            left, top, height = 0.0, top - height, 0.0
        positions[order[rows]] = points * (1, -1) + (left, top)
        start, left, height = start + size, left + box[0], max(height, box[1])
    return positions


def _connected_positions(adjacency: sparse.csr_array, layout: LayoutName) -> Floats:
    if layout == "spectral":
        return smallest_eigenpairs(adjacency, 3, "random-walk", 1e-3).vectors[:, 1:]
    hops = _hops_to_pivots(adjacency)
    points, n = _classical_scaling(hops), len(hops)
    is_small_world = n >= _FEWEST_MAPPED and hops.max() <= _SMALL_WORLD * np.log2(n)
    if layout == "map" or (layout == "auto" and is_small_world):
        from graphfit.learn.methods.maps import map_coordinates  # imports scikit-learn

        return _pushed_apart(map_coordinates(adjacency, points))
    return points


def _pushed_apart(points: Floats) -> Floats:
    """A map piles up the members of a tight community, so make room for each."""
    room = _ROOM * np.ptp(points, axis=0).max() / np.sqrt(len(points))
    for _ in range(_PUSHES):
        distances, nearest = KDTree(points).query(points, [2, 3, 4])
        overlaps = np.maximum(room - distances, 0) / np.maximum(distances, 1e-9 * room)
        points = points + np.einsum("ij,ijk->ik", overlaps, points[:, None] - points[nearest]) / 3
    return points


def _hops_to_pivots(adjacency: sparse.csr_array) -> Floats:
    n = adjacency.shape[0]
    hops = np.empty((n, min(n, _PIVOTS)))
    nearest = np.full(n, np.inf)
    for column in hops.T:
        column[:] = csgraph.dijkstra(adjacency, indices=np.argmax(nearest), unweighted=True)
        nearest = np.minimum(nearest, column)
    return hops


def _classical_scaling(hops: Floats) -> Floats:
    """Pivot MDS (Brandes and Pich, 2006), from the hops to a few far vertices."""
    squares = hops**2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors, values, _ = np.linalg.svd(squares, full_matrices=False)
    return vectors[:, :2] * np.sqrt(values[:2])
