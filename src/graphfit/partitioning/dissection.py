"""Fill-reducing orders for sparse factorisation."""

from typing import Any

import numpy as np
import pymetis

from graphfit.core.adjacency import check_adjacency
from graphfit.core.arrays import Integers
from graphfit.partitioning.libraries import metis_graph

_SEPARATOR_TRIALS = 3


def nested_dissection(A: Any) -> Integers:
    """An order of the vertices that keeps a Cholesky factor sparse.

    METIS finds a small separator, numbers it last, and does the same on either side.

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
    graph = metis_graph(adjacency.indptr, adjacency.indices)
    options = pymetis.Options(nseps=_SEPARATOR_TRIALS)
    return np.asarray(pymetis.nested_dissection(graph, options=options)[0], dtype=np.intp)
