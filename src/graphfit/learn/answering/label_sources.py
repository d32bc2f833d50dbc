"""The given labels behind an answer: where a random walk from a row first meets a label."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.kernels.workers import Workers
from graphfit.linalg.solves import LaplacianSolver

_MOST_SOURCES = 10
_LEAST_SHARE = 1e-3
_COLUMNS_A_SOLVE = 64
_TOLERANCE = 1e-5


def label_sources(
    weights: sparse.csr_array, is_labelled: Booleans, starts: sparse.csr_array, workers: Workers
) -> sparse.csr_array:
    """For each start, the labelled vertices that its walks most often meet first.

    These shares are the weights that harmonic interpolation gives to the labels.

    Parameters
    ----------
    weights : csr_array of shape (n_vertices, n_vertices)
    is_labelled : ndarray of shape (n_vertices,)
    starts : csr_array of shape (n_starts, n_vertices)
        Each row says where its walks begin, and sums to 1.

    Returns
    -------
    csr_array of shape (n_starts, n_vertices)
        A row holds its 10 largest shares, so it sums to 1 at most. It is empty if no label can be
        reached.
    """
    n_starts = starts.shape[0]
    shares = np.zeros((n_starts, _MOST_SOURCES))
    sources = np.zeros(shares.shape, dtype=np.intp)
    for rows, vertices, block in _share_blocks(weights, is_labelled, starts, workers):
        block = np.hstack([shares[rows], block])
        owners = np.hstack([sources[rows], np.tile(vertices, (len(block), 1))])
        largest = np.argsort(-block, axis=1, kind="stable")[:, :_MOST_SOURCES]
        shares[rows] = np.take_along_axis(block, largest, axis=1)
        sources[rows] = np.take_along_axis(owners, largest, axis=1)
    kept = shares > _LEAST_SHARE * shares[:, :1]
    return sparse.csr_array((shares[kept], (kept.nonzero()[0], sources[kept])), starts.shape)


def _share_blocks(
    weights: sparse.csr_array, is_labelled: Booleans, starts: sparse.csr_array, workers: Workers
) -> Iterator[tuple[slice, Integers, Floats]]:
    """Blocks of all the shares, by one solve for each start or each label, whichever are fewer."""
    parts = csgraph.connected_components(weights, directed=False)[1]
    labelled = np.flatnonzero(is_labelled)
    free = np.flatnonzero(~is_labelled & np.isin(parts, parts[labelled]))
    boundary, at_once, later = weights[free][:, labelled], starts[:, labelled], starts[:, free]
    solver = LaplacianSolver(weights[free][:, free], boundary.sum(axis=1), workers)
    for first in range(0, min(at_once.shape), _COLUMNS_A_SOLVE):
        some = slice(first, first + _COLUMNS_A_SOLVE)
        if starts.shape[0] <= len(labelled):
            visits = solver.solve(later[some].T.toarray(), _TOLERANCE)
            yield some, labelled, at_once[some] + visits.T @ boundary
        else:
            arrivals = solver.solve(boundary[:, some].toarray(), _TOLERANCE)
            yield slice(None), labelled[some], at_once[:, some] + later @ arrivals
