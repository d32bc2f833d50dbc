"""Scanning a part of all pairs, in about linear time. Most pairs that count join near cells."""

import math
from typing import Any, NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import peek, store
from graphfit.search.tiles import U_RADIUS, V_RADIUS, Tiles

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
    """The pairs of cells that a sample scores."""

    axes: Floats  # (2, width, n_cells): the centres of the cells' u and v, a coordinate to a row
    radii: Floats  # (2, n_cells)
    nearness: float  # every pair is scored whose centres score so many swings or less
    stride: int  # one in so many of the other pairs, a power of two, is scored too,
    turn: int  # and this says which

    @classmethod
    def of(cls, sample: Sample | None, tiles: Tiles) -> "Filter | None":
        """The filter that takes a sample of packed tiles, unless that is all of them."""
        if sample is None or (share := sample.size / len(tiles.rows)) >= 1:
            return None
        axes, radii = tiles.centres.transpose(1, 2, 0).copy(), tiles.extents.T[[U_RADIUS, V_RADIUS]]
        n_cells = len(tiles.centres)
        probes = np.random.default_rng(0).choice(n_cells**2, min(n_cells**2, _PROBES), False)
        first, second = np.divmod(probes, n_cells)
        u, v = (tiles.centres[first] - tiles.centres[second]).transpose(1, 0, 2)
        reach_u, reach_v = radii[:, first] + radii[:, second]
        swings = _swing(reach_u, reach_v, np.einsum("ij,ij->i", v, v))
        nearness = float(np.quantile(np.einsum("ij,ij->i", u, v) / swings, share))
        stride = 1 << round(math.log2(_NEAR_OVER_FAR / share))
        return cls(axes, np.ascontiguousarray(radii), nearness, stride, sample.number)

    def wanted(self, rows: tuple[int, int], columns: tuple[int, int]) -> Integers:
        """For each cell of the `columns` and each of the `rows`, whether to score the two."""
        wanted = np.empty((columns[1] - columns[0], rows[1] - rows[0]), np.uint8)
        _choose_cells(self, rows[0], columns[0], np.empty((2, wanted.shape[1])), wanted)
        return wanted


def _swing(reach_u: Any, reach_v: Any, vv: Any) -> Any:
    """How far the points of two cells can move the score of their centres."""
    return reach_u * (reach_v + np.sqrt(vv)) + 1e-300


_swing_of_one = inlined(_swing)


@bare_kernel
def _choose_cells(by: Filter, row: int, column: int, sums: Floats, wanted: Integers) -> None:
    """Adjacent cells are always scored, so that every list can fill. The loops become vectors."""
    (axes, radii, nearness, stride, turn), count = by, wanted.shape[1]
    _, width, n_cells = axes.shape
    for second in range(column, column + len(wanted)):
        for k in range(2 * count):
            store(sums, k, 0.0)
        for axis in range(width):
            u_at, v_at = axis * n_cells, (width + axis) * n_cells
            u, v = peek(axes, u_at + second), peek(axes, v_at + second)
            for k in range(count):
                step = peek(axes, v_at + row + k) - v
                store(sums, k, peek(sums, k) + (peek(axes, u_at + row + k) - u) * step)
                store(sums, count + k, peek(sums, count + k) + step * step)
        u, v = peek(radii, second), peek(radii, n_cells + second)
        for k in range(count):
            first = row + k
            swing = _swing_of_one(
                peek(radii, first) + u, peek(radii, n_cells + first) + v, peek(sums, count + k)
            )
            is_due = (second - first <= 1) | ((first + second + turn) & (stride - 1) == 0)
            is_near = peek(sums, k) <= nearness * swing
            store(wanted, (second - column) * count + k, is_due | is_near)
