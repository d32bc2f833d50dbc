import numpy as np
import pytest
from graph_gallery import complete, cycle, disjoint, graphs, grid, isolated, path, quick, star
from hypothesis import given
from numpy.testing import assert_allclose

import graphfit as gf


@pytest.mark.parametrize(
    ("A", "expected"),
    [
        (path(2), 2),
        (path(5000), 2 - 2 * np.cos(np.pi / 5000)),
        (cycle(12), 2 - 2 * np.cos(2 * np.pi / 12)),
        (cycle(1000), 2 - 2 * np.cos(2 * np.pi / 1000)),
        (grid(40, 40), 2 - 2 * np.cos(np.pi / 40)),
        (complete(350), 350),
        (star(1000), 1),
    ],
)
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_closed_forms_on_every_run(A, expected, scale):
    value, vector = gf.fiedler(A * scale)
    assert_allclose([value / scale, gf.energy(A, vector)], expected, rtol=1e-8)
    assert_allclose([vector.sum(), vector @ vector], [0, 1], atol=1e-9)
    assert (gf.fiedler(A * scale)[1] == vector).all()


@quick
@given(graphs())
def test_is_the_second_eigenpair(A):
    for kind in ("combinatorial", "normalized", "random-walk"):
        L = gf.laplacian(A, kind).toarray()
        value, vector = gf.fiedler(A, kind)
        assert_allclose(value, np.sort(np.linalg.eigvals(L).real)[1], atol=1e-7)
        assert_allclose(L @ vector, value * vector, atol=1e-7)


def test_components_are_separated():
    value, vector = gf.fiedler(disjoint(path(4), cycle(3), isolated(1)))
    assert value == 0
    assert len(set(vector)) == 3
    assert len(set(vector[:4])) == len(set(vector[4:7])) == 1
    assert_allclose([vector.sum(), vector @ vector], [0, 1], atol=1e-12)


def test_one_vertex_is_refused():
    with pytest.raises(ValueError, match="2 or more"):
        gf.fiedler(isolated(1))
