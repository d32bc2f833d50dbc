"""Turning whatever a user passes as a graph into one checked form."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from graphfit.core.checks import MAX_MAGNITUDE
from graphfit.core.graph import Graph
from graphfit.core.graph import edges_of as edges_of

_INDEX_LIMIT = np.iinfo(np.int32).max
# Weights computed in float32, such as kernel values, are symmetric to about this much.
_ROUNDING = 1e-6


def check_adjacency(A: Any) -> sparse.csr_array:
    """Return the weights of a Graph, sparse matrix, dense array or NetworkX graph.

    The result is exactly symmetric, with positive float64 weights, sorted int32 indices and an
    empty diagonal. Self-loops and stored zeros are dropped, and `A` is never modified.
    """
    if isinstance(A, Graph):
        A = A.adjacency
    entries = _as_entries(A)
    keep = (entries.row != entries.col) & (entries.data != 0)
    row, column, weight = entries.row[keep], entries.col[keep], entries.data[keep]
    if max(entries.shape[0], len(weight)) > _INDEX_LIMIT:
        raise ValueError(f"The graph has over {_INDEX_LIMIT:,} vertices or entries. Split it.")
    _check_weights(row, column, weight)
    ends = (row.astype(np.int32), column.astype(np.int32))
    return _symmetric(sparse.csr_array((weight, ends), shape=entries.shape))


def as_graph(A: Any) -> Graph:
    """Wrap any adjacency in a Graph. A NetworkX graph's nodes become its names."""
    if isinstance(A, Graph):
        return A
    adjacency = check_adjacency(A)
    names = tuple(map(str, A)) if _is_networkx(A) else None
    return Graph(adjacency, np.arange(adjacency.shape[0]), model="given", names=names)


def _is_networkx(A: Any) -> bool:
    return "networkx" in sys.modules and isinstance(A, sys.modules["networkx"].Graph)


def _as_entries(A: Any) -> sparse.coo_array:
    if _is_networkx(A):
        A = networkx_weights(A)
    elif not sparse.issparse(A):
        A = _dense_weights(A)
    if A.ndim != 2 or A.shape[0] != A.shape[1]:
        raise ValueError(
            f"An adjacency matrix must be square, but its shape is {A.shape}. For a table of "
            "points, build a graph first with fit_graph."
        )
    if A.shape[0] == 0:
        raise ValueError("The graph has no vertices. Pass one with at least 1.")
    if A.dtype.kind == "c":
        raise ValueError("The adjacency has complex weights. Pass abs(A).")
    if sparse.issparse(A):
        A = A.copy()
        if hasattr(A, "check_format"):
            A.check_format(full_check=True)  # SciPy's own C code trusts the indices
    matrix = sparse.csr_array(A.astype(np.float64, copy=False))
    matrix.sum_duplicates()
    return matrix.tocoo()


def _dense_weights(A: Any) -> np.ndarray:
    if isinstance(A, str) or hasattr(A, "__fspath__"):
        raise ValueError(f"Expected a graph, not the path {str(A)!r}. Open it with read_graph.")
    try:
        return np.asarray(A, dtype=None if np.iscomplexobj(A) else np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "A graph must be a Graph, a SciPy sparse matrix, a square array of numbers or a "
            f"NetworkX graph, and this {type(A).__name__} is none of them."
        ) from error


def networkx_weights(A: Any, weight: str | None = "weight") -> Any:
    """The matrix of one attribute of a NetworkX graph's edges. Parallel edges add up."""
    if len(A) == 0:
        return np.empty((0, 0))
    try:
        return sys.modules["networkx"].to_scipy_sparse_array(A, dtype=np.float64, weight=weight)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"An edge's {weight!r} is not a number ({error}). Convert or remove that attribute."
        ) from error


def _check_weights(row: np.ndarray, column: np.ndarray, weight: np.ndarray) -> None:
    bad = np.flatnonzero(~((weight > 0) & (weight <= MAX_MAGNITUDE)))
    if not len(bad):
        return
    value = weight[bad[0]]
    entry = f"A[{row[bad[0]]}, {column[bad[0]]}] is {value:g}"
    if value < 0:
        raise ValueError(
            f"{entry}, and weights cannot be negative. For the graph of a matrix or of a "
            "Laplacian, pass abs(A)."
        )
    raise ValueError(
        f"{entry}, and weights must be finite and at most {MAX_MAGNITUDE:g}. Mend or rescale them."
    )


def _symmetric(matrix: sparse.csr_array) -> sparse.csr_array:
    mirrored = sparse.csr_array(matrix.T)
    difference = abs(matrix - mirrored)
    if difference.nnz == 0:
        return matrix
    larger = matrix.maximum(mirrored)
    rows, columns = (difference > _ROUNDING * larger).nonzero()
    if len(rows):
        i, j = rows[0], columns[0]
        raise ValueError(
            f"The adjacency is not symmetric: A[{i}, {j}] is {matrix[i, j]:g} but A[{j}, {i}] is "
            f"{matrix[j, i]:g}. Pass A.maximum(A.T) or A + A.T, or for a NetworkX graph "
            "G.to_undirected()."
        )
    return larger
