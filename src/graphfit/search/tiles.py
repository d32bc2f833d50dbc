"""Packing points into tiles of 16-bit integers for the scan.

The scan's score is ``(u_i - u_j) @ (v_i - v_j) - z_i - z_j``. Integers multiply twice as fast as
float32. Each point is stored relative to its tile's centre, with a step size of its own, so its
rounding follows its distance from that centre and not from the origin.
"""

import math
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Singles
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    DOUBLE_LANES,
    SINGLE_LANES,
    SPAN,
    aligned_zeros,
    load,
    peek,
    splat,
    store,
    total,
)
from graphfit.kernels.workers import Workers
from graphfit.search.layout import TILE

# The score of the padding at the end of the last tile: above any threshold, and finite in sums.
NEVER = 1e36
CEILING = 1e34
# The length of a vector in steps. Its elements then fit in 16 bits, and its products in 32.
_LENGTH = 32_000
_SINGLE_ROUNDING = 2.0**-20  # of the few float32 operations that finish a score
_UNDERFLOW = 1e-33
_MOST_IMBALANCE = 1e8
WIDE = 64  # from so many columns, rows are whole vectors, and may get sketches
U_RADIUS, V_RADIUS, LEAST_OWN = range(3)


class Tiles(NamedTuple):
    """Each point's offsets ``a`` and ``b`` from the centres of its tile's `u` and `v`.

    ``steps[i] * steps[j] * (rows[i] @ columns[j])`` is ``a_i @ b_j + b_i @ a_j``, to within
    ``(margins[i] + margins[j]) / 2``. Each int32 holds two int16, and where `u` is `v` one half of
    every vector is left out.
    """

    rows: Integers  # (n, depth) holding [a * balance, b / balance]
    columns: Integers  # (n / SPAN, depth, SPAN) holding [b / balance, a * balance]
    steps: Singles
    margins: Singles
    own: Singles  # a @ b - z, less the margin
    reach: Singles  # the length of a
    centres: Floats  # (n_tiles, 2, width): the centres of u and of v
    extents: Floats  # (n_tiles, 3): U_RADIUS, V_RADIUS and LEAST_OWN
    half: int  # the part of the depth that holds `a`; 0 where u is v
    balance: float  # makes `a` and `b` about equally long, so that they can share a step
    rounding: float  # a point's margin over its squared length
    is_wide: bool


def pack(u: Floats, v: Floats, z: Floats, n_columns: int, workers: Workers) -> Tiles:
    """The tiles of `padded` arrays."""
    n_tiles, words = -(-len(v) // TILE), -(-n_columns // 2)
    if n_columns >= WIDE:
        words += -words % SINGLE_LANES
    half, size = 0 if u is v else words, n_tiles * TILE
    centres, extents = aligned_zeros((n_tiles, 2, v.shape[1]), np.float64), np.zeros((n_tiles, 3))
    workers.split(_centre_tiles, n_tiles, 4 * u.size, u, v, centres, extents)
    u_radius, v_radius = np.sort(extents[:, :2], axis=0)[n_tiles // 2].tolist()
    ratio = min(max(v_radius / (u_radius or 1), 1 / _MOST_IMBALANCE), _MOST_IMBALANCE)
    # An element is off by half a step at most, and a vector enters two products of a score.
    error = math.sqrt(2 * (half + words)) / 2 / _LENGTH
    steps, margins, own, reach = aligned_zeros((4, size), np.float32)
    own[len(v) :] = NEVER
    tiles = Tiles(
        aligned_zeros((size, half + words), np.int32),
        aligned_zeros((size // SPAN, half + words, SPAN), np.int32),
        *(steps, margins, own, reach, centres, extents, half),
        balance=math.sqrt(ratio if half else 0.5),
        rounding=2 * error * (1 + error) + _SINGLE_ROUNDING,
        is_wide=n_columns >= WIDE,
    )
    workers.split(_pack_tiles, n_tiles, 8 * u.size, tiles, u, v, z)
    return tiles


@inlined
def offset_products(
    u: Floats, v: Floats, u_at: int, v_at: int, centres: Floats, tile: int
) -> tuple[float, float, float]:
    """``a @ a``, ``a @ b`` and ``b @ b``, for the offsets of two vectors from a tile's centres."""
    width = centres.shape[2]
    aa = ab = bb = splat(0.0)
    for k in range(0, width, DOUBLE_LANES):
        a = load(u, u_at + k) - load(centres, 2 * tile * width + k)
        b = load(v, v_at + k) - load(centres, (2 * tile + 1) * width + k)
        aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
    return total(aa), total(ab), total(bb)


@inlined
def quantise(
    tiles: Tiles,
    u: Floats,
    v: Floats,
    u_at: int,
    v_at: int,
    tile: int,
    aa: float,
    bb: float,
    row: Integers,
    at: int,
) -> tuple[float, float]:
    """Write the offsets of two vectors as a row. Return its step and its margin."""
    centres, half, balance, width = tiles.centres, tiles.half, tiles.balance, tiles.centres.shape[2]
    squared = (half > 0) * aa * balance**2 + bb / balance**2
    step = max(np.sqrt(squared) / _LENGTH, 1e-150)
    _round(u, u_at, centres, 2 * tile * width, balance / step, row, at, min(half, width // 2))
    words = min(tiles.rows.shape[1] - half, width // 2)
    _round(v, v_at, centres, (2 * tile + 1) * width, 1 / (balance * step), row, at + half, words)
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
def _centre_tiles(
    first: int, last: int, u: Floats, v: Floats, centres: Floats, extents: Floats
) -> None:
    width = v.shape[1]
    for tile in range(first, last):
        start, stop = tile * TILE, min(tile * TILE + TILE, len(v))
        share = splat(1.0 / (stop - start))
        for i in range(start, stop):
            for k in range(0, width, DOUBLE_LANES):
                at = 2 * tile * width + k
                store(centres, at, load(centres, at) + share * load(u, i * width + k))
                store(
                    centres, at + width, load(centres, at + width) + share * load(v, i * width + k)
                )
        most_u = most_v = 0.0
        for i in range(start, stop):
            aa, _, bb = offset_products(u, v, i * width, i * width, centres, tile)
            most_u, most_v = max(most_u, aa), max(most_v, bb)
        extents[tile, U_RADIUS], extents[tile, V_RADIUS] = np.sqrt(most_u), np.sqrt(most_v)


@bare_kernel
def _pack_tiles(first: int, last: int, tiles: Tiles, u: Floats, v: Floats, z: Floats) -> None:
    width, depth, half = v.shape[1], tiles.rows.shape[1], tiles.half
    for tile in range(first, last):
        least = np.inf
        for i in range(tile * TILE, min(tile * TILE + TILE, len(z))):
            at = i * width
            aa, ab, bb = offset_products(u, v, at, at, tiles.centres, tile)
            step, margin = quantise(tiles, u, v, at, at, tile, aa, bb, tiles.rows, i * depth)
            margin += _SINGLE_ROUNDING * abs(z[i])
            tiles.steps[i], tiles.margins[i], tiles.reach[i] = step, margin, np.sqrt(aa)
            tiles.own[i], least = ab - z[i] - margin, min(least, ab - z[i] - margin)
            corner = i // SPAN * SPAN * depth + i % SPAN
            for k in range(depth):
                swapped = k + half - depth * (k + half >= depth)
                store(tiles.columns, corner + k * SPAN, peek(tiles.rows, i * depth + swapped))
        tiles.extents[tile, LEAST_OWN] = least
