"""Packing points into tiles of 16-bit integers for the scan.

The scan's score is ``(u_i - u_j) @ (v_i - v_j) - z_i - z_j``. Integers multiply twice as fast as
float32. Each point is stored relative to its cell's centre, with a step size of its own, so its
rounding follows its distance from that centre and not from the origin. A cell is one tile, or
several where rows are so wide that the work for each pair of cells would outweigh the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Singles
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    DOUBLE_LANES,
    SINGLE_LANES,
    aligned_zeros,
    load,
    load_doubles,
    peek,
    splat,
    store,
    total,
)
from graphfit.kernels.workers import Workers
from graphfit.search.layout import TILE, block_bounds

# The score of the padding at the end of the last tile: above any threshold, and finite in sums.
NEVER = 1e36
CEILING = 1e34
# The length of a vector in steps. Its elements then fit in 16 bits, and its products in 32.
_LENGTH = 32_000
_SINGLE_ROUNDING = 2.0**-20  # of the few float32 operations that finish a score
_UNDERFLOW = 1e-33
_MOST_IMBALANCE = 1e8
WIDE = 64  # from so many columns, rows are whole vectors, and may get sketches
_LEAST_SKETCHED_POINTS = 4000  # below this a scan is too quick for sketches to pay
_LEAST_BLOCK = 4 * TILE
# With sketches, a cell has at least so many times the root of n, or half of the most.
_CELL_GROWTH, MOST_CELL = 12, 128 * TILE
U_RADIUS, V_RADIUS, LEAST_OWN = range(3)


class Tiles(NamedTuple):
    """Each point's offsets ``a`` and ``b`` from the centres of its cell's `u` and `v`.

    With the halves of one row swapped, ``steps[i] * steps[j] * (rows[i] @ rows[j])`` is
    ``a_i @ b_j + b_i @ a_j``, to within ``(margins[i] + margins[j]) / 2``. Each int32 holds two
    int16, and where `u` is `v` one half of every row is left out.
    """

    bounds: Integers  # of the cells, in points; the last tile is filled up
    rows: Integers  # (n, depth) holding [a * balance, b / balance]
    steps: Singles
    margins: Singles
    own: Singles  # a @ b - z, less the margin
    reach: Singles  # the length of a
    centres: Floats  # (n_cells, 2, width): the centres of u and of v
    extents: Floats  # (n_cells, 3): U_RADIUS, V_RADIUS and LEAST_OWN
    half: int  # the part of the depth that holds `a`; 0 where u is v
    balance: float  # makes `a` and `b` about equally long, so that they can share a step
    rounding: float  # a point's margin over its squared length


def is_sketched(n_points: int, n_columns: int) -> bool:
    """Whether points of this shape may get sketches, and have cells of several tiles."""
    return n_columns >= WIDE and n_points >= _LEAST_SKETCHED_POINTS


def most_blocks(n_points: int, n_columns: int) -> int:
    """The most blocks that points may fall into, a power of two. With sketches, each is a cell."""
    least = _LEAST_BLOCK
    if is_sketched(n_points, n_columns):
        least = min(max(_CELL_GROWTH * math.isqrt(n_points), least), MOST_CELL // 2)
    return 1 << max(1, n_points // least).bit_length() - 1


def pack(u: Floats, v: Floats, z: Floats, n_columns: int, workers: Workers) -> Tiles:
    """The tiles of `padded` arrays."""
    n_tiles, words = -(-len(v) // TILE), -(-n_columns // 2)
    if n_columns >= WIDE:
        words += -words % SINGLE_LANES
    half, size = 0 if u is v else words, n_tiles * TILE
    n_cells = most_blocks(len(v), n_columns) if is_sketched(len(v), n_columns) else n_tiles
    bounds = block_bounds(size, n_cells)
    centres, extents = aligned_zeros((n_cells, 2, v.shape[1]), np.float64), np.zeros((n_cells, 3))
    workers.split(_centre_cells, n_cells, 4 * u.size, u, v, bounds, centres, extents)
    u_radius, v_radius = np.sort(extents[:, :2], axis=0)[n_cells // 2].tolist()
    ratio = min(max(v_radius / (u_radius or 1), 1 / _MOST_IMBALANCE), _MOST_IMBALANCE)
    # An element is off by half a step at most, and a vector enters two products of a score.
    error = math.sqrt(2 * (half + words)) / 2 / _LENGTH
    steps, margins, own, reach = aligned_zeros((4, size), np.float32)
    own[len(v) :] = NEVER
    rows = workers.arena.empty((size, half + words), np.int32)
    rows[len(v) :] = rows[:, v.shape[1] // 2 : half] = rows[:, half + v.shape[1] // 2 :] = 0
    tiles = Tiles(
        bounds,
        rows,
        *(steps, margins, own, reach, centres, extents, half),
        balance=math.sqrt(ratio if half else 0.5),
        rounding=2 * error * (1 + error) + _SINGLE_ROUNDING,
    )
    workers.split(_pack_cells, n_cells, 8 * u.size, tiles, u, v, z)
    return tiles


@inlined
def offset_products(
    u: Floats, v: Floats, u_at: int, v_at: int, centres: Floats, cell: int
) -> tuple[float, float, float]:
    """``a @ a``, ``a @ b`` and ``b @ b``, for the offsets of two vectors from a cell's centres."""
    width = centres.shape[2]
    aa = ab = bb = splat(0.0)
    for k in range(0, width, DOUBLE_LANES):
        a = load_doubles(u, u_at + k) - load(centres, 2 * cell * width + k)
        b = load_doubles(v, v_at + k) - load(centres, (2 * cell + 1) * width + k)
        aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
    return total(aa), total(ab), total(bb)


@inlined
def quantise(
    tiles: Tiles,
    u: Floats,
    v: Floats,
    u_at: int,
    v_at: int,
    cell: int,
    aa: float,
    bb: float,
    row: Integers,
    at: int,
) -> tuple[float, float]:
    """Write the offsets of two vectors as a row. Return its step and its margin."""
    centres, half, balance, width = tiles.centres, tiles.half, tiles.balance, tiles.centres.shape[2]
    squared = (half > 0) * aa * balance**2 + bb / balance**2
    step = max(np.sqrt(squared) / _LENGTH, 1e-150)
    _round(u, u_at, centres, 2 * cell * width, balance / step, row, at, min(half, width // 2))
    words = min(tiles.rows.shape[1] - half, width // 2)
    _round(v, v_at, centres, (2 * cell + 1) * width, 1 / (balance * step), row, at + half, words)
    return step, tiles.rounding * squared + _UNDERFLOW


@inlined
def _round(
    values: Floats,
    start: int,
    centres: Floats,
    centre: int,
    factor: float,
    row: Integers,
    at: int,
    words: int,
) -> None:
    for k in range(words):
        low = np.rint((peek(values, start + 2 * k) - peek(centres, centre + 2 * k)) * factor)
        high = np.rint(
            (peek(values, start + 2 * k + 1) - peek(centres, centre + 2 * k + 1)) * factor
        )
        store(row, at + k, np.int32(high) << 16 | np.int32(low) & 0xFFFF)


@bare_kernel
def _centre_cells(
    first: int, last: int, u: Floats, v: Floats, bounds: Integers, centres: Floats, extents: Floats
) -> None:
    width = v.shape[1]
    for cell in range(first, last):
        start, stop = peek(bounds, cell), min(peek(bounds, cell + 1), len(v))
        share = splat(1.0 / (stop - start))
        for i in range(start, stop):
            for k in range(0, width, DOUBLE_LANES):
                at = 2 * cell * width + k
                store(centres, at, load(centres, at) + share * load_doubles(u, i * width + k))
                store(
                    centres,
                    at + width,
                    load(centres, at + width) + share * load_doubles(v, i * width + k),
                )
        most_u = most_v = 0.0
        for i in range(start, stop):
            aa, _, bb = offset_products(u, v, i * width, i * width, centres, cell)
            most_u, most_v = max(most_u, aa), max(most_v, bb)
        extents[cell, U_RADIUS], extents[cell, V_RADIUS] = np.sqrt(most_u), np.sqrt(most_v)


@bare_kernel
def _pack_cells(first: int, last: int, tiles: Tiles, u: Floats, v: Floats, z: Floats) -> None:
    width, depth = v.shape[1], tiles.rows.shape[1]
    for cell in range(first, last):
        least = np.inf
        for i in range(peek(tiles.bounds, cell), min(peek(tiles.bounds, cell + 1), len(z))):
            at = i * width
            aa, ab, bb = offset_products(u, v, at, at, tiles.centres, cell)
            step, margin = quantise(tiles, u, v, at, at, cell, aa, bb, tiles.rows, i * depth)
            margin += _SINGLE_ROUNDING * abs(z[i])
            tiles.steps[i], tiles.margins[i], tiles.reach[i] = step, margin, np.sqrt(aa)
            tiles.own[i], least = ab - z[i] - margin, min(least, ab - z[i] - margin)
        tiles.extents[cell, LEAST_OWN] = least
