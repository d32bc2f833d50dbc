"""Reduced costs: what adding weight to a pair would do to the objective.

A pair's product is half the objective's derivative along it, and its reduced cost is twice the
product less the multipliers of its ends. At the optimum no cost is negative, and edges cost 0.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.fitting.solver.candidates import FAR_AHEAD, Candidates, Pairs
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import maximum, peek, prefetch, store
from graphfit.kernels.workers import Workers

LISTED = 16  # the most pairs that a scan finds for one point
_LEVEL_FLOOR = 0.2
_PAIRS_PER_CHUNK = 4096
_N_SUMS = 3
# A scan also takes pairs within a margin of violating, since each could cost a later scan. In many
# dimensions, where the curvature is high, far more pairs are that close.
_CURVATURES, _MARGINS = (0.03, 0.1), (0.12, 0.04)
STEEP_CURVATURE = 0.8
_MARGIN_ERRORS = 15


class Prices(NamedTuple):
    """What each point brings to the reduced costs of its pairs."""

    multipliers: Floats
    reserves: Floats  # how far a multiplier may be lowered to repair a violation
    levels: Floats  # a pair's own scale is the sum of its ends' levels, plus
    rise: float  # this times its squared length
    curvature: float  # the typical multiplier over the local scale; small in few dimensions
    margin: float  # a scan skips a pair that is clear by this share of its multipliers

    @classmethod
    def of(cls, multipliers: Floats, reserves: Floats, scales: Floats) -> "Prices":
        """Prices whose levels are the sizes of the multipliers, with a floor where those are 0."""
        sizes = np.abs(multipliers)
        curvature = float(np.minimum(sizes / scales, 1).mean())
        floor = _LEVEL_FLOOR * max(curvature, 1e-30)
        margin = float(np.interp(curvature, _CURVATURES, _MARGINS))
        return cls(multipliers, reserves, sizes + floor * scales, floor / 4, curvature, margin)

    def at_error(self, mean: float) -> "Prices":
        """In many dimensions the margin shrinks with the error, or it would fill a scan's lists."""
        if self.curvature <= STEEP_CURVATURE:
            return self
        return self._replace(margin=min(self.margin, _MARGIN_ERRORS * mean))


@dataclass(frozen=True, eq=False)
class ReducedCosts:
    """What one pass over some pairs shows. A violation is the size of a negative cost."""

    slack: Floats  # each pair's cost over its own scale
    lowering: Floats  # of each multiplier; it repairs every violation of a product of 0 or more
    worst: float  # the largest slack that should not be: negative, or on an edge
    mean: float  # the mean of such slacks, over all the pairs
    weighted_products: float
    uphill: bool  # whether the last move of the weights now raises the objective


class Findings(NamedTuple):
    """The result of a scan."""

    pairs: Pairs
    unlisted: Floats  # a violation that is not in `pairs` is at most the mean of this at its ends
    squared_violations: float = np.inf  # of all pairs, the known ones too, if they were summed


def inner(first: Floats, second: Floats) -> float:
    """The sum of products. BLAS would round by its thread count, and leave threads spinning."""
    return float(np.einsum("i,i", first.ravel(), second.ravel()))


def price(pairs: Candidates, products: Floats, prices: Prices, workers: Workers) -> ReducedCosts:
    """Price pairs, given their products."""
    # The chunks are fixed, so that the sums do not depend on the number of threads.
    sums = np.zeros((len(products) // _PAIRS_PER_CHUNK + 1, 1 + _N_SUMS))
    slack = workers.arena.empty(len(products), products.dtype)
    shares = workers.shares(len(sums), 12 * len(products))
    lowerings = workers.arena.empty((len(shares), len(prices.multipliers)))
    lowerings[:] = 0
    tasks = zip(shares, lowerings, strict=True)
    workers.run(
        _price, [(*share, pairs, products, prices, slack, own, sums) for share, own in tasks]
    )
    lowering = lowerings.max(axis=0)
    worst = float(sums[:, 0].max())
    total, weighted, uphill = sums[:, 1:].sum(axis=0).tolist()
    mean = total / max(len(slack), 1)
    return ReducedCosts(slack, lowering, worst, mean, weighted, uphill > 0)


@bare_kernel
def _price(
    first: int,
    last: int,
    pairs: Candidates,
    products: Floats,
    prices: Prices,
    slack: Floats,
    lowering: Floats,
    sums: Floats,
) -> None:
    source, target, lengths, weights, previous = pairs
    multipliers, reserves, levels, rise, _, _ = prices
    for chunk in range(first, last):
        worst = total = weighted = uphill = 0.0
        for e in range(chunk * _PAIRS_PER_CHUNK, min((chunk + 1) * _PAIRS_PER_CHUNK, len(slack))):
            i, j = peek(source, e), peek(target, e)
            soon = peek(target, min(e + FAR_AHEAD, len(slack) - 1))
            prefetch(multipliers, soon)
            prefetch(levels, soon)
            prefetch(lowering, soon)
            product, weight = peek(products, e), peek(weights, e)
            cost = 2 * product - peek(multipliers, i) - peek(multipliers, j)
            relative = cost / (peek(levels, i) + peek(levels, j) + rise * peek(lengths, e))
            store(slack, e, relative)
            error, violation = maximum(-relative, relative * (weight > 0)), maximum(-cost, 0.0)
            worst, total = maximum(worst, error), total + error
            weighted += weight * product
            uphill += cost * (weight - peek(previous, e))
            # The ends pay in proportion to their levels, or one pays more if the other cannot.
            one, other = peek(reserves, i), peek(reserves, j)
            part = violation * peek(levels, i) / (peek(levels, i) + peek(levels, j))
            paid = min(maximum(part, violation - other), one)
            store(lowering, i, maximum(peek(lowering, i), paid))
            paid = min(maximum(violation - part, violation - one), other)
            store(lowering, j, maximum(peek(lowering, j), paid))
        for place, value in enumerate((worst, total, weighted, uphill)):
            sums[chunk, place] = value
