"""Making weights meet the constraint on the degrees."""

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.core.graph import Edges
from graphfit.fitting.solver.lagrangian import degrees_of
from graphfit.kernels.jit import bare_kernel

# Degrees end this far on the safe side, so that they stay feasible however they are summed.
_MARGIN = 1 + 1e-13
_LEAST_DEGREE = 1e-9


def feasible_edges(edges: Edges, budget: float, nearest: Integers) -> Edges:
    """Raise or lower positive weights until ``norm(max(0, 1 - d)) <= budget``.

    Points left without an edge are joined to their `nearest`, if the budget cannot pay for them.
    A pair may then be listed twice, and its weights add up.
    """
    degrees = degrees_of(edges, len(nearest))
    bare = np.flatnonzero(degrees < _LEAST_DEGREE)
    if len(bare) and len(bare) > budget**2 * (1 - 1e-6):
        edges = Edges(
            np.append(edges.source, bare.astype(np.int32)),
            np.append(edges.target, nearest[bare]),
            np.append(edges.weight, np.ones(len(bare))),
        )
        degrees = degrees_of(edges, len(nearest))
    source, target, weights = edges
    if budget:
        return Edges(source, target, weights * (_MARGIN * common_factor(degrees, budget)))
    least = np.minimum(np.minimum(degrees[source], degrees[target]), 1)
    return Edges(source, target, weights * (_MARGIN / least))


@bare_kernel
def common_factor(degrees: Floats, budget: float) -> float:
    """The multiple of the degrees that just meets the budget, or infinity if none does.

    The shortfall is convex and falling in the factor, so Newton's method cannot overshoot from
    below, and from above it lands below.
    """
    factor = 1.0
    for _ in range(200):
        squared = slope = 0.0
        for degree in degrees:
            short = max(1 - factor * degree, 0.0)
            squared, slope = squared + short * short, slope + short * degree
        shortfall = np.sqrt(squared)
        if slope <= 0:
            if shortfall > budget:
                break
            factor /= 2
            continue
        step = (shortfall - budget) * shortfall / slope
        if abs(step) <= 1e-9 * factor:
            return factor + step
        factor = max(factor + step, 0.0)
    return np.inf
