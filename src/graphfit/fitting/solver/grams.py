"""Each point's Gram matrix of its candidate edges, so that sweeps need no columns.

Point ``i`` has one slot for each candidate ``(i, j)``, which follows ``r_i @ (x_i - x_j)``. A
change of one weight moves the slots of its two ends by a row of each end's matrix.
"""

from typing import Any, NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals, Singles
from graphfit.fitting.solver.candidates import Pairs
from graphfit.fitting.solver.incidence import Incidence
from graphfit.kernels.batches import totals
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    SINGLE_LANES,
    aligned_zeros,
    as_register,
    as_singles,
    blank_line,
    blank_widest,
    lane_count,
    load,
    load_like,
    peek,
    prefetch,
    scaled,
    store,
)
from graphfit.kernels.workers import Workers
from graphfit.search.layout import row_difference

MOST_BYTES = 2 << 30


class Grams(NamedTuple):
    """The matrices, and how far sweeps have moved each slot."""

    slots: Integers  # (n_candidates, 2): a candidate's place in `changes` at either end
    rows: Integers  # (n_candidates, 2): where its row begins in `entries`
    starts: Integers  # each point's first slot; points hold whole vectors of slots
    corners: Integers  # where each point's matrix begins in `entries`
    entries: Singles
    changes: Singles
    previous: Singles  # `changes` before the last step of momentum

    def products(self, pairs: Pairs, base: Floats, workers: Workers) -> Floats:
        """Each candidate's ``(r_i - r_j) @ (x_i - x_j)``, which was `base` before the changes."""
        ends = self.changes.take(self.slots)
        return np.add(ends[:, 0], ends[:, 1], dtype=np.float64) + base


def empty_grams(incidence: Incidence, most_width: float) -> Grams | None:
    """Matrices of zeros, or None if hubs make the mean row wider than allowed."""
    counts = np.diff(incidence.starts)
    widths = -(-counts // SINGLE_LANES) * SINGLE_LANES
    starts, corners = (np.append(0, np.cumsum(sizes)) for sizes in (widths, counts * widths))
    if corners[-1] > min(most_width * len(incidence.edges), MOST_BYTES // 4):
        return None
    entries = aligned_zeros((corners[-1],), np.float32)
    changes, previous = aligned_zeros((2, starts[-1]), np.float32)
    slots, rows = np.empty((2, len(incidence.edges) // 2, 2), np.int32)
    _number_slots(incidence, starts, corners, slots, rows)
    return Grams(slots, rows, starts, corners, entries, changes, previous)


def fill_grams(grams: Grams, points: Reals, incidence: Incidence, workers: Workers) -> None:
    """Fill the matrices with the products of the edges between `padded` points."""
    counts = np.diff(incidence.starts)
    depth = points.shape[1] + -points.shape[1] % SINGLE_LANES

    def fill(first: int, last: int) -> None:
        steps = aligned_zeros((counts[first:last].max() + 3, depth), np.float32)
        _fill(first, last, points, incidence, steps, np.empty(8), grams)

    workers.split(fill, len(points), len(grams.entries) * depth // 4)


@inlined
def slot_product(grams: Grams, e: int) -> float:
    """How far the product of candidate `e` has moved."""
    first, second = peek(grams.slots, 2 * e), peek(grams.slots, 2 * e + 1)
    return peek(grams.changes, first) + peek(grams.changes, second)


@inlined
def prefetch_slots(grams: Grams, i: int, j: int, e: int, will_move: bool) -> None:
    """Start loading what a step in the weight of candidate `e`, between `i` and `j`, will touch."""
    for end in range(2):
        point, row = j if end else i, peek(grams.rows, 2 * e + end)
        start = peek(grams.starts, point)
        for k in range(0, peek(grams.starts, point + 1) - start, SINGLE_LANES):
            prefetch(grams.changes, start + k)
            prefetch(grams.entries, row + k * will_move)


@inlined
def move_slots(grams: Grams, i: int, row: int, step: float) -> None:
    """Follow a `step` in the weight of one of the candidates of point `i`."""
    start = peek(grams.starts, i)
    for k in range(0, peek(grams.starts, i + 1) - start, SINGLE_LANES):
        move = scaled(load(grams.entries, row + k), step)
        store(grams.changes, start + k, load(grams.changes, start + k) + move)


@bare_kernel
def _number_slots(
    incidence: Incidence, starts: Integers, corners: Integers, slots: Integers, rows: Integers
) -> None:
    for i in range(len(starts) - 1):
        for place in range(incidence.starts[i], incidence.starts[i + 1]):
            e, end, a = (
                incidence.edges[place],
                int(incidence.others[place] < i),
                place - incidence.starts[i],
            )
            slots[e, end], rows[e, end] = (
                starts[i] + a,
                corners[i] + a * (starts[i + 1] - starts[i]),
            )


@bare_kernel
def _fill(
    first: int,
    last: int,
    points: Reals,
    incidence: Incidence,
    steps: Singles,
    block: Floats,
    grams: Grams,
) -> None:
    depth, n_columns = steps.shape[1], points.shape[1]
    zero, like = blank_widest(steps), blank_line(points)
    for i in range(first, last):
        start, corner = incidence.starts[i], grams.corners[i]
        count, width = incidence.starts[i + 1] - start, grams.starts[i + 1] - grams.starts[i]
        for a in range(count):
            j = incidence.others[start + a]
            for k in range(0, n_columns, lane_count(like)):
                step = row_difference(points, i * n_columns + k, j * n_columns + k, like)
                store(steps, a * depth + k, as_singles(step))
        # In blocks of 2 rows by 4. The rows past `count` hold anything, and are not used.
        for b in range(0, count, 4):
            for a in range(b, count, 2):
                upper = lower = (zero, zero, zero, zero)
                k = 0
                while k < depth:
                    four = (
                        load_like(steps, b * depth + k, zero),
                        load_like(steps, (b + 1) * depth + k, zero),
                        load_like(steps, (b + 2) * depth + k, zero),
                        load_like(steps, (b + 3) * depth + k, zero),
                    )
                    upper = _add_products(upper, four, load_like(steps, a * depth + k, zero))
                    lower = _add_products(lower, four, load_like(steps, (a + 1) * depth + k, zero))
                    k += lane_count(zero)
                store(block, 0, _totals(upper))
                store(block, 4, _totals(lower))
                for row in range(a, min(a + 2, count)):
                    for column in range(b, min(b + 4, count)):
                        entry = peek(block, 4 * (row - a) + column - b)
                        store(grams.entries, corner + row * width + column, entry)
                        store(grams.entries, corner + column * width + row, entry)


@inlined
def _totals(sums: Any) -> Any:
    a, b, c, d = sums
    return totals(as_register(a), as_register(b), as_register(c), as_register(d))


@inlined
def _add_products(sums: Any, four: Any, one: Any) -> Any:
    return (
        sums[0] + four[0] * one,
        sums[1] + four[1] * one,
        sums[2] + four[2] * one,
        sums[3] + four[3] * one,
    )
