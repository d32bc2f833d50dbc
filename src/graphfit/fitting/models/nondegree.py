"""The non-degree graph of explicit features ``F``: ``|F - W F|²`` at its least.

If no pair has a negative cost under ``R``, then ``<R, F>² / |R|²`` is a lower bound. Where some
direction has a positive product with every feature, moving a residual against it raises the costs
of all that point's pairs, which repairs ``R``. Where none has, a residual is moved against its
own features instead. That mends near pairs and may spoil far ones, so the scan has to confirm it.
"""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.optimize import nnls

from graphfit.core.arrays import Floats
from graphfit.core.graph import Edges
from graphfit.fitting.models.feasibility import degrees_of
from graphfit.fitting.models.linear import LinearField, LinearSpace
from graphfit.fitting.solver.anchors import Anchors
from graphfit.fitting.solver.candidates import Candidates, Incidence, Pairs
from graphfit.fitting.solver.interfaces import Dual, Field, Space
from graphfit.fitting.solver.pricing import Findings, Prices, Survey, inner
from graphfit.fitting.solver.springs import Springs, local_scales
from graphfit.kernels.workers import Workers
from graphfit.search.layout import padded

# The optimum can be 0. With no bound above that, a gap is measured against at least this share
# of the sum of the local scales.
FLOOR_SHARE = 1e-2
_MENDABLE = 1e-3
_MENDING_PASSES = 8
_OVERSHOOT = 0.6  # 0.5 would just mend a pair with parallel features


@dataclass(frozen=True, eq=False)
class _AnchoredField(LinearField):
    shares: Floats


class NondegreeProblem:
    """A `Problem` whose features are the cloud's points plus `offset`, and a constant `height`."""

    def __init__(self, space: LinearSpace, offset: Floats, height: float) -> None:
        self.space: Space = space
        self._linear, self._height = space, height
        self._scales = local_scales(space.squared_distances)
        self.floor = FLOOR_SHARE * float(self._scales.sum())
        self.springs = Springs.at_rest(self._scales, -math.inf)
        self._directions = space.cloud.points + offset
        self._squared_norms = np.einsum("ij,ij->i", self._directions, self._directions) + height**2
        self._shares = np.zeros(len(self._scales))
        changes = space.coordinates.changes
        self._anchors = Anchors(
            padded(self._directions, changes.dtype.type),
            height**2,
            self._squared_norms,
            changes,
            *np.zeros((4, len(self._scales))),
        )
        self.anchors: Anchors | None = self._anchors
        self._reserves = np.full(len(self._scales), np.inf)
        features = np.column_stack([self._directions, np.full(len(self._scales), height)])
        self._repair = _common_direction(features)
        self._repair_costs = 1.0 if self._repair is None else features @ self._repair

    def start(self, candidates: Candidates, products: Floats) -> None:
        edges = Edges(candidates.source, candidates.target, candidates.weights)
        self.springs.reset(degrees_of(edges, len(self._scales)), np.zeros(len(self._scales)))

    def field(self, graph: Incidence, weights: Floats) -> Field:
        anchors = self._anchors
        self._shares += anchors.changes
        anchors.previous[:] -= anchors.changes
        anchors.changes[:] = 0
        field = self._shifted(self._linear.field(graph, weights), 0.0, self._shares)
        anchors.base[:] = anchors.products[:] = self._along(field)
        return field

    def prices(self) -> Prices:
        return self._prices(self._anchors.products)

    def rebalance(self, seen: Survey) -> float:
        self.springs.set_softness(0.0)
        return 1.0

    def feasible(self, edges: Edges) -> tuple[Edges, float]:
        graph = Incidence.of(Pairs(edges.source, edges.target), len(self._scales))
        shares = 1 - degrees_of(edges, len(self._scales))
        field = self._shifted(self._linear.field(graph, edges.weight), 0.0, shares)
        return edges, field.squared_norm() + self._height**2 * inner(shares, shares)

    def estimate(
        self, candidates: Candidates, products: Floats, prices: Prices, seen: Survey
    ) -> tuple[float, float]:
        shares = self._shares + self._anchors.changes
        squared_norm = seen.weighted_products + inner(shares, prices.pulls) / 2
        errors = 1 - self.springs.degrees
        objective = squared_norm + inner(errors, prices.pulls + errors * self._squared_norms)
        along = float((prices.pulls - seen.lowering * self._repair_costs).sum()) / 2
        return objective, reconstruction_bound(along, squared_norm)

    def mend(self, dual: Dual, candidates: Candidates, workers: Workers) -> Dual:
        if self._repair is not None or dual.survey.mean > _MENDABLE:
            return dual
        for _ in range(_MENDING_PASSES):
            if not dual.survey.lowering.any():
                break
            field = cast(_AnchoredField, dual.field)
            steps = -_OVERSHOOT * dual.survey.lowering / np.maximum(self._squared_norms, self.floor)
            field = self._shifted(field, field.shares, steps)
            dual = Dual.over(candidates, field, self._prices(self._along(field)), workers)
        return dual

    def bound(self, dual: Dual, scan: tuple[Findings, Survey] | None) -> float:
        field, lowering = cast(_AnchoredField, dual.field), dual.survey.lowering
        if scan is not None:
            lowering = np.maximum.reduce([lowering, scan[0].unlisted / 2, scan[1].lowering])
        residuals = np.column_stack([field.residuals, self._height * field.shares])
        if self._repair is not None:
            residuals -= np.outer(lowering / 2, self._repair)
        elif lowering.any():
            return 0.0
        along = float((dual.prices.pulls - lowering * self._repair_costs).sum()) / 2
        return reconstruction_bound(along, inner(residuals, residuals))

    def _prices(self, along: Floats) -> Prices:
        return Prices.of(2 * along, self._reserves, self._scales)

    def _along(self, field: _AnchoredField) -> Floats:
        """Each residual's product with its own features."""
        products = np.einsum("ij,ij->i", field.residuals, self._directions)
        return products + self._height**2 * field.shares

    def _shifted(self, field: LinearField, shares: Floats | float, steps: Floats) -> _AnchoredField:
        residuals = padded(field.residuals + steps[:, None] * self._directions)
        return _AnchoredField(field.cloud, field.workers, field.graph, residuals, shares + steps)


def reconstruction_bound(along: float, squared_norm: float) -> float:
    """The bound of repaired residuals, given ``<R, F>`` and ``|R|²``."""
    return along / squared_norm * along if min(along, squared_norm) > 0 else 0.0


def _common_direction(features: Floats) -> Floats | None:
    """A vector whose product with every row is at least 1: towards the hull's nearest point."""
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
