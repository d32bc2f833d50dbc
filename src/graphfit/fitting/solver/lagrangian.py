"""The augmented Lagrangian that ties each point's degree ``d`` to 1.

A point's estimate of its multiplier is ``y = slope * max(floor, target - d)``, where
``target = 1 + z / penalty`` holds the multiplier ``z`` itself. At the optimum ``y`` is ``z``.
"""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.core.graph import Edges
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import aligned_zeros, maximum, peek, store

SHORTFALL, SLOPE = range(2)

_SCALE_SHARE = 0.25
_PENALTY = 2.0  # times the local scale, or the multiplier if that is larger
_SCALE_NEIGHBOURS = 5
# Near twins have multipliers on the scale of their own distance.
_MOST_SCALE_OVER_NEAREST = 1e4


def typical_scales(squared_distances: Floats) -> Floats:
    """Penalties that make dense and sparse regions converge alike."""
    return _SCALE_SHARE * squared_distances[:, :_SCALE_NEIGHBOURS].mean(axis=1)


def local_scales(squared_distances: Floats) -> Floats:
    """The `typical_scales`, but lower for near twins."""
    most = _SCALE_SHARE * _MOST_SCALE_OVER_NEAREST * squared_distances[:, 0]
    return np.minimum(typical_scales(squared_distances), most)


class Lagrangian(NamedTuple):
    """The state that sweeps work on."""

    table: Floats  # (n_points, 2): the SHORTFALL, target - d, and the SLOPE
    targets: Floats
    penalties: Floats
    previous: Floats  # the shortfalls before the last step of momentum
    floor: float  # 0 where a degree may exceed 1 freely, and minus infinity where it may not

    @classmethod
    def at_rest(cls, penalties: Floats, floor: float) -> "Lagrangian":
        """The state for a graph with no edges. It has no slopes until `set_softness`."""
        table = aligned_zeros((len(penalties), 2), np.float64)
        table[:, SHORTFALL] = 1
        return cls(table, np.ones(len(table)), _PENALTY * penalties, np.ones(len(table)), floor)

    @property
    def degrees(self) -> Floats:
        """The degrees of the weights that have been swept."""
        return self.targets - self.table[:, SHORTFALL]

    def multipliers(self) -> Floats:
        """The best present estimate of the multipliers."""
        return self.table[:, SLOPE] * np.maximum(self.table[:, SHORTFALL], self.floor)

    def violation(self) -> float:
        """How far any degree is from where its multiplier wants it."""
        return float(np.abs(self.multipliers() / self.penalties + 1 - self.targets).max())

    def reset(self, degrees: Floats, multipliers: Floats) -> None:
        """Start from these degrees and multipliers."""
        self.targets[:] = 1 + multipliers / self.penalties
        self.correct(degrees)

    def correct(self, degrees: Floats) -> None:
        """Replace the degrees, and keep the multipliers."""
        self.table[:, SHORTFALL] = self.targets - degrees

    def raise_penalties(self, least: Floats | None = None) -> None:
        """Keep each penalty up with its multiplier, which could otherwise grow only slowly.

        With `least`, a penalty may also fall as far as one that began from these scales.
        """
        multipliers = (self.targets - 1) * self.penalties
        floor = self.penalties if least is None else _PENALTY * least
        np.maximum(floor, _PENALTY * np.abs(multipliers), out=self.penalties)
        shift = 1 + multipliers / self.penalties - self.targets
        for values in (self.targets, self.table[:, SHORTFALL], self.previous):
            values += shift

    def set_softness(self, softness: float) -> None:
        """Let each degree fall short by `softness` times its multiplier."""
        self.table[:, SLOPE] = self.penalties / (1 + self.penalties * softness)


@inlined
def move_multipliers(lagrangian: Lagrangian, first: int, last: int, share: float) -> None:
    """Move the multipliers of a range of points a `share` of the way to their estimates."""
    table, targets, penalties, previous, floor = lagrangian
    for i in range(first, last):
        shortfall = peek(table, 2 * i + SHORTFALL)
        estimate = peek(table, 2 * i + SLOPE) * maximum(shortfall, floor)
        shift = share * (1 + estimate / peek(penalties, i) - peek(targets, i))
        store(targets, i, peek(targets, i) + shift)
        store(table, 2 * i + SHORTFALL, shortfall + shift)
        store(previous, i, peek(previous, i) + shift)


def degrees_of(edges: Edges, n_points: int) -> Floats:
    """The weighted degrees."""
    degrees = np.zeros(n_points)
    _add_degrees(*edges, degrees)
    return degrees


@bare_kernel
def _add_degrees(source: Integers, target: Integers, weights: Floats, degrees: Floats) -> None:
    for e in range(len(weights)):
        degrees[source[e]] += weights[e]
        degrees[target[e]] += weights[e]
