import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from graphfit.kernels.workers import Workers
from graphfit.linalg import solves
from graphfit.linalg.solves import LaplacianSolver
from graphfit.linalg.squared import NotConvergedError, SquaredSolver
from graphfit.linalg.strips import walked


def path(weights):
    return sparse.diags_array([weights, weights], offsets=[-1, 1], format="csr")


def random_graph(n, generator):
    """Connected, with weights over four orders of magnitude."""
    ends = generator.integers(n, size=(2, 3 * n))
    extra = sparse.csr_array((10 ** generator.uniform(-4, 0, 3 * n), ends), shape=(n, n))
    extra = sparse.triu(extra, 1)
    return sparse.csr_array(path(np.full(n - 1, 0.1)) + extra + extra.T)


@pytest.mark.parametrize("dense_limit", [0, 1000])
@settings(max_examples=15, deadline=None, derandomize=True)
@given(n=st.integers(2, 80), width=st.integers(1, 40), seed=st.integers(0, 999))
def test_laplacian_solver_matches_a_dense_solve(dense_limit, n, width, seed):
    generator = np.random.default_rng(seed)
    graph = sparse.block_diag([random_graph(n, generator), sparse.csr_array((1, 1))], "csr")
    leak = np.zeros(n + 1)
    leak[[generator.integers(n), n]] = 0.5
    block = generator.standard_normal((n + 1, width))
    block[:, 1:2] = 0
    with pytest.MonkeyPatch.context() as patch, Workers(2) as workers:
        patch.setattr(solves, "DENSE_LIMIT", dense_limit)
        solution = LaplacianSolver(sparse.csr_array(graph), leak, workers).solve(block)
    expected = np.linalg.solve(np.diag(graph.sum(axis=1) + leak) - graph.toarray(), block)
    np.testing.assert_allclose(solution, expected, atol=1e-7 * np.abs(expected).max())


def test_a_very_weak_link_is_not_rounded_away():
    graph, leak = path(np.array([1, 1e-13, 1, 1])), np.eye(5)[0]
    with Workers(1) as workers:
        solution = LaplacianSolver(graph, leak, workers).solve(leak[:, None])
    np.testing.assert_allclose(solution, 1, rtol=1e-6)


def test_squared_solver_matches_a_dense_solve():
    generator = np.random.default_rng(0)
    graph = random_graph(200, generator)
    root = sparse.csr_array(sparse.diags_array(graph.sum(axis=1) + 0.05) - graph)
    shift = 10.0 * (generator.random(200) < 0.2)
    block = generator.standard_normal((200, 20)) * np.logspace(-30, 30, 20)
    with Workers(2) as workers:
        solution = SquaredSolver(root, workers).solve(shift, block, 1e-4)
    expected = np.linalg.solve((root @ root).toarray() + np.diag(shift), block)
    errors = np.linalg.norm(solution - expected, axis=0) / np.linalg.norm(expected, axis=0)
    assert errors.max() < 2e-3


def test_squared_solver_admits_defeat():
    graph = path(np.ones(2999))
    root = sparse.csr_array(sparse.diags_array(graph.sum(axis=1) + 1e-6) - graph)
    with Workers(1) as workers, pytest.raises(NotConvergedError):
        SquaredSolver(root, workers).solve(np.zeros(3000), np.eye(3000, 1), 1e-3)


def test_laplacian_solver_warns_when_cut_short(monkeypatch):
    graph, leak = random_graph(300, np.random.default_rng(0)), np.eye(300)[0]
    monkeypatch.setattr(solves, "DENSE_LIMIT", 0)
    monkeypatch.setattr(solves, "_MAX_ITERATIONS", 6)
    with Workers(1) as workers, pytest.warns(RuntimeWarning, match="accuracy of 1e-10"):
        solution = LaplacianSolver(graph, leak, workers).solve(np.eye(300)[:, -1:])
    expected = np.linalg.solve(np.diag(graph.sum(axis=1) + leak) - graph.toarray(), np.eye(300)[-1])
    assert 1e-10 < np.abs(solution.ravel() / expected - 1).max() < 0.1


def test_squared_solver_refuses_an_accuracy_that_float32_cannot_reach():
    graph = random_graph(200, np.random.default_rng(0))
    root = sparse.csr_array(sparse.diags_array(graph.sum(axis=1) + 0.05) - graph)
    with Workers(1) as workers, pytest.raises(NotConvergedError):
        SquaredSolver(root, workers).solve(np.zeros(200), np.eye(200, 1), 1e-10)


@pytest.mark.parametrize("width", [1, 16, 37])
def test_a_walk_by_strips_is_the_power_of_its_matrix(width):
    generator = np.random.default_rng(0)
    graph = random_graph(90, generator) + sparse.eye_array(90)
    walk = sparse.csr_array(graph / graph.sum(axis=1)[:, None])
    block = generator.random((90, width), np.float32)
    with Workers(2) as workers:
        found = walked(walk, block, 3, workers)
    np.testing.assert_allclose(found, np.linalg.matrix_power(walk.toarray(), 3) @ block, atol=1e-6)
