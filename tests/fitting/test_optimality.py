"""Fitted graphs against other solvers over all pairs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import EIGHT_POINTS, check_feasible, clarabel_optimum, gaussian_features, nnls_optimum
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning

from graphfit import fit_graph, verify
from graphfit.fitting.features import onto_sphere
from graphfit.fitting.solver import stopping
from graphfit.fitting.solver.search_policy import SearchPolicy


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def grid(side):
    return np.indices((side, side)).reshape(2, -1).T.astype(float)


TABLES = {
    "random": normal(40, 3),
    "one register": normal(35, 7),
    "two registers": normal(30, 13),
    "many registers": normal(24, 40),
    "wide": normal(20, 120),
    "wide but flat": normal(24, 2) @ normal(2, 100, seed=1),
    "grid": grid(6),
    "one column": normal(20, 1),
    "collinear": np.outer(np.arange(15), [1.0, 2.0, -1.0]),
    "circle": np.c_[np.cos(np.arange(24) * np.pi / 12), np.sin(np.arange(24) * np.pi / 12)],
    "far groups": np.r_[normal(15, 3), normal(15, 3, seed=1) + 30],
    "near twins": np.r_[normal(15, 5), normal(15, 5) + 0.02 * normal(15, 5, seed=1)],
    "two rows": normal(2, 3),
    "three rows": normal(3, 2),
}


def check_brackets(graph, optimum, tol=1e-4):
    certificate = graph.certificate
    assert verify(graph).faults == ()
    assert certificate.status == "optimal"
    assert certificate.gap <= tol
    assert certificate.lower_bound <= optimum * (1 + 1e-6)
    assert certificate.objective == pytest.approx(optimum, rel=tol + 1e-6)


@pytest.mark.parametrize("alpha", [0, 0.01, 0.1, 0.7])
@pytest.mark.parametrize("name", TABLES)
def test_matches_clarabel(name, alpha):
    graph = fit_graph(TABLES[name], "soft" if alpha else "hard", alpha=alpha)
    check_feasible(graph)
    check_brackets(graph, clarabel_optimum(TABLES[name], alpha))


@given(st.integers(2, 25), st.integers(1, 6), st.sampled_from([0, 0.1, 0.5]), st.integers(0, 999))
def test_matches_clarabel_on_lattices(n_rows, n_columns, alpha, seed):
    X = np.random.default_rng(seed).integers(-3, 4, (n_rows, n_columns))
    X = np.unique(np.r_[X, X[:1] + 1], axis=0).astype(float)
    graph = fit_graph(X, alpha=alpha)
    check_feasible(graph)
    check_brackets(graph, clarabel_optimum(X, alpha))


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_every_bound_on_the_way_is_true(alpha, monkeypatch):
    X, reports = np.exp(normal(60, 3)), []
    monkeypatch.setattr(SearchPolicy, "is_growing", False)
    monkeypatch.setattr(SearchPolicy, "next_search", lambda *arguments: "scan")
    fit_graph(X, alpha=alpha, progress=reports.append)
    optimum = clarabel_optimum(X, alpha)
    assert len({report.lower_bound for report in reports}) > 2
    for report in reports:
        assert report.lower_bound <= optimum * (1 + 1e-7)
        assert report.objective >= optimum * (1 - 1e-7)


def test_a_tight_tolerance_is_met():
    X = TABLES["one register"]
    check_brackets(fit_graph(X, tol=1e-10), clarabel_optimum(X, 0.1), 1e-10)


def test_eight_points():
    check_brackets(fit_graph(EIGHT_POINTS, "hard"), 16)


@pytest.mark.parametrize(
    "X",
    [make_moons(2000, noise=0.05, random_state=0)[0], normal(3000, 6), normal(900, 100)],
    ids=["moons", "blocks", "wide blocks"],
)
def test_optimality_conditions_hold_over_all_pairs(X):
    graph = fit_graph(X, tol=1e-6)
    check_feasible(graph)
    assert graph.certificate.status == "optimal"
    residuals, shortfalls = graph.laplacian @ X, np.maximum(1 - graph.degrees, 0)
    z = shortfalls * 2 * graph.certificate.objective / (shortfalls @ graph.degrees)
    cross = residuals @ X.T
    own = 2 * np.diag(cross) - z
    costs = own[:, None] + own - 2 * (cross + cross.T)
    np.fill_diagonal(costs, 0)
    assert costs.min() > -0.01 * z.mean()
    assert np.abs(costs[graph.adjacency.nonzero()]).max() < 0.01 * z.mean()


def test_the_limit_on_effort_leaves_a_true_certificate(monkeypatch):
    monkeypatch.setattr(stopping, "_MOST_SWEEPS", 24)
    X = TABLES["random"]
    with pytest.warns(ConvergenceWarning, match="limit on its effort"):
        graph = fit_graph(X, "hard")
    check_feasible(graph)
    assert graph.certificate.status == "stopped"
    assert 0 < graph.certificate.lower_bound < clarabel_optimum(X, 0) < graph.certificate.objective


def lifted(X, graph):
    settings, centred = graph.parameters, X - X.mean(axis=0)
    if settings["lift"] is None:
        return X
    if settings["lift"] == "gaussian":
        return gaussian_features(X, settings["sigma"])
    if settings["lift"] == "plane":
        return np.c_[centred, np.full(len(X), settings["radius"])]
    return onto_sphere(centred, settings["radius"], centre=settings["lift"] != "sphere")


@pytest.mark.parametrize("lift", [None, "plane", "sphere", "centered-sphere", "gaussian"])
@pytest.mark.parametrize(
    "X",
    [normal(30, 3), normal(30, 9) + 4, np.c_[normal(12, 30), np.full(12, 2.0)], grid(5) + 1],
    ids=["centred", "shifted", "wide with a constant", "grid"],
)
def test_nondegree_matches_nnls(X, lift, recwarn):
    graph = fit_graph(X, "nondegree", lift=lift)
    features, certificate = lifted(X, graph), graph.certificate
    optimum, zero = nnls_optimum(features), 1e-6 * (features**2).sum()
    objective = ((features - graph.adjacency @ features) ** 2).sum()
    assert certificate.objective == pytest.approx(objective, rel=1e-6, abs=1e-6 * zero)
    assert certificate.lower_bound <= optimum * (1 + 1e-9)
    assert verify(graph).faults == ()
    assert objective == pytest.approx(optimum, rel=1e-4, abs=zero * (optimum < zero))
    assert certificate.status == "optimal" or lift == "centered-sphere"
    assert bool(recwarn) == (optimum < zero or certificate.status != "optimal")


@pytest.mark.parametrize("sigma", [0.3, 1.0, 5.0])
def test_gaussian_widths_match_nnls(sigma):
    X = normal(30, 3)
    graph = fit_graph(X, "nondegree", lift="gaussian", sigma=sigma)
    check_brackets(graph, nnls_optimum(gaussian_features(X, sigma)))


@pytest.mark.parametrize("lift", ["sphere", "centered-sphere", "gaussian"])
@pytest.mark.parametrize("alpha", [0, 0.1])
def test_lifted_degree_graphs_match_clarabel(lift, alpha):
    X = normal(26, 3)
    graph = fit_graph(X, alpha=alpha, lift=lift)
    check_feasible(graph, lifted(X, graph))
    check_brackets(graph, clarabel_optimum(lifted(X, graph), alpha))


def test_the_gaussian_scan_covers_every_block(monkeypatch):
    monkeypatch.setattr("graphfit.fitting.models.gaussian_scan._MOST_BLOCK", 300)
    X = normal(1100, 3)
    graph = fit_graph(X, "nondegree", lift="gaussian", tol=1e-7)
    features = lifted(X, graph)
    products = (features - graph.adjacency @ features) @ features.T
    assert np.triu(products + products.T, 1).max() < 1e-4


@pytest.mark.parametrize("distance", [5, 7.5, 9, 1000])
def test_a_row_whose_kernel_values_vanish_matches_nnls(distance):
    X = np.random.default_rng(0).random((25, 2))
    X[0] = distance, 0
    graph = fit_graph(X, "nondegree", lift="gaussian", sigma=1)
    check_brackets(graph, nnls_optimum(gaussian_features(X, 1)))


def test_a_wide_gaussian_kernel_takes_few_sweeps():
    X, history = np.random.default_rng(0).standard_normal((600, 5)), []
    graph = fit_graph(X, "nondegree", lift="gaussian", sigma=6, progress=history.append)
    assert graph.certificate.status == "optimal"
    assert history[-1].sweeps < 300


def test_the_gaussian_graph_follows_the_lines_of_a_grid():
    X = grid(10)
    source, target, _ = fit_graph(X, "nondegree", lift="gaussian").edges
    assert len(source) == 180
    assert (np.abs(X[source] - X[target]).sum(axis=1) == 1).all()


def test_spheres():
    X = np.exp(normal(50, 3))
    for centre in (False, True):
        np.testing.assert_allclose(np.linalg.norm(onto_sphere(X, 2, centre=centre), axis=1), 2)
    np.testing.assert_allclose(onto_sphere(X, 2, centre=True).mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(onto_sphere(X, 1e6, centre=False)[:, :3], X, rtol=1e-9)
