"""The update rule of docs/solver.md, applied to the edges of one task, a batch at a time."""

from typing import Any

from graphfit.core.arrays import Floats
from graphfit.fitting.solver.coordinates import Coordinates, move_residuals
from graphfit.fitting.solver.grams import Grams, move_slots, prefetch_slots, slot_product
from graphfit.fitting.solver.lagrangian import SHORTFALL, Lagrangian
from graphfit.fitting.solver.schedule import Schedule
from graphfit.kernels.batches import BATCH, batch_at, columns_at, lanes_of, totals, vector_of
from graphfit.kernels.jit import inlined
from graphfit.kernels.simd import (
    blank_line,
    blank_register,
    lanes_at_most,
    load_doubles,
    maximum,
    peek,
    prefetch,
    prefetch_to_write,
    register_lanes,
    scaled,
    splat,
    store,
    where_negative,
)
from graphfit.search.layout import MOST_PREFETCHED_LINES, line_lanes, partial_products

_CACHED_BYTES = 100_000  # of one block
_AHEAD = 4  # the batches by which narrow rows are fetched early
_LOOKAHEAD = _AHEAD * BATCH
_MOST_GROWTH = 0.1


@inlined
def relax_edges(
    schedule: Schedule,
    direct: Coordinates | None,
    grams: Grams | None,
    lagrangian: Lagrangian,
    start: int,
    stop: int,
    across_blocks: bool,
    backward: bool,
) -> None:
    """Step each edge in a range of one task once."""
    first, last, way = (stop - BATCH, start - BATCH, -BATCH) if backward else (start, stop, BATCH)
    if direct is not None:
        width, lanes = direct.points.shape[1], register_lanes(direct.points)
        # The rows of another block may be in another core's cache, and many rows are in none.
        # On flat data, where the residuals lag, a block's own edges join near rows.
        is_large = direct.points.nbytes > _CACHED_BYTES * len(schedule.runs)
        is_far = across_blocks or (is_large and schedule.uptake == 1)
        # The common widths get loops of their own, which the compiler unrolls.
        walk, line = (first, last, way), blank_line(direct.points)
        if width == lanes:
            register = blank_register(direct.points)
            _relax_directly(schedule, direct, lagrangian, walk, lanes, lanes, register, is_far)
        elif width == 2 * lanes:
            _relax_directly(schedule, direct, lagrangian, walk, 2 * lanes, 2 * lanes, line, is_far)
        else:
            lanes = line_lanes(direct.points)
            _relax_directly(schedule, direct, lagrangian, walk, width, lanes, line, is_far)
    if grams is not None:
        _relax_through_grams(schedule, grams, lagrangian, first, last, way)


@inlined
def _prefetch_rows(direct: Coordinates, table: Floats, rows: Any, width: int) -> None:
    for row in rows:
        k = 0
        while k < min(width, MOST_PREFETCHED_LINES * 2 * register_lanes(direct.points)):
            prefetch(direct.points, row * width + k)
            prefetch_to_write(direct.changes, row * width + k)
            k += 2 * register_lanes(direct.points)
        prefetch_to_write(table, 2 * row)


@inlined
def _relax_directly(
    schedule: Schedule,
    direct: Coordinates,
    lagrangian: Lagrangian,
    walk: tuple[int, int, int],
    width: int,
    lanes: int,
    like: Any,
    is_far: bool,
) -> None:
    (points, changes, _), (e, last, way) = direct, walk
    ahead = way * (_AHEAD if width <= _AHEAD * lanes else 1)
    while e != last:
        if is_far and abs(last - e) > _LOOKAHEAD:
            _prefetch_rows(direct, lagrangian.table, batch_at(schedule.source, e + ahead), width)
            _prefetch_rows(direct, lagrangian.table, batch_at(schedule.target, e + ahead), width)
        i, j = batch_at(schedule.source, e), batch_at(schedule.target, e)
        moved = totals(
            partial_products(changes, points, i[0], j[0], width, lanes, like),
            partial_products(changes, points, i[1], j[1], width, lanes, like),
            partial_products(changes, points, i[2], j[2], width, lanes, like),
            partial_products(changes, points, i[3], j[3], width, lanes, like),
        )
        steps = _take_steps(schedule, lagrangian, e, i, j, moved)
        move_residuals(direct, i[0], j[0], width, lanes, like, steps[0])
        move_residuals(direct, i[1], j[1], width, lanes, like, steps[1])
        move_residuals(direct, i[2], j[2], width, lanes, like, steps[2])
        move_residuals(direct, i[3], j[3], width, lanes, like, steps[3])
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
        a, b, c, d = batch_at(schedule.picks, e)
        moved = vector_of(
            (
                slot_product(grams, a),
                slot_product(grams, b),
                slot_product(grams, c),
                slot_product(grams, d),
            )
        )
        steps = _take_steps(
            schedule,
            lagrangian,
            e,
            batch_at(schedule.source, e),
            batch_at(schedule.target, e),
            moved,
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
    rates, weights = load_doubles(schedule.rates, e), load_doubles(schedule.weights, e)
    gradients = load_doubles(schedule.base, e) + splat(2.0) * moved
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
        # A very short edge could leap to a huge weight and back, and momentum would then take its
        # ends' degrees far below 0.
        most = splat(1.0) + splat(_MOST_GROWTH) * maximum(weights, zero)
        exact = zero - maximum(zero - maximum(exact, zero - most), zero - most)
        steps = where_negative(rates, exact, steps)
    steps = maximum(steps, zero - weights)
    store(schedule.weights, e, weights + steps)
    # Loops come last in a batch, and are stored first, so that they overwrite no step.
    firsts, seconds = lanes_of(first_short - steps), lanes_of(second_short - steps)
    for place in range(BATCH - 1, -1, -1):
        store(table, 2 * i[place] + SHORTFALL, firsts[place])
        store(table, 2 * j[place] + SHORTFALL, seconds[place])
    return lanes_of(scaled(steps, schedule.uptake))
