"""The non-degree graph under the Gaussian kernel. It needs no multipliers, and no repair.

No kernel value is negative, so at the optimum ``2 |w|² <= |W F|² <= n``. Violations ``v`` can
therefore lower the objective by ``|v| sqrt(n / 2)`` at most, which the bound gives up.
"""

import math
from typing import cast

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.certificate import Witness
from graphfit.core.graph import Edges
from graphfit.fitting.models.gaussian import GaussianResiduals, GaussianSpace
from graphfit.fitting.models.nondegree import FLOOR_SHARE, reconstruction_bound
from graphfit.fitting.solver.candidates import Candidates, Incidence, Pairs
from graphfit.fitting.solver.interfaces import Bound, Dual, Norms, Residuals, Space
from graphfit.fitting.solver.lagrangian import Lagrangian, local_scales
from graphfit.fitting.solver.pricing import Findings, Prices, ReducedCosts, inner
from graphfit.fitting.solver.self_weights import SelfWeights
from graphfit.kernels.workers import Workers


class GaussianNondegreeProblem:
    """A `Problem`."""

    self_weights: SelfWeights | None = None
    can_lag = False

    def __init__(self, space: GaussianSpace) -> None:
        self.space: Space = space
        self._gaussian, self._scales = space, local_scales(space.squared_distances)
        self._zeros = np.zeros(len(self._scales))
        self.floor = FLOOR_SHARE * float(self._scales.sum())
        self.lagrangian = Lagrangian.at_rest(self._scales, 0.0)
        self._prices = Prices.of(self._scales, self._zeros, self._scales)
        self._valued: tuple[Candidates | None, Floats] = None, self._zeros

    def start(self, candidates: Candidates, products: Floats) -> None:
        pass

    def residuals(self, graph: Incidence, weights: Floats) -> Residuals:
        residuals = self._gaussian.residuals(graph, weights)
        # The levels are those that the other non-degree graphs get from their multipliers.
        self._prices = Prices.of(2 * residuals.own_products, self._zeros, self._scales)
        return residuals

    def prices(self) -> Prices:
        return self._prices._replace(multipliers=self._zeros, rise=0.0, curvature=0.0)

    def rebalance(self, costs: ReducedCosts, uptake: float) -> float:
        return 1.0

    def feasible(self, edges: Edges) -> tuple[Edges, float]:
        graph = Incidence.of(Pairs(edges.source, edges.target), len(self._scales))
        return edges, self._gaussian.residuals(graph, edges.weight).squared_norm()

    def estimate(
        self,
        candidates: Candidates,
        products: Floats,
        prices: Prices,
        costs: ReducedCosts,
        norms: Norms,
    ) -> tuple[float, float]:
        if self._valued[0] is not candidates:
            self._valued = candidates, self._gaussian.kernel_values(candidates.pairs)
        along = len(self._scales) - 2 * inner(candidates.weights, self._valued[1])
        objective = along + costs.weighted_products
        return objective, self._value(along, objective, costs.squared_violations)

    def repair(self, dual: Dual, workers: Workers) -> Dual:
        return dual

    def bound(self, dual: Dual, scan: tuple[Findings, Dual] | None) -> Bound:
        residuals = cast(GaussianResiduals, dual.residuals)
        squares = dual.costs.squared_violations + (scan[0].squared_violations if scan else 0.0)
        own, order = residuals.own_products, np.argsort(self.space.cloud.rows)
        value = self._value(float(own.sum()), residuals.squared_norm(), squares)
        return Bound(value, lambda: Witness(residuals.exported(), 2 * own[order]))

    def _value(self, along: float, squared_norm: float, squared_violations: float) -> float:
        given_up = math.sqrt(squared_violations * len(self._scales) / 2)
        return reconstruction_bound(along - given_up / 2, squared_norm)
