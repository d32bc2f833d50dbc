"""Fill-reducing orders for sparse factorisation."""

import itertools
from typing import Any

import numpy as np
from scipy import sparse

from graphfit.core.adjacency import check_adjacency
from graphfit.core.arrays import Booleans, Integers
from graphfit.kernels.jit import bare_kernel
from graphfit.partitioning.libraries import is_installed, metis_order
from graphfit.partitioning.network import as_network
from graphfit.partitioning.separators import SEPARATOR, find_separator

# Pieces up to this size are ordered by minimum degree, in a dense table.
_LEAF_SIZE = 200


def nested_dissection(A: Any) -> Integers:
    """An order of the vertices that keeps a Cholesky factor sparse.

    A small separator is numbered last, and the same is done on either side of it. METIS does this
    where PyMetis is installed. Elsewhere graphfit's own code gives as sparse a factor, more slowly.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
        Only the pattern matters. For a symmetric matrix ``M`` with signs, pass ``abs(M)``.

    Returns
    -------
    ndarray of shape (n_vertices,)
        The permutation ``order``, such that ``M[order][:, order]`` is the matrix to factor.
    """
    adjacency = check_adjacency(A)
    if not adjacency.nnz:
        return np.arange(adjacency.shape[0])
    if is_installed("pymetis"):
        return metis_order(adjacency.indptr, adjacency.indices)
    return _dissect(adjacency)


def _dissect(adjacency: sparse.csr_array) -> Integers:
    adjacency.data[:] = 1
    seeds = itertools.count()
    backwards, waiting = [], [(adjacency, np.arange(adjacency.shape[0]))]
    while waiting:
        block, members = waiting.pop()
        if len(members) <= _LEAF_SIZE:
            backwards.append(_by_minimum_degree(adjacency, members))
            continue
        sides = find_separator(as_network(block, np.ones(len(members))), seeds)
        backwards.append(members[sides == SEPARATOR])
        for side in (sides == 0, sides == 1):
            if side.any():
                waiting.append((block[side][:, side], members[side]))
    return np.concatenate(backwards[::-1])


def _by_minimum_degree(adjacency: sparse.csr_array, members: Integers) -> Integers:
    """Order a piece. Neighbours in the separators around it count towards a degree too."""
    rows = adjacency[members]
    columns = np.concatenate([members, np.setdiff1d(rows.indices, members)])
    by_vertex = np.argsort(columns)
    places = by_vertex[np.searchsorted(columns, rows.indices, sorter=by_vertex)]
    degrees = np.diff(rows.indptr).astype(np.int64)
    linked = np.zeros((len(members), len(columns)), dtype=bool)
    linked[np.repeat(np.arange(len(members)), degrees), places] = True
    order = np.empty(len(members), np.intp)
    _eliminate(linked, degrees, order)
    return members[order]


@bare_kernel
def _eliminate(linked: Booleans, degrees: Integers, order: Integers) -> None:
    """Remove a vertex of least degree and join its neighbours to each other, until none is left."""
    size, width = linked.shape
    for step in range(size):
        v = 0
        for u in range(size):
            if degrees[u] < degrees[v]:
                v = u
        order[step], degrees[v] = v, width
        for u in range(size):
            if linked[v, u]:
                degree = 0
                for column in range(width):
                    linked[u, column] |= linked[v, column]
                    degree += linked[u, column]
                linked[u, u] = linked[u, v] = False
                degrees[u] = degree - 2
