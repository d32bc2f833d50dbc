import numpy as np
from sklearn.datasets import load_digits

from graphfit.core.space import to_points
from graphfit.prepare.scaling import fit_scaling


def scaled(rows, scale="auto"):
    return to_points(rows, fit_scaling(rows, scale), "euclidean")


def test_mixed_units_are_standardised_and_constants_ignored():
    rows = np.random.default_rng(0).random((200, 40)) * np.logspace(-6, 6, 40)
    rows[:, 0] = 0.1
    for scale in ("auto", "standard"):
        np.testing.assert_allclose(scaled(rows, scale).std(axis=0), [0] + [1] * 39, atol=1e-9)


def test_pixels_are_left_alone():
    pixels = load_digits().data
    assert fit_scaling(pixels, "auto") is None
    assert fit_scaling(16 - pixels, "auto") is None


def test_a_nearly_constant_column_is_not_blown_up():
    rows = np.random.default_rng(0).random((1000, 2))
    rows[2:, 0] = 0
    assert scaled(rows, "standard").max() > 20
    assert scaled(rows).max() < 5


def test_parts_of_a_whole_keep_their_proportions():
    rows = np.random.default_rng(0).dirichlet([50, 20, 10, 2, 1], 200)
    ratios = scaled(rows).std(axis=0) / rows.std(axis=0)
    np.testing.assert_allclose(ratios, ratios[0])
