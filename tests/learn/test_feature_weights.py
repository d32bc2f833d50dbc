import numpy as np
import pytest
from sklearn.datasets import load_iris, make_moons

import graphfit as gf


@pytest.fixture(scope="module")
def noisy_moons():
    rows, truth = make_moons(240, noise=0.1, random_state=0)
    rows = np.column_stack([rows, np.random.default_rng(0).standard_normal((240, 6))])
    return rows, truth, np.where(np.arange(240) % 2, truth, -1)


def test_auto_removes_the_error_that_noise_columns_add(noisy_moons):
    rows, truth, y = noisy_moons
    plain, auto = (gf.GraphClassifier(feature_weights=w).fit(rows, y) for w in (None, "auto"))
    assert np.mean(auto.transduction_ != truth) < np.mean(plain.transduction_ != truth) / 3
    assert (plain.feature_weights_ == 1).all()
    np.testing.assert_array_equal(auto.predict(rows), auto.transduction_)


@pytest.mark.parametrize("rule", ["auto", "covariance", "residual"])
def test_every_rule_favours_the_relevant_columns(noisy_moons, rule):
    rows, _, y = noisy_moons
    values = np.where(y < 0, np.nan, rows[:, 0] - rows[:, 1])
    for estimator, target in ((gf.GraphClassifier, y), (gf.GraphRegressor, values)):
        weights = estimator(feature_weights=rule).fit(rows, target).feature_weights_
        assert weights[:2].mean() > 1.1 * weights[2:].mean()


def test_a_zero_weight_drops_a_column(noisy_moons):
    rows, _, y = noisy_moons
    weighted = gf.GraphClassifier(feature_weights=[1, 1, 0, 0, 0, 0, 0, 0]).fit(rows, y)
    dropped = gf.GraphClassifier(feature_weights=None).fit(rows[:, :2], y)
    assert np.mean(weighted.predict(rows + 0.01) == dropped.predict(rows[:, :2] + 0.01)) > 0.99


def test_auto_leaves_harmonic_and_given_graphs_alone(noisy_moons):
    rows, _, y = noisy_moons
    harmonic = gf.GraphClassifier(method="harmonic").fit(rows, y)
    given = gf.GraphClassifier(harmonic.graph_).fit(rows, y)
    assert (harmonic.feature_weights_ == 1).all()
    assert given.graph_ is harmonic.graph_
    with pytest.raises(ValueError, match="cannot apply to a given one"):
        gf.GraphClassifier(harmonic.graph_, feature_weights="covariance").fit(rows, y)


@pytest.mark.parametrize("weights", ["best", [1, 2], [0] * 8, [-1] * 8, [np.nan] * 8, {"a": 1}])
def test_bad_weights_are_refused(noisy_moons, weights):
    with pytest.raises(ValueError, match="feature_weights must be"):
        gf.GraphClassifier(feature_weights=weights).fit(noisy_moons[0], noisy_moons[2])


@pytest.mark.parametrize(
    "settings", [{"feature_weights": "covariance"}, {"method": "label-dimension"}]
)
def test_labels_do_not_leak_into_the_error_estimate(settings):
    """Among 200 columns of noise some match 40 random labels, which would seem to predict them."""
    generator = np.random.default_rng(0)
    width = 200 if "feature_weights" in settings else 2
    fits = [
        gf.GraphClassifier(**settings).fit(generator.random((40, width)), np.arange(40) % 2)
        for _ in range(6)
    ]
    assert np.mean([fit.estimated_error_ for fit in fits]) > 0.38


def test_labels_as_a_dimension_classify():
    rows, truth = load_iris(return_X_y=True)
    y = np.where(np.arange(150) % 5, truth, -1)
    model = gf.GraphClassifier(method="label-dimension").fit(rows, y)
    assert model.graph_.points.shape == (150, 7)
    assert np.mean(model.predict(rows[y < 0] + 0.01) == truth[y < 0]) > 0.85
