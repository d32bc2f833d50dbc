"""The non-degree graph of explicit features ``F``: ``|F - W F|²`` at its least.

If no pair has a negative cost under ``R``, then ``<R, F>² / |R|²`` is a lower bound. Where some
direction has a positive product with every feature, moving a residual against it raises the costs
of all that point's pairs, which repairs ``R``. Where none has, a residual is moved against its
own features instead. That repairs near pairs and may spoil far ones, so the scan has to confirm it.
"""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.certificate import Witness
from graphfit.core.graph import Edges
from graphfit.fitting.models.linear import LinearResiduals, LinearSpace
from graphfit.fitting.solver.candidates import Candidates, Pairs
from graphfit.fitting.solver.incidence import Incidence
from graphfit.fitting.solver.interfaces import Bound, Dual, Norms, Residuals, Space
from graphfit.fitting.solver.lagrangian import Lagrangian, degrees_of, local_scales
from graphfit.fitting.solver.pricing import Findings, Prices, ReducedCosts, inner
from graphfit.fitting.solver.self_weights import SelfWeights
from graphfit.kernels.workers import Workers
from graphfit.search.layout import padded

# The optimum can be 0. With no bound above that, a gap is measured against at least this share
# of the sum of the local scales.
FLOOR_SHARE = 1e-2
_REPAIRABLE = 1e-3
_REPAIR_PASSES = 8
_OVERSHOOT = 0.6  # 0.5 would just repair a pair with parallel features


@dataclass(frozen=True, eq=False)
class _WeightedResiduals(LinearResiduals):
    shares: Floats


class NondegreeProblem:
    """A `Problem` of the cloud's points as given or, with a `plane`, centred and at that height."""

    can_lag = False

    def __init__(self, space: LinearSpace, plane: float | None) -> None:
        cloud, self._on_plane = space.cloud, plane is not None
        offset = cloud.centre if plane is None else -cloud.points.mean(axis=0)
        height = cloud.height if plane is None else plane / cloud.unit
        self.space: Space = space
        self._linear, self._height = space, height
        self._scales = local_scales(space.squared_distances)
        self.floor = FLOOR_SHARE * float(self._scales.sum())
        self.lagrangian = Lagrangian.at_rest(self._scales, -math.inf)
        self._directions = space.cloud.points + offset
        self._squared_norms = np.einsum("ij,ij->i", self._directions, self._directions) + height**2
        self._shares = np.zeros(len(self._scales))
        self._self_weights = SelfWeights(
            padded(self._directions, space.coordinates.points.dtype.type),
            height**2,
            self._squared_norms,
            *np.zeros((4, len(self._scales))),
        )
        self.self_weights: SelfWeights | None = self._self_weights
        self._reserves = np.full(len(self._scales), np.inf)
        features = np.column_stack([self._directions, np.full(len(self._scales), height)])
        self._repair = _common_direction(features)
        self._repair_costs = 1.0 if self._repair is None else features @ self._repair

    def start(self, candidates: Candidates) -> None:
        edges = Edges(candidates.source, candidates.target, candidates.weights)
        self.lagrangian.reset(degrees_of(edges, len(self._scales)), np.zeros(len(self._scales)))

    def residuals(self, graph: Incidence, weights: Floats) -> Residuals:
        self_weights = self._self_weights
        self._shares += self_weights.changes
        self_weights.previous[:] -= self_weights.changes
        self_weights.changes[:] = 0
        residuals = self._shifted(self._linear.residuals(graph, weights), 0.0, self._shares)
        self_weights.base[:] = self_weights.products[:] = self._along(residuals)
        return residuals

    def prices(self) -> Prices:
        return self._prices(self._self_weights.products)

    def rebalance(self, costs: ReducedCosts, uptake: float) -> float:
        self.lagrangian.raise_penalties()
        self.lagrangian.set_softness(0.0)
        return 1.0

    def feasible(self, edges: Edges, residuals: Residuals | None) -> tuple[Edges, float]:
        graph = Incidence.of(
            Pairs(edges.source, edges.target), len(self._scales), self.space.workers
        )
        shares = 1 - degrees_of(edges, len(self._scales))
        own = self._shifted(self._linear.residuals(graph, edges.weight), 0.0, shares)
        return edges, own.squared_norm() + self._height**2 * inner(shares, shares)

    def estimate(
        self,
        candidates: Candidates,
        products: Floats,
        prices: Prices,
        costs: ReducedCosts,
        norms: Norms,
    ) -> tuple[float, float]:
        shares = self._shares + self._self_weights.changes
        squared_norm = costs.weighted_products + inner(shares, prices.multipliers) / 2
        errors = 1 - self.lagrangian.degrees
        objective = squared_norm + inner(errors, prices.multipliers + errors * self._squared_norms)
        along = float((prices.multipliers - costs.lowering * self._repair_costs).sum()) / 2
        return objective, reconstruction_bound(along, squared_norm)

    def repair(self, dual: Dual, workers: Workers) -> Dual:
        if self._repair is not None or dual.costs.mean > _REPAIRABLE:
            return dual
        for _ in range(_REPAIR_PASSES):
            if not dual.costs.lowering.any():
                break
            residuals = cast(_WeightedResiduals, dual.residuals)
            steps = -_OVERSHOOT * dual.costs.lowering / np.maximum(self._squared_norms, self.floor)
            residuals = self._shifted(residuals, residuals.shares, steps)
            dual = Dual.over(
                dual.candidates, residuals, self._prices(self._along(residuals)), workers
            )
        return dual

    def bound(self, dual: Dual, scan: tuple[Findings, Dual] | None) -> Bound:
        residuals, lowering = cast(_WeightedResiduals, dual.residuals), dual.costs.lowering
        if scan is not None:
            lowering = np.maximum.reduce([lowering, scan[0].unlisted / 2, scan[1].costs.lowering])
        rows = np.column_stack([residuals.rows, self._height * residuals.shares])
        if self._repair is not None:
            rows -= np.outer(lowering / 2, self._repair)
        elif lowering.any():
            return Bound(0.0)
        multipliers = dual.prices.multipliers - lowering * self._repair_costs
        value = reconstruction_bound(float(multipliers.sum()) / 2, inner(rows, rows))
        return Bound(value, lambda: self._witness(rows, multipliers))

    def _witness(self, rows: Floats, multipliers: Floats) -> Witness:
        """The last of the `rows`' columns stands for the plane's, or for all the constant ones."""
        cloud = self.space.cloud
        order = np.argsort(cloud.rows)
        residuals, upward = cloud.to_input(rows, self.space.workers), rows[order, -1] * cloud.unit
        if self._on_plane:
            residuals = np.column_stack([residuals, upward])
        elif cloud.height:
            residuals += np.outer(upward, cloud.constants / cloud.height)
        return Witness(residuals, multipliers[order] * cloud.unit**2)

    def _prices(self, along: Floats) -> Prices:
        return Prices.of(2 * along, self._reserves, self._scales)

    def _along(self, residuals: _WeightedResiduals) -> Floats:
        """Each residual's product with its own features."""
        products = np.einsum("ij,ij->i", residuals.rows, self._directions)
        return products + self._height**2 * residuals.shares

    def _shifted(
        self, residuals: LinearResiduals, shares: Floats | float, steps: Floats
    ) -> _WeightedResiduals:
        rows = padded(residuals.rows + steps[:, None] * self._directions)
        return _WeightedResiduals(
            residuals.cloud,
            residuals.workers,
            residuals.swept_points,
            residuals.graph,
            rows,
            shares + steps,
        )


def reconstruction_bound(along: float, squared_norm: float) -> float:
    """The bound of repaired residuals, given ``<R, F>`` and ``|R|²``."""
    return along / squared_norm * along if min(along, squared_norm) > 0 else 0.0


def _common_direction(features: Floats) -> Floats | None:
    """A vector whose product with every row is at least 1: towards the hull's nearest point."""
    from scipy.optimize import nnls  # slow to import

    rows = features / np.abs(features).max()
    system = np.vstack([rows.T, np.ones(len(rows))])
    try:
        mixture, _ = nnls(system, np.append(np.zeros(rows.shape[1]), 1.0))
    except RuntimeError:  # out of iterations, which costs the bound only
        return None
    direction = mixture @ rows
    least = (features @ direction).min()
    resolved = least > 1e-9 * np.abs(features).max() * np.abs(direction).sum()
    return direction / least if resolved else None
