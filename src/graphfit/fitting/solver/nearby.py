"""Looking for violating pairs among the neighbours of neighbours, in linear time.

Which pairs count is too random for the processor to guess, so the loops have no branches on it.
"""

from typing import Any

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.fitting.solver.candidates import Pairs
from graphfit.fitting.solver.incidence import Incidence
from graphfit.kernels.batches import BATCH, batch_at, totals, vector_of
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    SINGLE_LANES,
    bits_of,
    blank_line,
    blank_register,
    count_bits,
    filled,
    inserted,
    lane_count,
    lanes_at_most,
    lanes_equal,
    load,
    maximum,
    peek,
    prefetch,
    register_lanes,
    splat,
    store,
)
from graphfit.kernels.workers import Workers
from graphfit.search.layout import (
    partial_products,
    product_and_length,
)
from graphfit.search.lists import PARTNER_BITS, Excluded, is_excluded

_LISTED, _LINE = 6, 8  # keys
_LOOKAHEAD = SINGLE_LANES // 2  # twice this stays within the spare end of an Incidence
_MOST_FOLLOWED = 2 * SINGLE_LANES  # of a neighbour's edges, so that hubs cost no more than others
_RUN = 2048  # pairs that are listed before any is priced, so that rows can be fetched early
_FETCHED_BYTES = 1024  # of the rows, ahead of those that are being priced


def search_nearby(
    points: Reals,
    residuals: Reals,
    multipliers: Floats,
    known: Pairs,
    graph: Incidence,
    workers: Workers,
) -> Pairs:
    """Each point's most useful violations among the later points two steps away in the `graph`."""
    n_points, width = points.shape
    partners = workers.arena.empty((n_points, _LISTED), np.int32)
    excluded = known.excluded(n_points, workers.arena)
    room = 2 * _RUN + _MOST_FOLLOWED * int(np.diff(graph.starts).max())

    def walk(first: int, last: int) -> None:
        scratch = (
            *np.zeros((2, room), np.int32),
            np.empty(_RUN, np.int32),
            np.empty(_LINE, np.int64),
        )
        _walk(first, last, points, residuals, multipliers, excluded, graph, partners, *scratch)

    workers.split(walk, n_points, 4 * len(graph.others) * (width + 8))
    return Pairs.listed(partners, workers.arena)


@bare_kernel
def _walk(
    first: int,
    last: int,
    points: Reals,
    residuals: Reals,
    multipliers: Floats,
    excluded: Excluded,
    graph: Incidence,
    partners: Integers,
    reached: Integers,
    violating: Integers,
    stops: Integers,
    keys: Integers,
) -> None:
    while first < last:
        size = count = 0
        while max(size, count) < _RUN and first + size < last:
            count = _reach(graph, first + size, reached, count)
            store(stops, size, count)
            size += 1
        start, rows, lanes = 0, (points, residuals, multipliers), register_lanes(points)
        for i in range(first, first + size):
            span, width = (start, peek(stops, i - first)), points.shape[1]
            if width == lanes:
                count = _sift(rows, i, reached, span, violating, lanes, blank_register(points))
            else:
                count = _sift(rows, i, reached, span, violating, width, blank_line(points))
            _list_best(rows, excluded, i, violating, count, keys, partners)
            start = span[1]
        first += size


@inlined
def _reach(graph: Incidence, i: int, reached: Integers, count: int) -> int:
    """Append the later points two steps from `i`, with repeats. They end their sorted lists."""
    later = splat(np.int32(i + 1))
    for place in range(peek(graph.starts, i), peek(graph.starts, i + 1)):
        prefetch(graph.starts, peek(graph.others, place + 2 * _LOOKAHEAD))
        soon = peek(graph.starts, peek(graph.others, place + _LOOKAHEAD))
        prefetch(graph.others, soon)
        prefetch(graph.others, soon + SINGLE_LANES)
        middle = peek(graph.others, place)
        stop = peek(graph.starts, middle + 1)
        at = max(peek(graph.starts, middle), stop - _MOST_FOLLOWED)
        bits = lanes_at_most(later, load(graph.others, at))
        bits |= lanes_at_most(later, load(graph.others, at + SINGLE_LANES)) << SINGLE_LANES
        n_later = count_bits(bits & ((1 << stop - at) - 1))
        store(reached, count, load(graph.others, stop - n_later))
        store(reached, count + SINGLE_LANES, load(graph.others, stop - n_later + SINGLE_LANES))
        count += n_later
    return count


@inlined
def _sift(
    rows: Any, i: int, reached: Integers, span: Any, violating: Integers, width: int, like: Any
) -> int:
    """Copy the points of a `span` whose pairs with `i` violate, and return how many."""
    (points, residuals, multipliers), (at, stop) = rows, span
    count, lanes = 0, lane_count(like)
    ahead = max(_FETCHED_BYTES // points.strides[0], BATCH)
    while at < stop:
        for soon in batch_at(reached, at + ahead):
            k = 0
            while k < width:
                prefetch(points, soon * width + k)
                prefetch(residuals, soon * width + k)
                k += lanes
            prefetch(multipliers, soon)
        a, b, c, d = others = batch_at(reached, at)
        products = totals(
            partial_products(residuals, points, i, a, width, lanes, like),
            partial_products(residuals, points, i, b, width, lanes, like),
            partial_products(residuals, points, i, c, width, lanes, like),
            partial_products(residuals, points, i, d, width, lanes, like),
        )
        theirs = vector_of(
            (peek(multipliers, a), peek(multipliers, b), peek(multipliers, c), peek(multipliers, d))
        )
        bits = lanes_at_most(products + products, theirs + splat(peek(multipliers, i)))
        bits &= (1 << min(stop - at, BATCH)) - 1
        for place in range(BATCH):
            store(violating, count, others[place])
            count += bits >> place & 1
        at += BATCH
    return count


@inlined
def _list_best(
    rows: Any,
    excluded: Excluded,
    i: int,
    violating: Integers,
    count: int,
    keys: Integers,
    partners: Integers,
) -> None:
    """A key is the leading half of a gain's bits and then the partner, all negated."""
    (points, residuals, multipliers), best = rows, blank_line(keys)
    for step in range(count):
        j = peek(violating, step)
        product, length = product_and_length(residuals, points, i, j)
        one, other = peek(multipliers, i), peek(multipliers, j)
        violation = maximum(one + other - 2 * product, 0.0)
        gain = violation / (4 * length + abs(one) + abs(other)) * violation  # of a step
        key = -(bits_of(gain) & ~PARTNER_BITS | j)
        is_new = (lanes_equal(best, filled(best, key)) == 0) & (not is_excluded(excluded, i, j))
        best = inserted(best, key * is_new)
    store(keys, 0, best)
    for place in range(_LISTED):
        key = -peek(keys, place)
        store(partners, i * _LISTED + place, key & PARTNER_BITS if key > PARTNER_BITS else -1)
