"""The Fiedler value and vector."""

from typing import Any, get_args

import numpy as np
from scipy.sparse import csgraph

from graphfit.core.adjacency import check_adjacency
from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice, check_positive
from graphfit.linalg.eigenpairs import smallest_eigenpairs
from graphfit.linalg.laplacians import LaplacianKind


def fiedler(
    A: Any, kind: LaplacianKind = "combinatorial", *, tol: float = 1e-6
) -> tuple[float, Floats]:
    """The second smallest eigenvalue of the Laplacian, and its eigenvector.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    kind : {"combinatorial", "normalized", "random-walk"}
    tol : float
        The residual allowed, relative to the value. The value's error is about its square.

    Returns
    -------
    value : float
        The algebraic connectivity, which is 0 if the graph has several components.
    vector : ndarray of shape (n_vertices,)
        Of unit length, and the same on every run. With several components it takes a different
        value on each (times the root of the degree, in the normalized kind).

    Examples
    --------
    >>> value, vector = fiedler([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> round(value, 9), vector.round(3) + 0
    (1.0, array([ 0.707,  0.   , -0.707]))
    """
    check_choice("kind", kind, get_args(LaplacianKind))
    check_positive("tol", tol)
    adjacency = check_adjacency(A)
    if adjacency.shape[0] < 2:
        raise ValueError("A graph of 1 vertex has no second eigenvalue. Pass 2 or more vertices.")
    n_components, components = csgraph.connected_components(adjacency, directed=False)
    if n_components == 1:
        values, vectors = smallest_eigenpairs(adjacency, 2, kind, tol)
        value, vector = float(values[1]), vectors[:, 1]
    else:
        degrees = adjacency.sum(axis=1)
        masses = np.where((kind != "combinatorial") & (degrees > 0), degrees, 1)
        value, vector = 0.0, np.average(components, weights=masses) - components
        if kind == "normalized":
            vector *= np.sqrt(masses)
    return value, vector / np.linalg.norm(vector)
