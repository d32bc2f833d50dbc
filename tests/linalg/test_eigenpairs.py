import numpy as np
import pytest
from graph_gallery import cycle, disjoint, grid, isolated, path, random_graph, star
from numpy.testing import assert_allclose

import graphfit as gf
from graphfit.core.adjacency import check_adjacency
from graphfit.linalg import eigenpairs
from graphfit.linalg.eigenpairs import smallest_eigenpairs
from graphfit.linalg.elimination import ApproximateInverse

GRAPHS = {
    "small": grid(5, 6),
    "square": grid(20, 20),
    "star": star(400),
    "expander": random_graph(400, 2500, seed=0),
    "uneven": random_graph(400, 1500, seed=1, spread=3),
    "pieces": disjoint(cycle(350), path(40), isolated(2)),
}


@pytest.mark.parametrize("kind", ["combinatorial", "normalized", "random-walk"])
@pytest.mark.parametrize("name", GRAPHS)
def test_matches_a_dense_solver(name, kind):
    A = check_adjacency(GRAPHS[name])
    values, vectors = smallest_eigenpairs(A, 8, kind)
    symmetric = gf.laplacian(A, kind.replace("random-walk", "normalized")).toarray()
    assert_allclose(values, np.linalg.eigvalsh(symmetric)[:8], rtol=1e-7, atol=1e-10)
    assert_allclose(gf.laplacian(A, kind) @ vectors, vectors * values, atol=1e-4)
    degrees = A.sum(axis=1)
    masses = np.where((kind == "random-walk") & (degrees > 0), degrees, 1)
    assert_allclose(vectors.T @ (masses[:, None] * vectors), np.eye(8), atol=1e-8)


def test_a_tiny_eigenvalue_keeps_its_relative_accuracy():
    A = disjoint(grid(15, 15), grid(15, 15)).tolil()
    A[0, 225] = A[225, 0] = 1e-14
    values = smallest_eigenpairs(check_adjacency(A), 2).values
    assert_allclose(values[1], 2e-14 / 225, rtol=1e-6)


@pytest.mark.parametrize("spread", [12, 40])
def test_weights_that_span_more_than_float64_resolves(spread):
    A = check_adjacency(random_graph(200, 1000, seed=0, spread=spread))
    values = smallest_eigenpairs(A, 3, "normalized").values
    expected = np.linalg.eigvalsh(gf.laplacian(A, "normalized").toarray())[:3]
    assert_allclose(values, expected, atol=1e-13)


def test_elimination_is_exact_on_a_tree():
    A = check_adjacency(path(50))
    loads = np.random.default_rng(0).standard_normal((50, 3))
    loads -= loads.mean(axis=0)
    solution = np.apply_along_axis(ApproximateInverse(A).solve, 0, loads)
    assert_allclose(gf.laplacian(A) @ solution, loads, atol=1e-10)


@pytest.mark.parametrize("name", ["square", "expander"])
def test_elimination_is_a_good_preconditioner(name):
    A = check_adjacency(GRAPHS[name])
    product = np.apply_along_axis(ApproximateInverse(A).solve, 0, gf.laplacian(A).toarray())
    spectrum = np.sort(np.linalg.eigvals(product).real)[1:]
    assert 0 < spectrum[-1] / spectrum[0] < 20


def test_a_search_that_is_cut_short_warns_and_still_gives_upper_bounds(monkeypatch):
    monkeypatch.setattr(eigenpairs, "_MAX_ITERATIONS", 3)
    A = check_adjacency(GRAPHS["square"])
    with pytest.warns(RuntimeWarning, match="relative residual of .* not 1e-06"):
        values, vectors = smallest_eigenpairs(A, 4)
    assert (values[1:] > 1.001 * np.linalg.eigvalsh(gf.laplacian(A).toarray())[1:4]).all()
    assert_allclose(vectors.T @ vectors, np.eye(4), atol=1e-10)
