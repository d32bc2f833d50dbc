import itertools

import numba
import numpy as np
import pytest

from graphfit.kernels import jit


@pytest.mark.parametrize("tested", [jit._TESTED, (0, 1)])
def test_a_helper_is_compiled_once_unless_numba_is_untested(tested, monkeypatch):
    monkeypatch.setattr(jit, "_TESTED", tested)

    def element(values, place):
        return values[place]

    helper = jit._lean_jit(element, forceinline=True, no_cpython_wrapper=True)
    kernel = jit._lean_jit(lambda values: helper(values, 0) - helper(values, 2))
    assert kernel(np.array([7.0, 1.0, 4.0])) == 3
    is_lean = numba.version_info.short == tested
    assert len(helper.signatures) == (1 if is_lean else 2)


def bare(function):
    return jit._lean_jit(function)


def walked(start, stop, step):
    """A digest of the values of each form of range, in their order."""
    digest = 0
    for value in range(start, stop, step):
        digest = (31 * digest + value) % 1009
    for value in range(start, stop):
        for inner in range(value):
            digest = (31 * digest + inner) % 1009
    return digest


def test_ranges_count_as_in_python():
    kernel = bare(walked)
    for ends in itertools.product(range(-7, 8), range(-7, 8), (-9, -3, -2, -1, 1, 2, 3, 9)):
        assert kernel(*ends) == walked(*ends)
    with pytest.raises(ValueError, match="must not be zero"):
        kernel(0, 1, 0)


def moved(cube, row, i, j, k):
    cube[k, j, i] += row[j] + cube[i, j, k]
    row[i] = k


@pytest.mark.parametrize("order", "CF")
def test_indices_name_the_elements_that_they_do_in_numpy(order):
    cube, row = np.arange(60.0).reshape(3, 5, 4).copy(order), np.arange(5, dtype=np.int32)
    kernel, expected = bare(moved), (cube.copy(), row.copy())
    for i, j, k in itertools.product(range(-3, 3), range(-5, 5), range(3)):
        places = np.int32(i), j, np.uint8(k)
        kernel(cube, row, *places)
        moved(*expected, *places)
    assert np.array_equal(cube, expected[0])
    assert np.array_equal(row, expected[1])


def extremes(a, b, c):
    return min(a, b), max(a, b), min(a, b, c), max(c, b, a)


def test_extremes_are_those_of_python():
    kernel = bare(extremes)
    for numbers in itertools.product((-2, 3), (-2.5, 4.0, np.nan), (0.5, np.nan)):
        assert np.array_equal(kernel(*numbers), extremes(*numbers), equal_nan=True)


def swapped(pair, other, count):
    """Records that are rebuilt in a loop, beside one that is set once."""
    first, second = kept = pair
    for _ in range(count):
        pair, other = (other[1], first + pair[0]), pair
    return pair, other, kept, second


def test_records_keep_their_fields():
    kernel = bare(swapped)
    for count in range(4):
        assert kernel((1, 2), (30, 40), count) == swapped((1, 2), (30, 40), count)
