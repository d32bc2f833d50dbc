"""The scan's kernel: scoring the pairs between two ranges of cells.

With ``a`` and ``b`` the offsets of two points from their cells' centres, a score is a constant,
a term in ``a``, a term in ``b``, and a cross term. The first three are cheap, and the lengths of
the offsets bound the last. So most rows are ruled out against a whole span of columns, and only
the rest are multiplied, first as sketches. A pair is passed over only if it clears its threshold by
more than the worst rounding, and a score that rounding could distort is recomputed from the points.
"""

from typing import Any, NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Singles
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.short_integers import add_byte_products, add_pair_products
from graphfit.kernels.simd import (
    SINGLE_LANES,
    SPAN,
    across,
    aligned_zeros,
    as_singles,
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
from graphfit.search.sampling import Filter
from graphfit.search.sketches import Sketches
from graphfit.search.tiles import (
    CEILING,
    LEAST_OWN,
    MOST_CELL,
    U_RADIUS,
    V_RADIUS,
    Tiles,
    offset_products,
    quantise,
)

# Regions of a task's scratch array. A point's depth is how far below 0 it can take a score.
_TERMS, _DEPTHS = 0, MOST_CELL + 4 * TILE
_ROWS, _COLUMNS, _LIMITS = 0, 2 * _DEPTHS, 4 * _DEPTHS
_SCORES, _SCRATCH = _LIMITS + TILE, _LIMITS + 5 * TILE
_BAND = 3  # cells of columns that share each cell of rows while it is in the cache
_GROUP = 4  # rows that are multiplied together


class Query(NamedTuple):
    """Pairs score ``(u_i - u_j) @ (v_i - v_j) - z_i - z_j``, for `padded` `u` and `v`."""

    u: Floats
    v: Floats
    z: Floats
    accuracy: float  # the largest relative error of a score; below 1, so that its sign is right
    excluded: Excluded
    leeway: float = 0.0  # a score may also be off by this share of ``z_i + z_j``
    handicap: float = 1.0  # to enter a full list, a negative score must be this times its last

    @property
    def same(self) -> bool:
        """Whether `u` is `v`, which halves the work."""
        return self.u is self.v


class _Corner(NamedTuple):
    """The first of a tile of rows and of a span of columns, and where their terms are."""

    row: int
    column: int
    row_terms: int
    column_terms: int


def score_tiles(
    rows: tuple[int, int],
    columns: tuple[int, int],
    tiles: Tiles,
    sketches: Sketches,
    sampled: Filter | None,
    query: Query,
    found: Lists,
    thresholds: Singles,
) -> None:
    """Offer to `found` the pairs of these cells that reach either point's threshold."""
    scratch, shift = aligned_zeros((_SCRATCH,), np.float32), np.zeros_like(tiles.rows[0])
    room = scratch, shift, np.empty(SPAN, np.int32), np.empty(_GROUP, np.int64)
    wanted = sampled.wanted(rows, columns) if sampled else np.empty((0, 0), np.uint8)
    _score_tiles(rows, columns, tiles, sketches, wanted, query, found, thresholds, *room)


@bare_kernel
def _score_tiles(
    row_cells: tuple[int, int],
    column_cells: tuple[int, int],
    tiles: Tiles,
    sketches: Sketches,
    wanted: Integers,
    query: Query,
    found: Lists,
    thresholds: Singles,
    scratch: Singles,
    shift: Integers,
    products: Integers,
    hits: Integers,
) -> None:
    bounds, centres, extents = tiles.bounds, tiles.centres, tiles.extents
    width = centres.shape[2]
    for band in range(column_cells[0], column_cells[1], _BAND):
        first, second = min(row_cells[1], band + _BAND) - 1, band - 1
        while True:
            first, second = (first - 1, band) if second == band + _BAND - 1 else (first, second + 1)
            if first < row_cells[0]:
                break
            if not first <= second < column_cells[1]:
                continue
            at = (second - column_cells[0]) * wanted.shape[1] + first - row_cells[0]
            if len(wanted) and not peek(wanted, at):
                continue
            u_at, v_at = 2 * first * width, (2 * first + 1) * width
            uu, uv, vv = offset_products(centres, centres, u_at, v_at, centres, second)
            if _are_clear(tiles, first, second, uu, uv, vv, thresholds):
                continue
            step, margin = quantise(tiles, centres, centres, u_at, v_at, second, uu, vv, shift, 0)
            for side in range(2):
                cell, other = (second, first) if side else (first, second)
                constant, sign = (0.0, -1) if side else (uv - margin, 1)
                radius = peek(extents, 3 * other + V_RADIUS)
                for start in range(peek(bounds, cell), peek(bounds, cell + 1), SPAN):
                    shifted = _shift_products(tiles, sketches, start, shift, products)
                    at = side * _COLUMNS + start - peek(bounds, cell)
                    _store_terms(tiles, start, shifted, sign * step, constant, radius, scratch, at)
            for column in range(peek(bounds, second), peek(bounds, second + 1), SPAN):
                start = min(peek(bounds, first + 1) - TILE, column & -TILE)
                while start >= peek(bounds, first):
                    places = start - peek(bounds, first), column - peek(bounds, second)
                    corner = _Corner(start, column, _ROWS + places[0], _COLUMNS + places[1])
                    start -= TILE
                    _score_span(
                        tiles, sketches, corner, margin, query, found, thresholds, scratch, hits
                    )


@inlined
def _score_span(
    tiles: Tiles,
    sketches: Sketches,
    corner: _Corner,
    margin: float,
    query: Query,
    found: Lists,
    thresholds: Singles,
    scratch: Singles,
    hits: Integers,
) -> None:
    """Score a tile of rows against a span of columns, and record the pairs that count."""
    start, column = corner.row, corner.column
    waiting = _open_rows(corner, thresholds, scratch)
    if column + SPAN < start + TILE:
        waiting &= (1 << (column + SPAN - start)) - 1
    while waiting:
        # If fewer rows are left than a group holds, it is filled up and masked.
        group, valid = 0, 0
        for place in range(_GROUP):
            group |= (lowest_bit(waiting) & (TILE - 1)) << 8 * place
            valid, waiting = valid | (waiting != 0) << place, waiting & (waiting - 1)
        is_struck = _score_group(sketches, corner, group, thresholds, scratch, hits)
        struck = valid & _places_with_hits(hits) if is_struck else 0
        while struck:
            place = lowest_bit(struck)
            lanes = peek(hits, place)
            lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
            store(hits, place, lanes)
            struck ^= (lanes == 0) << place
            i, j = start + _member(group, place), column + lane
            if i >= j or j >= len(query.z) or is_excluded(query.excluded, i, j):
                continue
            score = peek(scratch, _SCORES + place * SPAN + lane)
            if sketches.is_short:
                score = _score_pair(tiles, corner, i, j, scratch)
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
    """Whether two cells are so far apart that no pair between them can reach a threshold."""
    extents = tiles.extents
    u_one, u_other = extents[first, U_RADIUS], extents[second, U_RADIUS]
    v_one, v_other = extents[first, V_RADIUS], extents[second, V_RADIUS]
    swing = np.sqrt(uu) * (v_one + v_other) + np.sqrt(vv) * (u_one + u_other)
    swing += u_one * v_other + u_other * v_one
    least = (
        uv - swing * (1 + tiles.rounding) + extents[first, LEAST_OWN] + extents[second, LEAST_OWN]
    )
    highest = splat(np.float32(-CEILING))
    for cell in (first, second):
        for start in range(peek(tiles.bounds, cell), peek(tiles.bounds, cell + 1), TILE):
            for lane in range(0, TILE, SINGLE_LANES):
                highest = maximum(highest, load(thresholds, start + lane))
    return least - tiles.rounding * abs(uv) > largest(highest)


@inlined
def _shift_products(
    tiles: Tiles, sketches: Sketches, start: int, shift: Integers, products: Integers
) -> Any:
    """The products of a span of whole rows with the row that leads from one cell to another."""
    depth = tiles.rows.shape[1]
    if sketches.is_short:
        for lane in range(SPAN):
            store(products, lane, _swapped_product(tiles, start + lane, shift, 0))
        return load_span(products, 0)
    # Two sums, so that neither waits for the other.
    even = odd = across(np.int32(0))
    k, at = depth & 1, start * depth
    if k:
        even = add_pair_products(even, load_span(sketches.columns, at), peek(shift, 0))
    while k < depth:
        even = add_pair_products(even, load_span(sketches.columns, at + k * SPAN), peek(shift, k))
        words = load_span(sketches.columns, at + (k + 1) * SPAN)
        odd, k = add_pair_products(odd, words, peek(shift, k + 1)), k + 2
    return even + odd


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
    """Store each point's own part of a score, and its depth against the other cell."""
    terms = as_singles(products) * load_span(tiles.steps, start) * across(np.float32(step))
    terms = terms + load_span(tiles.own, start) + across(np.float32(constant))
    depths = load_span(tiles.reach, start) * across(np.float32(radius)) - terms
    store(scratch, at + _TERMS, terms)
    store(scratch, at + _DEPTHS, depths)


@inlined
def _open_rows(corner: _Corner, thresholds: Singles, scratch: Singles) -> int:
    """A bit for each row of a tile that the bounds leave open for these columns.

    It also stores each row's limit: the most that the rest of a score can be, and still count.
    """
    start, column, rows, columns = corner
    depths, limits = (
        load_span(scratch, columns + _DEPTHS),
        load_span(thresholds, column),
    )
    deepest, deepest_wanted = splat(largest(depths)), splat(largest(depths + limits))
    highest, bits = splat(largest(limits)), 0
    for lane in range(0, TILE, SINGLE_LANES):
        own = load(thresholds, start + lane)
        room = maximum(deepest_wanted, deepest + own) + load(scratch, rows + _DEPTHS + lane)
        bits |= lanes_at_most(splat(np.float32(0)), room) << lane
        store(scratch, _LIMITS + lane, maximum(highest, own) - load(scratch, rows + _TERMS + lane))
    return bits


@inlined
def _score_group(
    sketches: Sketches,
    corner: _Corner,
    group: int,
    thresholds: Singles,
    scratch: Singles,
    hits: Integers,
) -> bool:
    """Score a group against a span of columns. Return whether any pair may count.

    If any do, `hits` has a bit for each of them, and their scores are in the scratch array.
    """
    start, column = corner.row, corner.column
    first, second = _member(group, 0), _member(group, 1)
    third, fourth = _member(group, 2), _member(group, 3)
    i, j, k, m = start + first, start + second, start + third, start + fourth
    if sketches.is_short:
        biases = sketches.biases
        firsts = peek(biases, i), peek(biases, j), peek(biases, k), peek(biases, m)
        a, b, c, d = _multiply_group(add_byte_products, sketches, (i, j, k, m), column, firsts)
    else:
        zeros = np.int32(0), np.int32(0), np.int32(0), np.int32(0)
        a, b, c, d = _multiply_group(add_pair_products, sketches, (i, j, k, m), column, zeros)
    steps, terms = load_span(sketches.steps, column), load_span(scratch, corner.column_terms)
    one = terms - as_singles(a) * steps * across(peek(sketches.steps, i))
    two = terms - as_singles(b) * steps * across(peek(sketches.steps, j))
    three = terms - as_singles(c) * steps * across(peek(sketches.steps, k))
    four = terms - as_singles(d) * steps * across(peek(sketches.steps, m))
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
        return False
    _mark_hits(one, 0, first, corner, thresholds, scratch, hits)
    _mark_hits(two, 1, second, corner, thresholds, scratch, hits)
    _mark_hits(three, 2, third, corner, thresholds, scratch, hits)
    _mark_hits(four, 3, fourth, corner, thresholds, scratch, hits)
    return True


@inlined
def _multiply_group(
    add_products: Any, sketches: Sketches, group: Any, column: int, firsts: Any
) -> Any:
    """Four rows times a span of columns. Each row's sums begin from one of the `firsts`."""
    rows, columns, depth = sketches.rows, sketches.columns, sketches.rows.shape[1]
    a, b, c, d = across(firsts[0]), across(firsts[1]), across(firsts[2]), across(firsts[3])
    k = 0
    while True:
        words = load_span(columns, column * depth + k * SPAN)
        a = add_products(a, words, peek(rows, group[0] * depth + k))
        b = add_products(b, words, peek(rows, group[1] * depth + k))
        c = add_products(c, words, peek(rows, group[2] * depth + k))
        d = add_products(d, words, peek(rows, group[3] * depth + k))
        k += 1
        if k >= depth:
            return a, b, c, d


@inlined
def _mark_hits(
    rest: Any,
    place: int,
    row: int,
    corner: _Corner,
    thresholds: Singles,
    scratch: Singles,
    hits: Integers,
) -> None:
    scores = rest + across(peek(scratch, corner.row_terms + row))
    limits = maximum(
        load_span(thresholds, corner.column), across(peek(thresholds, corner.row + row))
    )
    store(scratch, _SCORES + place * SPAN, scores)
    store(hits, place, lanes_at_most(scores, limits))


@inlined
def _score_pair(tiles: Tiles, corner: _Corner, i: int, j: int, scratch: Singles) -> np.float32:
    """The score that `_score_group` would give a pair from its whole rows."""
    product = _swapped_product(tiles, i, tiles.rows, j * tiles.rows.shape[1])
    cross = np.float32(product) * peek(tiles.steps, j) * peek(tiles.steps, i)
    term = peek(scratch, corner.column_terms + j - corner.column)
    return term - cross + peek(scratch, corner.row_terms + i - corner.row)


@inlined
def _swapped_product(tiles: Tiles, i: int, others: Integers, other: int) -> int:
    """Row `i` with its halves swapped, times the row at an offset. Each is whole vectors."""
    rows, depth, half = tiles.rows, tiles.rows.shape[1], tiles.half
    a = b = splat(np.int32(0))
    # Where there is only one half, it is taken in two parts, and a last vector may be left over.
    length = half if half else depth // (2 * SINGLE_LANES) * SINGLE_LANES
    one, two, k = i * depth + half, i * depth + length - half, 0
    while k < length:
        a = add_pair_products(a, load(rows, one + k), load(others, other + k))
        b = add_pair_products(b, load(rows, two + k), load(others, other + length + k))
        k += SINGLE_LANES
    if 2 * length < depth:
        a = add_pair_products(a, load(rows, one + 2 * k), load(others, other + 2 * k))
    return total(a + b)


@inlined
def _record(
    query: Query, found: Lists, thresholds: Singles, i: int, j: int, score: float, margin: float
) -> None:
    u, v, z = query.u, query.v, query.z
    if margin > query.accuracy * abs(score) + query.leeway * (peek(z, i) + peek(z, j)):
        score = difference_product(u, v, i, j) - peek(z, i) - peek(z, j)
    for point, partner in ((i, j), (j, i)):
        last = offer(found, point, partner, score)
        store(thresholds, point, min(last, query.handicap * last, CEILING))
