"""The scan of all pairs under the Gaussian kernel, one block of kernel values at a time."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats, Integers
from graphfit.fitting.solver.candidates import Pairs
from graphfit.fitting.solver.pricing import LISTED, Findings
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    bits_of,
    blank_line,
    blank_widest,
    filled,
    from_bits,
    lane_count,
    lanes_at_most,
    load_like,
    lowest_bit,
    maximum,
    peek,
    scaled,
    store,
    total,
)
from graphfit.kernels.workers import Workers, serial_blas
from graphfit.search.layout import block_bounds
from graphfit.search.lists import Excluded, Lists, is_excluded, offer

_MOST_BLOCK, _STRIPE, _BAND = 1500, 32, 8
# Squared distances come from inner products unless that would cost a kernel value more digits.
_MOST_EXPONENT_ERROR = 1e-11
_LEAST_EXPONENT = -300.0  # so that no product underflows, which is slow
_NEVER = 1e100
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest integer in the lowest bits
_LOG_TWO, _LOG_TWO_HEAD, _LOG_TWO_TAIL = math.log(2), 0.6931471803691238, 1.9082149292705877e-10
_SERIES = np.array([1 / math.factorial(order) for order in range(12, 0, -1)])


class Kernel(NamedTuple):
    """``exp(-rate * distance²)``. A Laplacian ignores constants, and less one it keeps digits."""

    rate: float
    less_one: bool

    def of(self, squared_distances: Floats) -> Floats:
        """The kernel's values, in place of the distances."""
        _exponentiate_all(squared_distances.reshape(-1), self)
        return squared_distances


@inlined
def exponentiate(values: Floats, count: int, kernel: Kernel) -> None:
    """`Kernel.of` the first values, to 1e-15, in a form that vectorises, unlike libm's."""
    for k in range(count):
        x = maximum(-kernel.rate * peek(values, k), _LEAST_EXPONENT)
        rounded = x * (1 / _LOG_TWO) + _ROUNDER
        doublings = rounded - _ROUNDER
        x = x - doublings * _LOG_TWO_HEAD - doublings * _LOG_TWO_TAIL
        series = 0.0
        for place in range(len(_SERIES)):
            series = series * x + peek(_SERIES, place)
        power = from_bits(bits_of(rounded) + 1023 << 52)
        store(values, k, power * (series * x) + (power - kernel.less_one))


@bare_kernel
def _exponentiate_all(values: Floats, kernel: Kernel) -> None:
    exponentiate(values, len(values), kernel)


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
    found, squares = Lists.below(cutoffs, LISTED, workers.arena), np.zeros((n_blocks, n_blocks))
    # Spare places fill up the last stripe, and never count.
    terms, thresholds = (
        np.append(v, np.full(_STRIPE, _NEVER)) for v in (terms, found.thresholds())
    )
    thresholds[len(points) :] = 0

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
        band = np.zeros((_BAND + 1, one.shape[1]))  # the last row is for scores
        squares[a, b] = _collect(one, other, corner, terms, excluded, found, thresholds, band)

    with serial_blas():
        for distance in range(n_blocks):
            if workers.out_of_time:
                return None
            workers.run(
                scan_blocks, [(a, a ^ distance) for a in range(n_blocks) if a <= a ^ distance]
            )
    lowest = found.read(workers)
    pairs = Pairs.listed(lowest.partners, workers.arena)
    return Findings(pairs, -2 * lowest.scores[:, -1], 4 * float(squares.sum()))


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
    thresholds: Floats,
    band: Floats,
) -> float:
    """Offer a block's low scores. Return the sum of the squares of all that are negative."""
    squares = zeros = blank_line(one)
    (row, column), width = corner, one.shape[1]
    for top in range(0, len(one), _BAND):
        first = top if row == column else 0
        for b in range(first, len(other)):  # a whole cache line of `other` at a time
            for a in range(_BAND):
                crossed = peek(other, b * other.shape[1] + top + a)
                store(band, a * width + b, crossed if row + top + a < column + b else -_NEVER)
        for a in range(min(_BAND, len(one) - top)):
            i = row + top + a
            for b in range(first, len(other), lane_count(zeros)):
                scores = load_like(terms, column + b, zeros) + filled(zeros, peek(terms, i))
                scores = scores - load_like(one, (top + a) * width + b, zeros)
                scores = scores - load_like(band, a * width + b, zeros)
                violations = maximum(zeros - scores, zeros)
                squares = squares + violations * violations
                limits = load_like(thresholds, column + b, zeros)
                lanes = lanes_at_most(scores, maximum(limits, filled(zeros, peek(thresholds, i))))
                store(band, _BAND * width, scores)
                while lanes:
                    lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                    j, score = column + b + lane, peek(band, _BAND * width + lane)
                    if not is_excluded(excluded, i, j):
                        store(thresholds, i, offer(found, i, j, score))
                        store(thresholds, j, offer(found, j, i, score))
    return total(squares)
