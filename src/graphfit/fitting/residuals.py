"""The residuals ``R = L X``, and what they say about a pair."""

import numpy as np

from graphfit.core.arrays import Floats, Reals
from graphfit.core.jit import bare_kernel
from graphfit.core.pairs.layout import difference_product
from graphfit.core.simd import DOUBLE_LANES, aligned_zeros, load, peek, splat, store
from graphfit.core.workers import Workers
from graphfit.fitting.candidates import Incidence, Pairs


def inner(first: Floats, second: Floats) -> float:
    """The sum of products. BLAS would round by its thread count, and leave threads spinning."""
    return float(np.einsum("i,i", first.ravel(), second.ravel()))


def compute_residuals(
    points: Floats, incidence: Incidence, weights: Floats, workers: Workers
) -> Floats:
    """``L @ points`` for `padded` points, summed from differences so that nothing cancels."""
    residuals = aligned_zeros(points.shape, np.float64)
    work = len(incidence.edges) * (points.shape[1] + 8)
    workers.split(_sum_pulls, len(points), work, points, incidence, weights, residuals)
    return residuals


def pair_products(first: Reals, second: Reals, pairs: Pairs, workers: Workers) -> Floats:
    """``(first[i] - first[j]) @ (second[i] - second[j])`` for each pair."""
    products = np.empty(len(pairs.source))
    work = len(products) * (first.shape[1] + 4)
    workers.split(_multiply_pairs, len(products), work, first, second, pairs, products)
    return products


@bare_kernel
def _sum_pulls(
    first: int, last: int, points: Floats, incidence: Incidence, weights: Floats, residuals: Floats
) -> None:
    width = points.shape[1]
    for i in range(first, last):
        for place in range(incidence.starts[i], incidence.starts[i + 1]):
            weight = splat(peek(weights, peek(incidence.edges, place)))
            own, other = i * width, peek(incidence.others, place) * width
            for k in range(0, width, DOUBLE_LANES):
                pull = weight * (load(points, own + k) - load(points, other + k))
                store(residuals, own + k, load(residuals, own + k) + pull)


@bare_kernel
def _multiply_pairs(
    start: int, stop: int, first: Reals, second: Reals, pairs: Pairs, products: Floats
) -> None:
    for e in range(start, stop):
        i, j = peek(pairs.source, e), peek(pairs.target, e)
        store(products, e, difference_product(first, second, i, j))
