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


@pytest.fixture(scope="module")
def amounts():
    generator = np.random.default_rng(0)
    rows = generator.standard_normal((4000, 3))
    return rows, np.exp(rows[:, 0] + 0.5 * rows[:, 1] + 0.4 * generator.standard_normal(4000))


def test_intervals_of_a_skewed_target_are_lopsided_and_cover_in_each_quarter(amounts):
    rows, truth = amounts
    model = gf.GraphRegressor().fit(rows[:1200], truth[:1200])
    values, (low, high) = model.predict(rows[1200:]), model.predict_interval(rows[1200:])
    is_inside = (low <= truth[1200:]) & (truth[1200:] <= high)
    for quarter in np.array_split(np.argsort(values), 4):
        assert is_inside[quarter].mean() == pytest.approx(0.9, abs=0.06)
    assert low.min() >= 0
    assert np.median((high - values) / (values - low)) > 1.2
    assert values.mean() == pytest.approx(truth[1200:].mean(), rel=0.1)
    narrow = model.predict_interval(rows[1200:], 0.5)
    assert np.mean((narrow[0] <= truth[1200:]) & (truth[1200:] <= narrow[1])) == pytest.approx(
        0.5, abs=0.06
    )
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_interval(rows, 90)


@pytest.mark.parametrize(("low", "high"), [(0, np.inf), (0, 1), (0, 100), (-np.inf, 0)])
def test_answers_stay_within_what_the_target_can_be(amounts, low, high):
    rows = amounts[0][:300]
    truth = np.clip((100 if high == 100 else 1) * (rows[:, 0] + 0.2 * rows[:, 1]), low, high)
    found = gf.GraphRegressor().fit(rows[:150], truth[:150]).answer(2 * rows[150:])
    ends = found[["low", "value", "high"]].to_numpy()
    assert low <= ends.min() <= ends.max() <= high
    assert (np.diff(ends) >= 0).all()


def test_no_trend_is_followed_far_past_the_labels():
    generator = np.random.default_rng(0)
    rows = generator.standard_cauchy((500, 3))
    truth = np.tanh(rows[:, 0]) - 0.5 * np.tanh(rows[:, 1])
    model = gf.GraphRegressor().fit(rows, np.where(np.abs(rows).max(axis=1) < 2, truth, np.nan))
    assert np.abs(model.transduction_).max() < 2.2
    assert np.mean((model.transduction_ - truth) ** 2) < truth.var() / 2


def test_repeated_rows_are_averaged_by_their_weights():
    generator = np.random.default_rng(0)
    kinds = np.arange(1200) % 8
    means, noise = 10 * generator.standard_normal(8), generator.standard_normal(1200)
    is_trusted = np.arange(1200) < 400
    y = np.where(np.arange(1200) < 800, means[kinds] + noise + 5 * ~is_trusted, np.nan)
    model = gf.GraphRegressor().fit(np.eye(8)[kinds], y, np.where(is_trusted, 1, 1e-3))
    np.testing.assert_allclose(model.transduction_[800:], means[kinds[800:]], atol=0.5)
    assert model.estimated_error_ == pytest.approx(1, rel=0.2)


def test_a_slip_is_doubted_and_corrected(noisy):
    rows, truth, y = noisy
    slipped = np.where(np.arange(600) == 7, y + 5, y)
    model = gf.GraphRegressor().fit(rows[:600], slipped)
    assert model.label_doubts_.argmax() == 7
    assert model.suggested_labels_[7] == pytest.approx(truth[7], abs=0.8)
    assert model.transduction_[7] == slipped[7]
