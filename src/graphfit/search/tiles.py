"""Packing points into float32 tiles for the scan.

The scan's score is ``(u_i - u_j) @ (v_i - v_j) - z_i - z_j``. Each tile is stored relative to
its own centre, so float32 rounding follows the tile's size, not its distance from the origin.
"""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Singles
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import SINGLE_LANES, aligned_zeros
from graphfit.kernels.workers import Workers
from graphfit.search.layout import TILE

# The score of the padding at the end of the last tile: above any threshold, and finite in sums.
NEVER = 1e36
CEILING = 1e34


class Tiles(NamedTuple):
    """With centred `u` and `v`, ``rows[i] @ columns[j] = u_i @ v_j + v_i @ u_j``."""

    rows: Singles  # (n, depth) holding [u, v], or 2 v where u is v
    columns: Singles  # (n / SINGLE_LANES, depth, SINGLE_LANES) holding [v, u], or v
    own: Singles  # u_i @ v_i - z_i
    reach: Singles  # the length of u_i
    centres: Floats  # (n_tiles, 2, width): the centres of u and of v
    extents: Floats  # (n_tiles, 3): the largest length of u and of v, and the largest z


def empty_tiles(n_points: int, width: int, depth: int) -> Tiles:
    """Room for `pack`. The depth is the number of real columns, doubled unless `u` is `v`."""
    n_tiles = -(-n_points // TILE)
    size = n_tiles * TILE
    return Tiles(
        rows=aligned_zeros((size, depth), np.float32),
        columns=aligned_zeros((size // SINGLE_LANES, depth, SINGLE_LANES), np.float32),
        own=np.full(size, NEVER, np.float32),
        reach=np.zeros(size, np.float32),
        centres=np.zeros((n_tiles, 2, width)),
        extents=np.zeros((n_tiles, 3)),
    )


def pack(tiles: Tiles, u: Floats, v: Floats, z: Floats, same: bool, workers: Workers) -> None:
    """Fill `tiles` from `padded` arrays."""
    workers.split(_pack_tiles, len(tiles.centres), 8 * u.size, tiles, u, v, z, same)


@bare_kernel
def _pack_tiles(
    first: int, last: int, tiles: Tiles, u: Floats, v: Floats, z: Floats, same: bool
) -> None:
    rows, columns, own, reach, centres, extents = tiles
    used = rows.shape[1] if same else rows.shape[1] // 2
    for tile in range(first, last):
        start, stop = tile * TILE, min(tile * TILE + TILE, len(z))
        share = 1.0 / (stop - start)
        for k in range(used):
            centres[tile, 0, k] = centres[tile, 1, k] = 0.0
        for i in range(start, stop):
            for k in range(used):
                centres[tile, 0, k] += share * u[i, k]
                centres[tile, 1, k] += share * v[i, k]
        most_u = most_v = most_z = 0.0
        for i in range(start, stop):
            column_group, column = i // SINGLE_LANES, i % SINGLE_LANES
            uu = uv = vv = 0.0
            for k in range(used):
                a, b = u[i, k] - centres[tile, 0, k], v[i, k] - centres[tile, 1, k]
                uu, uv, vv = uu + a * a, uv + a * b, vv + b * b
                columns[column_group, k, column] = b
                if same:
                    rows[i, k] = 2 * b
                else:
                    rows[i, k] = a
                    rows[i, used + k] = b
                    columns[column_group, used + k, column] = a
            own[i], reach[i] = uv - z[i], np.sqrt(uu)
            most_u, most_v, most_z = max(most_u, uu), max(most_v, vv), max(most_z, z[i])
        extents[tile, 0], extents[tile, 1] = np.sqrt(most_u), np.sqrt(most_v)
        extents[tile, 2] = most_z
