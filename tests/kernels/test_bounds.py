import os
import subprocess
import sys

PROGRAM = """
import numba, numpy as np
from graphfit.kernels.atomics import increment
from graphfit.kernels.simd import load, peek, splat, store, total

floats, counters = np.zeros((2, 4)), np.zeros(8, np.int64)
for access, array in (
    (lambda a, k: peek(a, k), floats),
    (lambda a, k: increment(a, k), counters),
    (lambda a, k: total(load(a, k)), floats),
    (lambda a, k: store(a, k, splat(1.0)), floats),
):
    compiled, allowed = numba.njit(access), []
    for offset in range(-2, 10):
        try:
            compiled(array, offset)
            allowed.append(offset)
        except IndexError:
            pass
    print(allowed[0], allowed[-1])
"""


def test_the_checked_mode_refuses_any_lane_outside_the_array():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert printed.splitlines() == ["0 7", "0 7", "0 4", "0 4"]
