"""Projected coordinate descent on the weights: the solver's inner loop."""

from typing import Any, NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.fitting.solver.coordinates import Coordinates, move_residuals
from graphfit.fitting.solver.grams import Grams, move_slots, prefetch_slots, slot_product
from graphfit.fitting.solver.lagrangian import SHORTFALL, Lagrangian, move_multipliers
from graphfit.fitting.solver.schedule import BATCH, Schedule
from graphfit.fitting.solver.self_weights import SelfWeights, move_self_weights
from graphfit.kernels.atomics import claim, give_way, increment, observe
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    columns_at,
    lanes_at_most,
    lanes_of,
    load,
    load_register,
    maximum,
    peek,
    prefetch,
    prefetch_to_write,
    register_lanes,
    scaled,
    splat,
    store,
    totals,
    vector_of,
    where_negative,
)
from graphfit.kernels.workers import Workers
from graphfit.search.layout import opaque_lanes, partial_products

_SPACING = 8  # no two counters share a cache line
_AHEAD = 4
_CACHED_BYTES = 100_000
_LOOKAHEAD = _AHEAD * BATCH
_LEAST_THREADED_EDGES = 5_000
_MOST_WORK_PER_CALL = 1e9  # so that Ctrl-C does not have to wait


class Style(NamedTuple):
    """How to sweep."""

    relaxation: float  # the multiple of an edge's best step that it takes
    multiplier_step: float  # how far a multiplier moves to its new estimate after each sweep
    symmetric: bool  # sweep forth and back in turn
    ramp: int  # the sweeps after which momentum repeats half of the last move
    most_momentum: float  # the limit of that share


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
            if not backward:
                _carry_on(schedule, direct, grams, lagrangian, a, b, share)
                if self_weights is not None and a == b:
                    first, last = schedule.bounds[a], schedule.bounds[a + 1]
                    _extrapolate_column(
                        self_weights.changes, self_weights.previous, first, last, share
                    )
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
    _extrapolate(
        schedule.weights, schedule.previous, schedule.runs[a, b], schedule.runs[a, b + 1], share
    )
    if a == b:
        first, last = schedule.bounds[a], schedule.bounds[a + 1]
        _extrapolate_column(lagrangian.table, lagrangian.previous, first, last, share)
        if direct is not None:
            width = direct.points.shape[1]
            _extrapolate(direct.changes, direct.previous, first * width, last * width, share)
        if grams is not None:
            _extrapolate(
                grams.changes, grams.previous, grams.starts[first], grams.starts[last], share
            )


@inlined
def _extrapolate(values: Reals, previous: Reals, start: int, stop: int, share: float) -> None:
    """The range holds whole registers."""
    for k in range(start, stop, register_lanes(values)):
        value = load_register(values, k)
        store(values, k, value + scaled(value - load_register(previous, k), share))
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
    first, last, way = (stop - BATCH, start - BATCH, -BATCH) if backward else (start, stop, BATCH)
    if direct is not None:
        width, lanes = direct.points.shape[1], register_lanes(direct.points)
        # The rows of another block may be in another core's cache, and many rows are in none.
        is_far = a != b or direct.points.nbytes > _CACHED_BYTES * len(schedule.runs)
        # The common widths get loops of their own, which the compiler unrolls.
        if width == lanes:
            _relax_directly(schedule, direct, lagrangian, first, last, way, lanes, lanes, is_far)
        elif width == 2 * lanes:
            _relax_directly(
                schedule, direct, lagrangian, first, last, way, 2 * lanes, lanes, is_far
            )
        else:
            _relax_directly(
                schedule,
                direct,
                lagrangian,
                first,
                last,
                way,
                width,
                opaque_lanes(direct.points),
                is_far,
            )
    if grams is not None:
        _relax_through_grams(schedule, grams, lagrangian, first, last, way)


@inlined
def _batch(values: Integers, e: int) -> tuple[int, int, int, int]:
    return peek(values, e), peek(values, e + 1), peek(values, e + 2), peek(values, e + 3)


@inlined
def _prefetch_rows(direct: Coordinates, table: Floats, rows: Any, width: int) -> None:
    for row in rows:
        k = 0
        while k < width:
            prefetch(direct.points, row * width + k)
            prefetch_to_write(direct.changes, row * width + k)
            k += 2 * register_lanes(direct.points)
        prefetch_to_write(table, 2 * row)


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
    is_far: bool,
) -> None:
    points, changes, _ = direct
    while e != last:
        if is_far and (last - e) * way > _LOOKAHEAD * BATCH:
            _prefetch_rows(
                direct, lagrangian.table, _batch(schedule.source, e + _AHEAD * way), width
            )
            _prefetch_rows(
                direct, lagrangian.table, _batch(schedule.target, e + _AHEAD * way), width
            )
        i, j = _batch(schedule.source, e), _batch(schedule.target, e)
        moved = totals(
            partial_products(changes, points, i[0], j[0], width, lanes),
            partial_products(changes, points, i[1], j[1], width, lanes),
            partial_products(changes, points, i[2], j[2], width, lanes),
            partial_products(changes, points, i[3], j[3], width, lanes),
        )
        steps = _take_steps(schedule, lagrangian, e, i, j, moved)
        move_residuals(direct, i[0], j[0], width, lanes, steps[0])
        move_residuals(direct, i[1], j[1], width, lanes, steps[1])
        move_residuals(direct, i[2], j[2], width, lanes, steps[2])
        move_residuals(direct, i[3], j[3], width, lanes, steps[3])
        e += way


@inlined
def _relax_through_grams(
    schedule: Schedule, grams: Grams, lagrangian: Lagrangian, first: int, last: int, way: int
) -> None:
    for e in range(first, last, way):
        if abs(last - e) > _LOOKAHEAD:
            for soon in range(e + 2 * way, e + 2 * way + BATCH):
                i, j = peek(schedule.source, soon), peek(schedule.target, soon)
                prefetch_slots(
                    grams, i, j, peek(schedule.picks, soon), peek(schedule.weights, soon) > 0
                )
        a, b, c, d = _batch(schedule.picks, e)
        moved = vector_of(
            (
                slot_product(grams, a),
                slot_product(grams, b),
                slot_product(grams, c),
                slot_product(grams, d),
            )
        )
        steps = _take_steps(
            schedule, lagrangian, e, _batch(schedule.source, e), _batch(schedule.target, e), moved
        )
        _follow_step(schedule, grams, e, steps[0])
        _follow_step(schedule, grams, e + 1, steps[1])
        _follow_step(schedule, grams, e + 2, steps[2])
        _follow_step(schedule, grams, e + 3, steps[3])


@inlined
def _follow_step(schedule: Schedule, grams: Grams, e: int, step: float) -> None:
    if step:
        pick = peek(schedule.picks, e)
        move_slots(grams, peek(schedule.source, e), peek(grams.rows, 2 * pick), step)
        move_slots(grams, peek(schedule.target, e), peek(grams.rows, 2 * pick + 1), step)


@inlined
def _take_steps(
    schedule: Schedule, lagrangian: Lagrangian, e: int, i: Any, j: Any, moved: Any
) -> Any:
    """Step a batch of weights, and the degrees with them. Their products have `moved` so far."""
    table, floor, zero = lagrangian.table, splat(lagrangian.floor), splat(0.0)
    (first_short, first), (second_short, second) = columns_at(table, i), columns_at(table, j)
    rates, weights = load(schedule.rates, e), load(schedule.weights, e)
    gradients = load(schedule.base, e) + splat(2.0) * moved
    multipliers = first * maximum(first_short, floor) + second * maximum(second_short, floor)
    steps = (multipliers - gradients) * rates
    if lanes_at_most(zero, rates) != (1 << BATCH) - 1:
        # Either end's penalty may or may not be in force after the step. The derivative is the
        # least of those four lines, so its root is the largest of theirs.
        one, other = first * first_short, second * second_short
        exact = maximum(
            maximum(gradients / rates, (one + other - gradients) / (first + second - rates)),
            maximum((one - gradients) / (first - rates), (other - gradients) / (second - rates)),
        )
        steps = where_negative(rates, exact, steps)
    steps = maximum(steps, zero - weights)
    store(schedule.weights, e, weights + steps)
    # Loops come last in a batch, and are stored first, so that they overwrite no step.
    firsts, seconds = lanes_of(first_short - steps), lanes_of(second_short - steps)
    for place in range(BATCH - 1, -1, -1):
        store(table, 2 * i[place] + SHORTFALL, firsts[place])
        store(table, 2 * j[place] + SHORTFALL, seconds[place])
    return lanes_of(steps)
