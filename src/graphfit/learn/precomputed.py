"""Telling a matrix of distances from one of similarities."""

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats

_SAMPLED_ROWS = 60
_LEAST_TRIANGLES = 20
_MOST_CORRELATION = -0.2


def refuse_distances(weights: sparse.csr_array | Floats) -> None:
    """Raise if the entries obey the triangle inequality, and are larger between unlike rows."""
    matrix = sparse.csr_array(weights)
    if matrix.shape[0] != matrix.shape[1] or matrix.diagonal().any() or not matrix.nnz:
        return
    rows = _neighbourhood(matrix)
    block = matrix[rows][:, rows].toarray()
    roots = np.sqrt(np.where(block > 0, block, np.nan))  # so that squared distances count too
    slack = roots[:, :, None] + roots[None] - roots[:, None, :] * (1 - 1e-6)
    if np.isfinite(slack).sum() < 6 * _LEAST_TRIANGLES or (slack < 0).any():
        return
    entries, likeness = block[block > 0], _likeness(matrix[rows], rows)[block > 0]
    if not (np.ptp(entries) > 1e-9 * entries.max() and np.ptp(likeness) > 1e-9):
        return
    if np.corrcoef(entries.argsort().argsort(), likeness)[0, 1] < _MOST_CORRELATION:
        raise ValueError(
            "X holds distances, but graph='precomputed' takes similarities, which are larger for "
            "closer rows. Convert distances D with np.exp(-(D / np.median(D[D > 0])) ** 2) * "
            "(D > 0), or pass the rows themselves. If X is right, pass graphfit.from_networkx("
            "networkx.Graph(X))."
        )


def _neighbourhood(matrix: sparse.csr_array) -> np.ndarray:
    """Rows that lie together, so that they share triangles even in a sparse matrix."""
    rows = np.array([np.diff(matrix.indptr).argmax()])
    for _ in range(_SAMPLED_ROWS):
        fresh = np.random.default_rng(0).permutation(np.setdiff1d(matrix[rows].indices, rows))
        rows = np.concatenate([rows, fresh])[:_SAMPLED_ROWS]
    return rows


def _likeness(part: sparse.csr_array, rows: np.ndarray) -> Floats:
    """How alike rows are: in their entries if the matrix is full, else in where they have any."""
    if part.nnz > 0.9 * part.shape[0] * (part.shape[1] - 1):
        profiles = part.toarray()
        profiles[np.arange(len(rows)), rows] = profiles.sum(axis=1) / (part.shape[1] - 1)
        profiles -= profiles.mean(axis=1, keepdims=True)
        products = profiles @ profiles.T
    else:
        products = (part.sign() @ part.sign().T).toarray()
    lengths = np.sqrt(products.diagonal()) + 1e-150
    return products / np.outer(lengths, lengths)
