"""The rigidity matrix, which maps weights to residuals and velocities to stretches."""

from typing import Any

import numpy as np
from scipy import sparse

from graphfit.core.adjacency import check_adjacency, edges_of
from graphfit.core.arrays import Floats, Integers
from graphfit.core.checks import check_rows
from graphfit.core.graph import Edges, Graph

MAX_ENTRIES = 50_000_000


def rigidity_matrix(X: Any, edges: Any = None) -> sparse.csr_array:
    """The rigidity matrix ``M`` of points joined by bars.

    The row of the edge ``(i, j)`` holds ``x_i - x_j`` in the columns of point ``i``, and
    ``x_j - x_i`` in those of point ``j``. So ``M @ V.ravel()`` is zero for velocities ``V`` that
    keep every length, and ``M.T @ weights`` is ``(L @ X).ravel()``.

    Parameters
    ----------
    X : array-like of shape (n_points, n_columns), or Graph
        A Graph gives its points, and by default its edges too.
    edges : array-like of shape (n_edges, 2), Graph, adjacency or NetworkX graph, optional
        Pairs of row numbers keep their order. A graph's edges come in the order of
        ``Graph.edges``. By default all pairs, in the order of ``numpy.triu_indices``.

    Returns
    -------
    csr_array of shape (n_edges, n_points * n_columns)
        Column ``i * n_columns + k`` is coordinate ``k`` of point ``i``.

    Raises
    ------
    ValueError
        If the matrix would hold over 50 million entries.

    Examples
    --------
    >>> rigidity_matrix([[0, 0], [2, 0], [0, 1]], [(0, 1), (1, 2)]).toarray().astype(int)
    array([[-2,  0,  2,  0,  0,  0],
           [ 0,  0,  2, -1, -2,  1]])
    """
    if isinstance(X, Graph):
        if X.points is None:
            raise ValueError("This Graph has no points. Call rigidity_matrix(coordinates, graph).")
        X, edges = X.points, X if edges is None else edges
    points = check_rows(X)
    n_points, width = points.shape
    ends = None if edges is None else _read_ends(edges, n_points)
    n_edges = n_points * (n_points - 1) // 2 if ends is None else len(ends[0])
    if 2 * width * n_edges > MAX_ENTRIES:
        raise ValueError(
            f"The rigidity matrix of {n_edges:,} edges in {width:,} columns would hold over "
            f"{MAX_ENTRIES:,} entries. Pass fewer pairs as edges, such as a fitted graph."
        )
    return bar_matrix(points, *(ends or np.triu_indices(n_points, 1)))


def bar_matrix(points: Floats, source: Integers, target: Integers) -> sparse.csr_array:
    """`rigidity_matrix` of input that needs no check."""
    n_points, width = points.shape
    differences = points[source] - points[target]
    columns = np.column_stack([source, target]).astype(np.int64)[:, :, None] * width
    columns = (columns + np.arange(width)).ravel()
    starts = 2 * width * np.arange(len(source) + 1)
    entries = np.hstack([differences, -differences]).ravel()
    return sparse.csr_array((entries, columns, starts), shape=(len(source), n_points * width))


def _read_ends(edges: Any, n_points: int) -> tuple[Integers, Integers]:
    if isinstance(edges, Edges):
        edges = np.column_stack(edges[:2])
    if isinstance(edges, list | tuple | np.ndarray):
        pairs = np.asarray(edges) if len(edges) else np.empty((0, 2), int)
        is_adjacency = pairs.shape == (n_points, n_points) and (
            n_points != 2 or pairs.dtype.kind not in "iu"
        )
        if not is_adjacency:
            return _check_pairs(pairs, n_points)
    adjacency = check_adjacency(edges)
    if adjacency.shape[0] != n_points:
        raise ValueError(
            f"The graph has {adjacency.shape[0]:,} vertices, but X has {n_points:,} rows. "
            "Pass the rows that the graph was built on."
        )
    return edges_of(adjacency)[:2]


def _check_pairs(pairs: np.ndarray, n_points: int) -> tuple[Integers, Integers]:
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise ValueError(
            "edges must be a graph or whole numbers of shape (n_edges, 2), not "
            f"{pairs.dtype} of shape {pairs.shape}. For two rows of ends, pass the transpose."
        )
    wrong = ((pairs < 0) | (pairs >= n_points)).any(axis=1) | (pairs[:, 0] == pairs[:, 1])
    if wrong.any():
        raise ValueError(
            f"Edge {wrong.argmax()} is {pairs[wrong.argmax()].tolist()}. An edge must join two "
            f"different rows, numbered from 0 to {n_points - 1}."
        )
    return pairs[:, 0], pairs[:, 1]
