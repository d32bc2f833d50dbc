"""The free share ``t`` of its own features in each point's residual, for the non-degree graph.

There ``r_i = (L X)_i + t_i * features_i`` with ``t_i = 1 - d_i``. Features are far longer than
edges, so moving ``t`` with every weight would be ill-conditioned. It is a variable of its own
instead, and the augmented Lagrangian holds ``t_i + d_i`` to 1.
"""

from typing import NamedTuple

from graphfit.core.arrays import Floats, Reals
from graphfit.fitting.solver.lagrangian import SHORTFALL, SLOPE, Lagrangian
from graphfit.kernels.jit import inlined
from graphfit.kernels.simd import load_register, peek, register_lanes, scaled, store, total


class SelfWeights(NamedTuple):
    """A point's features are its row of `directions`, and a constant height."""

    directions: Reals
    squared_height: float
    squared_norms: Floats
    base: Floats  # r_i @ features_i at the last refresh
    products: Floats  # the same, now
    changes: Floats  # of t since the last refresh
    previous: Floats  # `changes` before the last step of momentum


@inlined
def move_self_weights(
    self_weights: SelfWeights, residuals: Reals, lagrangian: Lagrangian, first: int, last: int
) -> None:
    """Give each of a range of points its best share, and add that to the changes in `residuals`."""
    directions, table = self_weights.directions, lagrangian.table
    width, lanes = directions.shape[1], register_lanes(directions)
    for i in range(first, last):
        product = peek(self_weights.base, i) + self_weights.squared_height * peek(
            self_weights.changes, i
        )
        for k in range(i * width, (i + 1) * width, lanes):
            product += total(load_register(residuals, k) * load_register(directions, k))
        shortfall, slope = peek(table, 2 * i + SHORTFALL), peek(table, 2 * i + SLOPE)
        squared_norm = peek(self_weights.squared_norms, i)
        step = (slope * shortfall - 2 * product) / (2 * squared_norm + slope)
        for k in range(i * width, (i + 1) * width, lanes):
            move = scaled(load_register(directions, k), step)
            store(residuals, k, load_register(residuals, k) + move)
        store(self_weights.changes, i, peek(self_weights.changes, i) + step)
        store(self_weights.products, i, product + step * squared_norm)
        store(table, 2 * i + SHORTFALL, shortfall - step)
