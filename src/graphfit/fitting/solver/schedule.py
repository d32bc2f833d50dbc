"""Which edges a sweep visits, and in what order.

Points fall into a power of two of blocks. The edges between blocks ``a`` and ``b`` are one task,
in phase ``a ^ b``. The tasks of a phase share no point, so threads can take them in any order,
and the result does not depend on how many threads there are. Within a task, edges come in batches
of four that share no point either, and are stepped as one vector.
"""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.fitting.solver.candidates import Candidates, Pairs
from graphfit.fitting.solver.lagrangian import SHORTFALL, SLOPE, Lagrangian
from graphfit.kernels.batches import BATCH
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import peek, prefetch, store
from graphfit.kernels.workers import Workers
from graphfit.search.layout import block_bounds

_MOST_BLOCKS = 64
# A task's edges are dealt out from this many runs. Successive edges then rarely share a point.
_STREAMS = 8
_AHEAD = 24  # the edges by which a copy fetches early
# Where a penalty curves this much more than an edge, it matters which ends will feel it.
_EXACT_RATIO = 2.0


class Schedule(NamedTuple):
    """A copy of the swept candidates, in the order of their tasks.

    A short batch is filled up with loops, which join a point to itself and never move.
    """

    bounds: Integers  # of the blocks, in points
    runs: Integers  # (n_blocks, n_blocks + 1): task (a, b) is runs[a, b]:runs[a, b + 1]
    uptake: float  # the share of a step that the residuals follow at once
    picks: Integers  # each swept edge's index among the candidates
    source: Integers
    target: Integers
    base: Floats  # twice the product at the last refresh
    rates: Floats  # the step for a unit of gradient; or the curvature, negated, for an exact step
    weights: Floats
    previous: Floats  # the weights before the last step of momentum


def gather(
    candidates: Candidates,
    chosen: Booleans,
    base: Floats,
    lagrangian: Lagrangian,
    relaxation: float,
    uptake: float,
    workers: Workers,
) -> Schedule:
    """Copy the `chosen` candidates into a schedule."""
    n_points = len(lagrangian.table)
    n_blocks = min(_MOST_BLOCKS, 1 << max(0, int(np.log2(np.sqrt(n_points) / 14))))
    bounds, runs = block_bounds(n_points, n_blocks), np.zeros((n_blocks, n_blocks + 1), np.int64)
    blocks = np.repeat(np.arange(n_blocks, dtype=np.uint8), np.diff(bounds))
    starts = np.searchsorted(candidates.source, bounds.astype(np.int32))
    order, grouped = (workers.arena.empty(len(chosen), np.int32) for _ in range(2))
    arguments = candidates.pairs, chosen, blocks, starts, runs, grouped, order
    workers.split(_order_edges, n_blocks, 16 * len(chosen), *arguments)
    ends = np.cumsum(runs[:, -1])
    runs += (ends - runs[:, -1])[:, None]
    del arguments, grouped
    arrays = (workers.arena.empty(ends[-1], kind) for kind in 3 * [np.int32] + 4 * [base.dtype])
    schedule = Schedule(bounds, runs, uptake, *arrays)
    copied = schedule, order, starts, candidates, base, lagrangian, relaxation
    workers.split(_gather, n_blocks, 16 * len(chosen), *copied)
    return schedule


def scatter(schedule: Schedule, candidates: Candidates, workers: Workers) -> None:
    """Copy the swept weights back."""
    size = len(schedule.picks)
    workers.split(_scatter, size, 3 * size, schedule, candidates.weights, candidates.previous)


@bare_kernel
def _order_edges(
    first: int,
    last: int,
    pairs: Pairs,
    chosen: Booleans,
    blocks: Integers,
    starts: Integers,
    runs: Integers,
    grouped: Integers,
    order: Integers,
) -> None:
    """List each block's chosen edges by task, in batches. The last of a short one is inverted."""
    for a in range(first, last):
        origin = end = starts[a]
        for e in range(starts[a], starts[a + 1]):
            store(order, end, e)
            end += peek(chosen, e)
        # A counting sort by the block of the target, after which task b ends at runs[a, b + 1].
        row = a * runs.shape[1] + 1
        for place in range(origin, end):
            at = row + peek(blocks, peek(pairs.target, peek(order, place)))
            store(runs, at, peek(runs, at) + 1)
        begin = starts[a]
        for b in range(len(runs)):
            runs[a, b + 1], begin = begin, begin + runs[a, b + 1]
        for place in range(origin, end):
            at = row + peek(blocks, peek(pairs.target, peek(order, place)))
            store(grouped, peek(runs, at), peek(order, place))
            store(runs, at, peek(runs, at) + 1)
        begin, size = origin, 0
        for b in range(len(runs)):
            size += _deal(pairs, grouped, begin, runs[a, b + 1], order)
            begin, runs[a, b + 1] = runs[a, b + 1], size


@inlined
def _deal(pairs: Pairs, edges: Integers, start: int, stop: int, order: Integers) -> int:
    """Put a task's edges in `order`, in batches that share no point. Count them and the loops."""
    length, end, size = (stop - start + _STREAMS - 1) // _STREAMS, start, 0
    # The points of the open batch, latest first.
    p0 = p1 = p2 = p3 = p4 = p5 = -1
    for turn in range(start, start + length):
        place = turn
        while place < stop:
            e = peek(edges, place)
            i, j = peek(pairs.source, e), peek(pairs.target, e)
            if _is_any(i, p0, p1, p2, p3, p4, p5) | _is_any(j, p0, p1, p2, p3, p4, p5):
                size = _close_batch(order, end, size)
                p0 = p1 = p2 = p3 = -1
            store(order, end, e)
            p0, p1, p2, p3, p4, p5 = i, j, p0, p1, p2, p3
            end, size, place = end + 1, size + 1, place + length
            if size % BATCH == 0:
                p0 = p1 = p2 = p3 = p4 = p5 = -1
    return _close_batch(order, end, size) if size % BATCH else size


@inlined
def _is_any(point: int, p0: int, p1: int, p2: int, p3: int, p4: int, p5: int) -> bool:
    return (
        (point == p0)
        | (point == p1)
        | (point == p2)
        | (point == p3)
        | (point == p4)
        | (point == p5)
    )


@inlined
def _close_batch(order: Integers, end: int, size: int) -> int:
    store(order, end - 1, ~peek(order, end - 1))
    return size + -size % BATCH


@bare_kernel
def _gather(
    first: int,
    last: int,
    schedule: Schedule,
    order: Integers,
    starts: Integers,
    candidates: Candidates,
    base: Floats,
    lagrangian: Lagrangian,
    relaxation: float,
) -> None:
    source, target, lengths, weights, previous = candidates
    table = lagrangian.table
    for a in range(first, last):
        at, is_closing, e = starts[a], False, 0
        for place in range(schedule.runs[a, 0], schedule.runs[a, -1]):
            soon = peek(order, min(at + _AHEAD, len(order) - 1))
            prefetch(source, soon)
            prefetch(target, soon)
            prefetch(lengths, soon)
            prefetch(weights, soon)
            prefetch(previous, soon)
            prefetch(base, soon)
            is_edge = not is_closing or place % BATCH == 0
            if is_edge:
                e, at = peek(order, at), at + 1
                is_closing, e = e < 0, max(e, ~e)
            i, j = peek(source, e), peek(target, e)
            curvature = 4 * schedule.uptake * peek(lengths, e)
            slope = peek(table, 2 * i + SLOPE) + peek(table, 2 * j + SLOPE)
            # A penalty that is not in force would slow a short edge down for nothing.
            least = min(peek(table, 2 * i + SHORTFALL), peek(table, 2 * j + SHORTFALL))
            exact = (least < lagrangian.floor) & (slope > _EXACT_RATIO * curvature)
            rate = -curvature / min(relaxation, 1.0) if exact else relaxation / (curvature + slope)
            store(schedule.picks, place, e)
            store(schedule.source, place, i)
            store(schedule.target, place, j if is_edge else i)
            store(schedule.base, place, 2 * peek(base, e))
            store(schedule.rates, place, rate * is_edge)
            store(schedule.weights, place, peek(weights, e) * is_edge)
            store(schedule.previous, place, peek(previous, e) * is_edge)


@bare_kernel
def _scatter(first: int, last: int, schedule: Schedule, weights: Floats, previous: Floats) -> None:
    for place in range(first, last):
        if peek(schedule.source, place) != peek(schedule.target, place):
            e = peek(schedule.picks, place)
            store(weights, e, peek(schedule.weights, place))
            store(previous, e, peek(schedule.previous, place))
