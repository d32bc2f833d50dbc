import itertools
import sys

import numpy as np
import pytest
from graph_gallery import complete, disjoint, graphs, grid, isolated, path, quick, star
from hypothesis import given

import graphfit as gf
from graphfit.core.adjacency import check_adjacency
from graphfit.partitioning.network import as_network
from graphfit.partitioning.separators import SEPARATOR, find_separator


@pytest.fixture(scope="module", autouse=True, params=["as installed", "without METIS"])
def _either_way(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "without METIS":
            patch.setitem(sys.modules, "pymetis", None)
        yield


def fill(A, order):
    matrix = gf.laplacian(A).toarray() + np.eye(len(order))
    return np.count_nonzero(np.linalg.cholesky(matrix[order][:, order]))


@quick
@given(graphs(500))
def test_is_a_permutation(A):
    assert sorted(gf.nested_dissection(A)) == list(range(A.shape[0]))


@pytest.mark.parametrize("A", [complete(300), disjoint(isolated(400), path(300), star(300))])
def test_awkward_graphs_are_ordered(A):
    assert sorted(gf.nested_dissection(A)) == list(range(A.shape[0]))


def test_a_grid_fills_far_less_than_its_band():
    A = grid(30, 30)
    assert fill(A, gf.nested_dissection(A)) < 0.45 * fill(A, np.arange(900))


@pytest.mark.parametrize("n", [150, 600])
def test_a_star_does_not_fill(n):
    assert fill(star(n), gf.nested_dissection(star(n))) == 2 * n - 1


def separate(A):
    return find_separator(as_network(check_adjacency(A), np.ones(A.shape[0])), itertools.count())


@quick
@given(graphs(300, spreads=(0,)))
def test_no_edge_crosses_a_separator(A):
    sides = separate(A)
    assert not A[sides == 0][:, sides == 1].count_nonzero()
    assert np.bincount(sides, minlength=2)[:2].max() <= 0.6 * len(sides)


def test_a_strip_is_separated_across():
    assert np.count_nonzero(separate(grid(12, 60)) == SEPARATOR) == 12
