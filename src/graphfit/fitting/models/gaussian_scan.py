"""The scan of all pairs under the Gaussian kernel, one block of kernel values at a time."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats, Integers
from graphfit.fitting.solver.pricing import LISTED, Findings
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import blank_widest, lane_count, load_like, maximum, peek, scaled, store
from graphfit.kernels.workers import Workers, serial_blas
from graphfit.search.layout import block_bounds
from graphfit.search.lists import Excluded, Lists, is_excluded, offer

_MOST_BLOCK, _STRIPE, _BAND = 1500, 32, 16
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
    found, squares = Lists.below(cutoffs, LISTED), np.zeros((n_blocks, n_blocks))

    def mixed(a: int, b: int) -> Floats:
        """``(M K)[a, b]`` and spare columns, a stripe at a time, which stays in the cache."""
        block, ends = rows[a], points[blocks[b]]
        stripes = np.resize(ends, (-(-len(ends) // _STRIPE), _STRIPE, ends.shape[1]))
        products, near = np.empty((block.shape[0], _STRIPE * len(stripes))), points[reaches[a]]
        for number, distances in enumerate(_distances(near, stripes, kernel.rate)):
            _multiply(
                block.indptr,
                block.indices,
                block.data,
                kernel.of(distances),
                products,
                number * _STRIPE,
            )
        return products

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
    lowest = found.read()
    return Findings.of(lowest, -2 * lowest.scores[:, -1], 4 * float(squares.sum()))


def _distances(first: Floats, stripes: Floats, rate: float) -> Iterator[Floats]:
    """The squared distances from the `first` points to each stripe of points."""
    centre = np.median(stripes[:, 0], axis=0)
    first, stripes = first - centre, stripes - centre
    first_norms, norms = (
        np.einsum("...j,...j", rows, rows)[..., None] for rows in (first, stripes)
    )
    if rate * norms.max() * np.finfo(float).eps > _MOST_EXPONENT_ERROR:
        from scipy.spatial.distance import cdist  # slow to import

        return (cdist(first, stripe, "sqeuclidean") for stripe in stripes)
    left = np.hstack([-2 * first, first_norms, np.ones_like(first_norms)])
    return (
        left @ right.T for right in np.concatenate([stripes, np.ones_like(norms), norms], axis=2)
    )


@bare_kernel
def _multiply(
    starts: Integers,
    columns: Integers,
    entries: Floats,
    values: Floats,
    products: Floats,
    offset: int,
) -> None:
    """A sparse matrix times a stripe of `values`, into the columns of `products` from `offset`."""
    zeros = blank_widest(values)
    lanes = lane_count(zeros)
    for i in range(len(starts) - 1):
        for k in range(0, _STRIPE, 4 * lanes):
            a = b = c = d = zeros
            place = peek(starts, i)
            while place < peek(starts, i + 1):
                entry, at = peek(entries, place), peek(columns, place) * _STRIPE + k
                a = a + scaled(load_like(values, at, zeros), entry)
                b = b + scaled(load_like(values, at + lanes, zeros), entry)
                c = c + scaled(load_like(values, at + 2 * lanes, zeros), entry)
                d = d + scaled(load_like(values, at + 3 * lanes, zeros), entry)
                place += 1
            at = i * products.shape[1] + offset + k
            store(products, at, a)
            store(products, at + lanes, b)
            store(products, at + 2 * lanes, c)
            store(products, at + 3 * lanes, d)


@bare_kernel
def _collect(
    one: Floats,
    other: Floats,
    corner: tuple[int, int],
    terms: Floats,
    excluded: Excluded,
    found: Lists,
) -> float:
    """Offer a block's negative scores, and return the sum of their squares."""
    squares = 0.0
    # A band of rows at a time, so that `other` is read in whole cache lines.
    for top in range(0, len(one), _BAND):
        for b in range(max(0, corner[0] + top + 1 - corner[1]), len(other)):
            a, j = top, corner[1] + b
            while a < min(top + _BAND, len(one), j - corner[0]):
                i, crossed = corner[0] + a, peek(other, b * other.shape[1] + a)
                score = peek(terms, i) + peek(terms, j) - peek(one, a * one.shape[1] + b) - crossed
                if score < 0 and not is_excluded(excluded, i, j):
                    squares += score * score
                    offer(found, i, j, score)
                    offer(found, j, i, score)
                a += 1
    return squares
