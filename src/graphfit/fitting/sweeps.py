"""Projected coordinate descent on the weights: the solver's inner loop."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Singles
from graphfit.core.atomics import increment, observe
from graphfit.core.jit import bare_kernel, inlined
from graphfit.core.pairs.layout import difference_product
from graphfit.core.simd import (
    DOUBLE_LANES,
    SINGLE_LANES,
    largest,
    load,
    maximum,
    peek,
    splat,
    store,
)
from graphfit.core.workers import Workers
from graphfit.fitting.degrees import DEGREE, PENALTY, ROW, STIFFNESS, TARGET, DegreeConstraint
from graphfit.fitting.grams import Grams
from graphfit.fitting.schedule import Schedule

# A task is walked as this many interleaved runs. Successive edges then share no point, and the
# processor overlaps them.
_STREAMS = 8
_COUNTER_SPACING = 16  # no two counters share a cache line
_LEAST_THREADED_EDGES = 5_000
_MOST_WORK_PER_CALL = 1e9  # so that Ctrl-C does not have to wait
# Either end may or may not pull after a step. Each lane tries one of the four cases.
_CASES = np.array([[0.0, 1.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]])


class Coordinates(NamedTuple):
    """`padded` points and their residuals."""

    points: Floats
    residuals: Floats
    previous: Floats  # the residuals before the last step of momentum


class Style(NamedTuple):
    """How to sweep."""

    relaxation: float  # the multiple of an edge's best step that it takes
    multiplier_step: float  # how far a multiplier moves to its pull after each sweep
    momentum: bool  # sweep forth and back, which is symmetric, and extrapolate between such pairs


def sweep(
    schedule: Schedule,
    state: Coordinates | Grams,
    constraint: DegreeConstraint,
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
        counters = np.zeros((n_blocks + 1) * _COUNTER_SPACING, np.int64)
        degrees = constraint.table, constraint.previous_degrees, _CASES
        task = (schedule, direct, grams, *degrees, style, batch, age + done, counters)
        workers.run(_take_tasks, [task] * threads)
        done += batch
    return done


@bare_kernel
def _take_tasks(
    schedule: Schedule,
    direct: Coordinates | None,
    grams: Grams | None,
    table: Floats,
    previous_degrees: Floats,
    cases: Floats,
    style: Style,
    count: int,
    age: int,
    counters: Integers,
) -> None:
    """Claim tasks in order until none is left. A block's counter is the phase it has reached."""
    n_blocks, n_tasks = len(schedule.runs), len(schedule.tasks)
    for _ in range(count * n_tasks):
        claim = increment(counters, n_blocks * _COUNTER_SPACING)
        if claim >= count * n_tasks:
            break
        number, task = claim // n_tasks, claim % n_tasks
        backward = style.momentum and number % 2 == 1
        task = n_tasks - 1 - task if backward else task
        a, b = schedule.tasks[task, 0], schedule.tasks[task, 1]
        phase = n_blocks - 1 - (a ^ b) if backward else a ^ b
        # This waits only for tasks that other threads have begun, so it ends.
        for block in (a, b):
            reached = -1
            while reached < number * n_blocks + phase:
                reached = observe(counters, block * _COUNTER_SPACING)
        start, stop = schedule.runs[a, b], schedule.runs[a, b + 1]
        if style.momentum and not backward:
            share = (age + number) / (age + number + 6)
            _extrapolate(schedule.edges.weights, schedule.previous, start, stop, 1, share)
            if a == b:
                first, last = schedule.bounds[a], schedule.bounds[a + 1]
                _extrapolate(table, previous_degrees, first, last, ROW, share)
                if direct is not None:
                    first, last = first * direct.points.shape[1], last * direct.points.shape[1]
                    _extrapolate(direct.residuals, direct.previous, first, last, 1, share)
                if grams is not None:
                    first, last = grams.starts[first], grams.starts[last]
                    _extrapolate(grams.changes, grams.previous, first, last, 1, share)
        _relax(schedule, direct, grams, table, cases, style.relaxation, start, stop, backward)
        for block in range(a, b + 1, max(b - a, 1)):
            if phase == n_blocks - 1:
                first, last = schedule.bounds[block], schedule.bounds[block + 1]
                _move_multipliers(table, first, last, style.multiplier_step)
            increment(counters, block * _COUNTER_SPACING)


@inlined
def _extrapolate(
    values: Floats | Singles,
    previous: Floats | Singles,
    start: int,
    stop: int,
    stride: int,
    share: float,
) -> None:
    """Carry on in the last direction. The sweep that follows makes weights non-negative again."""
    for k in range(start, stop):
        value = peek(values, k * stride)
        store(values, k * stride, value + share * (value - peek(previous, k)))
        store(previous, k, value)


@inlined
def _move_multipliers(table: Floats, first: int, last: int, step: float) -> None:
    for row in range(first * ROW, last * ROW, ROW):
        target = peek(table, row + TARGET)
        pull = peek(table, row + STIFFNESS) * maximum(target - peek(table, row + DEGREE), 0.0)
        store(table, row + TARGET, target + step * (1 + pull / peek(table, row + PENALTY) - target))


@inlined
def _relax(
    schedule: Schedule,
    direct: Coordinates | None,
    grams: Grams | None,
    table: Floats,
    cases: Floats,
    relaxation: float,
    start: int,
    stop: int,
    backward: bool,
) -> None:
    source, target, lengths, weights = schedule.edges
    first_pulls, second_pulls = load(cases, 0), load(cases, DOUBLE_LANES)
    run = (stop - start + _STREAMS - 1) // _STREAMS
    for visit in range(run * _STREAMS):
        turn = run * _STREAMS - 1 - visit if backward else visit
        e = start + (turn % _STREAMS) * run + turn // _STREAMS
        if e >= stop:
            continue
        i, j = peek(source, e), peek(target, e)
        product = 0.0
        if direct is not None:
            product = difference_product(direct.residuals, direct.points, i, j)
        if grams is not None:
            pick = peek(schedule.picks, e)
            product = peek(grams.base, pick) + peek(grams.changes, peek(grams.slots, 2 * pick))
            product += peek(grams.changes, peek(grams.slots, 2 * pick + 1))

        # The derivative along the edge is the least of four lines, so its root is their largest.
        first_degree, second_degree = peek(table, i * ROW + DEGREE), peek(table, j * ROW + DEGREE)
        first = first_pulls * splat(peek(table, i * ROW + STIFFNESS))
        second = second_pulls * splat(peek(table, j * ROW + STIFFNESS))
        pulls = first * splat(peek(table, i * ROW + TARGET) - first_degree)
        pulls = pulls + second * splat(peek(table, j * ROW + TARGET) - second_degree)
        rates = splat(relaxation) / (first + second + splat(4 * peek(lengths, e)))
        step = maximum(largest((pulls - splat(2 * product)) * rates), -peek(weights, e))

        store(weights, e, peek(weights, e) + step)
        store(table, i * ROW + DEGREE, first_degree + step)
        store(table, j * ROW + DEGREE, second_degree + step)
        if direct is not None:
            _move_residuals(direct, i, j, step)
        if grams is not None:
            _move_slots(grams, i, peek(grams.rows, 2 * pick), step)
            _move_slots(grams, j, peek(grams.rows, 2 * pick + 1), step)


@inlined
def _move_residuals(direct: Coordinates, i: int, j: int, step: float) -> None:
    points, residuals, width = direct.points, direct.residuals, direct.points.shape[1]
    for k in range(0, width, DOUBLE_LANES):
        a, b = i * width + k, j * width + k
        move = splat(step) * (load(points, a) - load(points, b))
        store(residuals, a, load(residuals, a) + move)
        store(residuals, b, load(residuals, b) - move)


@inlined
def _move_slots(grams: Grams, i: int, row: int, step: float) -> None:
    start = peek(grams.starts, i)
    for k in range(0, peek(grams.starts, i + 1) - start, SINGLE_LANES):
        move = splat(np.float32(step)) * load(grams.entries, row + k)
        store(grams.changes, start + k, load(grams.changes, start + k) + move)
