"""Which edges a sweep visits, and in what order.

Points fall into a power of two of blocks. The edges between blocks ``a`` and ``b`` are one task,
in phase ``a ^ b``. The tasks of a phase share no point, so threads can take them in any order,
and the result does not depend on how many threads there are.
"""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.fitting.solver.candidates import Candidates
from graphfit.fitting.solver.lagrangian import SHORTFALL, SLOPE, Lagrangian
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import peek, store
from graphfit.kernels.workers import Workers
from graphfit.search.layout import block_bounds

_MOST_BLOCKS = 64
# A task's edges are dealt out from this many runs. Successive edges then share no point, and the
# processor overlaps them.
_STREAMS = 8
_STIFF = 2.0  # lagrangian this much stiffer than an edge call for its exact step


class Schedule(NamedTuple):
    """The blocks, and a copy of the swept candidates in the order of their tasks."""

    bounds: Integers  # of the blocks, in points
    blocks: Integers  # the block of each point
    runs: Integers  # (n_blocks, n_blocks + 2): task (a, b) is runs[a, b]:runs[a, b + 1]
    candidate_bounds: Integers  # of the blocks, in candidates by their source
    picks: Integers  # each swept edge's index among the candidates
    source: Integers
    target: Integers
    base: Floats  # twice the product at the last refresh
    rates: Floats  # the step for a unit of gradient; or the curvature, negated, for an exact step
    weights: Floats
    previous: Floats  # the weights before the last step of momentum

    @property
    def n_swept(self) -> int:
        """The number of edges in a sweep."""
        return int((self.runs[:, -1] - self.runs[:, 0]).sum())


def plan_sweeps(candidates: Candidates, n_points: int) -> Schedule:
    """An empty schedule with room for all the candidates."""
    n_blocks = min(_MOST_BLOCKS, 1 << max(0, int(np.log2(np.sqrt(n_points) / 14))))
    bounds, size = block_bounds(n_points, n_blocks), len(candidates.source)
    return Schedule(
        bounds,
        np.repeat(np.arange(n_blocks, dtype=np.uint8), np.diff(bounds)),
        np.zeros((n_blocks, n_blocks + 2), np.int64),
        np.searchsorted(candidates.source, bounds.astype(np.int32)),
        *np.empty((3, size), np.int32),
        *np.empty((4, size)),
    )


def gather(
    schedule: Schedule,
    candidates: Candidates,
    chosen: Booleans,
    base: Floats,
    lagrangian: Lagrangian,
    relaxation: float,
    workers: Workers,
) -> None:
    """Copy the `chosen` candidates into the schedule."""
    arguments = schedule, candidates, chosen, base, lagrangian, relaxation
    workers.split(_gather, len(schedule.runs), 12 * len(chosen), *arguments)


def scatter(schedule: Schedule, candidates: Candidates, workers: Workers) -> None:
    """Copy the swept weights back."""
    weights, previous = candidates.weights, candidates.previous
    workers.split(_scatter, len(schedule.runs), 3 * len(weights), schedule, weights, previous)


@inlined
def _pick(schedule: Schedule, a: int, target: Integers, chosen: Booleans) -> None:
    """Sort the chosen edges of block `a` into tasks, using its room for ends as scratch."""
    runs, blocks, listed, grouped = schedule.runs, schedule.blocks, schedule.source, schedule.target
    start = end = schedule.candidate_bounds[a]
    for e in range(start, schedule.candidate_bounds[a + 1]):
        store(listed, end, e)
        end += chosen[e]
    for b in range(runs.shape[1]):
        runs[a, b] = 0
    counts = a * runs.shape[1] + 2
    for place in range(start, end):
        at = counts + peek(blocks, peek(target, peek(listed, place)))
        store(runs, at, peek(runs, at) + 1)
    runs[a, 0] = start
    for b in range(1, runs.shape[1]):
        runs[a, b] += runs[a, b - 1]
    for place in range(start, end):
        at = counts - 1 + peek(blocks, peek(target, peek(listed, place)))
        store(grouped, peek(runs, at), peek(listed, place))
        store(runs, at, peek(runs, at) + 1)
    for b in range(a, len(runs)):
        place, stop = runs[a, b], runs[a, b + 1]
        for stream in range(runs[a, b], runs[a, b] + _STREAMS):
            for turn in range(stream, stop, _STREAMS):
                store(schedule.picks, turn, peek(grouped, place))
                place += 1


@bare_kernel
def _gather(
    first: int,
    last: int,
    schedule: Schedule,
    candidates: Candidates,
    chosen: Booleans,
    base: Floats,
    lagrangian: Lagrangian,
    relaxation: float,
) -> None:
    source, target, lengths, weights, previous = candidates
    table = lagrangian.table
    for a in range(first, last):
        _pick(schedule, a, target, chosen)
        for place in range(schedule.runs[a, 0], schedule.runs[a, -1]):
            e = peek(schedule.picks, place)
            i, j, curvature = peek(source, e), peek(target, e), 4 * peek(lengths, e)
            slope = peek(table, 2 * i + SLOPE) + peek(table, 2 * j + SLOPE)
            # A spring that is slack would slow a short edge down for nothing.
            least = min(peek(table, 2 * i + SHORTFALL), peek(table, 2 * j + SHORTFALL))
            exact = (least < lagrangian.floor) & (slope > _STIFF * curvature)
            rate = -curvature if exact else relaxation / (curvature + slope)
            store(schedule.source, place, i)
            store(schedule.target, place, j)
            store(schedule.base, place, 2 * peek(base, e))
            store(schedule.rates, place, rate)
            store(schedule.weights, place, peek(weights, e))
            store(schedule.previous, place, peek(previous, e))


@bare_kernel
def _scatter(first: int, last: int, schedule: Schedule, weights: Floats, previous: Floats) -> None:
    for a in range(first, last):
        for place in range(schedule.runs[a, 0], schedule.runs[a, -1]):
            e = peek(schedule.picks, place)
            store(weights, e, peek(schedule.weights, place))
            store(previous, e, peek(schedule.previous, place))
