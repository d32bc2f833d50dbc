import numpy as np
import pytest

from graphfit.kernels.elementwise import add, scale
from graphfit.kernels.halves import HALF
from graphfit.kernels.workers import Workers
from graphfit.search.layout import blank_rows, squared_norms
from graphfit.search.sources import Source

WORKERS = Workers(2)


def halves_of(rows):
    laid, source = blank_rows(*rows.shape, HALF), Source(rows, np.arange(len(rows)), 1.0)
    source.lay_out(np.arange(rows.shape[1]), np.zeros(rows.shape[1]), laid, WORKERS)
    return laid


def values_of(halves):
    return (halves.astype(np.uint32) << 16).view(np.float32).astype(float)


@pytest.fixture
def rows():
    generator = np.random.default_rng(0)
    return generator.standard_normal((300, 96)) * 10 ** generator.uniform(-9, 9, (300, 1))


def test_halves_are_rounded_to_the_nearest(rows):
    errors = values_of(halves_of(rows)) / rows - 1
    assert 2**-9 < np.abs(errors).max() <= 2**-8
    assert abs(errors.mean()) < 2**-14


def test_a_line_of_halves_holds_each_element_once(rows):
    halves = halves_of(rows)
    np.testing.assert_allclose(squared_norms(halves), np.square(values_of(halves)).sum(1), 1e-6)


def test_arithmetic_in_place_takes_halves_as_numbers(rows):
    one, other, doubles = halves_of(rows), halves_of(rows[:, ::-1].copy()), rows.copy()
    expected = values_of(one) / 4 - values_of(other)
    scale([one, doubles], 0.25, WORKERS)
    add(one, other, -1.0, WORKERS)
    add(doubles, rows, -1.0, WORKERS)
    np.testing.assert_allclose(values_of(one), expected, rtol=2**-8)
    np.testing.assert_allclose(doubles, -0.75 * rows)
