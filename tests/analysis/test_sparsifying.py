import numpy as np
import pytest
from graph_gallery import graphs, quick
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

import graphfit as gf
from graphfit.analysis.sparsifying import sparsify


@quick
@given(graphs(25), st.floats(0, 1.1), st.sampled_from([1, 2]))
def test_the_count_is_met_by_old_edges_and_no_component_splits(A, share, power):
    graph = sparsify(A, A.nnz + 1)
    assert (graph.adjacency != A).nnz == 0
    least = graph.n_vertices - graph.n_components
    count = max(1, round(least + share * (graph.n_edges - least)))
    thin = sparsify(A, count, power)
    assert thin.n_edges == min(count, graph.n_edges)
    assert thin.components.tolist() == graph.components.tolist()
    assert (A.toarray()[thin.adjacency.nonzero()] > 0).all()
    assert np.isfinite(thin.edges.weight).all()
    assert (thin.edges.weight > 0).all()


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_every_energy_stays_close_across_a_weak_link(unit):
    weights = np.full((80, 80), 1e-3) + linalg.block_diag(np.ones((50, 50)), np.ones((30, 30)))
    weights[:50, 50:], weights[50:, :50] = 1e-3 * np.eye(50, 30), 1e-3 * np.eye(30, 50)
    thin = sparsify(unit * weights, 900).laplacian.toarray() / unit
    ratios = linalg.eigvalsh(thin[1:, 1:], gf.laplacian(weights).toarray()[1:, 1:])
    assert 0.2 < ratios.min() < ratios.max() < 2.5


def test_the_second_power_keeps_the_objective_better():
    graph = gf.fit_graph(np.random.default_rng(0).standard_normal((300, 8)))
    first, second = (
        np.sum((sparsify(graph, graph.n_edges // 2, power).laplacian @ graph.points) ** 2)
        for power in (1, 2)
    )
    assert graph.certificate.objective < second < first


def test_a_thinned_graph_keeps_its_copies_and_can_be_saved_and_learned_on(tmp_path):
    rows = np.tile(np.random.default_rng(0).standard_normal((100, 3)), (2, 1))
    sparsify(gf.fit_graph(rows), 350).save(tmp_path / "thin.npz")
    thin = gf.load_graph(tmp_path / "thin.npz")
    assert (thin.n_edges, thin.n_copies, thin.certificate) == (350, 100, None)
    np.testing.assert_array_equal(thin.adjacency[100:].toarray(), np.eye(100, 200))
    sides = (rows[:, 0] > 0).astype(int)
    model = gf.GraphClassifier(graph=thin).fit(rows, np.where(np.arange(200) < 50, sides, -1))
    assert model.score(rows, sides) > 0.85


def test_mistakes():
    with pytest.raises(ValueError, match="Ask for 9 or more"):
        sparsify(np.ones((10, 10)), 8)
    with pytest.raises(ValueError, match="power must be"):
        sparsify(np.ones((10, 10)), 20, 3)
