"""The scan: each point's lowest-scoring partners, over one triangle of all pairs.

Scores are float32 matrix products, tested while they are still in registers. A pair is passed over
only if its score clears the threshold by more than the worst rounding error, and a score that
rounding could distort is recomputed in float64. The result does not depend on the thread count.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Singles
from graphfit.core.jit import bare_kernel, inlined
from graphfit.core.pairs.layout import TILE, block_bounds, difference_product
from graphfit.core.pairs.tiles import CEILING, ROWS, Tiles, empty_tiles, pack
from graphfit.core.simd import (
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
from graphfit.core.workers import Workers

_SINGLE_ROUNDING = 2.0**-24
_UNDERFLOW = 1e-33
_LEAST_THREADED_WORK = 5e6
_MOST_TASK_WORK = 5e8
# Regions of a task's scratch array.
_FIRST_TERMS, _SECOND_TERMS, _SCORES, _SHIFT = 0, TILE, 2 * TILE, 3 * TILE


class Lowest(NamedTuple):
    """Each point's partners by rising score. Spare places hold -1 and the point's cutoff."""

    partners: Integers  # (n_points, count)
    scores: Floats  # (n_points, count)


class Excluded(NamedTuple):
    """Pairs to pass over: the sorted partners above ``i`` are ``ends[starts[i]:starts[i + 1]]``."""

    starts: Integers
    ends: Integers


class PairScanner:
    """Scans `padded` points `v` of magnitude about 1 or less, in `spatial_order`."""

    def __init__(self, v: Floats, n_columns: int, workers: Workers) -> None:
        self._v, self._n_columns, self._workers = v, n_columns, workers
        self._tiles = empty_tiles(0, 0, 0)

    def lowest(
        self,
        u: Floats,
        z: Floats,
        count: int,
        cutoffs: Floats,
        accuracy: float,
        excluded: Excluded | None = None,
    ) -> tuple[Lowest, bool]:
        """Find the `count` lowest ``(u_i - u_j) @ (v_i - v_j) - z_i - z_j`` below each cutoff.

        The relative error of a score is at most `accuracy`, so its sign is right. The second result
        is False if time ran out, in which case only pairs of near rows were scored.
        """
        v, workers = self._v, self._workers
        n_points = len(v)
        depth = self._n_columns * (1 if u is v else 2)
        if self._tiles.rows.shape[1] != depth:
            self._tiles = empty_tiles(n_points, v.shape[1], depth)
        pack(self._tiles, u, v, z, workers)
        found = Lowest(
            np.full((n_points, count), -1, np.int32), np.repeat(cutoffs[:, None], count, 1)
        )
        thresholds = aligned_zeros(self._tiles.own.shape, np.float32)
        thresholds[:n_points] = np.minimum(cutoffs, CEILING)
        thresholds[n_points:] = -CEILING
        excluded = excluded or Excluded(np.zeros(n_points + 1, np.int64), np.empty(0, np.int32))

        def scan_blocks(rows: tuple[int, int], columns: tuple[int, int]) -> None:
            scratch = aligned_zeros((_SHIFT + depth,), np.float32)
            _scan_tiles(
                rows,
                columns,
                self._tiles,
                u,
                v,
                z,
                u is v,
                accuracy,
                excluded,
                found,
                thresholds,
                scratch,
            )

        # The blocks of a round share no point, and near blocks come first to tighten thresholds.
        blocks = _blocks(n_points, depth, workers.count)
        for distance in range(len(blocks)):
            if distance and workers.out_of_time:
                return found, False
            pairs = [(a, a ^ distance) for a in range(len(blocks)) if a <= a ^ distance]
            workers.run(scan_blocks, [(blocks[a], blocks[b]) for a, b in pairs])
        return found, True


def _blocks(n_points: int, depth: int, n_threads: int) -> list[tuple[int, int]]:
    """A power of two of tile ranges: enough for the threads, and each quick to scan."""
    work = n_points**2 * (depth + 8)
    wanted = max(np.sqrt(work / _MOST_TASK_WORK), min(2 * n_threads, work / _LEAST_THREADED_WORK))
    n_blocks = 1 << int(np.ceil(np.log2(max(wanted, 1))))
    n_blocks = min(n_blocks, 1 << (max(1, n_points // (4 * TILE)).bit_length() - 1))
    bounds = (-(-block_bounds(n_points, n_blocks) // TILE)).tolist()
    return list(pairwise(bounds))


@inlined
def _shift_between(
    tiles: Tiles, first: int, second: int, same: bool, scratch: Singles
) -> tuple[float, float]:
    """Store the step between two tiles' centres. Return its score, and the rounding margin."""
    centres, extents, depth = tiles.centres, tiles.extents, tiles.rows.shape[1]
    used = depth if same else depth // 2
    uu = uv = vv = 0.0
    for k in range(used):
        a = centres[first, 0, k] - centres[second, 0, k]
        b = centres[first, 1, k] - centres[second, 1, k]
        uu, uv, vv = uu + a * a, uv + a * b, vv + b * b
        store(scratch, _SHIFT + k, 2 * a if same else a)
        if not same:
            store(scratch, _SHIFT + used + k, b)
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
    thresholds: Singles,
    scratch: Singles,
    region: int,
) -> tuple[float, float]:
    """Store the part of the score that depends on one point only.

    Return its least value once the cross term with a tile of this `radius` is allowed for, and
    the tile's highest threshold.
    """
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
    deepest = highest = splat(np.float32(-CEILING))
    for lane in range(0, TILE, SINGLE_LANES):
        terms = load(scratch, region + lane) * splat(np.float32(sign)) + load(
            tiles.own, start + lane
        )
        terms = terms + splat(np.float32(constant))
        store(scratch, region + lane, terms)
        deepest = maximum(
            deepest, load(tiles.reach, start + lane) * splat(np.float32(radius)) - terms
        )
        highest = maximum(highest, load(thresholds, start + lane))
    return -largest(deepest), largest(highest)


@inlined
def _score_group(tiles: Tiles, row: int, column: int, thresholds: Singles, scratch: Singles) -> int:
    """Score 4 rows against one vector of columns. Return a bit for each pair that may count."""
    rows, columns, depth = tiles.rows, tiles.columns, tiles.rows.shape[1]
    row_terms = _FIRST_TERMS + (row & (TILE - 1))
    column_terms = load(scratch, _SECOND_TERMS + (column & (TILE - 1)))
    a = column_terms + splat(peek(scratch, row_terms))
    b = column_terms + splat(peek(scratch, row_terms + 1))
    c = column_terms + splat(peek(scratch, row_terms + 2))
    d = column_terms + splat(peek(scratch, row_terms + 3))
    for k in range(depth):
        lanes, at = load(columns, column * depth + k * SINGLE_LANES), row * depth + k * ROWS
        a = a - lanes * splat(peek(rows, at))
        b = b - lanes * splat(peek(rows, at + 1))
        c = c - lanes * splat(peek(rows, at + 2))
        d = d - lanes * splat(peek(rows, at + 3))
    limits = load(thresholds, column)
    limit_a = maximum(limits, splat(peek(thresholds, row)))
    limit_b = maximum(limits, splat(peek(thresholds, row + 1)))
    limit_c = maximum(limits, splat(peek(thresholds, row + 2)))
    limit_d = maximum(limits, splat(peek(thresholds, row + 3)))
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
def _is_excluded(excluded: Excluded, i: int, j: int) -> bool:
    place = peek(excluded.starts, i)
    size = peek(excluded.starts, i + 1) - place
    while size > 1:
        half = size >> 1
        place += half * (peek(excluded.ends, place + half) <= j)
        size -= half
    return size == 1 and peek(excluded.ends, place) == j


@inlined
def _offer(found: Lowest, thresholds: Singles, i: int, j: int, score: float) -> None:
    """Insert partner `j` into the list of `i`. Equal scores go by index, whatever came first."""
    partners, scores = found
    start = i * scores.shape[1]
    place = last = start + scores.shape[1]
    while place > start:
        other = peek(scores, place - 1)
        if score > other or (score == other and j > peek(partners, place - 1)):
            break
        if place < last:
            store(scores, place, other)
            store(partners, place, peek(partners, place - 1))
        place -= 1
    if place < last:
        store(scores, place, score)
        store(partners, place, j)
        store(thresholds, i, min(peek(scores, last - 1), CEILING))


@bare_kernel
def _scan_tiles(
    row_tiles: tuple[int, int],
    column_tiles: tuple[int, int],
    tiles: Tiles,
    u: Floats,
    v: Floats,
    z: Floats,
    same: bool,
    accuracy: float,
    excluded: Excluded,
    found: Lowest,
    thresholds: Singles,
    scratch: Singles,
) -> None:
    for second in range(column_tiles[0], column_tiles[1]):
        for first in range(min(row_tiles[1] - 1, second), row_tiles[0] - 1, -1):
            between, margin = _shift_between(tiles, first, second, same, scratch)
            least_first, highest_first = _point_terms(
                tiles,
                first,
                1.0,
                between - margin,
                tiles.extents[second, 1],
                thresholds,
                scratch,
                _FIRST_TERMS,
            )
            least_second, highest_second = _point_terms(
                tiles,
                second,
                -1.0,
                0.0,
                tiles.extents[first, 1],
                thresholds,
                scratch,
                _SECOND_TERMS,
            )
            if least_first + least_second > max(highest_first, highest_second):
                continue
            for row in range(first * TILE, first * TILE + TILE, ROWS):
                start = max(second * TILE, row & -SINGLE_LANES)
                for column in range(start, second * TILE + TILE, SINGLE_LANES):
                    hits = _score_group(tiles, row, column, thresholds, scratch)
                    while hits:
                        lane = lowest_bit(hits)
                        hits &= hits - 1
                        i, j = row + lane // SINGLE_LANES, column + lane % SINGLE_LANES
                        if i >= j or j >= len(z) or _is_excluded(excluded, i, j):
                            continue
                        score = peek(scratch, _SCORES + lane) + margin
                        if margin > accuracy * abs(score):
                            score = difference_product(u, v, i, j) - peek(z, i) - peek(z, j)
                        _offer(found, thresholds, i, j, score)
                        _offer(found, thresholds, j, i, score)
