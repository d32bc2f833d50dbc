"""Sweeps of projected coordinate descent: sharing out their tasks, and momentum."""

from typing import Any, NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.fitting.solver.coordinates import Coordinates
from graphfit.fitting.solver.grams import Grams
from graphfit.fitting.solver.lagrangian import Lagrangian, move_multipliers
from graphfit.fitting.solver.schedule import Schedule
from graphfit.fitting.solver.self_weights import SelfWeights, move_self_weights
from graphfit.fitting.solver.steps import relax_edges
from graphfit.kernels.atomics import claim, give_way, increment, observe
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.scrambling import scrambled
from graphfit.kernels.simd import (
    blank_register,
    lane_count,
    load_like,
    peek,
    scaled,
    splat,
    store,
)
from graphfit.kernels.workers import Workers

_SPACING = 8  # no two counters share a cache line
_LEAST_THREADED_EDGES = 5_000
_SHUFFLED_RUN = 128  # edges that stay together, for the cache
_MOST_WORK_PER_CALL = 1e9  # so that Ctrl-C does not have to wait


class Style(NamedTuple):
    """How to sweep."""

    relaxation: float  # the multiple of an edge's best step that it takes
    multiplier_step: float  # how far a multiplier moves to its new estimate after each sweep
    symmetric: bool  # sweep forth and back in turn
    ramp: int  # the sweeps after which momentum repeats half of the last move
    most_momentum: float  # the limit of that share
    shuffled: bool = False  # take the edges in another order each time
    uptake: float = 1.0  # below 1 the residuals lag, and take up this share of what they lack


def sweep(
    schedule: Schedule,
    state: Coordinates | Grams,
    lagrangian: Lagrangian,
    self_weights: SelfWeights | None,
    style: Style,
    count: int,
    age: int,
    workers: Workers,
) -> int:
    """Make an even `count` of sweeps, or fewer if time runs out, and return how many.

    `age` is the number of sweeps over which momentum has built up. It also seeds their order.
    """
    direct, grams = (state, None) if isinstance(state, Coordinates) else (None, state)
    n_swept, n_blocks = len(schedule.picks), len(schedule.runs)
    work = (n_swept + 1) * (16 + (direct.points.shape[1] if direct else 64))
    threads = max(1, min(workers.count, n_blocks // 2, n_swept // _LEAST_THREADED_EDGES))
    done = 0
    while done < count and not (done and workers.out_of_time):
        batch = min(count - done, 2 * max(1, int(_MOST_WORK_PER_CALL / work / 2)))
        counters = np.zeros((n_blocks + 1) * n_blocks * _SPACING, np.int64)
        shared = (
            schedule,
            direct,
            grams,
            lagrangian,
            self_weights,
            style,
            batch,
            age + done,
            counters,
        )
        workers.run(_take_tasks, [(rank, threads, *shared) for rank in range(threads)])
        done += batch
    return done


@bare_kernel
def _take_tasks(
    rank: int,
    n_threads: int,
    schedule: Schedule,
    direct: Coordinates | None,
    grams: Grams | None,
    lagrangian: Lagrangian,
    self_weights: SelfWeights | None,
    style: Style,
    count: int,
    age: int,
    counters: Integers,
) -> None:
    """Go through the phases, and do each task that no other thread has claimed.

    A thread begins each phase at its own blocks, which keeps them in its cache. It waits only for
    tasks that others have begun, so it never needs them to show up. The counters hold the phases
    that each block has been through, and then the sweeps in which each task has been claimed.
    """
    n_blocks = len(schedule.runs)
    for turn in range(count * n_blocks):
        number, phase = divmod(turn, n_blocks)
        backward = style.symmetric and number % 2 == 1
        share = min((age + number) / (age + number + style.ramp), style.most_momentum)
        # Multipliers that move faster than the momentum decays would feed an oscillation.
        multiplier_step = style.multiplier_step * min(0.5, 1 - share)
        distance = n_blocks - 1 - phase if backward else phase
        key = scrambled(age + number)
        if style.shuffled and phase:  # the first phase carries the points' momentum
            distance = 1 + (phase + (key >> 7)) % (n_blocks - 1)
        for place in range(n_blocks):
            # In phases that cross the middle, all tasks start in the first half.
            own = rank * n_blocks // n_threads // (1 + 2 * distance // n_blocks)
            a = (own + place) % n_blocks
            b = a ^ distance
            ticket = ((a + 1) * n_blocks + b) * _SPACING
            if b < a or not _wait_and_claim(counters, a, b, turn, ticket, number):
                continue
            start, stop = schedule.runs[a, b], schedule.runs[a, b + 1]
            if style.most_momentum and not backward:
                _extrapolate(schedule.weights, schedule.previous, start, stop, share, splat(0.0))
                if a == b:
                    first, last = schedule.bounds[a], schedule.bounds[a + 1]
                    _carry_on(direct, grams, lagrangian, first, last, share)
                    if self_weights is not None:
                        _extrapolate_column(
                            self_weights.changes, self_weights.previous, first, last, share
                        )
            if direct is not None and a == b and style.uptake < 1:
                _move_on(direct, schedule.bounds[a], schedule.bounds[a + 1], 1 - style.uptake)
            run, mask = _SHUFFLED_RUN if style.shuffled else stop - start, 0
            while (mask + 1) * run < stop - start:
                mask = 2 * mask + 1
            for step in range(mask + 1):  # an odd factor permutes the numbers up to the mask
                at = start + run * ((step * (key | 1) + (key >> 11)) & mask)
                if at < stop:
                    end = min(at + run, stop)
                    relax_edges(schedule, direct, grams, lagrangian, at, end, a != b, backward)
            for block in range(a, b + 1, max(b - a, 1)):
                if phase == n_blocks - 1:
                    first, last = schedule.bounds[block], schedule.bounds[block + 1]
                    if self_weights is not None and direct is not None:
                        move_self_weights(self_weights, direct.changes, lagrangian, first, last)
                    move_multipliers(lagrangian, first, last, multiplier_step)
                increment(counters, block * _SPACING)


@inlined
def _wait_and_claim(
    counters: Integers, a: int, b: int, turn: int, ticket: int, number: int
) -> bool:
    """Claim a task once its blocks are ready, so that a waiting thread holds nobody up."""
    while observe(counters, ticket) == number:
        if min(observe(counters, a * _SPACING), observe(counters, b * _SPACING)) >= turn:
            return claim(counters, ticket, number)
        give_way()
    return False


@inlined
def _carry_on(
    direct: Coordinates | None,
    grams: Grams | None,
    lagrangian: Lagrangian,
    first: int,
    last: int,
    share: float,
) -> None:
    """Repeat a `share` of the last move of a range of points."""
    _extrapolate_column(lagrangian.table, lagrangian.previous, first, last, share)
    if direct is not None:
        _move_on(direct, first, last, share)
    if grams is not None:
        _extrapolate(
            grams.changes,
            grams.previous,
            grams.starts[first],
            grams.starts[last],
            share,
            blank_register(grams.changes),
        )


@inlined
def _move_on(direct: Coordinates, first: int, last: int, share: float) -> None:
    width = direct.points.shape[1]
    _extrapolate(
        direct.changes,
        direct.previous,
        first * width,
        last * width,
        share,
        blank_register(direct.changes),
    )


@inlined
def _extrapolate(
    values: Reals, previous: Reals, start: int, stop: int, share: float, like: Any
) -> None:
    """The range holds whole vectors `like` that one."""
    for k in range(start, stop, lane_count(like)):
        value = load_like(values, k, like)
        store(values, k, value + scaled(value - load_like(previous, k, like), share))
        store(previous, k, value)


@inlined
def _extrapolate_column(
    table: Floats, previous: Floats, first: int, last: int, share: float
) -> None:
    """The first column of a table, which may be its only one."""
    stride = table.size // len(table)
    for i in range(first, last):
        value = peek(table, i * stride)
        store(table, i * stride, value + share * (value - peek(previous, i)))
        store(previous, i, value)
