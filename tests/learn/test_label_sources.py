import numpy as np
import pytest
from scipy import sparse

from graphfit.kernels.workers import Workers
from graphfit.learn.answering.label_sources import label_sources


def sources(weights, labelled, starts):
    is_labelled = np.isin(np.arange(len(weights)), labelled)
    with Workers(1) as workers:
        found = label_sources(
            sparse.csr_array(weights), is_labelled, sparse.csr_array(starts), workers
        )
    return found.toarray()


def test_on_a_path_the_shares_are_those_of_the_gamblers_ruin():
    weights = np.eye(7, k=1) + np.eye(7, k=-1)
    weights[5, 6] = weights[6, 5] = weights[4, 5] = weights[5, 4] = 0
    found = sources(weights, [0, 4], np.eye(7))
    np.testing.assert_allclose(found[:5, [0, 4]], np.linspace([1, 0], [0, 1], 5), atol=1e-9)
    assert not found[5:].any()
    np.testing.assert_array_equal(sources(weights, range(7), np.eye(7)), np.eye(7))


@pytest.mark.parametrize("n_starts", [70, 150])
def test_the_largest_shares_are_those_of_a_dense_solve(n_starts):
    weights = np.triu(np.random.default_rng(0).random((230, 230)) ** 9, 1)
    weights += weights.T
    laplacian = np.diag(weights.sum(axis=1)) - weights
    exact = np.linalg.solve(laplacian[80:, 80:], weights[80:, :80])[:n_starts]
    exact[exact < np.sort(exact, axis=1)[:, -10:-9]] = 0
    found = sources(weights, range(80), np.eye(230)[80 : 80 + n_starts])
    np.testing.assert_allclose(found[:, :80], exact, atol=1e-9)
