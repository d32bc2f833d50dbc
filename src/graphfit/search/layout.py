"""The layout of points in memory: near points in near rows, padded to whole vectors."""

from typing import Any

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.kernels.halves import HALF
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    DOUBLE_LANES,
    LINE_BYTES,
    REGISTER_BYTES,
    aligned_zeros,
    as_register,
    blank_line,
    blank_register,
    lane_count,
    largest,
    load,
    load_doubles,
    load_like,
    lowest_bit,
    maximum,
    peek,
    prefetch,
    register_lanes,
    scaled,
    splat,
    store,
    total,
)
from graphfit.kernels.workers import Workers

TILE = 64
_SMALLEST_CELL = 16
_SAMPLES = 32
_POWER_STEPS = 4
MOST_PREFETCHED_LINES = 16
AHEAD = 4  # the rows by which a loop fetches early


def padded(points: Floats, dtype: type[np.floating] = np.float64) -> Any:
    """An aligned copy with columns of zeros added, so that a row is one register or whole lines."""
    n_points, width = points.shape
    copy = blank_rows(n_points, width, dtype)
    copy[:, :width] = points
    return copy


def blank_rows(n_points: int, width: int, dtype: type[np.generic]) -> Any:
    """Zeros in the layout of `padded`."""
    size = np.dtype(dtype).itemsize
    lanes = (REGISTER_BYTES if width * size <= REGISTER_BYTES else LINE_BYTES) // size
    return aligned_zeros((n_points, width + -width % lanes), dtype)


def squared_norms(points: Reals) -> Floats:
    """The squared length of each `padded` row."""
    if points.dtype != HALF:
        return np.einsum("ij,ij->i", points, points)
    squares = np.empty(len(points))
    _square_rows(points, squares)
    return squares


@bare_kernel
def _square_rows(points: Reals, squares: Floats) -> None:
    for i in range(len(points)):
        sums = blank_line(points)
        for k in range(0, points.shape[1], lane_count(sums)):
            values = load_like(points, i * points.shape[1] + k, sums)
            sums = sums + values * values
        squares[i] = total(sums)


def block_bounds(n_points: int, n_blocks: int) -> Integers:
    """Row bounds of nearly equal runs of whole tiles. Powers of two follow `spatial_order`."""
    n_tiles = -(-n_points // TILE)
    return np.minimum(n_tiles * np.arange(n_blocks + 1) // n_blocks * TILE, n_points)


def spatial_order(points: Floats, workers: Workers) -> Integers:
    """Order `padded` points by halving each cell along its direction of greatest spread."""
    n_points, width = points.shape
    levels = ((n_points - 1) // TILE).bit_length()
    cells = [block_bounds(n_points, 1 << level) for level in range(levels)]
    for size in (TILE, 2 * _SMALLEST_CELL):
        cells.append(np.append(np.arange(0, n_points, size), n_points))
    order, keys = np.arange(n_points), np.empty(n_points)
    for bounds in cells:
        frames = np.zeros((len(bounds), 3, width))
        workers.split(
            _project_cells, len(bounds) - 1, points.size, points, order, bounds, frames, keys
        )
        order = order[np.argsort(keys)]
    return order


@inlined
def row_difference(rows: Reals, a: int, b: int, like: Any) -> Any:
    """The vector at offset `a` less the one at `b`."""
    return load_like(rows, a, like) - load_like(rows, b, like)


@inlined
def line_lanes(rows: Reals) -> int:
    """The elements in a cache line. As a run-time value, it stops a short loop being unrolled."""
    return LINE_BYTES >> lowest_bit(rows.itemsize)


@inlined
def prefetch_row(rows: Reals, i: int) -> None:
    """Start loading a row. The processor follows only a very long one by itself."""
    k, width = 0, rows.shape[1]
    while k < min(width, MOST_PREFETCHED_LINES * line_lanes(rows)):
        prefetch(rows, i * width + k)
        k += line_lanes(rows)


@inlined
def partial_products(
    first: Reals, second: Reals, i: int, j: int, width: int, lanes: int, like: Any
) -> Any:
    """A register whose total is the `difference_product`, for a width the compiler may know."""
    a, b, k = i * width, j * width, lanes
    sums = row_difference(first, a, b, like) * row_difference(second, a, b, like)
    while k < width:
        one = row_difference(first, a + k, b + k, like)
        sums = sums + one * row_difference(second, a + k, b + k, like)
        k += lanes
    return as_register(sums)


@inlined
def difference_product(first: Reals, second: Reals, i: int, j: int) -> float:
    """``(first[i] - first[j]) @ (second[i] - second[j])`` for `padded` arrays."""
    width, lanes = first.shape[1], register_lanes(first)
    if width == lanes:
        return total(partial_products(first, second, i, j, lanes, lanes, blank_register(first)))
    return total(partial_products(first, second, i, j, width, line_lanes(first), blank_line(first)))


@inlined
def _along(points: Floats, row: int, frame: Floats, at: int) -> float:
    """The coordinate of a point along a `frame`, which holds an origin and then an axis."""
    width = points.shape[1]
    sums = splat(0.0)
    for k in range(0, width, DOUBLE_LANES):
        offset = load_doubles(points, row * width + k) - load(frame, at + k)
        sums = sums + offset * load(frame, at + width + k)
    return total(sums)


@inlined
def _add_offset(points: Floats, row: int, factor: float, frame: Floats, at: int) -> None:
    """Add a multiple of a point's offset from the origin of a `frame` to its third row, the sum."""
    width = points.shape[1]
    for k in range(0, width, DOUBLE_LANES):
        offset = load_doubles(points, row * width + k) - load(frame, at + k)
        store(frame, at + 2 * width + k, load(frame, at + 2 * width + k) + scaled(offset, factor))


@inlined
def _move_sum(frame: Floats, at: int, to: int, factor: float) -> None:
    """Move a multiple of the sum of a `frame` to another of its rows, and clear it."""
    width = frame.shape[2]
    for k in range(0, width, DOUBLE_LANES):
        store(frame, at + to * width + k, scaled(load(frame, at + 2 * width + k), factor))
        store(frame, at + 2 * width + k, splat(0.0))


@bare_kernel
def _project_cells(
    first: int,
    last: int,
    points: Floats,
    order: Integers,
    bounds: Integers,
    frames: Floats,
    keys: Floats,
) -> None:
    """Give each point a key in [cell, cell + 0.5] that grows along the cell's main axis."""
    width = points.shape[1]
    for cell in range(first, last):
        start, stop, at = peek(bounds, cell), peek(bounds, cell + 1), 3 * cell * width
        step = max(1, (stop - start) // _SAMPLES)
        for place in range(start, stop, step):
            _add_offset(points, peek(order, place), 1.0, frames, at)
        _move_sum(frames, at, 0, 1.0 / ((stop - start + step - 1) // step))
        _add_offset(points, peek(order, start), 1.0, frames, at)
        _add_offset(points, peek(order, stop - 1), -1.0, frames, at)
        for _ in range(_POWER_STEPS):
            sizes = splat(1e-300)
            for k in range(at + 2 * width, at + 3 * width, DOUBLE_LANES):
                sizes = maximum(sizes, maximum(load(frames, k), splat(0.0) - load(frames, k)))
            _move_sum(frames, at, 1, 1 / largest(sizes))
            for place in range(start, stop, step):
                row = peek(order, place)
                _add_offset(points, row, _along(points, row, frames, at), frames, at)
        farthest = 1e-300
        for place in range(start, stop):
            prefetch_row(points, peek(order, min(place + AHEAD, stop - 1)))
            store(keys, place, _along(points, peek(order, place), frames, at))
            farthest = max(farthest, abs(peek(keys, place)))
        for place in range(start, stop):
            store(keys, place, cell + 0.25 + 0.25 * peek(keys, place) / farthest)
