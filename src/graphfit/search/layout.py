"""The layout of points in memory: near points in near rows, padded to whole vectors."""

from typing import Any

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    DOUBLE_LANES,
    REGISTER_BYTES,
    aligned_zeros,
    load,
    load_register,
    register_lanes,
    splat,
    total,
)
from graphfit.kernels.workers import Workers

TILE = 64
_SMALLEST_CELL = 16
_SAMPLES = 32
_POWER_STEPS = 4


def padded(points: Floats, dtype: type[np.floating] = np.float64) -> Any:
    """An aligned copy with columns of zeros added, so that rows are whole vectors."""
    n_points, width = points.shape
    lanes = REGISTER_BYTES // np.dtype(dtype).itemsize
    copy = aligned_zeros((n_points, -(-width // lanes) * lanes), dtype)
    copy[:, :width] = points
    return copy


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
        scratch = np.empty((len(bounds), 3, width))
        workers.split(
            _project_cells, len(bounds) - 1, points.size, points, order, bounds, scratch, keys
        )
        order = order[np.argsort(keys)]
    return order


@inlined
def row_difference(rows: Reals, a: int, b: int) -> Any:
    """The register at offset `a` less the one at `b`."""
    return load_register(rows, a) - load_register(rows, b)


@inlined
def opaque_lanes(rows: Reals) -> int:
    """`register_lanes` as a run-time value, which stops the compiler unrolling a short loop."""
    return REGISTER_BYTES // rows.itemsize


@inlined
def partial_products(first: Reals, second: Reals, i: int, j: int, width: int, lanes: int) -> Any:
    """A register whose total is the `difference_product`, for a width the compiler may know."""
    a, b, k = i * width, j * width, lanes
    sums = row_difference(first, a, b) * row_difference(second, a, b)
    while k < width:
        sums = sums + row_difference(first, a + k, b + k) * row_difference(second, a + k, b + k)
        k += lanes
    return sums


@inlined
def difference_product(first: Reals, second: Reals, i: int, j: int) -> float:
    """``(first[i] - first[j]) @ (second[i] - second[j])`` for `padded` arrays."""
    width, lanes = first.shape[1], register_lanes(first)
    # A loop over one or two registers would cost more than its body.
    if width == lanes:
        return total(partial_products(first, second, i, j, lanes, lanes))
    if width == 2 * lanes:
        return total(partial_products(first, second, i, j, 2 * lanes, lanes))
    return total(partial_products(first, second, i, j, width, opaque_lanes(first)))


@inlined
def _along(points: Floats, row: int, frame: Floats) -> float:
    """The coordinate of a point from the origin ``frame[0]`` along the axis ``frame[1]``."""
    width = points.shape[1]
    sums = splat(0.0)
    for k in range(0, width, DOUBLE_LANES):
        sums = sums + (load(points, row * width + k) - load(frame, k)) * load(frame, width + k)
    return total(sums)


@bare_kernel
def _project_cells(
    first: int,
    last: int,
    points: Floats,
    order: Integers,
    bounds: Integers,
    scratch: Floats,
    keys: Floats,
) -> None:
    """Give each point a key in [cell, cell + 0.5] that grows along the cell's main axis."""
    width = points.shape[1]
    for cell in range(first, last):
        start, stop, frame = bounds[cell], bounds[cell + 1], scratch[cell]
        step = max(1, (stop - start) // _SAMPLES)
        share = 1.0 / ((stop - start + step - 1) // step)
        for k in range(width):
            frame[0, k] = 0.0
            frame[2, k] = points[order[start], k] - points[order[stop - 1], k]
        for place in range(start, stop, step):
            for k in range(width):
                frame[0, k] += share * points[order[place], k]
        for _ in range(_POWER_STEPS):
            largest = 1e-300
            for k in range(width):
                largest = max(largest, abs(frame[2, k]))
            for k in range(width):
                frame[1, k], frame[2, k] = frame[2, k] / largest, 0.0
            for place in range(start, stop, step):
                row = order[place]
                reach = _along(points, row, frame)
                for k in range(width):
                    frame[2, k] += reach * (points[row, k] - frame[0, k])
        farthest = 1e-300
        for place in range(start, stop):
            keys[place] = _along(points, order[place], frame)
            farthest = max(farthest, abs(keys[place]))
        for place in range(start, stop):
            keys[place] = cell + 0.25 + 0.25 * keys[place] / farthest
