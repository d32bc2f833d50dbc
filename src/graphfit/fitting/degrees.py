"""The constraint on the degrees, as an augmented Lagrangian.

The soft graph needs ``norm(max(0, 1 - d)) <= budget``, and the hard graph has a budget of 0. A
point pulls on its edges with ``y = stiffness * max(0, target - d)``, where
``target = 1 + z / penalty`` holds its multiplier ``z``, and
``stiffness = penalty / (1 + penalty * softness)``. At the optimum ``y`` is ``z``.
"""

import math
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.core.jit import bare_kernel, inlined
from graphfit.core.neighbours import Cloud
from graphfit.core.simd import aligned_zeros, maximum, peek, store
from graphfit.fitting.residuals import inner

SHORTFALL, STIFFNESS = range(2)

_PENALTY_SHARE = 0.25
_PENALTY_NEIGHBOURS = 5
# Near twins have multipliers on the scale of their own distance.
_MOST_PENALTY_OVER_NEAREST = 1e4
_LEVEL_FLOOR = 0.2
_RISE = .25
_MOST_LOG_SCALE_STEP = 0.2
_MOST_LOG_SOFTNESS_STEP = 1.0


class Springs(NamedTuple):
    """The state of the constraint that sweeps work on."""

    table: Floats  # (n_points, 2): the SHORTFALL, target - d, and the STIFFNESS
    targets: Floats
    penalties: Floats
    previous: Floats  # the shortfalls before the last step of momentum


class DegreeConstraint:
    """The degrees, their multipliers and the softness."""

    def __init__(self, cloud: Cloud, alpha: float) -> None:
        distances, n_points = cloud.squared_distances, len(cloud.points)
        # Penalties follow the local scale, so that dense and sparse regions converge alike.
        self._scales = _PENALTY_SHARE * np.minimum(
            distances[:, :_PENALTY_NEIGHBOURS].mean(axis=1),
            _MOST_PENALTY_OVER_NEAREST * distances[:, 0],
        )
        self.budget = math.sqrt(alpha * n_points)
        self._softness = 1 / float(np.median(self._scales)) if alpha else 0.0
        table = aligned_zeros((n_points, 2), np.float64)
        table[:, SHORTFALL] = 1
        self.springs = Springs(table, np.ones(n_points), self._scales.copy(), np.ones(n_points))
        self._set_stiffness()

    @property
    def degrees(self) -> Floats:
        """The weighted degrees."""
        return self.springs.targets - self.springs.table[:, SHORTFALL]

    def pulls(self) -> Floats:
        """The best present estimate of the multipliers."""
        table = self.springs.table
        return table[:, STIFFNESS] * np.maximum(table[:, SHORTFALL], 0)

    def levels(self, pulls: Floats) -> tuple[Floats,float]:
        """Each point's own scale for reduced costs: its multiplier, or a floor where that is 0."""
        floor = _LEVEL_FLOOR * max(self.curvature(pulls), 1e-30)
        return pulls + floor * self._scales, floor * _RISE

    def curvature(self, pulls: Floats) -> float:
        """The typical multiplier over the local scale. It is small for data of few dimensions."""
        return float(np.minimum(pulls / self._scales, 1).mean())

    def violation(self, pulls: Floats) -> float:
        """How far any degree is from where its multiplier wants it."""
        return float(np.abs(pulls / self.springs.penalties + 1 - self.springs.targets).max())

    def dual_value(self, multipliers: Floats) -> float:
        """The least that ``multipliers @ d`` can be for feasible degrees."""
        return float(multipliers.sum()) - self.budget * math.sqrt(inner(multipliers, multipliers))

    def stiffen(self, factors: float | Floats) -> None:
        """Multiply the penalties, keeping the multipliers."""
        table, targets, penalties, previous = self.springs
        penalties *= factors
        shift = (targets - 1) * (1 / factors - 1)
        for values in (targets, table[:, SHORTFALL], previous):
            values += shift
        self._set_stiffness()

    def rebalance(self, squared_residual: float) -> float:
        """Find the best common factor for the weights, and the softness that meets the budget.

        Sweeps change the overall size of the weights slowly, and a softness that is steered by
        the degrees alone then overshoots. The caller applies the factor to weights and residuals.
        """
        table, targets, _, previous = self.springs
        factor, self._softness = _balance(
            self.springs, self._softness, self.budget, squared_residual
        )
        for shortfalls in (table[:, SHORTFALL], previous):
            shortfalls += (1 - factor) * (targets - shortfalls)
        self._set_stiffness()
        return factor

    def _set_stiffness(self) -> None:
        penalties = self.springs.penalties
        self.springs.table[:, STIFFNESS] = penalties / (1 + penalties * self._softness)


@inlined
def move_multipliers(springs: Springs, first: int, last: int, share: float) -> None:
    """Move the multipliers of a range of points a `share` of the way to their pulls."""
    table, targets, penalties, previous = springs
    for i in range(first, last):
        shortfall = peek(table, 2 * i + SHORTFALL)
        pull = peek(table, 2 * i + STIFFNESS) * maximum(shortfall, 0.0)
        shift = share * (1 + pull / peek(penalties, i) - peek(targets, i))
        store(targets, i, peek(targets, i) + shift)
        store(table, 2 * i + SHORTFALL, shortfall + shift)
        store(previous, i, peek(previous, i) + shift)


@bare_kernel
def _balance(
    springs: Springs, softness: float, budget: float, squared_residual: float
) -> tuple[float, float]:
    """Newton's method, in logarithms, on ``y @ d = 2 |R|²`` and ``softness |y| = budget``."""
    table, targets, penalties, _ = springs
    factor = 1.0
    for _step in range(3):
        yy = yd = sdd = syd = syy = 0.0
        for i in range(len(table)):
            stiffness = penalties[i] / (1 + penalties[i] * softness)
            degree = targets[i] - table[i, SHORTFALL]
            pull = stiffness * max(targets[i] - factor * degree, 0.0)
            yy, yd = yy + pull * pull, yd + pull * degree
            sdd += (pull > 0) * stiffness * degree * degree
            syd, syy = syd + stiffness * pull * degree, syy + stiffness * pull * pull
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
