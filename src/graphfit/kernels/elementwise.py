"""Arithmetic in place on large arrays, on all threads. NumPy does not know halves."""

from collections.abc import Sequence

from graphfit.core.arrays import Reals
from graphfit.kernels.halves import HALF
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import peek, store
from graphfit.kernels.workers import Workers

_PIECES = 64


def scale(arrays: Sequence[Reals], factor: float, workers: Workers) -> None:
    """Each thread scales the same share of every array, and so keeps it in its own cache."""

    def scale_share(first: int, last: int) -> None:
        for values in arrays:
            share = values[len(values) * first // _PIECES : len(values) * last // _PIECES]
            if share.dtype == HALF:
                _combine(share, factor, share, 0.0)
            else:
                share *= factor

    workers.split(scale_share, _PIECES, sum(values.size for values in arrays))


def add(values: Reals, others: Reals, factor: float, workers: Workers) -> None:
    """Add a multiple of `others` to `values`."""

    def add_share(first: int, last: int) -> None:
        if values.dtype == HALF:
            _combine(values[first:last], 1.0, others[first:last], factor)
        else:
            values[first:last] += factor * others[first:last]

    workers.split(add_share, len(values), values.size)


@bare_kernel
def _combine(values: Reals, factor: float, others: Reals, other_factor: float) -> None:
    for k in range(values.size):
        store(values, k, factor * peek(values, k) + other_factor * peek(others, k))
