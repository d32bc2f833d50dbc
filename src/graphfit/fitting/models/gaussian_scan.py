"""The scan of all pairs under the Gaussian kernel, one block of kernel values at a time."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats
from graphfit.fitting.solver.pricing import LISTED, Findings
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import maximum
from graphfit.kernels.workers import Workers, serial_blas
from graphfit.search.layout import block_bounds
from graphfit.search.lists import Excluded, Lowest, is_excluded, offer

_MOST_BLOCK = 512
# Squared distances come from inner products unless that would cost a kernel value more digits.
_MOST_EXPONENT_ERROR = 1e-11


class Kernel(NamedTuple):
    """``exp(-rate * distance²)``. A Laplacian ignores constants, and less one it keeps digits."""

    rate: float
    less_one: bool

    def of(self, squared_distances: Floats) -> Floats:
        """The kernel's values, in place of the distances."""
        _exponentiate(squared_distances.reshape(-1), self.rate, 0.0 if self.less_one else 1.0)
        return squared_distances


@bare_kernel
def _exponentiate(values: Floats, rate: float, addend: float) -> None:
    """``expm1(-rate * values) + addend`` to 1e-15, in a form that vectorises, unlike libm's."""
    for k in range(len(values)):
        x = maximum(-rate * values[k], -40.0) / 256
        series = 1.0
        for order in range(10, 1, -1):
            series = 1 + series * (x * (1 / order))
        value = series * x
        for _ in range(8):
            value *= value + 2
        values[k] = value + addend


def scan_kernel(
    points: Floats,
    kernel: Kernel,
    mixing: sparse.csr_array,
    terms: Floats,
    cutoffs: Floats,
    excluded: Excluded,
    workers: Workers,
) -> Findings | None:
    """Find the lowest half costs, ``terms_i + terms_j - (M K)_ij - (M K)_ji``, if time allows."""
    n_blocks = 1 << ((len(points) - 1) // _MOST_BLOCK).bit_length()
    blocks = [slice(*ends) for ends in pairwise(block_bounds(len(points), n_blocks).tolist())]
    reaches = [np.unique(mixing[block].indices) for block in blocks]
    rows = [mixing[block][:, reach] for block, reach in zip(blocks, reaches, strict=True)]
    found, squares = Lowest.empty(cutoffs, LISTED), np.zeros((n_blocks, n_blocks))

    def mixed(a: int, b: int) -> Floats:
        return rows[a] @ kernel.of(_distances(points[reaches[a]], points[blocks[b]], kernel.rate))

    def scan_blocks(a: int, b: int) -> None:
        one = mixed(a, b)
        other = one if a == b else mixed(b, a)
        corner = blocks[a].start, blocks[b].start
        squares[a, b] = _collect(one, other, corner, terms, excluded, found)

    with serial_blas():
        for distance in range(n_blocks):
            if workers.out_of_time:
                return None
            workers.run(
                scan_blocks, [(a, a ^ distance) for a in range(n_blocks) if a <= a ^ distance]
            )
    return Findings.of(found, 2.0, 4 * float(squares.sum()))


def _distances(first: Floats, second: Floats, rate: float) -> Floats:
    centre = np.median(second, axis=0)
    first, second = first - centre, second - centre
    first_norms, second_norms = (np.einsum("ij,ij->i", rows, rows) for rows in (first, second))
    if rate * second_norms.max() * np.finfo(float).eps > _MOST_EXPONENT_ERROR:
        from scipy.spatial.distance import cdist  # slow to import

        return cdist(first, second, "sqeuclidean")
    left = np.column_stack([-2 * first, first_norms, np.ones(len(first))])
    return left @ np.column_stack([second, np.ones(len(second)), second_norms]).T


@bare_kernel
def _collect(
    one: Floats,
    other: Floats,
    corner: tuple[int, int],
    terms: Floats,
    excluded: Excluded,
    found: Lowest,
) -> float:
    """Offer a block's negative scores, and return the sum of their squares."""
    squares = 0.0
    for a in range(one.shape[0]):
        i = corner[0] + a
        for b in range(max(0, i + 1 - corner[1]), one.shape[1]):
            j = corner[1] + b
            score = terms[i] + terms[j] - one[a, b] - other[b, a]
            if score < 0 and not is_excluded(excluded, i, j):
                squares += score * score
                offer(found, i, j, score)
                offer(found, j, i, score)
    return squares
