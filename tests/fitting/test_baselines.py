import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from graphfit import epsilon_graph, knn_graph

X = np.random.default_rng(0).normal(size=(700, 5))


@pytest.mark.parametrize("k", [1, 10, 25])
def test_knn_matches_scikit_learn(k):
    directed = kneighbors_graph(X, k)
    assert (knn_graph(X, k).adjacency != directed.maximum(directed.T)).nnz == 0


def test_few_rows_are_all_joined():
    assert knn_graph(X[:4], 10).n_edges == 6


def test_gaussian_weights_within_a_radius():
    distances = cdist(X, X)
    expected = np.exp(-(distances**2) / (2 * 0.7**2)) * (distances <= 1.5) - np.eye(len(X))
    graph = epsilon_graph(X, 1.5, weights="gaussian", sigma=0.7)
    np.testing.assert_allclose(graph.adjacency.toarray(), expected, atol=1e-12)
    assert graph.certificate is None


def test_the_radius_is_inclusive_and_may_join_nothing():
    grid = np.indices((4, 4)).reshape(2, -1).T
    assert epsilon_graph(grid, 1).n_edges == 24
    assert epsilon_graph(grid, 0.999, weights="gaussian").n_edges == 0


def test_oversized_graphs_are_refused():
    many = np.random.default_rng(0).normal(size=(20_000, 2))
    with pytest.raises(ValueError, match="smaller radius"):
        epsilon_graph(many, 100)
    with pytest.raises(ValueError, match="smaller k"):
        knn_graph(many, 10_000)
