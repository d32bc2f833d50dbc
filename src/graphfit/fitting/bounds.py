"""Lower bounds, by repairing nearly feasible multipliers.

Take ``R`` and ``z >= 0`` with ``2 (r_i - r_j) @ (x_i - x_j) >= z_i + z_j`` for every pair. Then
``2 <R, L X> >= z @ d`` for any weights, which bounds ``|L X|`` from below. The repair lowers each
``z_i`` by its share of its worst violation. Where the left side is negative no ``z`` can help.
Then the two residuals are moved apart, and for what remains, adding ``tilt * X`` to ``R`` raises
every left side by ``2 * tilt * |x_i - x_j|²``.
"""

from dataclasses import dataclass

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.atomics import raise_to
from graphfit.core.jit import bare_kernel
from graphfit.core.pairs.layout import difference_product, padded
from graphfit.core.simd import maximum, peek, store
from graphfit.core.workers import Workers
from graphfit.fitting.candidates import Candidates

_PAIRS_PER_CHUNK = 4096
_UNTANGLING_PASSES = 100
_TILT, _WORST, _TOTAL, _SQUARED_RESIDUAL, _UPHILL = range(5)


@dataclass(frozen=True, eq=False)
class Survey:
    """What one pass over some pairs shows."""

    slack: Floats  # each pair's reduced cost over the levels of its ends
    lowering: Floats  # the repair of each multiplier
    tilt: float  # the repair of the residuals
    worst: float  # the largest slack of the wrong sign, or on an edge that has weight
    mean: float  # the mean of such slacks, over all the pairs
    squared_residual: float  # |R|²
    uphill: bool  # whether the last move of the weights now raises the objective


def survey(
    candidates: Candidates,
    products: Floats,
    pulls: Floats,
    levels: Floats,
    rise: float,
    workers: Workers,
) -> Survey:
    """Price pairs, given their `products` ``(r_i - r_j) @ (x_i - x_j)``."""
    slack, lowering = np.empty(len(products)), np.zeros(len(pulls))
    # Fixed chunks, so that the sums do not depend on the number of threads.
    sums = np.zeros((len(products) // _PAIRS_PER_CHUNK + 1, _UPHILL + 1))
    arguments = candidates, products, pulls, levels, rise, slack, lowering, sums
    workers.split(_survey, len(sums), 8 * len(products), *arguments)
    tilt, worst = sums[:, :_TOTAL].max(axis=0).tolist()
    total, squared_residual, uphill = sums[:, _TOTAL:].sum(axis=0).tolist()
    return Survey(slack, lowering, tilt, worst, total / max(len(slack), 1), squared_residual, uphill > 0)


def untangle(
    residuals: Floats, points: Floats, candidates: Candidates, suspects: Booleans
) -> Floats:
    """Residuals near these, under which few or none of the `suspects` have a negative product.

    A tilt would do the same, but one very short edge would set it for all points.
    """
    residuals = padded(residuals)
    _untangle(residuals, points, candidates, np.flatnonzero(suspects))
    return residuals


@bare_kernel
def _untangle(
    residuals: Floats, points: Floats, candidates: Candidates, suspects: Integers
) -> None:
    for _ in range(_UNTANGLING_PASSES):
        settled = True
        for e in suspects:
            i, j = candidates.source[e], candidates.target[e]
            product = difference_product(residuals, points, i, j)
            if product < 0:
                settled = False
                for k in range(points.shape[1]):
                    # Twice the way to zero: reflections end, where projections only converge.
                    move = -product / candidates.lengths[e] * (points[i, k] - points[j, k])
                    residuals[i, k] += move
                    residuals[j, k] -= move
        if settled:
            break


def repair_unlisted(violations: Floats, pulls: Floats, nearest: Floats) -> tuple[Floats, float]:
    """The lowering and the tilt that cover pairs which are known only by a bound.

    Such a pair's violation is at most the smaller of its ends' `violations`, and its squared
    length at least the larger of their `nearest` squared distances.
    """
    lowering = np.minimum(violations / 2, pulls)
    return lowering, float(((violations / 2 - lowering) / nearest).max())


def lower_bound(dual_value: float, squared_residual: float) -> float:
    """The bound that repaired multipliers and residuals prove."""
    return dual_value / squared_residual * dual_value / 4 if dual_value > 0 else 0.0


@bare_kernel
def _survey(
    first: int,
    last: int,
    candidates: Candidates,
    products: Floats,
    pulls: Floats,
    levels: Floats,
    rise: float,
    slack: Floats,
    lowering: Floats,
    sums: Floats,
) -> None:
    source, target, lengths, weights, previous = candidates
    for chunk in range(first, last):
        tilt = worst = total = squared_residual = uphill = 0.0
        for e in range(chunk * _PAIRS_PER_CHUNK, min((chunk + 1) * _PAIRS_PER_CHUNK, len(slack))):
            i, j = peek(source, e), peek(target, e)
            product, weight = peek(products, e), peek(weights, e)
            first_pull, second_pull = peek(pulls, i), peek(pulls, j)
            cost = 2 * product - first_pull - second_pull
            relative = cost / (peek(levels, i) + peek(levels, j) + rise * peek(lengths, e))
            store(slack, e, relative)
            error = maximum(-relative, relative * (weight > 0))
            worst, total = maximum(worst, error), total + error
            squared_residual += weight * product
            uphill += cost * (weight - peek(previous, e))
            # Each end pays half, or more if the other cannot.
            half = maximum(-0.5 * cost, 0.0)
            raise_to(lowering, i, min(maximum(half, -cost - second_pull), first_pull))
            raise_to(lowering, j, min(maximum(half, -cost - first_pull), second_pull))
            if product < 0:
                tilt = max(tilt, -product / peek(lengths, e))
        for place, value in enumerate((tilt, worst, total, squared_residual, uphill)):
            sums[chunk, place] = value
