"""The proposition and properties 1 to 6 of Saad's lecture on graph Laplacians."""

import networkx as nx
import numpy as np
import pytest
from graph_gallery import complete, graphs, path, quick
from hypothesis import given
from numpy.testing import assert_allclose

import graphfit as gf


def values_for(A, *shape):
    return np.random.default_rng(A.nnz).standard_normal((A.shape[0], *shape))


@quick
@given(graphs())
def test_proposition_semidefinite_with_a_null_vector_for_each_component(A):
    L, basis = gf.laplacian(A).toarray(), gf.null_space(A).toarray()
    spectrum = np.linalg.eigvalsh(L)
    assert (L == L.T).all()
    assert spectrum[0] > -1e-10
    assert (spectrum < 1e-10).sum() == basis.shape[1]
    found = {frozenset(np.flatnonzero(column)) for column in basis.T}
    assert found == set(map(frozenset, nx.connected_components(nx.Graph(A))))
    assert_allclose(L @ basis, 0, atol=1e-10)


@quick
@given(graphs())
def test_property_1_incidence_factors_the_laplacian(A):
    H = gf.incidence(A).toarray()
    assert H.shape[1] == A.nnz // 2
    assert_allclose(H @ H.T, np.diag(A.sum(axis=1)) - A.toarray(), atol=1e-10)


@quick
@given(graphs())
def test_property_2_energy_of_a_vector(A):
    x = values_for(A)
    expected = (A.toarray() * (x[:, None] - x) ** 2).sum() / 2
    assert_allclose([x @ gf.laplacian(A) @ x, gf.energy(A, x), gf.energy(A, x + 5)], expected)


@quick
@given(graphs())
def test_property_3_energy_of_a_matrix(A):
    Y = values_for(A, 3)
    expected = (A.toarray() * ((Y[:, None] - Y) ** 2).sum(axis=2)).sum() / 2
    assert_allclose([np.trace(Y.T @ gf.laplacian(A) @ Y), gf.energy(A, Y)], expected)


@quick
@given(graphs())
def test_property_4_the_complete_graph_gives_the_covariance(A):
    X, n = values_for(A, 3), A.shape[0]
    assert_allclose(X.T @ gf.laplacian(complete(n) / n) @ X, n * np.cov(X.T, bias=True), atol=1e-10)


@quick
@given(graphs())
def test_property_5_constants_are_null_vectors(A):
    for kind in ("combinatorial", "random-walk"):
        assert_allclose(gf.laplacian(A, kind).sum(axis=1), 0, atol=1e-10)


@quick
@given(graphs())
def test_property_6_signs_count_the_cut(A):
    x = np.sign(values_for(A))
    cut = nx.cut_size(nx.Graph(A), np.flatnonzero(x > 0).tolist(), weight="weight")
    assert_allclose([x @ gf.laplacian(A) @ x / 4, gf.cut_weight(A, x)], cut, atol=1e-10)


@quick
@given(graphs())
def test_normalized_kinds(A):
    expected = nx.normalized_laplacian_matrix(nx.Graph(A)).toarray()
    assert_allclose(gf.laplacian(A, "normalized").toarray(), expected, atol=1e-12)
    walk = A.sum(axis=1)[:, None] * gf.laplacian(A, "random-walk").toarray()
    assert_allclose(walk, gf.laplacian(A).toarray(), atol=1e-10)


@pytest.mark.parametrize(
    ("function", "argument", "message"),
    [
        (gf.laplacian, "signless", "kind must be"),
        (gf.energy, [1, 2], "a row for each of 3"),
        (gf.energy, [1, 2, np.nan], "NaN"),
        (gf.cut_weight, [0, 1], "each of 3"),
    ],
)
def test_bad_arguments(function, argument, message):
    with pytest.raises(ValueError, match=message):
        function(path(3), argument)
