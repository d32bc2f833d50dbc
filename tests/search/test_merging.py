import numpy as np
import pytest
from scipy.spatial import KDTree

from graphfit import knn_graph


def groups(size, spread, n_groups=12):
    """Groups on a lattice of side 1, each a regular simplex with sides of about `spread`."""
    centres = np.zeros((n_groups, size + 1))
    centres[:, 0] = np.arange(n_groups)
    return np.repeat(centres, size, 0) + spread * np.tile(np.eye(size + 1)[1:], (n_groups, 1))


@pytest.mark.parametrize(
    ("size", "spread", "is_merged"),
    [(2, 0.05, True), (2, 0.2, False), (3, 1e-3, True), (3, 0.02, False), (8, 1e-4, False)],
)
def test_a_larger_group_must_be_tighter_to_merge(size, spread, is_merged):
    graph = knn_graph(groups(size, spread), merge=0.1)
    assert len(graph.distinct) == (12 if is_merged else 12 * size)


def test_a_chain_of_close_rows_is_not_merged():
    chain = np.c_[np.arange(7) * 1e-3, np.zeros(7)]
    X = np.r_[chain, np.random.default_rng(0).normal(size=(40, 2)) + 50]
    assert (knn_graph(X, merge=0.1).representatives[:7] == np.arange(7)).all()


def test_an_outlier_does_not_merge_a_tiny_table():
    assert knn_graph([[0.0], [1.0], [1000.0]], merge=0.1).n_copies == 0


def test_near_twins_are_counted_apart_from_copies():
    X = groups(1, 0)
    graph = knn_graph(np.r_[X, X[:3], X[3:5] + 1e-3], merge=0.1)
    assert (graph.n_copies, graph.n_near_twins) == (5, 2)
    assert "3 tied as copies, 2 tied as near twins" in repr(graph)


@pytest.mark.parametrize(("n_rows", "width"), [(12, 3), (3000, 3), (4200, 70)])
def test_neighbours_after_merging_are_those_of_the_rows_that_are_left(n_rows, width):
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(n_rows, width))
    twins = rows[: n_rows // 50 + 1] + 1e-10
    merged = knn_graph(np.r_[rows, twins], merge=0)
    assert merged.n_copies == len(twins)
    expected = KDTree(rows).query(rows, [11])[0][:, 0]
    np.testing.assert_allclose(merged.bandwidths[:n_rows], expected, rtol=3e-4)
