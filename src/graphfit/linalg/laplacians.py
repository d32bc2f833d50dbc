"""Laplacians, and the quantities that they measure."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.adjacency import check_adjacency, edges_of
from graphfit.core.checks import check_choice
from graphfit.core.graph import squared_lengths

LaplacianKind = Literal["combinatorial", "normalized", "random-walk"]


def laplacian(A: Any, kind: LaplacianKind = "combinatorial") -> sparse.csr_array:
    """The Laplacian of a graph.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
        Symmetric non-negative weights ``W``. Self-loops are ignored.
    kind : {"combinatorial", "normalized", "random-walk"}
        With ``D`` the weighted degrees: ``L = D - W``, ``D^-1/2 L D^-1/2`` or ``D^-1 L``.

    Returns
    -------
    csr_array of shape (n_vertices, n_vertices)
        The row of an isolated vertex is zero in every kind.

    Examples
    --------
    >>> A = np.zeros((5, 5))
    >>> A[[0, 1, 2, 3], [1, 4, 4, 4]] = 1
    >>> laplacian(A + A.T).toarray().astype(int)
    array([[ 1, -1,  0,  0,  0],
           [-1,  2,  0,  0, -1],
           [ 0,  0,  1,  0, -1],
           [ 0,  0,  0,  1, -1],
           [ 0, -1, -1, -1,  3]])
    """
    check_choice("kind", kind, get_args(LaplacianKind))
    adjacency = check_adjacency(A)
    degrees = adjacency.sum(axis=1)
    matrix = sparse.csr_array(sparse.diags_array(degrees) - adjacency)
    rows = np.repeat(np.arange(len(degrees)), np.diff(matrix.indptr))
    if kind == "normalized":
        roots = np.sqrt(degrees)
        matrix.data /= roots[rows] * roots[matrix.indices]
    elif kind == "random-walk":
        matrix.data /= degrees[rows]
    return matrix


def incidence(A: Any) -> sparse.csr_array:
    """The oriented incidence matrix ``H``, for which ``H @ H.T`` is the Laplacian.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph

    Returns
    -------
    csr_array of shape (n_vertices, n_edges)
        The column of the edge ``i < j`` is ``sqrt(w_ij) (e_i - e_j)``. Edges are in order of
        ``i`` and then ``j``.

    Examples
    --------
    >>> A = np.zeros((5, 5))
    >>> A[[0, 1, 2, 3], [1, 4, 4, 4]] = 1
    >>> incidence(A + A.T).toarray().astype(int)
    array([[ 1,  0,  0,  0],
           [-1,  1,  0,  0],
           [ 0,  0,  1,  0],
           [ 0,  0,  0,  1],
           [ 0, -1, -1, -1]])
    """
    adjacency = check_adjacency(A)
    source, target, weight = edges_of(adjacency)
    roots = np.sqrt(weight)
    columns = np.tile(np.arange(len(weight), dtype=np.int32), 2)
    return sparse.csr_array(
        (np.concatenate([roots, -roots]), (np.concatenate([source, target]), columns)),
        shape=(adjacency.shape[0], len(weight)),
    )


def energy(A: Any, values: ArrayLike) -> float:
    """How much values vary across the edges: ``x.T @ L @ x``, or its trace for a matrix.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    values : array of shape (n_vertices,) or (n_vertices, n_columns)

    Returns
    -------
    float
        The sum over the edges of ``w_ij ‖x_i - x_j‖²``.
    """
    adjacency = check_adjacency(A)
    n = adjacency.shape[0]
    rows = np.asarray(values, dtype=np.float64)
    if rows.ndim not in (1, 2) or len(rows) != n or not rows.size:
        raise ValueError(
            f"values must have a row for each of {n} vertices, not shape {rows.shape}."
        )
    if not np.isfinite(rows).all():
        raise ValueError("values has NaN or infinity. Give every vertex a finite value.")
    source, target, weight = edges_of(adjacency)
    return float(weight @ squared_lengths(rows.reshape(n, -1), source, target))


def null_space(A: Any) -> sparse.csr_array:
    """A basis of the Laplacian's null space: the indicator of each connected component.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph

    Returns
    -------
    csr_array of shape (n_vertices, n_components)
    """
    components = csgraph.connected_components(check_adjacency(A), directed=False)[1]
    n = len(components)
    return sparse.csr_array((np.ones(n), (np.arange(n, dtype=np.int32), components)))


def cut_weight(A: Any, labels: ArrayLike) -> float:
    """The total weight of the edges whose ends have different labels.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    labels : array of shape (n_vertices,)
        Numbers or text.
    """
    adjacency = check_adjacency(A)
    labels = np.asarray(labels)
    if labels.shape != adjacency.shape[:1]:
        raise ValueError(
            f"labels must have one entry for each of {adjacency.shape[0]} vertices, not shape "
            f"{labels.shape}."
        )
    source, target, weight = edges_of(adjacency)
    return float(weight[labels[source] != labels[target]].sum())
