import numpy as np
import pytest
from sklearn.datasets import make_swiss_roll

import graphfit as gf


def subspace(n_rows, dimension, n_columns=60, noise=1e-5):
    """The noise makes the span full, so that it cannot give the answer away."""
    rng = np.random.default_rng([n_rows, dimension])
    X = rng.random((n_rows, dimension)) @ rng.normal(size=(dimension, n_columns))
    return X + noise * X.std() * rng.normal(size=X.shape)


@pytest.mark.parametrize("n_rows", [300, 1200])
@pytest.mark.parametrize("dimension", [2, 3, 5, 10, 20])
def test_linear_subspaces_are_within_20_percent(n_rows, dimension):
    found = gf.intrinsic_dimension(subspace(n_rows, dimension))
    assert found.dimension == pytest.approx(dimension, rel=0.2)
    assert found.interval[0] < found.dimension < found.interval[1]


def test_the_interval_narrows_with_more_rows():
    few, many = (np.diff(gf.intrinsic_dimension(subspace(n, 8)).interval) for n in (60, 1000))
    assert many < few / 2


def test_the_degree_is_that_of_the_soft_graph():
    X = subspace(300, 6)
    found = gf.intrinsic_dimension(X)
    assert found.average_degree == pytest.approx(gf.fit_graph(X).average_degree, rel=0.01)
    assert found.n_rows == found.sample_size == 300


def test_thinner_samples_see_past_noise_and_say_so():
    with pytest.warns(UserWarning, match="too high.*noisy"):
        found = gf.intrinsic_dimension(subspace(1000, 3, noise=0.05))
    assert found.average_degree > 10  # as in 6 dimensions or more
    assert found.sample_size < found.n_rows
    assert found.dimension == pytest.approx(3, rel=0.25)
    assert "noisy" in found.caution


def torus(n_rows, dimension):
    angles = np.random.default_rng(dimension).uniform(0, 2 * np.pi, (n_rows, dimension))
    return np.hstack([np.cos(angles), np.sin(angles)])


@pytest.mark.parametrize("X", [make_swiss_roll(400, random_state=0)[0], torus(400, 2)])
def test_a_curved_surface_is_read_right(X):
    found = gf.intrinsic_dimension(X)
    assert found.dimension == pytest.approx(2, rel=0.1)
    assert found.caution is None


@pytest.mark.parametrize(("dimension", "cause"), [(5, "curved"), (10, "curved")])
def test_a_curved_shape_of_many_dimensions_comes_with_a_warning(dimension, cause):
    with pytest.warns(UserWarning, match=cause):
        found = gf.intrinsic_dimension(torus(500, dimension))
    assert found.interval[0] < 1.3 * dimension


def test_too_few_rows_for_the_dimension_come_with_a_warning():
    with pytest.warns(UserWarning, match="too few rows"):
        gf.intrinsic_dimension(np.random.default_rng(0).normal(size=(100, 50)))


def test_a_lattice_comes_with_a_warning():
    with pytest.warns(UserWarning, match="too low.*lattice"):
        found = gf.intrinsic_dimension(np.indices((7, 7, 7)).reshape(3, -1).T)
    assert found.interval[1] == 3


def test_the_span_bounds_the_answer():
    line = gf.intrinsic_dimension(subspace(30, 1, noise=0).astype(np.float32))
    assert (line.dimension, line.interval) == (1, (1, 1))
    assert gf.intrinsic_dimension(subspace(100, 4, noise=0)).interval[1] == 4


def test_one_far_row_does_not_flatten_the_rest():
    X = subspace(200, 5, noise=0)
    X[0] *= 1e9
    assert gf.intrinsic_dimension(X).dimension == pytest.approx(5, rel=0.2)


def test_order_copies_and_near_twins_change_nothing():
    X = subspace(150, 5)
    found = gf.intrinsic_dimension(X)
    assert gf.intrinsic_dimension(np.vstack([X[::-1], X[:50]])) == found
    assert gf.intrinsic_dimension(gf.knn_graph(X, 3)) == found
    twinned = gf.intrinsic_dimension(np.vstack([X, X * (1 + 1e-4)]))
    assert twinned.n_rows == 150
    assert twinned.dimension == pytest.approx(found.dimension, rel=0.05)


def test_scaling_undoes_a_stretched_column():
    X = np.random.default_rng(0).random((50, 10)) * [100, *[1] * 9]
    assert gf.intrinsic_dimension(X).dimension < 5
    assert gf.intrinsic_dimension(X, scale="standard").dimension > 8


def test_the_cosine_metric_ignores_length():
    X = np.random.default_rng(0).normal(size=(300, 3))
    assert gf.intrinsic_dimension(X, metric="cosine").dimension == pytest.approx(2, rel=0.2)


def test_a_large_table_is_sampled():
    found = gf.intrinsic_dimension(subspace(20_000, 8, n_columns=24))
    assert found.n_rows == 5000
    assert found.dimension == pytest.approx(8, rel=0.2)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.repeat(subspace(10, 3), 30, axis=0), {}, "at least 20 distinct rows, and X has 10"),
        (np.full((30, 2), np.nan), {}, "NaN at row 0"),
        (subspace(30, 3), {"metric": "manhattan"}, "metric must be"),
        (subspace(30, 3), {"scale": "robust"}, "scale must be"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises(ValueError, match=message):
        gf.intrinsic_dimension(X, **options)
