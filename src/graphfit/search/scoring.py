"""The scan's kernel: scoring the pairs between two ranges of tiles.

With ``a`` and ``b`` the offsets of two points from their tiles' centres, a score is a constant,
a term in ``a``, a term in ``b``, and a cross term. The first three are cheap, and the lengths of
the offsets bound the last. So most rows are ruled out against a whole span of columns, and only
the rest are multiplied, first as sketches. A pair is passed over only if it clears its threshold by
more than the worst rounding, and a score that rounding could distort is recomputed in float64.
"""

from typing import Any, NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Singles
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.short_integers import add_pair_products
from graphfit.kernels.simd import (
    SINGLE_LANES,
    SPAN,
    across,
    aligned_zeros,
    as_singles,
    count_bits,
    lanes_at_most,
    largest,
    least_of_strips,
    load,
    load_span,
    lowest_bit,
    maximum,
    peek,
    splat,
    store,
    total,
)
from graphfit.search.layout import TILE, difference_product
from graphfit.search.lists import Excluded, Lists, is_excluded, offer
from graphfit.search.sampling import Filter, is_wanted
from graphfit.search.sketches import Sketches
from graphfit.search.tiles import (
    CEILING,
    LEAST_OWN,
    U_RADIUS,
    V_RADIUS,
    Tiles,
    offset_products,
    quantise,
)

# Regions of a task's scratch array. A point's depth is how far below 0 it can take a score.
_TERMS, _DEPTHS = 0, TILE
_ROWS, _COLUMNS, _LIMITS, _SCORES, _SCRATCH = 0, 2 * TILE, 4 * TILE, 5 * TILE, 9 * TILE
_BAND = 3  # tiles of columns that share each tile of rows while it is in the cache
_GROUP = 4  # rows that are multiplied together
_MOST_LONE_PAIRS = SPAN // 2


class Query(NamedTuple):
    """Pairs score ``(u_i - u_j) @ (v_i - v_j) - z_i - z_j``, for `padded` `u` and `v`."""

    u: Floats
    v: Floats
    z: Floats
    accuracy: float  # the largest relative error of a score; below 1, so that its sign is right
    excluded: Excluded
    leeway: float = 0.0  # a score may also be off by this share of ``z_i + z_j``

    @property
    def same(self) -> bool:
        """Whether `u` is `v`, which halves the work."""
        return self.u is self.v


def score_tiles(
    rows: tuple[int, int],
    columns: tuple[int, int],
    tiles: Tiles,
    sketches: Sketches,
    wanted: Filter,
    query: Query,
    found: Lists,
    thresholds: Singles,
) -> None:
    """Offer to `found` the pairs of these tiles that reach either point's threshold."""
    scratch, shift = aligned_zeros((_SCRATCH,), np.float32), np.zeros_like(tiles.rows[0])
    room = scratch, shift, np.empty(_GROUP, np.int64)
    _score_tiles(rows, columns, tiles, sketches, wanted, query, found, thresholds, *room)


@bare_kernel
def _score_tiles(
    row_tiles: tuple[int, int],
    column_tiles: tuple[int, int],
    tiles: Tiles,
    sketches: Sketches,
    wanted: Filter,
    query: Query,
    found: Lists,
    thresholds: Singles,
    scratch: Singles,
    shift: Integers,
    hits: Integers,
) -> None:
    centres, extents, width = tiles.centres, tiles.extents, tiles.centres.shape[2]
    for band in range(column_tiles[0], column_tiles[1], _BAND):
        n_firsts = min(row_tiles[1], band + _BAND) - row_tiles[0]
        for turn in range(n_firsts * _BAND):
            first, second = row_tiles[0] + n_firsts - 1 - turn // _BAND, band + turn % _BAND
            if not first <= second < column_tiles[1]:
                continue
            u_at, v_at = 2 * first * width, (2 * first + 1) * width
            uu, uv, vv = offset_products(centres, centres, u_at, v_at, centres, second)
            if not is_wanted(wanted, extents, first, second, uv, vv):
                continue
            if _are_clear(tiles, first, second, uu, uv, vv, thresholds):
                continue
            step, margin = quantise(tiles, centres, centres, u_at, v_at, second, uu, vv, shift, 0)
            _point_terms(tiles, first, second, shift, step, uv - margin, scratch)
            for column in range(second * TILE, second * TILE + TILE, SPAN):
                corner = first * TILE, column
                _score_span(
                    tiles, sketches, corner, margin, query, found, thresholds, scratch, hits
                )


@inlined
def _score_span(
    tiles: Tiles,
    sketches: Sketches,
    corner: tuple[int, int],
    margin: float,
    query: Query,
    found: Lists,
    thresholds: Singles,
    scratch: Singles,
    hits: Integers,
) -> None:
    """Score a tile of rows against a span of columns, and record the pairs that count."""
    start, column = corner
    waiting = _open_rows(start, column, thresholds, scratch)
    if column + SPAN < start + TILE:
        waiting &= (1 << (column + SPAN - start)) - 1
    while waiting:
        # If fewer rows are left than a group holds, it is filled up and masked.
        group, valid = 0, 0
        for place in range(_GROUP):
            group |= (lowest_bit(waiting) & (TILE - 1)) << 8 * place
            valid, waiting = valid | (waiting != 0) << place, waiting & (waiting - 1)
        operands, n_hits = sketches, 0
        while True:
            n_hits = _score_group(tiles, operands, start, group, column, thresholds, scratch, hits)
            if not operands.whole.size or n_hits <= _MOST_LONE_PAIRS:
                break
            # Where the sketches leave many pairs open, the whole group is quicker.
            operands = Sketches(tiles.rows, tiles.columns, sketches.whole[:0])
        struck = valid & _places_with_hits(hits) if n_hits else 0
        while struck:
            place = lowest_bit(struck)
            lanes = peek(hits, place)
            lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
            store(hits, place, lanes)
            struck ^= (lanes == 0) << place
            i, j = start + _member(group, place), column + lane
            score = peek(scratch, _SCORES + place * SPAN + lane)
            if operands.whole.size:
                score = _score_pair(tiles, i, j, scratch)
                if score > max(peek(thresholds, i), peek(thresholds, j)):
                    continue
            error = margin + peek(tiles.margins, i) + peek(tiles.margins, j)
            _record(query, found, thresholds, i, j, score + error, error)


@inlined
def _places_with_hits(hits: Integers) -> int:
    """A bit for each of a group's rows that has any."""
    bits = 0
    for place in range(_GROUP):
        bits |= (peek(hits, place) != 0) << place
    return bits


@inlined
def _member(group: int, place: int) -> int:
    """A group has a byte for each of its rows. Indexing a tuple would cost a branch."""
    return group >> 8 * place & 0xFF


@inlined
def _are_clear(
    tiles: Tiles, first: int, second: int, uu: float, uv: float, vv: float, thresholds: Singles
) -> bool:
    """Whether two tiles are so far apart that no pair between them can reach a threshold."""
    extents = tiles.extents
    u_one, u_other = extents[first, U_RADIUS], extents[second, U_RADIUS]
    v_one, v_other = extents[first, V_RADIUS], extents[second, V_RADIUS]
    swing = np.sqrt(uu) * (v_one + v_other) + np.sqrt(vv) * (u_one + u_other)
    swing += u_one * v_other + u_other * v_one
    least = (
        uv - swing * (1 + tiles.rounding) + extents[first, LEAST_OWN] + extents[second, LEAST_OWN]
    )
    highest = splat(np.float32(-CEILING))
    for lane in range(0, TILE, SINGLE_LANES):
        ends = load(thresholds, first * TILE + lane), load(thresholds, second * TILE + lane)
        highest = maximum(highest, maximum(ends[0], ends[1]))
    return least - tiles.rounding * abs(uv) > largest(highest)


@inlined
def _point_terms(
    tiles: Tiles,
    first: int,
    second: int,
    shift: Integers,
    step: float,
    constant: float,
    scratch: Singles,
) -> None:
    """Store each point's own part of a score, and its depth against the other tile."""
    columns, depth, extents = tiles.columns, tiles.columns.shape[1], tiles.extents
    for lane in range(0, TILE, SPAN):
        one, other = first * TILE + lane, second * TILE + lane
        a = b = across(np.int32(0))
        k = 0
        while k < depth:
            a = add_pair_products(a, load_span(columns, one * depth + k * SPAN), peek(shift, k))
            b = add_pair_products(b, load_span(columns, other * depth + k * SPAN), peek(shift, k))
            k += 1
        radii = extents[first, V_RADIUS], extents[second, V_RADIUS]
        _store_terms(tiles, one, a, step, constant, radii[1], scratch, _ROWS + lane)
        _store_terms(tiles, other, b, -step, 0.0, radii[0], scratch, _COLUMNS + lane)


@inlined
def _store_terms(
    tiles: Tiles,
    start: int,
    products: Any,
    step: float,
    constant: float,
    radius: float,
    scratch: Singles,
    at: int,
) -> None:
    terms = as_singles(products) * load_span(tiles.steps, start) * across(np.float32(step))
    terms = terms + load_span(tiles.own, start) + across(np.float32(constant))
    depths = load_span(tiles.reach, start) * across(np.float32(radius)) - terms
    store(scratch, at + _TERMS, terms)
    store(scratch, at + _DEPTHS, depths)


@inlined
def _open_rows(start: int, column: int, thresholds: Singles, scratch: Singles) -> int:
    """A bit for each row of the tile at `start` that the bounds leave open for these columns.

    It also stores each row's limit: the most that the rest of a score can be, and still count.
    """
    depths, limits = (
        load_span(scratch, _COLUMNS + _DEPTHS + (column & (TILE - 1))),
        load_span(thresholds, column),
    )
    deepest, deepest_wanted = splat(largest(depths)), splat(largest(depths + limits))
    highest, bits = splat(largest(limits)), 0
    for lane in range(0, TILE, SINGLE_LANES):
        own = load(thresholds, start + lane)
        room = maximum(deepest_wanted, deepest + own) + load(scratch, _ROWS + _DEPTHS + lane)
        bits |= lanes_at_most(splat(np.float32(0)), room) << lane
        store(scratch, _LIMITS + lane, maximum(highest, own) - load(scratch, _ROWS + _TERMS + lane))
    return bits


@inlined
def _score_group(
    tiles: Tiles,
    sketches: Sketches,
    start: int,
    group: int,
    column: int,
    thresholds: Singles,
    scratch: Singles,
    hits: Integers,
) -> int:
    """Score a group against a span of columns. Return how many pairs may count.

    If any do, `hits` has a bit for each of them, and their scores are in the scratch array.
    """
    rows, columns, depth = sketches.rows, sketches.columns, sketches.rows.shape[1]
    first, second = _member(group, 0), _member(group, 1)
    third, fourth = _member(group, 2), _member(group, 3)
    a = b = c = d = across(np.int32(0))
    k = 0
    while True:
        words = load_span(columns, column * depth + k * SPAN)
        a = add_pair_products(a, words, peek(rows, (start + first) * depth + k))
        b = add_pair_products(b, words, peek(rows, (start + second) * depth + k))
        c = add_pair_products(c, words, peek(rows, (start + third) * depth + k))
        d = add_pair_products(d, words, peek(rows, (start + fourth) * depth + k))
        k += 1
        if k >= depth:
            break
    steps = load_span(tiles.steps, column)
    terms = load_span(scratch, _COLUMNS + (column & (TILE - 1)))
    one = terms - as_singles(a) * steps * across(peek(tiles.steps, start + first))
    two = terms - as_singles(b) * steps * across(peek(tiles.steps, start + second))
    three = terms - as_singles(c) * steps * across(peek(tiles.steps, start + third))
    four = terms - as_singles(d) * steps * across(peek(tiles.steps, start + fourth))
    room = maximum(
        maximum(
            splat(peek(scratch, _LIMITS + first)) - least_of_strips(one),
            splat(peek(scratch, _LIMITS + second)) - least_of_strips(two),
        ),
        maximum(
            splat(peek(scratch, _LIMITS + third)) - least_of_strips(three),
            splat(peek(scratch, _LIMITS + fourth)) - least_of_strips(four),
        ),
    )
    if not lanes_at_most(splat(np.float32(0)), room):
        return 0
    return (
        _mark_hits(one, 0, start + first, column, thresholds, scratch, hits)
        + _mark_hits(two, 1, start + second, column, thresholds, scratch, hits)
        + _mark_hits(three, 2, start + third, column, thresholds, scratch, hits)
        + _mark_hits(four, 3, start + fourth, column, thresholds, scratch, hits)
    )


@inlined
def _mark_hits(
    rest: Any,
    place: int,
    row: int,
    column: int,
    thresholds: Singles,
    scratch: Singles,
    hits: Integers,
) -> int:
    scores = rest + across(peek(scratch, _ROWS + (row & (TILE - 1))))
    limits = maximum(load_span(thresholds, column), across(peek(thresholds, row)))
    bits = lanes_at_most(scores, limits)
    store(scratch, _SCORES + place * SPAN, scores)
    store(hits, place, bits)
    return count_bits(bits)


@inlined
def _score_pair(tiles: Tiles, i: int, j: int, scratch: Singles) -> np.float32:
    """The score that `_score_group` would give a pair from its whole rows."""
    rows, depth, half = tiles.rows, tiles.rows.shape[1], tiles.half
    product = _row_product(rows, i * depth, j * depth + half, depth - half)
    product += _row_product(rows, i * depth + half, j * depth, half)
    cross = np.float32(product) * peek(tiles.steps, j) * peek(tiles.steps, i)
    return (
        peek(scratch, _COLUMNS + (j & (TILE - 1))) - cross + peek(scratch, _ROWS + (i & (TILE - 1)))
    )


@inlined
def _row_product(rows: Integers, one: int, other: int, words: int) -> int:
    """The product of two runs of words. They are whole vectors wherever there are sketches."""
    a = b = splat(np.int32(0))
    stop = one + words
    while one + SINGLE_LANES < stop:
        a = add_pair_products(a, load(rows, one), load(rows, other))
        b = add_pair_products(b, load(rows, one + SINGLE_LANES), load(rows, other + SINGLE_LANES))
        one, other = one + 2 * SINGLE_LANES, other + 2 * SINGLE_LANES
    if one < stop:
        a = add_pair_products(a, load(rows, one), load(rows, other))
    return total(a + b)


@inlined
def _record(
    query: Query, found: Lists, thresholds: Singles, i: int, j: int, score: float, margin: float
) -> None:
    u, v, z = query.u, query.v, query.z
    if i >= j or j >= len(z) or is_excluded(query.excluded, i, j):
        return
    if margin > query.accuracy * abs(score) + query.leeway * (peek(z, i) + peek(z, j)):
        score = difference_product(u, v, i, j) - peek(z, i) - peek(z, j)
    store(thresholds, i, min(offer(found, i, j, score), CEILING))
    store(thresholds, j, min(offer(found, j, i, score), CEILING))
