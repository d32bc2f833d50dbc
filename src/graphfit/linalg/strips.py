"""Working on a block's columns in strips, of which each row is one vector."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import (
    SINGLE_LANES,
    aligned_zeros,
    filled,
    lane_count,
    load_row,
    peek,
    scaled,
    store,
)
from graphfit.kernels.workers import Workers


def by_strips(
    function: Callable[[Reals], Reals],
    block: Reals,
    workers: Workers,
    *,
    width: int = SINGLE_LANES,
    dtype: type[np.floating] = np.float64,
) -> Any:
    """Map so many columns at a time to as many others."""
    results = np.empty(block.shape, dtype)

    def map_strip(start: int) -> None:
        strip = slice(start, start + width)
        results[:, strip] = function(block[:, strip])

    workers.run(map_strip, [(start,) for start in range(0, block.shape[1], width)])
    return results


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Each quotient, or 0 for a column that has nothing left to divide by."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def walked(walk: sparse.csr_array, block: Reals, steps: int, workers: Workers) -> Reals:
    """``walk @ block``, repeated. Each row of `walk` sums to 1."""
    laplacian = walk.indptr, walk.indices, -walk.data.astype(float), np.ones(len(block))

    def walk_strip(columns: Reals) -> Reals:
        strip, image = aligned_zeros((2, len(block), SINGLE_LANES), block.dtype.type)
        strip[:, : columns.shape[1]] = columns
        for _ in range(steps):
            apply_leaky(*laplacian, strip, image, np.empty_like(strip[:1]))
            strip, image = image, strip
        return strip[:, : columns.shape[1]]

    return by_strips(walk_strip, block, workers, dtype=block.dtype.type)


@bare_kernel
def apply_leaky(
    indptr: Integers,
    indices: Integers,
    weights: Floats,
    leak: Floats,
    strip: Reals,
    image: Reals,
    sums: Reals,
) -> None:
    """Store ``(L + diag(leak)) @ strip`` in `image`, and its dots with `strip` in `sums`.

    It goes by differences, so that a small leak is not rounded away.
    """
    dots = filled(load_row(strip, 0), 0)
    lanes = lane_count(dots)
    for v in range(len(leak)):
        own = load_row(strip, v * lanes)
        total = scaled(own, peek(leak, v))
        for entry in range(peek(indptr, v), peek(indptr, v + 1)):
            other = load_row(strip, peek(indices, entry) * lanes)
            total = total + scaled(own - other, peek(weights, entry))
        store(image, v * lanes, total)
        dots = dots + own * total
    store(sums, 0, dots)
