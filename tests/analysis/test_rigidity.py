from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import graphfit as gf

INNER = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
CROSS = np.vstack([3 * INNER, INNER])


def cloud(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).random((n_rows, n_columns))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(d=st.integers(1, 5), extra=st.integers(1, 8), seed=st.integers(0, 999))
def test_rank_of_all_pairs(d, extra, seed):
    n = d + extra
    matrix = gf.rigidity_matrix(cloud(n, d, seed)).toarray()
    assert matrix.shape == (n * (n - 1) // 2, n * d)
    assert np.linalg.matrix_rank(matrix) == n * d - d * (d + 1) // 2


def test_it_is_the_derivative_of_half_the_squared_lengths():
    X, velocities, pairs = cloud(6, 3), cloud(6, 3, seed=1), np.array([(4, 1), (0, 5), (2, 3)])
    after, before = (
        np.square(np.diff((X + step * velocities)[pairs], axis=1)).sum(axis=(1, 2)) / 2
        for step in (0.5, -0.5)
    )
    assert_allclose(gf.rigidity_matrix(X, pairs) @ velocities.ravel(), after - before)


def test_every_form_of_edges_gives_one_matrix():
    X = cloud(20, 3)
    graph = gf.fit_graph(X)
    matrix = gf.rigidity_matrix(graph)
    assert_allclose(matrix.T @ graph.edges.weight, (graph.laplacian @ X).ravel(), atol=1e-14)
    pairs = list(zip(*graph.edges[:2], strict=True))
    dense = graph.adjacency.toarray()
    for edges in (graph, graph.edges, graph.adjacency, dense, nx.Graph(dense), pairs):
        assert_array_equal(gf.rigidity_matrix(X, edges).toarray(), matrix.toarray())
    assert gf.rigidity_matrix(X, []).shape == (0, 60)


@pytest.mark.parametrize(
    ("n_rows", "edges", "message"),
    [
        (5, [(0, 5)], "numbered from 0 to 4"),
        (5, [(0, 1), (-1, 2)], "Edge 1 is"),
        (5, [(2, 2)], "two different rows"),
        (5, [(0.5, 1)], "whole numbers"),
        (5, [(0, 1, 2), (1, 2, 3)], "transpose"),
        (5, nx.path_graph(4), "4 vertices, but X has 5 rows"),
        (100_000, None, "Pass fewer pairs"),
    ],
)
def test_bad_edges(n_rows, edges, message):
    with pytest.raises(ValueError, match=message):
        gf.rigidity_matrix(cloud(n_rows, 2), edges)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_residuals_make_up_the_objective(metric):
    X = cloud(40, 4) * [1, 10, 100, 1]
    X = np.vstack([X[:2] * 1.0001, X, X[:5]])
    graph = gf.fit_graph(X, scale="standard", metric=metric, merge=0.1)
    residuals, scores = gf.residuals(graph), gf.outlier_scores(graph)
    assert graph.n_copies >= 7
    assert np.square(residuals).sum() == pytest.approx(graph.certificate.objective)
    assert np.flatnonzero(residuals.any(axis=1)).tolist() == graph.distinct.tolist()
    assert_array_equal(scores, scores[graph.representatives])


@pytest.mark.parametrize(("model", "distance"), [("hard", 3), ("soft", 3), ("soft", 1000)])
def test_an_outlier_scores_its_distance(model, distance):
    X = np.vstack([cloud(80, 4), [distance, 0.5, 0.5, 0.5]])
    scores = gf.outlier_scores(gf.fit_graph(X, model))
    assert scores.argmax() == 80
    assert distance - 1 < scores[80] < distance


def test_a_vertex_with_no_edge_scores_the_way_to_its_nearest():
    graph = gf.epsilon_graph([[0.0], [1.0], [2.0], [9.0]], 1.5)
    assert_allclose(gf.outlier_scores(graph), [1, 0, 1, 7])


@pytest.mark.parametrize("model", ["hard", "soft"])
@pytest.mark.parametrize("X", [cloud(150, 2), cloud(150, 5), np.c_[cloud(50, 3), np.ones(50)]])
def test_fitted_graphs_are_trusses(X, model):
    assert gf.check_truss(gf.fit_graph(X, model))
    assert gf.check_truss(gf.fit_graph(X, model, tol=1e-9), tol=1e-4)


def test_the_bars_of_the_counterexample_join_its_inner_points():
    check = gf.check_truss(gf.fit_graph(np.vstack([CROSS[:1], CROSS]), "hard"))
    assert check
    assert set(check.bars.ravel()) == {5, 6, 7, 8}


def test_errors_match_a_dense_computation():
    X = cloud(60, 3)
    graph = gf.knn_graph(X, 3)
    first, second = np.triu_indices(60, 1)
    R = graph.laplacian @ X
    rates = ((R[first] - R[second]) * (X[first] - X[second])).sum(axis=1)
    rates /= np.linalg.norm(X[first] - X[second], axis=1) * np.sqrt(np.square(R).sum() / 60)
    check = gf.check_truss(graph)
    assert not check
    assert check.strut_error == pytest.approx(-rates.min())
    assert check.bar_error == pytest.approx(np.abs(rates[graph.adjacency[first, second] > 0]).max())


def test_one_wrong_weight_fails_the_check():
    graph = gf.fit_graph(CROSS, "hard")
    wrong = graph.adjacency.tolil()
    wrong[4, 5] = wrong[5, 4] = wrong[4, 5] + 0.2
    assert not gf.check_truss(replace(graph, adjacency=wrong.tocsr()))
