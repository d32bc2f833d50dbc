import numpy as np
import pytest
from scipy import sparse

import graphfit as gf


def path(n):
    return sparse.diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1], format="csr")


@pytest.fixture(scope="module")
def noisy():
    generator = np.random.default_rng(0)
    rows = generator.uniform(-2, 2, (900, 3))
    truth = np.sin(2 * rows[:, 0]) + rows[:, 1] + 0.2 * generator.standard_normal(900)
    return rows, truth, np.where(np.arange(600) < 200, truth[:600], np.nan)


@pytest.mark.parametrize("method", ["auto", "harmonic"])
def test_a_long_path_is_interpolated_exactly(method):
    y = np.r_[-1, np.full(4998, np.nan), 1]
    model = gf.GraphRegressor("precomputed", method).fit(path(5000), y)
    np.testing.assert_allclose(model.transduction_, np.linspace(-1, 1, 5000), atol=1e-9)
    assert model.transduction_std_[2500] > model.transduction_std_[10]


def test_a_long_path_with_many_labels():
    truth = np.sin(np.arange(60_000) / 3000)
    y = np.where(np.arange(60_000) % 110 == 0, truth, np.nan)
    model = gf.GraphRegressor("precomputed", "gp").fit(path(60_000), y)
    np.testing.assert_allclose(model.transduction_, truth, atol=0.03)


def test_errors_and_deviations_are_honest(noisy):
    rows, truth, y = noisy
    model = gf.GraphRegressor().fit(rows[:600], y)
    means, deviations = model.predict(rows[200:], return_std=True)
    misses = means - truth[200:]
    assert misses.std() < 0.33
    assert model.estimated_error_ == pytest.approx(misses.std(), rel=0.2)
    assert 0.6 < np.mean(np.abs(misses) < deviations) < 0.78
    np.testing.assert_allclose(means[:400], model.transduction_[200:])
    far, far_deviation = model.predict([[1e6, 1e6, 0]], return_std=True)
    assert abs(far[0]) < 20 < far_deviation[0]


def test_several_targets_are_each_known_on_their_own_rows(noisy):
    rows, truth, y = noisy
    both = np.column_stack([y, 1e9 + 1e3 * np.where(np.isnan(y), truth[:600], np.nan)])
    model = gf.GraphRegressor(feature_weights=None).fit(rows[:600], both)
    alone = gf.GraphRegressor(model.graph_).fit(rows[:600], both[:, 1])
    np.testing.assert_allclose(model.predict(rows)[:, 1], alone.predict(rows), atol=100, rtol=0)
    assert model.estimated_error_[1] == pytest.approx(1e3 * model.estimated_error_[0], rel=0.3)
    assert model.score(rows[:600], both) > 0.95
    assert list(model.explain(rows[-1:]))[-2:] == ["value_0", "value_1"]


@pytest.mark.parametrize("method", ["auto", "harmonic", "poisson", "gp"])
@pytest.mark.parametrize("n_known", [1, 8])
def test_a_constant_target_stays_constant(noisy, method, n_known):
    y = np.where(np.arange(60) < n_known, -1.0, np.nan)
    model = gf.GraphRegressor(method=method).fit(noisy[0][:60], y)
    np.testing.assert_allclose(model.predict(noisy[0][:90]), -1)
    assert np.isfinite(model.transduction_std_).all()


def test_an_isolated_vertex_gets_the_mean():
    graph = sparse.block_diag([path(3), sparse.csr_array((1, 1))])
    model = gf.GraphRegressor("precomputed").fit(graph, [1, None, 3, None])
    np.testing.assert_allclose(model.transduction_, [1, 2, 3, 2])
    assert model.unreached_.tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("y", "message"),
    [([np.nan] * 3, "no labelled row"), ([1, np.inf, 2], "infinity"), (list("abc"), "numbers")],
)
def test_bad_targets_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        gf.GraphRegressor("precomputed").fit(path(3), y)
