"""Scanning a part of all pairs, in about linear time. Most pairs that count join near tiles."""

import math
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import DOUBLE_LANES, splat, total
from graphfit.search.layout import TILE, row_difference
from graphfit.search.tiles import Tiles

_PROBES = 20_000
_NEAR_OVER_FAR = 4


class Sample(NamedTuple):
    """For each point, about `size` points of near tiles, and fewer far ones by `number`."""

    size: int
    number: int = 0


class Filter(NamedTuple):
    """The pairs of tiles to score: all of them by default."""

    nearness: float = math.inf  # the most `_separation` at which every pair is scored
    stride: int = 1  # one in so many of the other pairs is scored too,
    turn: int = 0  # and this says which

    @classmethod
    def of(cls, sample: Sample | None, tiles: Tiles) -> "Filter":
        """The filter that takes a sample of packed tiles."""
        n_tiles = len(tiles.centres)
        if sample is None or (share := sample.size / TILE / n_tiles) >= 1:
            return cls()
        pairs = np.random.default_rng(0).integers(n_tiles, size=(_PROBES, 2))
        separations = np.empty(_PROBES)
        _measure(tiles, pairs, separations)
        nearness = float(np.quantile(separations, share))
        return cls(nearness, int(_NEAR_OVER_FAR / share), sample.number)


@inlined
def is_wanted(wanted: Filter, tiles: Tiles, first: int, second: int) -> bool:
    """Whether to score two tiles. Adjacent ones always are, so that every list can fill."""
    if second - first <= 1 or (first + second + wanted.turn) % wanted.stride == 0:
        return True
    return _separation(tiles, first, second) <= wanted.nearness


@inlined
def _separation(tiles: Tiles, first: int, second: int) -> float:
    """The score of two tiles' centres, over how far their points can move it."""
    centres, extents, width = tiles.centres, tiles.extents, tiles.centres.shape[2]
    one, other = 2 * first * width, 2 * second * width
    uv = vv = splat(0.0)
    for k in range(0, width, DOUBLE_LANES):
        step = row_difference(centres, one + width + k, other + width + k)
        uv, vv = uv + step * row_difference(centres, one + k, other + k), vv + step * step
    reach_u, reach_v = (
        extents[first, 0] + extents[second, 0],
        extents[first, 1] + extents[second, 1],
    )
    return total(uv) / (reach_u * (reach_v + np.sqrt(total(vv))) + 1e-300)


@bare_kernel
def _measure(tiles: Tiles, pairs: Integers, separations: Floats) -> None:
    for k in range(len(pairs)):
        separations[k] = _separation(tiles, pairs[k, 0], pairs[k, 1])
