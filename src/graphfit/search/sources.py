"""The rows that a cloud is laid out from, which also give exact measures of a coarse one."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import DOUBLE_LANES, load, maximum, peek, splat, store, total
from graphfit.kernels.workers import Workers
from graphfit.search.layout import prefetch_row


class Steps(NamedTuple):
    """Sum ``k`` has the steps from point ``origins[k]`` to ``ends[starts[k]:starts[k + 1]]``."""

    starts: Integers
    origins: Integers
    ends: Integers
    picks: Integers  # each step's place among the `weights`
    weights: Floats


class Source(NamedTuple):
    """Point ``i`` is the row ``table[rows[i]]``, but for a shift, over `unit`."""

    table: Reals
    rows: Integers
    unit: float

    def ranges(self, workers: Workers) -> tuple[Floats, Floats]:
        """The least and the largest value in each of the table's columns."""
        found = []

        def search(first: int, last: int) -> None:
            found.append(ends := self.table[self.rows[[first, first]]].astype(float))
            _widen(first, last, self, ends[0], ends[1])

        workers.split(search, len(self.rows), self.table.size)
        return np.min(found, axis=(0, 1)), np.max(found, axis=(0, 1))

    def lay_out(self, columns: Integers, centre: Floats, laid: Reals, workers: Workers) -> None:
        """Copy some columns of the points, less a `centre` in the table's units.

        A column of -1 is taken to be 0.
        """
        is_whole = np.array_equal(columns, np.arange(len(columns)))  # which allows for vectors
        workers.split(_copy_rows, len(laid), 4 * laid.size, self, columns, is_whole, centre, laid)

    def squared_sums(self, steps: Steps, workers: Workers) -> Floats:
        """The squared lengths of weighted sums of steps."""
        squares, width = np.empty(len(steps.origins)), self.table.shape[1]

        def measure(first: int, last: int) -> None:
            _square_sums(first, last, self, steps, np.empty(width + -width % DOUBLE_LANES), squares)

        workers.split(measure, len(squares), len(steps.picks) * width)
        return squares


@bare_kernel
def _widen(first: int, last: int, source: Source, lowest: Floats, highest: Floats) -> None:
    for i in range(first, last):
        start = peek(source.rows, i) * len(lowest)
        for k in range(len(lowest)):
            value = np.float64(peek(source.table, start + k))
            store(lowest, k, -maximum(-peek(lowest, k), -value))
            store(highest, k, maximum(peek(highest, k), value))


@bare_kernel
def _copy_rows(
    first: int,
    last: int,
    source: Source,
    columns: Integers,
    is_whole: bool,
    centre: Floats,
    laid: Reals,
) -> None:
    table, rows, unit = source
    for i in range(first, last):
        start = peek(rows, i) * table.shape[1]
        for k in range(len(columns)):
            column = k if is_whole else peek(columns, k)
            value = peek(table, start + column) if column >= 0 else 0.0
            store(laid, i * laid.shape[1] + k, (value - peek(centre, k)) * (1 / unit))


@bare_kernel
def _square_sums(
    first: int,
    last: int,
    source: Source,
    steps: Steps,
    sums: Floats,
    squares: Floats,
) -> None:
    table, width = source.table, source.table.shape[1]
    starts, origins, ends, picks, weights = steps
    for k in range(first, last):
        for column in range(len(sums)):
            store(sums, column, 0.0)
        origin = peek(source.rows, peek(origins, k)) * width
        for place in range(peek(starts, k), peek(starts, k + 1)):
            end = peek(source.rows, peek(ends, place)) * width
            prefetch_row(table, peek(source.rows, peek(ends, min(place + 2, len(picks) - 1))))
            weight = peek(weights, peek(picks, place)) / source.unit
            for column in range(width):
                step = np.float64(peek(table, end + column)) - peek(table, origin + column)
                store(sums, column, peek(sums, column) + weight * step)
        square = splat(0.0)
        for column in range(0, len(sums), DOUBLE_LANES):
            square = square + load(sums, column) * load(sums, column)
        squares[k] = total(square)
