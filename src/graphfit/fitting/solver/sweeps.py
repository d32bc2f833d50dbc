"""Projected coordinate descent on the weights: the solver's inner loop."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Integers, Reals
from graphfit.fitting.solver.coordinates import Coordinates, move_residuals
from graphfit.fitting.solver.grams import Grams, move_slots, slot_product
from graphfit.fitting.solver.lagrangian import SHORTFALL, SLOPE, Lagrangian, move_multipliers
from graphfit.fitting.solver.schedule import Schedule
from graphfit.fitting.solver.self_weights import SelfWeights, move_self_weights
from graphfit.kernels.atomics import claim, give_way, increment, observe
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import maximum, peek, prefetch, register_lanes, store
from graphfit.kernels.workers import Workers
from graphfit.search.layout import opaque_lanes, product_of_width

_SPACING = 8  # no two counters share a cache line
_CACHED_CELLS = 100_000  # with more, the rows of an edge are fetched this many edges ahead
_LOOKAHEAD = 12
_LEAST_THREADED_EDGES = 5_000
_MOST_WORK_PER_CALL = 1e9  # so that Ctrl-C does not have to wait


class Style(NamedTuple):
    """How to sweep."""

    relaxation: float  # the multiple of an edge's best step that it takes
    multiplier_step: float  # how far a multiplier moves to its pull after each sweep
    momentum: bool  # sweep forth and back, which is symmetric, and extrapolate between such pairs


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

    `age` is the number of sweeps over which momentum has built up.
    """
    direct, grams = (state, None) if isinstance(state, Coordinates) else (None, state)
    n_swept, n_blocks = schedule.n_swept, len(schedule.runs)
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
        backward = style.momentum and number % 2 == 1
        share = (age + number) / (age + number + 6) if style.momentum else 0.0
        # Multipliers that move faster than the momentum decays would feed an oscillation.
        multiplier_step = min(0.5, style.multiplier_step * (1 - share))
        distance = n_blocks - 1 - phase if backward else phase
        for place in range(n_blocks):
            # In phases that cross the middle, all tasks start in the first half.
            own = rank * n_blocks // n_threads // (1 + 2 * distance // n_blocks)
            a = (own + place) % n_blocks
            b = a ^ distance
            ticket = ((a + 1) * n_blocks + b) * _SPACING
            if b < a or not _wait_and_claim(counters, a, b, turn, ticket, number):
                continue
            if style.momentum and not backward:
                _carry_on(schedule, direct, grams, lagrangian, a, b, share)
                if self_weights is not None and a == b:
                    first, last = schedule.bounds[a], schedule.bounds[a + 1]
                    _extrapolate(self_weights.changes, self_weights.previous, first, last, 1, share)
            _do_task(schedule, direct, grams, lagrangian, a, b, backward)
            for block in range(a, b + 1, max(b - a, 1)):
                if phase == n_blocks - 1:
                    first, last = schedule.bounds[block], schedule.bounds[block + 1]
                    if self_weights is not None:
                        move_self_weights(self_weights, lagrangian, first, last)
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
    schedule: Schedule,
    direct: Coordinates | None,
    grams: Grams | None,
    lagrangian: Lagrangian,
    a: int,
    b: int,
    share: float,
) -> None:
    """Repeat a `share` of the last move. The sweep that follows clears any negative weight."""
    start, stop = schedule.runs[a, b], schedule.runs[a, b + 1]
    _extrapolate(schedule.weights, schedule.previous, start, stop, 1, share)
    if a == b:
        first, last = schedule.bounds[a], schedule.bounds[a + 1]
        _extrapolate(lagrangian.table, lagrangian.previous, first, last, 2, share)
        if direct is not None:
            width = direct.points.shape[1]
            _extrapolate(direct.changes, direct.previous, first * width, last * width, 1, share)
        if grams is not None:
            start, stop = grams.starts[first], grams.starts[last]
            _extrapolate(grams.changes, grams.previous, start, stop, 1, share)


@inlined
def _extrapolate(
    values: Reals, previous: Reals, start: int, stop: int, stride: int, share: float
) -> None:
    for k in range(start, stop):
        value = peek(values, k * stride)
        store(values, k * stride, value + share * (value - peek(previous, k)))
        store(previous, k, value)


@inlined
def _do_task(
    schedule: Schedule,
    direct: Coordinates | None,
    grams: Grams | None,
    lagrangian: Lagrangian,
    a: int,
    b: int,
    backward: bool,
) -> None:
    start, stop = schedule.runs[a, b], schedule.runs[a, b + 1]
    first, last, way = (stop - 1, start - 1, -1) if backward else (start, stop, 1)
    if direct is not None:
        width, lanes = direct.points.shape[1], register_lanes(direct.points)
        # The common widths get loops of their own, which the compiler unrolls.
        if width == lanes:
            _relax_directly(schedule, direct, lagrangian, first, last, way, lanes, lanes)
        elif width == 2 * lanes:
            _relax_directly(schedule, direct, lagrangian, first, last, way, 2 * lanes, lanes)
        else:
            _relax_directly(
                schedule, direct, lagrangian, first, last, way, width, opaque_lanes(direct.points)
            )
    if grams is not None:
        for e in range(first, last, way):
            i, j, pick = peek(schedule.source, e), peek(schedule.target, e), peek(schedule.picks, e)
            step = _take_step(schedule, lagrangian, e, i, j, slot_product(grams, pick))
            if step:
                move_slots(grams, i, peek(grams.rows, 2 * pick), step)
                move_slots(grams, j, peek(grams.rows, 2 * pick + 1), step)


@inlined
def _relax_directly(
    schedule: Schedule,
    direct: Coordinates,
    lagrangian: Lagrangian,
    e: int,
    last: int,
    way: int,
    width: int,
    lanes: int,
) -> None:
    far = direct.points.size > _CACHED_CELLS
    while e != last:
        if far and (last - e) * way > _LOOKAHEAD:
            for ends in (schedule.source, schedule.target):
                soon = peek(ends, e + way * _LOOKAHEAD)
                prefetch(direct.points, soon * width)
                prefetch(direct.changes, soon * width)
                prefetch(lagrangian.table, 2 * soon)
        i, j = peek(schedule.source, e), peek(schedule.target, e)
        change = product_of_width(direct.changes, direct.points, i, j, width, lanes)
        move_residuals(
            direct, i, j, width, lanes, _take_step(schedule, lagrangian, e, i, j, change)
        )
        e += way


@inlined
def _take_step(
    schedule: Schedule, lagrangian: Lagrangian, e: int, i: int, j: int, change: float
) -> float:
    """Move one weight, and the degrees with it. Its product has moved by `change`."""
    table, floor = lagrangian.table, lagrangian.floor
    first_short, second_short = peek(table, 2 * i + SHORTFALL), peek(table, 2 * j + SHORTFALL)
    first, second = peek(table, 2 * i + SLOPE), peek(table, 2 * j + SLOPE)
    rate, weight, base = peek(schedule.rates, e), peek(schedule.weights, e), peek(schedule.base, e)
    if rate > 0:
        pull = first * maximum(first_short, floor) + second * maximum(second_short, floor)
        step = (pull - base - 2.0 * change) * rate
    else:
        # Either end may or may not pull after the step. The derivative is the least of those four
        # lines, so its root is the largest of theirs.
        cost = base + 2.0 * change
        step = max(
            cost / rate,
            (first * first_short - cost) / (first - rate),
            (second * second_short - cost) / (second - rate),
            (first * first_short + second * second_short - cost) / (first + second - rate),
        )
    step = maximum(step, -weight)
    store(schedule.weights, e, weight + step)
    store(table, 2 * i + SHORTFALL, first_short - step)
    store(table, 2 * j + SHORTFALL, second_short - step)
    return step
