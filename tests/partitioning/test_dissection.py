import numpy as np
from graph_gallery import graphs, grid, quick, star
from hypothesis import given

import graphfit as gf


def fill(A, order):
    matrix = gf.laplacian(A).toarray() + np.eye(len(order))
    return np.count_nonzero(np.linalg.cholesky(matrix[order][:, order]))


@quick
@given(graphs(300))
def test_is_a_permutation(A):
    assert sorted(gf.nested_dissection(A)) == list(range(A.shape[0]))


def test_a_grid_fills_far_less_than_its_band():
    A = grid(30, 30)
    assert fill(A, gf.nested_dissection(A)) < 0.5 * fill(A, np.arange(900))


def test_a_star_does_not_fill():
    assert fill(star(200), gf.nested_dissection(star(200))) == 200 + 199
