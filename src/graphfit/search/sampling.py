"""Scanning a part of all pairs, in about linear time. Most pairs that count join near cells."""

import math
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import peek
from graphfit.search.tiles import U_RADIUS, V_RADIUS, Tiles, offset_products

_PROBES = 20_000
_NEAR_OVER_FAR = 4


class Sample(NamedTuple):
    """For each point, about `size` points of near cells, and fewer far ones by `number`.

    Even an infinite one may miss a few pairs.
    """

    size: float
    number: int = 0
    tilt: float = 0.0  # times the curvature: what a search for edges charges for squared length


class Filter(NamedTuple):
    """The pairs of cells to score: all of them by default."""

    nearness: float = math.inf  # every pair is scored whose centres score so many swings or less
    stride: int = 1  # one in so many of the other pairs, a power of two, is scored too,
    turn: int = 0  # and this says which

    @classmethod
    def of(cls, sample: Sample | None, tiles: Tiles) -> "Filter":
        """The filter that takes a sample of packed tiles."""
        if sample is None or (share := sample.size / len(tiles.rows)) >= 1:
            return cls()
        pairs = np.random.default_rng(0).integers(len(tiles.centres), size=(_PROBES, 2))
        separations = np.empty(_PROBES)
        _measure(tiles.centres, tiles.extents, pairs, separations)
        nearness = float(np.quantile(separations, share))
        return cls(nearness, 1 << round(math.log2(_NEAR_OVER_FAR / share)), sample.number)


@inlined
def is_wanted(
    wanted: Filter, extents: Floats, first: int, second: int, uv: float, vv: float
) -> bool:
    """Whether to score two cells. Adjacent ones always are, so that every list can fill."""
    if second - first <= 1 or (first + second + wanted.turn) & (wanted.stride - 1) == 0:
        return True
    return uv <= wanted.nearness * _swing(extents, first, second, vv)


@inlined
def _swing(extents: Floats, first: int, second: int, vv: float) -> float:
    """How far the points of two cells can move the score of their centres."""
    reach_u = peek(extents, 3 * first + U_RADIUS) + peek(extents, 3 * second + U_RADIUS)
    reach_v = peek(extents, 3 * first + V_RADIUS) + peek(extents, 3 * second + V_RADIUS)
    return reach_u * (reach_v + np.sqrt(vv)) + 1e-300


@bare_kernel
def _measure(centres: Floats, extents: Floats, pairs: Integers, separations: Floats) -> None:
    for k in range(len(pairs)):
        first, second, width = pairs[k, 0], pairs[k, 1], centres.shape[2]
        at = 2 * first * width
        _, uv, vv = offset_products(centres, centres, at, at + width, centres, second)
        separations[k] = uv / _swing(extents, first, second, vv)
