"""The scan's kernel: scoring the pairs between two ranges of tiles.

With ``a`` and ``b`` the offsets of two points from their tiles' centres, a score is a constant,
a term in ``a``, a term in ``b``, and a cross term. The first three are cheap, and the lengths of
the offsets bound the last. So most rows are ruled out against a whole vector of columns, and only
the rest are multiplied. A pair is passed over only if it clears its threshold by more than the
worst float32 rounding, and a score that rounding could distort is recomputed in float64.
"""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Singles
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    SINGLE_LANES,
    aligned_zeros,
    lanes_at_most,
    largest,
    load,
    lowest_bit,
    maximum,
    peek,
    splat,
    store,
)
from graphfit.search.layout import TILE, difference_product
from graphfit.search.lists import Excluded, Lowest, is_excluded, offer
from graphfit.search.sampling import Filter, is_wanted
from graphfit.search.tiles import CEILING, Tiles

_SINGLE_ROUNDING = 2.0**-24
_UNDERFLOW = 1e-33
# Regions of a task's scratch array. A point's depth is how far below 0 it can take a score.
_TERMS, _DEPTHS = 0, TILE
_ROWS, _COLUMNS, _SCORES, _SHIFT = 0, 2 * TILE, 4 * TILE, 5 * TILE


class Query(NamedTuple):
    """Pairs score ``(u_i - u_j) @ (v_i - v_j) - z_i - z_j``, for `padded` `u` and `v`."""

    u: Floats
    v: Floats
    z: Floats
    same: bool  # whether u is v, which halves the work
    accuracy: float  # the largest relative error of a score; below 1, so that its sign is right
    excluded: Excluded


def score_tiles(
    rows: tuple[int, int],
    columns: tuple[int, int],
    tiles: Tiles,
    wanted: Filter,
    query: Query,
    found: Lowest,
    thresholds: Singles,
) -> None:
    """Offer to `found` the pairs of these tiles that reach either point's threshold."""
    scratch = aligned_zeros((_SHIFT + tiles.rows.shape[1],), np.float32)
    _score_tiles(rows, columns, tiles, wanted, query, found, thresholds, scratch)


@bare_kernel
def _score_tiles(
    row_tiles: tuple[int, int],
    column_tiles: tuple[int, int],
    tiles: Tiles,
    wanted: Filter,
    query: Query,
    found: Lowest,
    thresholds: Singles,
    scratch: Singles,
) -> None:
    extents = tiles.extents
    for second in range(column_tiles[0], column_tiles[1]):
        for first in range(min(row_tiles[1] - 1, second), row_tiles[0] - 1, -1):
            if not is_wanted(wanted, tiles, first, second):
                continue
            between, margin = _shift_between(tiles, first, second, query.same, scratch)
            _point_terms(tiles, first, 1.0, between - margin, extents[second, 1], scratch, _ROWS)
            _point_terms(tiles, second, -1.0, 0.0, extents[first, 1], scratch, _COLUMNS)
            start = first * TILE
            for column in range(second * TILE, second * TILE + TILE, SINGLE_LANES):
                waiting = _open_rows(start, column, thresholds, scratch)
                if column + SINGLE_LANES < start + TILE:
                    waiting &= (1 << (column + SINGLE_LANES - start)) - 1
                while waiting:
                    # Four rows at once. If fewer are left the last repeats, and is masked out.
                    a = b = c = d = lowest_bit(waiting)
                    waiting, valid = waiting & (waiting - 1), 0xFFFF
                    if waiting:
                        b, waiting, valid = lowest_bit(waiting), waiting & (waiting - 1), 0xFFFFFFFF
                    if waiting:
                        c, waiting, valid = lowest_bit(waiting), waiting & (waiting - 1), 2**48 - 1
                    if waiting:
                        d, waiting, valid = lowest_bit(waiting), waiting & (waiting - 1), -1
                    group = (start + a, start + b, start + c, start + d)
                    hits = _score_group(tiles, group, column, thresholds, scratch) & valid
                    while hits:
                        lane = lowest_bit(hits)
                        hits &= hits - 1
                        i, j = group[lane // SINGLE_LANES], column + lane % SINGLE_LANES
                        score = peek(scratch, _SCORES + lane) + margin
                        _record(query, found, thresholds, i, j, score, margin)


@inlined
def _shift_between(
    tiles: Tiles, first: int, second: int, same: bool, scratch: Singles
) -> tuple[float, float]:
    """Store the step between two tiles' centres. Return its score, and the rounding margin."""
    centres, extents, depth = tiles.centres, tiles.extents, tiles.rows.shape[1]
    used, width = depth if same else depth // 2, centres.shape[2]
    uu = uv = vv = 0.0
    for k in range(used):
        one, other = 2 * first * width + k, 2 * second * width + k
        a = peek(centres, one) - peek(centres, other)
        b = peek(centres, one + width) - peek(centres, other + width)
        uu, uv, vv = uu + a * a, uv + a * b, vv + b * b
        store(scratch, _SHIFT + k, a)
        store(scratch, _SHIFT + depth - used + k, a + b if same else b)
    span_u = extents[first, 0] + extents[second, 0] + np.sqrt(uu)
    span_v = extents[first, 1] + extents[second, 1] + np.sqrt(vv)
    # No score is a sum of more than depth + 8 roundings, of terms this large in all.
    size = span_u * span_v + extents[first, 2] + extents[second, 2]
    return uv, 2 * (depth + 8) * _SINGLE_ROUNDING * size + _UNDERFLOW


@inlined
def _point_terms(
    tiles: Tiles,
    tile: int,
    sign: float,
    constant: float,
    radius: float,
    scratch: Singles,
    region: int,
) -> None:
    """Store each point's own part of a score, and its depth against a tile of this `radius`."""
    columns, depth, start = tiles.columns, tiles.columns.shape[1], tile * TILE
    stride = depth * SINGLE_LANES
    a = b = c = d = splat(np.float32(0))
    for k in range(depth):
        shift, at = splat(peek(scratch, _SHIFT + k)), start * depth + k * SINGLE_LANES
        a = a + shift * load(columns, at)
        b = b + shift * load(columns, at + stride)
        c = c + shift * load(columns, at + 2 * stride)
        d = d + shift * load(columns, at + 3 * stride)
    store(scratch, region, a)
    store(scratch, region + SINGLE_LANES, b)
    store(scratch, region + 2 * SINGLE_LANES, c)
    store(scratch, region + 3 * SINGLE_LANES, d)
    for lane in range(0, TILE, SINGLE_LANES):
        terms = load(scratch, region + lane) * splat(np.float32(sign))
        terms = terms + load(tiles.own, start + lane) + splat(np.float32(constant))
        depths = load(tiles.reach, start + lane) * splat(np.float32(radius)) - terms
        store(scratch, region + _TERMS + lane, terms)
        store(scratch, region + _DEPTHS + lane, depths)


@inlined
def _open_rows(start: int, column: int, thresholds: Singles, scratch: Singles) -> int:
    """A bit for each row of the tile at `start` that the bounds leave open for these columns."""
    depths = load(scratch, _COLUMNS + _DEPTHS + (column & (TILE - 1)))
    deepest = splat(largest(depths))
    deepest_wanted = splat(largest(depths + load(thresholds, column)))
    bits = 0
    for lane in range(0, TILE, SINGLE_LANES):
        room = maximum(deepest_wanted, deepest + load(thresholds, start + lane))
        room = room + load(scratch, _ROWS + _DEPTHS + lane)
        bits |= lanes_at_most(splat(np.float32(0)), room) << lane
    return bits


@inlined
def _score_group(
    tiles: Tiles,
    group: tuple[int, int, int, int],
    column: int,
    thresholds: Singles,
    scratch: Singles,
) -> int:
    """Score 4 rows against one vector of columns. Return a bit for each pair that may count."""
    rows, columns, depth = tiles.rows, tiles.columns, tiles.rows.shape[1]
    first, second, third, fourth = group
    column_terms = load(scratch, _COLUMNS + (column & (TILE - 1)))
    a = column_terms + splat(peek(scratch, _ROWS + (first & (TILE - 1))))
    b = column_terms + splat(peek(scratch, _ROWS + (second & (TILE - 1))))
    c = column_terms + splat(peek(scratch, _ROWS + (third & (TILE - 1))))
    d = column_terms + splat(peek(scratch, _ROWS + (fourth & (TILE - 1))))
    for k in range(depth):
        lanes = load(columns, column * depth + k * SINGLE_LANES)
        a = a - lanes * splat(peek(rows, first * depth + k))
        b = b - lanes * splat(peek(rows, second * depth + k))
        c = c - lanes * splat(peek(rows, third * depth + k))
        d = d - lanes * splat(peek(rows, fourth * depth + k))
    limits = load(thresholds, column)
    limit_a = maximum(limits, splat(peek(thresholds, first)))
    limit_b = maximum(limits, splat(peek(thresholds, second)))
    limit_c = maximum(limits, splat(peek(thresholds, third)))
    limit_d = maximum(limits, splat(peek(thresholds, fourth)))
    room = maximum(maximum(limit_a - a, limit_b - b), maximum(limit_c - c, limit_d - d))
    if not lanes_at_most(splat(np.float32(0)), room):
        return 0
    store(scratch, _SCORES, a)
    store(scratch, _SCORES + SINGLE_LANES, b)
    store(scratch, _SCORES + 2 * SINGLE_LANES, c)
    store(scratch, _SCORES + 3 * SINGLE_LANES, d)
    return (
        lanes_at_most(a, limit_a)
        | lanes_at_most(b, limit_b) << SINGLE_LANES
        | lanes_at_most(c, limit_c) << 2 * SINGLE_LANES
        | lanes_at_most(d, limit_d) << 3 * SINGLE_LANES
    )


@inlined
def _record(
    query: Query, found: Lowest, thresholds: Singles, i: int, j: int, score: float, margin: float
) -> None:
    u, v, z = query.u, query.v, query.z
    if i >= j or j >= len(z) or is_excluded(query.excluded, i, j):
        return
    if margin > query.accuracy * abs(score):
        score = difference_product(u, v, i, j) - peek(z, i) - peek(z, j)
    count = found.scores.shape[1]
    for point, partner in ((i, j), (j, i)):
        offer(found, point, partner, score)
        store(thresholds, point, min(peek(found.scores, (point + 1) * count - 1), CEILING))
