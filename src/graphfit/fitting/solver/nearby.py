"""Looking for violating pairs among the neighbours of neighbours, in linear time.

Which pairs count is too random for the processor to guess, so the loops have no branches on it.
"""

from typing import Any

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.fitting.solver.candidates import Pairs
from graphfit.fitting.solver.incidence import Incidence
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    SINGLE_LANES,
    bits_of,
    blank_line,
    count_bits,
    inserted,
    lanes_at_most,
    load,
    maximum,
    peek,
    prefetch,
    splat,
    store,
)
from graphfit.kernels.workers import Workers
from graphfit.search.layout import AHEAD, line_lanes, prefetch_row, product_and_length
from graphfit.search.lists import PARTNER_BITS, Excluded

_LISTED, _LINE = 6, 8  # keys
_LOOKAHEAD = SINGLE_LANES // 2  # twice this stays within the spare vector of an Incidence
_MOST_FOLLOWED = 40  # of a neighbour's edges, so that hubs cost no more than other points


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
    most_reached = _MOST_FOLLOWED * int(np.diff(graph.starts).max()) + SINGLE_LANES

    def walk(first: int, last: int) -> None:
        scratch = (
            np.full(n_points, -1, np.int32),
            np.empty(most_reached, np.int32),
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
    seen: Integers,
    reached: Integers,
    keys: Integers,
) -> None:
    """A key is the leading half of a gain's bits and then the partner, all negated."""
    for i in range(first, last):
        place = peek(excluded.starts, i)
        while place < peek(excluded.starts, i + 1):
            store(seen, peek(excluded.ends, place), i)
            place += 1
        count, n_reached, step = 0, _reach(graph, i, reached), 0
        while step < n_reached:
            j = peek(reached, step)
            prefetch(points, j * points.shape[1])
            prefetch(residuals, j * points.shape[1])
            prefetch(multipliers, j)
            store(reached, count, j)
            count, step = count + (peek(seen, j) != i), step + 1
            store(seen, j, i)
        best = blank_line(keys)
        for step in range(count):
            j = peek(reached, step)
            if points.shape[1] > line_lanes(points):
                soon = peek(reached, min(step + AHEAD, count - 1))
                prefetch_row(points, soon)
                prefetch_row(residuals, soon)
            bits = bits_of(_gain(points, residuals, multipliers, i, j))
            best = inserted(best, -(bits & ~PARTNER_BITS | j))
        store(keys, 0, best)
        for place in range(_LISTED):
            key = -peek(keys, place)
            store(partners, i * _LISTED + place, key & PARTNER_BITS if key > PARTNER_BITS else -1)


@inlined
def _reach(graph: Incidence, i: int, reached: Integers) -> int:
    """List the later points two steps from `i`, with repeats. They end their sorted lists."""
    count, later = 0, splat(np.int32(i + 1))
    for place in range(peek(graph.starts, i), peek(graph.starts, i + 1)):
        prefetch(graph.starts, peek(graph.others, place + 2 * _LOOKAHEAD))
        prefetch(graph.others, peek(graph.starts, peek(graph.others, place + _LOOKAHEAD)))
        middle = peek(graph.others, place)
        stop = peek(graph.starts, middle + 1)
        at = max(peek(graph.starts, middle), stop - _MOST_FOLLOWED)
        while True:
            size = min(stop - at, SINGLE_LANES)
            n_later = count_bits(lanes_at_most(later, load(graph.others, at)) & ((1 << size) - 1))
            at += size
            store(reached, count, load(graph.others, at - n_later))
            count += n_later
            if at == stop:
                break
    return count


@inlined
def _gain(points: Reals, residuals: Reals, multipliers: Floats, i: int, j: int) -> Any:
    """What a step along a pair would gain: its violation squared, over the curvature."""
    product, length = product_and_length(residuals, points, i, j)
    one, other = peek(multipliers, i), peek(multipliers, j)
    violation = maximum(one + other - 2 * product, 0.0)
    return violation / (4 * length + abs(one) + abs(other)) * violation
