"""The optimisation problems over all pairs, written out plainly for other solvers."""

import clarabel
import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from scipy.spatial.distance import cdist

from graphfit import verify

EIGHT_POINTS = np.array([[0, 3], [3, 0], [0, -3], [-3, 0], [0, 1], [1, 0], [0, -1], [-1, 0]], float)


def _columns(n, i, j, first_ends, second_ends):
    """One column a pair: what a unit of weight adds to the rows of its two ends."""
    m, width = first_ends.shape
    rows = np.column_stack([i, j])[:, :, None] * width + np.arange(width)
    entries = np.hstack([first_ends, second_ends]).ravel()
    return sparse.csc_array((entries, rows.ravel(), 2 * width * np.arange(m + 1)), (n * width, m))


def clarabel_optimum(X, alpha, pairs=None):
    """The least |L X|² as a second-order cone program in (weights, shortfalls, |L X|)."""
    n = len(X)
    i, j = pairs or np.triu_indices(n, 1)
    m, unit = len(i), np.abs(X[i] - X[j]).max() / 10
    steps = (X[i] - X[j]) / unit
    residuals, degrees = _columns(n, i, j, steps, -steps), _columns(n, i, j, *np.ones((2, m, 1)))
    residuals.eliminate_zeros()
    rows = [
        [-sparse.eye(m), None, None],
        [-degrees, -sparse.eye(n), None],
        [None, None, -np.ones((1, 1))],
        [residuals, None, None],
        [np.zeros((1, m)), None, None],
        [None, sparse.eye(n), None],
    ]
    A = sparse.csc_matrix(sparse.block_array(rows))
    b = np.r_[np.zeros(m), -np.ones(n), np.zeros(1 + X.size), np.sqrt(alpha * n), np.zeros(n)]
    budget = clarabel.SecondOrderConeT(n + 1) if alpha else clarabel.ZeroConeT(n + 1)
    cones = [clarabel.NonnegativeConeT(m + n), clarabel.SecondOrderConeT(X.size + 1), budget]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    size = m + n + 1
    cost = np.r_[np.zeros(size - 1), 1.0]
    solution = clarabel.DefaultSolver(
        sparse.csc_matrix((size, size)), cost, A, b, cones, settings
    ).solve()
    assert str(solution.status) in ("Solved", "AlmostSolved")
    return (solution.obj_val * unit) ** 2


def nnls_optimum(features):
    """The least |F - W F|²."""
    i, j = np.triu_indices(len(features), 1)
    columns = _columns(len(features), i, j, features[j], features[i]).toarray()
    return nnls(columns, features.ravel(), maxiter=100_000)[1] ** 2


def gaussian_features(X, sigma):
    values, vectors = np.linalg.eigh(np.exp(-cdist(X, X, "sqeuclidean") / (2 * sigma**2)))
    return vectors * np.sqrt(np.maximum(values, 0))


def check_feasible(graph, features=None):
    """The distinct rows meet the constraint, and the certificate states their objective."""
    kept = graph.distinct
    adjacency = graph.adjacency[kept][:, kept]
    degrees = adjacency.sum(axis=1)
    assert np.isfinite(adjacency.data).all()
    assert (adjacency.data > 0).all()
    assert (adjacency != adjacency.T).nnz == 0
    assert not adjacency.diagonal().any()
    assert (np.maximum(1 - degrees, 0) ** 2).mean() <= graph.parameters["alpha"]
    points = graph.points[kept] if features is None else features
    points = points - np.median(points, axis=0)
    objective = ((degrees[:, None] * points - adjacency @ points) ** 2).sum()
    certificate = graph.certificate
    np.testing.assert_allclose(certificate.objective, objective, rtol=1e-7)
    assert verify(graph).faults == ()
    np.testing.assert_allclose(certificate.gap, 1 - certificate.lower_bound / objective, atol=1e-7)
