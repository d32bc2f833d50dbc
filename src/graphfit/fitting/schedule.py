"""Which edges a sweep visits, and in what order.

Points fall into a power of two of blocks. The edges between blocks ``a`` and ``b`` are one task,
in phase ``a ^ b``. The tasks of a phase share no point, so threads can take them in any order,
and the result does not depend on how many threads there are.
"""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.core.jit import bare_kernel
from graphfit.core.pairs.layout import block_bounds
from graphfit.core.simd import peek, store
from graphfit.core.workers import Workers
from graphfit.fitting.candidates import Candidates

_MOST_BLOCKS = 64
# An edge of weight zero is swept only while its cost is within this share of its ends' level.
_NEARLY_TIGHT = 0.05


class Schedule(NamedTuple):
    """Blocks, tasks, and a copy of the swept candidates in task order."""

    bounds: Integers  # of the blocks, in points
    blocks: Integers  # the block of each point
    tasks: Integers  # (n_tasks, 2): pairs of blocks, by phase
    runs: Integers  # (n_blocks, n_blocks + 2): task (a, b) is runs[a, b]:runs[a, b + 1]
    candidate_bounds: Integers  # of the blocks, in candidates by their source
    picks: Integers  # each swept edge's index among the candidates
    edges: Candidates
    previous: Floats  # the weights before the last step of momentum

    @property
    def n_swept(self) -> int:
        """The number of edges in a sweep."""
        return int((self.runs[:, -1] - self.runs[:, 0]).sum())


def plan_sweeps(candidates: Candidates, n_points: int) -> Schedule:
    """An empty schedule with room for all the candidates."""
    n_blocks = min(_MOST_BLOCKS, 1 << max(0, int(np.log2(np.sqrt(n_points) / 14))))
    bounds = block_bounds(n_points, n_blocks)
    tasks = [(a, a ^ phase) for phase in range(n_blocks) for a in range(n_blocks) if a <= a ^ phase]
    size = len(candidates.source)
    return Schedule(
        bounds=bounds,
        blocks=np.repeat(np.arange(n_blocks, dtype=np.uint8), np.diff(bounds)),
        tasks=np.array(tasks),
        runs=np.zeros((n_blocks, n_blocks + 2), np.int64),
        candidate_bounds=np.searchsorted(candidates.source, bounds.astype(np.int32)),
        picks=np.empty(size, np.int32),
        edges=Candidates.empty(size),
        previous=np.empty(size),
    )


def check_out(
    schedule: Schedule, candidates: Candidates, previous: Floats, slack: Floats, workers: Workers
) -> None:
    """Copy into the schedule the candidates that have weight, or may soon gain some."""
    work = 6 * len(slack)
    workers.split(_check_out, len(schedule.runs), work, schedule, candidates, previous, slack)


def check_in(schedule: Schedule, weights: Floats, previous: Floats, workers: Workers) -> None:
    """Copy the swept weights back."""
    workers.split(_check_in, len(schedule.runs), 2 * len(weights), schedule, weights, previous)


@bare_kernel
def _check_out(
    first: int,
    last: int,
    schedule: Schedule,
    candidates: Candidates,
    previous: Floats,
    slack: Floats,
) -> None:
    source, target, lengths, weights = candidates
    runs, edges = schedule.runs, schedule.edges
    for a in range(first, last):
        start, stop = schedule.candidate_bounds[a], schedule.candidate_bounds[a + 1]
        row = a * runs.shape[1]
        for b in range(runs.shape[1]):
            runs[a, b] = 0
        # The chosen edges wait in the room for their sources, to be sorted by counting.
        end = start
        for e in range(start, stop):
            store(edges.source, end, e)
            moving = (peek(weights, e) != 0) | (peek(previous, e) != 0)
            end += moving | (peek(slack, e) <= _NEARLY_TIGHT)
        for place in range(start, end):
            at = row + 2 + peek(schedule.blocks, peek(target, peek(edges.source, place)))
            store(runs, at, peek(runs, at) + 1)
        runs[a, 0] = start
        for b in range(1, runs.shape[1]):
            runs[a, b] += runs[a, b - 1]
        for place in range(start, end):
            e = peek(edges.source, place)
            at = row + 1 + peek(schedule.blocks, peek(target, e))
            store(schedule.picks, peek(runs, at), e)
            store(runs, at, peek(runs, at) + 1)
        for place in range(start, end):
            e = peek(schedule.picks, place)
            store(edges.source, place, peek(source, e))
            store(edges.target, place, peek(target, e))
            store(edges.lengths, place, peek(lengths, e))
            store(edges.weights, place, peek(weights, e))
            store(schedule.previous, place, peek(previous, e))


@bare_kernel
def _check_in(first: int, last: int, schedule: Schedule, weights: Floats, previous: Floats) -> None:
    for a in range(first, last):
        for place in range(schedule.runs[a, 0], schedule.runs[a, -1]):
            e = peek(schedule.picks, place)
            store(weights, e, peek(schedule.edges.weights, place))
            store(previous, e, peek(schedule.previous, place))
