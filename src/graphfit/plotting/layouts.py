"""Where to draw each vertex."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.adjacency import as_graph
from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice
from graphfit.core.graph import Graph
from graphfit.linalg.eigenpairs import smallest_eigenpairs

Layout = Literal["auto", "points", "hops", "spectral"]
_PIVOTS = 50
_MARGIN = 1.25


def graph_positions(A: Any, layout: Layout = "auto") -> Floats:
    """Two coordinates for each vertex, the same on every run.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    layout : {"auto", "points", "hops", "spectral"}
        "points": the graph's points before scaling, or if they have over two columns, their first
        two principal components. "hops": distances follow the number of edges between vertices.
        "spectral": two eigenvectors of the affinity's Laplacian. The last two put components side
        by side. "auto" is "points" where there are any, and "hops" otherwise.

    Returns
    -------
    ndarray of shape (n_vertices, 2)
    """
    check_choice("layout", layout, get_args(Layout))
    graph = as_graph(A)
    if layout in ("auto", "points") and graph.points is not None:
        if graph.points.shape[1] > 2:
            from sklearn.decomposition import PCA  # slow to import

            return PCA(2, random_state=0).fit_transform(graph.points)
        return _two_columns(unscaled_points(graph))
    if layout == "points":
        raise ValueError('This graph has no points. Use the layout "hops" or "spectral".')
    return _by_component(graph, spectral=layout == "spectral")


def unscaled_points(graph: Graph) -> Floats:
    """A graph's points in the input's own units, unless the cosine metric has lost those."""
    assert graph.points is not None
    if graph.scaling is None or graph.metric == "cosine":
        return graph.points
    return graph.points * graph.scaling.divisor + graph.scaling.offset


def _two_columns(points: Floats) -> Floats:
    return np.pad(points[:, :2], ((0, 0), (0, max(0, 2 - points.shape[1]))))


def resolve_positions(graph: Graph, positions: ArrayLike | Layout) -> Floats:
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


def axis_names(graph: Graph, positions: ArrayLike | Layout) -> tuple[str, str] | None:
    """What the two coordinates measure, or None where they have no meaning of their own."""
    if graph.points is None or not isinstance(positions, str) or positions in ("hops", "spectral"):
        return None
    if graph.points.shape[1] > 2:
        return "principal component 1", "principal component 2"
    first, second, *_ = *(graph.columns or ()), "", ""
    return first, second


def _by_component(graph: Graph, spectral: bool) -> Floats:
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
        elif spectral:
            points = smallest_eigenpairs(blocks[rows, rows], 3, "random-walk", 1e-3).vectors[:, 1:]
        else:
            points = _by_hops(blocks[rows, rows])
        points = (points - points.min(axis=0)) * np.sqrt(size) / (np.ptp(points, axis=0).max() or 1)
        box = np.ptp(points, axis=0) + max(1, (_MARGIN - 1) * np.sqrt(size) / 2)
        if left and left + box[0] > width:
            left, top, height = 0.0, top - height, 0.0
        positions[order[rows]] = points * (1, -1) + (left, top)
        start, left, height = start + size, left + box[0], max(height, box[1])
    return positions


def _by_hops(adjacency: sparse.csr_array) -> Floats:
    """Pivot MDS (Brandes and Pich, 2006): classical scaling of the hops to a few far vertices."""
    n = adjacency.shape[0]
    hops = np.empty((n, min(n, _PIVOTS)))
    nearest = np.full(n, np.inf)
    for column in hops.T:
        column[:] = csgraph.dijkstra(adjacency, indices=np.argmax(nearest), unweighted=True)
        nearest = np.minimum(nearest, column)
    squares = hops**2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors, values, _ = np.linalg.svd(squares, full_matrices=False)
    return vectors[:, :2] * np.sqrt(values[:2])
