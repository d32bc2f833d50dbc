import numpy as np
import pytest

from graphfit.core.space import Scaling, to_points


@pytest.mark.parametrize("first_column", [0, 1e30])
def test_mixing_keeps_equal_rows_equal_and_others_apart_in_any_order(first_column):
    generator = np.random.default_rng(0)
    picks, order = generator.integers(60, size=301), generator.permutation(301)
    rows, mixing = generator.standard_normal((60, 37))[picks], generator.standard_normal((37, 9))
    rows[:, 0], mixing[0] = first_column, 0
    scaling = Scaling(np.zeros(37), np.ones(37), mixing)
    points = to_points(rows, scaling, "euclidean")
    np.testing.assert_allclose(points, rows @ mixing, atol=1e-12)
    assert len(np.unique(points, axis=0)) == len(np.unique(picks))
    np.testing.assert_array_equal(to_points(rows[order], scaling, "euclidean"), points[order])
