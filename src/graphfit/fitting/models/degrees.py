"""The hard and the soft graph: ``|L X|²`` at its least, with ``|max(0, 1 - d)| <= budget``.

Take ``R`` and ``z >= 0`` under which no pair has a negative reduced cost. Then
``2 <R, L X> >= z @ d`` for any weights, which bounds ``|L X|`` from below. The solver's own ``R``
and ``z`` are repaired first. Lowering ``z`` repairs a pair whose product is not negative, and
a negative product is raised by adding an increasing function of the features to ``R``.
"""

import math

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.certificate import Witness
from graphfit.core.graph import Edges
from graphfit.fitting.models.feasibility import common_factor, feasible_edges
from graphfit.fitting.solver.candidates import Candidates, Pairs
from graphfit.fitting.solver.incidence import Incidence
from graphfit.fitting.solver.interfaces import Bound, Deficits, Dual, Norms, Residuals, Space
from graphfit.fitting.solver.lagrangian import SHORTFALL, Lagrangian, degrees_of, local_scales
from graphfit.fitting.solver.pricing import Findings, Prices, ReducedCosts, inner
from graphfit.fitting.solver.self_weights import SelfWeights
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.workers import Workers

_MOST_LOG_SCALE_STEP = 0.2
_MOST_LOG_SOFTNESS_STEP = 1.0
_LEAST_TRUST = 0.02
_STARTING_STEPS = 20
_MOST_STARTING = 16  # a multiplier, over its point's scale
_ROUNDING = 1e-15


class DegreeProblem:
    """A `Problem`. The hard graph has an `alpha` of 0."""

    self_weights: SelfWeights | None = None
    floor = 0.0

    def __init__(self, space: Space, alpha: float) -> None:
        self.space, self._scales = space, local_scales(space.squared_distances)
        # The hard graph waits on its multipliers, and gains nothing from a lag.
        self.can_lag, self._uptake = space.has_rows and alpha > 0, 1.0
        self._budget = math.sqrt(alpha * len(self._scales))
        self._softness = 1 / float(np.median(self._scales)) if alpha else 0.0
        self._trust, self._last_step = 1.0, 0.0
        self.lagrangian = Lagrangian.at_rest(self._scales, 0.0)
        self.lagrangian.set_softness(self._softness)

    def start(self, candidates: Candidates) -> None:
        """Recover the multipliers that would make these edges cost nothing."""
        source, target, _, weights, _ = candidates
        n_points, pairs = len(self._scales), candidates.pairs
        graph = Incidence.of(pairs, n_points, self.space.workers, weights)
        products = self.residuals(graph, weights).products(pairs)
        degrees = degrees_of(Edges(source, target, weights), n_points)
        shortfalls, multipliers = np.maximum(1 - degrees, 0), np.zeros(n_points)
        if self._budget and (held := inner(shortfalls, degrees)) > 0:
            self._softness = held / (2 * inner(weights, products))
            multipliers = shortfalls / self._softness
        else:
            for _ in range(_STARTING_STEPS):
                excess = weights * (2 * products - multipliers[source] - multipliers[target])
                steps = degrees_of(Edges(source, target, excess), n_points) / np.maximum(degrees, 1)
                multipliers = np.maximum(multipliers + 0.7 * steps, 0) * (degrees < 1.01)
        # A rough start can give near twins huge multipliers, and their penalties would never fall.
        self.lagrangian.reset(degrees, np.minimum(multipliers, _MOST_STARTING * self._scales))
        self.lagrangian.set_softness(self._softness)

    def residuals(self, graph: Incidence, weights: Floats) -> Residuals:
        return self.space.residuals(graph, weights)

    def prices(self) -> Prices:
        multipliers = self.lagrangian.multipliers()
        return Prices.of(multipliers, multipliers, self._scales)

    def rebalance(self, costs: ReducedCosts, uptake: float) -> float:
        """Find the best common factor for the weights, and the softness that meets the budget.

        Sweeps change the overall size of the weights slowly, so a softness that was steered by
        the degrees alone would overshoot.
        """
        lagrangian = self.lagrangian
        factor, softness = _balance(
            lagrangian, self._softness, self._budget, costs.weighted_products
        )
        # Where densities differ widely the step itself overshoots, and shows it by turning back.
        step = math.log(factor)
        turned = step * self._last_step < 0 and abs(step) > abs(self._last_step) / 2
        self._trust = max(self._trust / 2, _LEAST_TRUST) if turned else min(self._trust * 1.5, 1.0)
        self._last_step, factor = step, factor**self._trust
        if self._budget:
            self._softness *= (softness / self._softness) ** self._trust
        for shortfalls in (lagrangian.table[:, SHORTFALL], lagrangian.previous):
            shortfalls += (1 - factor) * (lagrangian.targets - shortfalls)
        # Penalties must not outweigh what the sweeps feel of the objective.
        lagrangian.raise_penalties(None if uptake == self._uptake else uptake * self._scales)
        self._uptake = uptake
        lagrangian.set_softness(self._softness)
        return factor

    def feasible(self, edges: Edges, residuals: Residuals | None) -> tuple[Edges, float]:
        given, edges = edges, feasible_edges(edges, self._budget, self.space.cloud.neighbours[:, 0])
        if residuals is not None and self._budget and len(given.weight) == len(edges.weight):
            factor = float(edges.weight[0] / given.weight[0])  # the same for every edge
            return edges, factor**2 * residuals.squared_norm()
        graph = Incidence.of(
            Pairs(edges.source, edges.target), len(self._scales), self.space.workers
        )
        return edges, self.space.objective(graph, edges.weight)

    def estimate(
        self,
        candidates: Candidates,
        products: Floats,
        prices: Prices,
        costs: ReducedCosts,
        norms: Norms,
    ) -> tuple[float, float]:
        degrees = self.lagrangian.degrees
        if self._budget:
            objective = common_factor(degrees, self._budget) ** 2 * norms.own
        else:
            growth = 1 / np.clip(degrees, 1e-9, 1) - 1
            growth = np.maximum(growth[candidates.source], growth[candidates.target])
            objective = norms.own + 2 * abs(inner(growth * candidates.weights, products))
        return objective, self._value(prices.multipliers - costs.lowering, norms.priced)

    def repair(self, dual: Dual, workers: Workers) -> Dual:
        if dual.products.min(initial=0) >= 0:
            return dual
        residuals = dual.residuals.reflected(dual)
        if residuals is dual.residuals:
            return dual
        return Dual.over(dual.candidates, residuals, dual.prices, workers)

    def bound(self, dual: Dual, scan: tuple[Findings, Dual] | None) -> Bound:
        space, multipliers = self.space, dual.prices.multipliers
        lowering, parts = dual.costs.lowering, [_negative_products(dual)]
        if scan is not None:
            # Each end of a pair that the scan left unlisted makes up half of its violation.
            shares, outside = scan[0].unlisted / 2, scan[1]
            lowering = np.maximum.reduce(
                [lowering, outside.costs.lowering, np.minimum(shares, multipliers)]
            )
            short = np.flatnonzero(shares > lowering)
            # A pair is at least as long as either end's nearest; halved, for misranked near ties.
            unlisted = Deficits(
                short, space.squared_distances[short, 0] / 2, (shares - lowering)[short]
            )
            parts += [_negative_products(outside), unlisted]
        deficits = Deficits(*map(np.concatenate, zip(*parts, strict=True)))
        residuals = dual.residuals.raised(deficits) if len(deficits.points) else dual.residuals
        # Each lowering is off by a rounding of the largest multiplier that it was worked out from.
        doubt = _ROUNDING * len(multipliers) * float(multipliers.max())
        multipliers = multipliers - lowering

        def witness() -> Witness:
            return Witness(
                residuals.exported(), multipliers[np.argsort(space.cloud.rows)] * space.unit**2
            )

        return Bound(self._value(multipliers, residuals.squared_norm(), doubt), witness)

    def _value(self, multipliers: Floats, squared_norm: float, doubt: float = 0.0) -> float:
        # The least that multipliers @ d can be for feasible degrees.
        least = (
            multipliers.sum() - doubt - self._budget * math.sqrt(inner(multipliers, multipliers))
        )
        return float(least / squared_norm * least / 4) if min(least, squared_norm) > 0 else 0.0


def _negative_products(dual: Dual) -> Deficits:
    negative = np.flatnonzero(dual.products < 0)
    pairs = dual.candidates
    return Deficits(pairs.source[negative], pairs.lengths[negative], -dual.products[negative])


@bare_kernel
def _balance(
    lagrangian: Lagrangian, softness: float, budget: float, squared_residual: float
) -> tuple[float, float]:
    """Newton's method, in logarithms, on ``y @ d = 2 |R|²`` and ``softness |y| = budget``."""
    table, targets, penalties = lagrangian.table, lagrangian.targets, lagrangian.penalties
    factor = 1.0
    for _step in range(3):
        yy = yd = sdd = syd = syy = 0.0
        for i in range(len(table)):
            slope = penalties[i] / (1 + penalties[i] * softness)
            degree = targets[i] - table[i, SHORTFALL]
            multiplier = slope * max(targets[i] - factor * degree, 0.0)
            yy, yd = yy + multiplier * multiplier, yd + multiplier * degree
            sdd += (multiplier > 0) * slope * degree * degree
            syd, syy = syd + slope * multiplier * degree, syy + slope * multiplier * multiplier
        if not (yd > 0 and yy > 0 and squared_residual > 0):
            break
        ray, ray_by_factor = np.log(yd / (2 * factor * squared_residual)), -factor * sdd / yd - 1
        scale_step, softness_step = -ray / ray_by_factor, 0.0
        if budget:
            spent, spent_by_factor = np.log(softness * np.sqrt(yy) / budget), -factor * syd / yy
            ray_by_softness, spent_by_softness = -softness * syd / yd, 1 - softness * syy / yy
            determinant = ray_by_factor * spent_by_softness - ray_by_softness * spent_by_factor
            if not determinant < 0:
                break
            scale_step = (ray_by_softness * spent - spent_by_softness * ray) / determinant
            softness_step = (spent_by_factor * ray - ray_by_factor * spent) / determinant
        size = max(
            abs(scale_step) / _MOST_LOG_SCALE_STEP, abs(softness_step) / _MOST_LOG_SOFTNESS_STEP
        )
        factor *= np.exp(scale_step / max(size, 1.0))
        softness *= np.exp(softness_step / max(size, 1.0))
        if size < 0.02:
            break
    return factor, softness
