"""The non-degree graph under the Gaussian kernel. It needs no repair.

Near points have nearly the same features, which would make sweeps slow. So a residual is split
into the part along its point's own features and the rest. The solver's weights are ``w k``, for the
kernel value ``k`` of each pair, and the first part is then one less their degree. That is left to
the augmented Lagrangian, and an edge adds ``f_i - f_j / k`` to the rest.

No kernel value is negative, so at the optimum ``2 |w|² <= |W F|² <= n``. Violations ``v`` can
therefore lower the objective by ``|v| sqrt(n / 2)`` at most, which the bound gives up.
"""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats
from graphfit.core.certificate import Witness
from graphfit.core.graph import Edges
from graphfit.fitting.models.gaussian import LEAST_VALUE, GaussianResiduals, GaussianSpace
from graphfit.fitting.models.nondegree import FLOOR_SHARE, reconstruction_bound
from graphfit.fitting.solver.candidates import Candidates, Pairs
from graphfit.fitting.solver.incidence import Incidence
from graphfit.fitting.solver.interfaces import Bound, Dual, Norms, Residuals, Space
from graphfit.fitting.solver.lagrangian import Lagrangian, degrees_of, local_scales, typical_scales
from graphfit.fitting.solver.pricing import Findings, Prices, ReducedCosts, inner
from graphfit.fitting.solver.self_weights import SelfWeights
from graphfit.kernels.workers import Workers
from graphfit.search.neighbours import Cloud
from graphfit.search.sampling import Sample

_SOFTNESS = 0.5  # which makes the Lagrangian's cost of a degree its shortfall squared


class SplitSpace(GaussianSpace):
    """A `Space` of the part of each residual that is across its point's own features."""

    def __init__(self, cloud: Cloud, sigma: float, workers: Workers) -> None:
        super().__init__(cloud, sigma, workers, laplacian=False)

    def factors(self, pairs: Pairs) -> Floats:
        """The solver's weights over the graph's."""
        return np.maximum(self.kernel_values(pairs), LEAST_VALUE)

    def lengths(self, pairs: Pairs) -> Floats:
        return self.factors(pairs) ** -2 - 1

    def residuals(self, graph: Incidence, weights: Floats) -> "_SplitResiduals":
        adjacency = self.adjacency(graph, weights)
        degrees = adjacency.sum(axis=1)
        ends = np.repeat(np.arange(len(degrees), dtype=np.int32), np.diff(graph.starts))
        adjacency.data /= self.factors(Pairs(ends, graph.others))
        return _SplitResiduals(self, sparse.csr_array(sparse.diags_array(degrees) - adjacency))


@dataclass(frozen=True, eq=False)
class _SplitResiduals(GaussianResiduals):
    space: SplitSpace

    def products(self, pairs: Pairs) -> Floats:
        return super().products(pairs) / self.space.factors(pairs)

    def scan(self, prices: Prices, known: Pairs, sample: Sample | None) -> Findings | None:
        free = prices._replace(multipliers=np.zeros_like(prices.multipliers))
        return self.whole(prices.multipliers / 2).scan(free, known, sample)

    def whole(self, along: Floats) -> GaussianResiduals:
        """These residuals with so much of each point's own features."""
        mixing = sparse.csr_array(self.mixing + sparse.diags_array(along))
        return GaussianResiduals(self.space, mixing)


class GaussianNondegreeProblem:
    """A `Problem`."""

    self_weights: SelfWeights | None = None
    can_lag = False

    def __init__(self, space: SplitSpace) -> None:
        self.space: Space = space
        self._split, self._scales = space, local_scales(space.squared_distances)
        self.floor = FLOOR_SHARE * float(self._scales.sum())
        self.lagrangian = Lagrangian.at_rest(typical_scales(space.squared_distances), -math.inf)
        self.lagrangian.set_softness(_SOFTNESS)

    def start(self, candidates: Candidates) -> None:
        source, target, _, weights, _ = candidates
        weights *= self._split.factors(candidates.pairs)
        degrees = degrees_of(Edges(source, target, weights), len(self._scales))
        self.lagrangian.reset(degrees, (1 - degrees) / _SOFTNESS)

    def residuals(self, graph: Incidence, weights: Floats) -> Residuals:
        return self._split.residuals(graph, weights)

    def prices(self) -> Prices:
        return Prices.of(self.lagrangian.multipliers(), np.zeros_like(self._scales), self._scales)

    def rebalance(self, costs: ReducedCosts, uptake: float) -> float:
        self.lagrangian.raise_penalties()
        self.lagrangian.set_softness(_SOFTNESS)
        return 1.0

    def feasible(self, edges: Edges, residuals: Residuals | None) -> tuple[Edges, float]:
        pairs, n_points = Pairs(edges.source, edges.target), len(self._scales)
        across = self._split.residuals(
            Incidence.of(pairs, n_points, self.space.workers), edges.weight
        )
        objective = across.whole(1 - degrees_of(edges, n_points)).squared_norm()
        return Edges(*pairs, edges.weight / self._split.factors(pairs)), objective

    def estimate(
        self,
        candidates: Candidates,
        products: Floats,
        prices: Prices,
        costs: ReducedCosts,
        norms: Norms,
    ) -> tuple[float, float]:
        shortfalls, along = 1 - self.lagrangian.degrees, prices.multipliers / 2
        squares = _squared_violations(candidates, products, prices)
        bound = self._value(float(along.sum()), norms.priced + inner(along, along), squares)
        return norms.own + inner(shortfalls, shortfalls), bound

    def repair(self, dual: Dual, workers: Workers) -> Dual:
        return dual

    def bound(self, dual: Dual, scan: tuple[Findings, Dual] | None) -> Bound:
        residuals = cast(_SplitResiduals, dual.residuals).whole(dual.prices.multipliers / 2)
        inside = _squared_violations(dual.candidates, dual.products, dual.prices)
        squares = scan[0].squared_violations if scan else inside
        own, order = residuals.own_products, np.argsort(self.space.cloud.rows)
        value = self._value(float(own.sum()), residuals.squared_norm(), squares)
        return Bound(value, lambda: Witness(residuals.exported(), 2 * own[order]))

    def _value(self, along: float, squared_norm: float, squared_violations: float) -> float:
        given_up = math.sqrt(squared_violations * len(self._scales) / 2)
        return reconstruction_bound(along - given_up / 2, squared_norm)


def _squared_violations(candidates: Candidates, products: Floats, prices: Prices) -> float:
    """In the units of the graph's own weights."""
    source, target, lengths, _, _ = candidates
    multipliers = prices.multipliers
    violations = np.maximum(multipliers[source] + multipliers[target] - 2 * products, 0)
    return inner(violations, violations / (lengths + 1))
