"""`sparsest`, `planarize` and `is_unique`, which move among the optimal graphs."""

from dataclasses import replace
from itertools import combinations

import clarabel
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import graphfit as gf

INNER = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
CROSS = np.vstack([3 * INNER, INNER])
GRID = np.indices((7, 7)).reshape(2, -1).T * [1, 2]
LINE = np.random.default_rng(0).permutation(100)[:25, None]
MODELS = [("hard", 0.0), ("soft", 0.001), ("soft", 0.1)]


def pairs_program(X):
    """Over all pairs: their ends, the map from weights to L X, and that to degrees."""
    pairs = list(combinations(range(len(X)), 2))
    forces, degrees = np.zeros((*X.shape, len(pairs))), np.zeros((len(X), len(pairs)))
    for column, (i, j) in enumerate(pairs):
        forces[[i, j], :, column] = X[i] - X[j], X[j] - X[i]
        degrees[[i, j], column] = 1
    return np.transpose(pairs), forces.reshape(-1, len(pairs)), degrees


def central_hard_graph(X):
    """An interior-point method ends inside the set of optima, with every edge that any has."""
    ends, forces, degrees = pairs_program(X)
    count = ends.shape[1]
    options = clarabel.DefaultSettings()
    options.verbose, options.tol_gap_abs, options.tol_gap_rel = False, 1e-13, 1e-13
    weights = clarabel.DefaultSolver(
        sparse.triu(2 * forces.T @ forces, format="csc"),
        np.zeros(count),
        sparse.csc_matrix(-np.vstack([degrees, np.eye(count)])),
        np.append(-np.ones(len(X)), np.zeros(count)),
        [clarabel.NonnegativeConeT(len(X) + count)],
        options,
    ).solve()
    weights = np.where(np.array(weights.x) > 1e-5, weights.x, 0)
    upper = sparse.csr_array((weights, tuple(ends)), shape=(len(X), len(X)))
    return replace(gf.fit_graph(X, "hard"), adjacency=upper + upper.T)


def assert_as_good(found, graph, rel=1e-7):
    def measure(graph):
        weights = graph.adjacency[graph.distinct][:, graph.distinct].toarray()
        points, degrees = graph.points[graph.distinct], weights.sum(axis=1)
        points = points - points[0]
        return np.square(degrees[:, None] * points - weights @ points).sum(), degrees

    objective, degrees = measure(found)
    assert objective == pytest.approx(measure(graph)[0], rel=rel)
    assert objective == pytest.approx(found.certificate.objective, rel=1e-9)
    assert gf.verify(found).faults == ()
    assert np.square(np.maximum(1 - degrees, 0)).mean() <= graph.parameters["alpha"]
    assert found.adjacency.data.min() > 0
    assert found.adjacency.indices.dtype == np.int32


def count_meetings(graph):
    """Exactly, for whole-number points: crossings, and points inside an edge."""
    points, edges = graph.points, list(zip(*graph.edges[:2], strict=True))

    def side(a, b, c):
        (x, y), (u, v) = points[b] - points[a], points[c] - points[a]
        return np.sign(x * v - y * u)

    crossings = sum(
        side(a, b, c) * side(a, b, d) < 0 and side(c, d, a) * side(c, d, b) < 0
        for (a, b), (c, d) in combinations(edges, 2)
    )
    return crossings + sum(
        side(a, b, c) == 0 and (points[c] - points[a]) @ (points[c] - points[b]) < 0
        for a, b in edges
        for c in range(len(points))
    )


@pytest.mark.parametrize(("model", "alpha"), MODELS)
@pytest.mark.parametrize(("X", "d"), [(CROSS, 2), (GRID, 2), (LINE, 1), (LINE * [1, 2, 3], 1)])
def test_sparsest_meets_the_edge_bound(X, d, model, alpha):
    graph = gf.fit_graph(X, model, alpha=alpha)
    found = gf.sparsest(graph)
    assert_as_good(found, graph)
    assert found.n_edges <= min(graph.n_edges, len(X) * (d + 1) - d * (d + 1) // 2)


def test_sparsest_and_planarize_thin_a_graph_far_above_the_bound():
    graph = central_hard_graph(np.c_[LINE, 2 * LINE] / 64)
    assert graph.n_edges > 200
    sparse_graph, planar = gf.sparsest(graph), gf.planarize(graph)
    assert sparse_graph.n_edges <= 49
    assert planar.n_edges == 24
    for found in (sparse_graph, planar):
        assert_as_good(found, graph, rel=1e-4)


def test_a_general_graph_is_already_sparsest_and_within_the_bound():
    graph = gf.fit_graph(np.random.default_rng(0).random((100, 3)))
    assert gf.sparsest(graph) is graph
    assert graph.n_edges <= 100 * 4 - 6


def test_planarize_gives_the_counterexample_its_square():
    graph = gf.fit_graph(CROSS, "hard", tol=1e-9)
    crossed = np.zeros((8, 8))
    crossed[[0, 1, 2, 3, 4, 5], [4, 5, 6, 7, 6, 7]] = 1
    found = gf.planarize(replace(graph, adjacency=sparse.csr_array(crossed + crossed.T)))
    square = np.zeros((8, 8))
    square[[0, 1, 2, 3, 4, 5, 6, 4], [4, 5, 6, 7, 5, 6, 7, 7]] = 1
    assert_allclose(found.adjacency.toarray(), square + square.T, atol=1e-9)
    assert found.certificate.objective == pytest.approx(16)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    cells=st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=2, max_size=25),
    tol=st.sampled_from([0.3, 1e-4]),
)
def test_planarize_leaves_no_crossing_on_a_lattice(cells, tol):
    graph = gf.fit_graph(sorted(cells), "hard", tol=tol)
    found = gf.planarize(graph)
    assert_as_good(found, graph)
    assert count_meetings(found) == 0
    assert nx.is_planar(found.to_networkx())


@pytest.mark.parametrize(("model", "alpha"), MODELS)
@pytest.mark.parametrize("noise", [0, 0.001, 0.05])
def test_the_counterexample_is_not_unique(model, alpha, noise):
    X = CROSS + noise * np.random.default_rng(1).normal(size=CROSS.shape)
    graph = gf.fit_graph(X, model, alpha=alpha)
    answer = gf.is_unique(graph)
    assert not answer
    assert_as_good(answer.witness, graph, rel=1e-4)
    assert answer.witness.certificate.gap < 1e-7
    assert abs(answer.witness.adjacency - graph.adjacency).max() > 0.05


@pytest.mark.parametrize(("model", "alpha"), MODELS)
def test_random_points_in_six_dimensions_are_unique(model, alpha):
    X = np.random.default_rng(0).normal(size=(100, 6))
    answer = gf.is_unique(gf.fit_graph(X, model, alpha=alpha, tol=1e-2))
    assert answer
    assert answer.witness is None


def test_uniqueness_agrees_with_an_interior_point_method():
    """The optimum is unique if the central graph's edges, with its tight degrees, are fixed."""
    answers = []
    for seed in range(24):
        rng = np.random.default_rng(seed)
        X = np.vstack([rng.normal(size=(6, 2)), 3 * rng.normal(size=(6, 2))])
        central = central_hard_graph(X)
        ends, forces, degrees = pairs_program(X)
        used = central.adjacency[*ends] > 0
        equations = np.vstack([forces, degrees[central.degrees < 1 + 1e-4]])[:, used]
        answers.append(bool(gf.is_unique(central)))
        assert answers[-1] == (np.linalg.matrix_rank(equations) == used.sum()), seed
    assert 3 <= sum(answers) <= 21


@pytest.mark.parametrize("change", [lambda X: X + 1e9, lambda X: X * 1e-9, lambda X: X * 1e9])
def test_position_and_size_change_nothing(change):
    graph = gf.fit_graph(change(CROSS), "hard")
    for found in (gf.sparsest(graph), gf.planarize(graph), gf.is_unique(graph).witness):
        assert found.n_edges < graph.n_edges
        assert_as_good(found, graph, rel=1e-4)


def test_copies_and_scaling_survive_from_a_saved_graph(tmp_path):
    X = np.vstack([CROSS[:2], CROSS * 1.0001, CROSS[5:]])
    gf.fit_graph(X, "hard", scale="standard", merge=0.1).save(tmp_path / "graph.npz")
    graph = gf.load_graph(tmp_path / "graph.npz")
    copies = np.setdiff1d(np.arange(len(X)), graph.distinct)
    assert len(copies) == 5
    for found in (gf.sparsest(graph), gf.planarize(graph), gf.is_unique(graph).witness):
        assert_as_good(found, graph, rel=1e-4)
        assert_array_equal(found.adjacency[copies].toarray(), graph.adjacency[copies].toarray())
        assert found.scaling is graph.scaling


@pytest.mark.parametrize("analyse", [gf.sparsest, gf.planarize, gf.is_unique])
def test_other_graphs_are_refused(analyse):
    graph = gf.fit_graph(CROSS)
    many = np.random.default_rng(0).random((10_001, 2))
    refusals = [
        (graph.adjacency, "needs a Graph that has points"),
        (replace(graph, points=None), "needs a Graph that has points"),
        (gf.knn_graph(CROSS, 2), "this knn graph optimises nothing"),
        (replace(graph, model="nondegree"), "non-degree or lifted"),
        (replace(graph, parameters={"lift": "gaussian"}), "non-degree or lifted"),
        (
            replace(
                graph,
                points=many,
                representatives=np.arange(10_001),
                adjacency=sparse.csr_array((10_001,) * 2),
            ),
            "has 10,001",
        ),
    ]
    for given_graph, message in refusals:
        with pytest.raises(ValueError, match=message):
            analyse(given_graph)


def test_planarize_needs_a_plane():
    with pytest.raises(ValueError, match="span 3 dimensions"):
        gf.planarize(gf.fit_graph(np.random.default_rng(0).random((10, 3))))
