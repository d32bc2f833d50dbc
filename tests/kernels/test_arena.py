import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphfit import fit_graph
from graphfit.kernels import arena
from graphfit.kernels.arena import Arena


def test_memory_is_reused_once_the_last_view_of_it_is_gone():
    memory = Arena()
    view = memory.empty((1 << 11, 1 << 11))[3:].T
    start = view.base.ctypes.data
    assert start % 64 == 0
    assert memory.empty(1 << 22).ctypes.data != start
    del view
    assert memory.empty(1 << 22).ctypes.data == start


def test_once_there_is_a_block_smaller_arrays_fill_its_gaps():
    memory = Arena()
    assert memory.empty(1 << 18).base is None
    start = memory.empty(1 << 22).ctypes.data
    assert memory.empty(1 << 18).ctypes.data == start


@given(st.lists(st.tuples(st.integers(0, 500), st.integers(0, 5)), max_size=40))
def test_live_arrays_never_overlap(requests):
    memory, held = Arena(), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arena, "_LEAST_BYTES", 1)
        for size, place in requests:
            held[place] = memory.empty(size, np.int32)
            held[place][:] = place
            assert all((values == key).all() for key, values in held.items())


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((900, 2), {}),
        ((700, 5), {"model": "nondegree", "lift": "plane"}),
        ((300, 4), {"lift": "gaussian"}),
        ((4001, 67), {"model": "hard"}),
        ((4001, 67), {"certify": False}),
    ],
)
def test_no_fit_reads_what_an_earlier_array_left_behind(shape, options, monkeypatch):
    rows = np.random.default_rng(0).normal(size=shape) * 0.95 ** np.arange(shape[1])
    expected, empty = fit_graph(rows, **options), Arena.empty

    def soiled(*arguments):
        array = empty(*arguments)
        array.view(np.uint8)[:] = 0x7F
        return array

    monkeypatch.setattr(arena, "_LEAST_BYTES", 1)
    monkeypatch.setattr(Arena, "empty", soiled)
    assert (fit_graph(rows, **options).adjacency != expected.adjacency).nnz == 0


def test_a_block_that_is_outgrown_is_let_go():
    memory = Arena()
    block = weakref.ref(memory.empty(1 << 22).base.base.obj)
    assert block() is not None
    memory.empty(1 << 27)
    assert block() is None
