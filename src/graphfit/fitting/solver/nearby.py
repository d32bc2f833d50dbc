"""Looking for violating pairs by climbing through the graph, in linear time.

Each point keeps a list of its best partners so far, and tries the neighbours of the best of them.
A partner that does not violate can still lead to one that does, and a few probes at every distance
let the climb cross gaps. Points climb in groups, so that rows can be fetched early.
"""

from typing import Any, NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.fitting.solver.candidates import Pairs
from graphfit.fitting.solver.incidence import Incidence
from graphfit.kernels.batches import BATCH, batch_at, lanes_of, tagged, totals, vector_of
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.scrambling import scrambled
from graphfit.kernels.simd import (
    SINGLE_LANES,
    aligned_zeros,
    bits_of,
    blank_line,
    blank_register,
    from_bits,
    inserted,
    lane_count,
    load_like,
    lowest_bit,
    maximum,
    peek,
    prefetch,
    register_lanes,
    splat,
    store,
    where_negative,
)
from graphfit.kernels.workers import Workers
from graphfit.search.layout import partial_products
from graphfit.search.lists import Excluded, is_excluded

_LISTED = 8  # keys, which fill a cache line
_STEPS, _LEADS = 3, 4  # each step tries the neighbours of so many partners
_MOST_FOLLOWED = 32  # of a partner's edges, so that hubs cost no more than others
_GROUP, _MOST_LEVELS = 16, 32
_SEEN_BITS = 10
_FETCHED_BYTES = 2048  # of the rows, ahead of those that are being priced
# A key is a float64 score, whose low half is replaced by the partner and a bit for being followed.
_PARTNER, _FOLLOWED = 2**31 - 1, 2**31
_SEED, _BLANK, _NEVER = 2.0**1020, 2.0**1021, 2.0**1022  # worse than any real score


class _Group(NamedTuple):
    """The state of the points that climb together."""

    keys: Floats  # (_GROUP, _LISTED), rising
    seen: Integers  # (_GROUP, places): a partner's high bits, at the place that its low bits name
    leads: Integers  # the partners whose neighbours come next, point after point
    reached: Integers  # those of the neighbours that are new
    stops: Integers  # where each point's leads end, and then its reached ones
    masks: Integers  # each leads from a point to one of its probes


def search_nearby(
    points: Reals,
    residuals: Reals,
    multipliers: Floats,
    known: Pairs,
    graph: Incidence,
    workers: Workers,
) -> Pairs:
    """Each point's steepest violations, among the partners that it meets in the `graph`."""
    n_points, width = points.shape
    partners = workers.arena.empty((n_points, _LISTED), np.int32)
    excluded = known.excluded(n_points, workers.arena)
    # Each point is followed by its residual, so that narrow ones share a cache line.
    both = workers.arena.empty((2 * n_points, width), points.dtype)
    both[::2], both[1::2, residuals.shape[1] :] = points, 0
    both[1::2, : residuals.shape[1]] = residuals
    rows = both, both[1:], multipliers

    def climb(first: int, last: int) -> None:
        group = _Group(
            aligned_zeros((_GROUP, _LISTED), np.float64),
            aligned_zeros((_GROUP, 1 << _SEEN_BITS), np.int16),
            np.zeros(_GROUP * _LEADS, np.int32),
            np.zeros(_GROUP * (_LEADS * _MOST_FOLLOWED + _MOST_LEVELS) + _FETCHED_BYTES, np.int32),
            np.zeros(_GROUP, np.int64),
            np.zeros(_MOST_LEVELS, np.int64),
        )
        _climb(first, last, rows, excluded, graph, group, partners)

    workers.split(climb, -(-n_points // _GROUP), 8 * len(graph.others) * (width + 8))
    return Pairs.listed(partners, workers.arena)


@bare_kernel
def _climb(
    first: int,
    last: int,
    rows: tuple[Reals, Reals, Floats],
    excluded: Excluded,
    graph: Incidence,
    group: _Group,
    partners: Integers,
) -> None:
    points = rows[0]
    width, lanes = points.shape[1], register_lanes(points)
    for number in range(first, last):
        origin = number * _GROUP
        size = min(_GROUP, len(partners) - origin)
        n_masks = _draw_masks(group, len(partners), number + len(graph.edges))
        for slot in range(size):
            _set_out(graph, origin + slot, group, slot)
        for _ in range(_STEPS):
            _choose_leads(graph, group, size)
            _reach(graph, group, origin, size, n_masks)
            start = n_masks = 0  # only the first step has probes
            for slot in range(size):
                i, span = origin + slot, (start, peek(group.stops, slot))
                if width == lanes:
                    _offer(rows, i, group, slot, span, lanes, blank_register(points))
                else:
                    _offer(rows, i, group, slot, span, width, blank_line(points))
                start = span[1]
        for at in range(size * _LISTED):
            key, i = peek(group.keys, at), origin + at // _LISTED
            j = bits_of(key) & _PARTNER
            is_new = key < 0 and j != i and not is_excluded(excluded, min(i, j), max(i, j))
            store(partners, origin * _LISTED + at, j if is_new else -1)


@inlined
def _is_unseen(group: _Group, slot: int, j: int) -> bool:
    """Mark `j` as seen. It may push out another, which then only costs a second look."""
    at, mark = slot << _SEEN_BITS | j & (1 << _SEEN_BITS) - 1, np.int16(j >> _SEEN_BITS)
    is_unseen = peek(group.seen, at) != mark
    store(group.seen, at, mark)
    return is_unseen


@inlined
def _draw_masks(group: _Group, n_points: int, seed: int) -> int:
    """The order of the points halves them again and again. Probe the other half at each level."""
    level = 0
    while _GROUP << level < n_points:
        half = _GROUP << level
        store(group.masks, level, half | scrambled(seed * _MOST_LEVELS + level) & half - 1)
        level += 1
    return level


@inlined
def _set_out(graph: Incidence, i: int, group: _Group, slot: int) -> None:
    """Begin from a few of the point's neighbours, which lie far apart in its list."""
    for at in range(slot << _SEEN_BITS, slot + 1 << _SEEN_BITS):
        store(group.seen, at, -1)
    start, stop = peek(graph.starts, i), peek(graph.starts, i + 1)
    for place in range(start, stop):
        _is_unseen(group, slot, peek(graph.others, place))
    _is_unseen(group, slot, i)
    count = min(_LEADS, stop - start)
    for place in range(_LISTED):
        store(group.keys, slot * _LISTED + place, from_bits(bits_of(_BLANK) | _FOLLOWED))
    for place in range(count):
        j = peek(graph.others, start + place * (stop - start - 1) // max(count - 1, 1))
        store(group.keys, slot * _LISTED + place, from_bits(bits_of(_SEED) | j))


@inlined
def _choose_leads(graph: Incidence, group: _Group, size: int) -> None:
    """Each point's best partners that it has not yet followed."""
    count = 0
    for slot in range(size):
        waiting = 0
        for place in range(_LISTED):
            waiting |= (bits_of(peek(group.keys, slot * _LISTED + place)) & _FOLLOWED == 0) << place
        for _ in range(_LEADS):
            at = slot * _LISTED + (lowest_bit(waiting) & _LISTED - 1)
            bits = bits_of(peek(group.keys, at))
            store(group.keys, at, from_bits(bits | _FOLLOWED))
            store(group.leads, count, bits & _PARTNER)
            prefetch(graph.starts, bits & _PARTNER)
            count, waiting = count + (waiting != 0), waiting & waiting - 1
        store(group.stops, slot, count)
    for place in range(count):
        start = peek(graph.starts, peek(group.leads, place))
        prefetch(graph.others, start)
        prefetch(graph.others, start + SINGLE_LANES)


@inlined
def _reach(graph: Incidence, group: _Group, origin: int, size: int, n_masks: int) -> None:
    """List the probes and the leads' neighbours that each point has not seen."""
    place = count = 0
    for slot in range(size):
        for level in range(n_masks):
            j = min(origin + slot ^ peek(group.masks, level), len(graph.starts) - 2)
            store(group.reached, count, j)
            count += _is_unseen(group, slot, j)
        while place < peek(group.stops, slot):
            lead, place = peek(group.leads, place), place + 1
            at = peek(graph.starts, lead)
            stop = min(peek(graph.starts, lead + 1), at + _MOST_FOLLOWED)
            while at < stop:
                j, at = peek(graph.others, at), at + 1
                store(group.reached, count, j)
                count += _is_unseen(group, slot, j)
        store(group.stops, slot, count)


@inlined
def _offer(rows: Any, i: int, group: _Group, slot: int, span: Any, width: int, like: Any) -> None:
    """List the best of a `span` of reached points, by reduced cost over squared length."""
    (points, residuals, multipliers), (at, stop) = rows, span
    best = load_like(group.keys, slot * _LISTED, blank_line(group.keys))
    ahead = max(_FETCHED_BYTES // points.strides[0], BATCH)
    line = lane_count(blank_line(points))
    while at < stop:
        for soon in batch_at(group.reached, at + ahead):
            k = 0
            while k < 2 * width:
                prefetch(points, 2 * soon * width + k)
                k += line
            prefetch(multipliers, soon)
        a, b, c, d = others = batch_at(group.reached, at)
        products = _products(residuals, points, i, others, width, like)
        lengths = _products(points, points, i, others, width, like)
        theirs = vector_of(
            (peek(multipliers, a), peek(multipliers, b), peek(multipliers, c), peek(multipliers, d))
        )
        costs = products + products - theirs - splat(peek(multipliers, i))
        room = splat(np.float64(stop - at)) - vector_of((1, 2, 3, 4))
        scores = where_negative(room, splat(_NEVER), costs / lengths)
        one, two, three, four = lanes_of(tagged(scores, group.reached, at))
        # Two at once, which halves the wait for the list.
        best = inserted(best, (-maximum(-one, -two), maximum(one, two)))
        best = inserted(best, (-maximum(-three, -four), maximum(three, four)))
        at += BATCH
    store(group.keys, slot * _LISTED, best)


@inlined
def _products(first: Reals, second: Reals, i: int, others: Any, width: int, like: Any) -> Any:
    lanes = lane_count(like)
    return totals(
        partial_products(first, second, 2 * i, 2 * others[0], width, lanes, like),
        partial_products(first, second, 2 * i, 2 * others[1], width, lanes, like),
        partial_products(first, second, 2 * i, 2 * others[2], width, lanes, like),
        partial_products(first, second, 2 * i, 2 * others[3], width, lanes, like),
    )
