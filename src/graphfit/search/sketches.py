"""Short stand-ins for the rows of wide tiles, which rule most pairs out at a part of the cost.

A sketch holds a row's leading principal components, and then the length of the rest. By Cauchy and
Schwarz, the product of two sketches is at least that of their rows.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from graphfit.core.arrays import Floats, Integers, Singles
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.native_threads import serial_blas
from graphfit.kernels.simd import SPAN, aligned_zeros, peek, store
from graphfit.kernels.workers import Workers
from graphfit.search.tiles import Tiles

_SAMPLED_ROWS, _MOST_AXES = 1500, 255
_ROWS_PER_CHUNK = 1024
# In steps. Its square, added to that of the rest's length, covers all rounding in a product.
_PADDING = 1000.0
# The cost of the variance that is left out, and the most that a scan may cost in all. Far pairs
# clear a distance by a wide margin and a reduced cost by a narrow one, unless a few may be missed.
_WIDE_CLEARANCE, _NARROW_CLEARANCE = (1.0, 0.5), (5.0, 0.9)
_ROUGH_DEVIATIONS = 3.5  # of the cosine between two rests


class Sketches(NamedTuple):
    """Laid out as the `rows` of `Tiles`, which may also stand for themselves."""

    rows: Integers
    columns: Integers  # (n / SPAN, depth, SPAN): the rows with their halves swapped
    is_short: bool

    @classmethod
    def of(cls, rows: Integers, tiles: Tiles, workers: Workers) -> "Sketches":
        """Add the columns."""
        n_points, depth = rows.shape
        columns = aligned_zeros((n_points // SPAN, depth, SPAN), np.int32)
        half = depth // 2 if tiles.half else 0
        workers.split(_transpose, len(columns), 4 * rows.size, rows, half, columns)
        return cls(rows, columns, rows is not tiles.rows)


class Sketcher:
    """Finds the principal axes of the first tiles that it is given, and keeps to them."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._principal: tuple[Singles, Floats] | None = None

    def sketch(self, tiles: Tiles, *, rough: bool) -> Integers:
        """The rows of the sketches that make a scan cheapest, which may be the tiles' own.

        A scan is taken to cost their length, plus a multiple of the variance left out of them.
        The product of `rough` ones is no bound. It trusts the rests of two rows not to be parallel.
        """
        offsets = tiles.rows.view(np.int16).reshape(len(tiles.rows), 1 + bool(tiles.half), -1)
        n_points, halves, width = offsets.shape
        rest_cost, most_cost = _WIDE_CLEARANCE if rough or not tiles.half else _NARROW_CLEARANCE
        with serial_blas():
            axes, rests = self._principal = self._principal or _principal_axes(offsets[:, -1])
            counts = np.arange(1, len(rests) + 1, 2)  # with the rest's length, they fill words
            costs = counts / width + rest_cost * rests[counts - 1]
            count = int(counts[costs.argmin()])
            if costs.min() > most_cost:
                return tiles.rows
            trust = (
                min(_ROUGH_DEVIATIONS * _cosine(rests[count - 1 :], width - count), 1)
                if rough
                else 1
            )
            axes = np.ascontiguousarray(axes[:, :count])
            rows = aligned_zeros((n_points, halves * (count + 1) // 2), np.int32)
            chunks = [slice(k, k + _ROWS_PER_CHUNK) for k in range(0, n_points, _ROWS_PER_CHUNK)]
            self._workers.run(_fill, [(rows[k], offsets[k], axes, trust) for k in chunks])
        return rows


def _cosine(rests: Floats, n_columns: int) -> float:
    """The typical cosine between two rests, given the variance left after each further axis."""
    unseen = rests[-1] ** 2 / max(n_columns - len(rests) + 1, 1)
    return math.sqrt(np.square(np.diff(rests)).sum() + unseen) / max(rests[0], 1e-12)


def _principal_axes(offsets: Integers) -> tuple[Singles, Floats]:
    """Orthonormal axes, and the share of the variance that is left after each."""
    sample = offsets[:: -(-len(offsets) // _SAMPLED_ROWS)].astype(np.float32) / _PADDING
    count = min(offsets.shape[1] // 2 + 1, _MOST_AXES)
    span = linalg.qr(
        sample.T @ (sample @ sample[:: len(sample) // count or 1][:count].T), mode="economic"
    )[0]
    inside = sample @ span
    variances, turn = np.linalg.eigh(inside.T @ inside)
    total = float(np.einsum("ij,ij", sample, sample, dtype=float)) or 1.0
    return span @ turn[:, ::-1], 1 - np.cumsum(variances[::-1]) / total


def _fill(sketches: Integers, offsets: Integers, axes: Singles, trust: float) -> None:
    rows = offsets.reshape(-1, len(axes)).astype(np.float32)
    leading = rows @ axes
    squared = np.einsum("ij,ij->i", rows, rows) - np.einsum("ij,ij->i", leading, leading)
    shorts = sketches.view(np.int16).reshape(len(rows), -1)
    shorts[:, :-1] = np.rint(leading)
    shorts[:, -1] = np.ceil(math.sqrt(trust) * np.sqrt(np.maximum(squared, 0) + _PADDING**2))


@bare_kernel
def _transpose(first: int, last: int, rows: Integers, half: int, columns: Integers) -> None:
    depth = rows.shape[1]
    for span in range(first, last):
        for k in range(depth):
            at = span * SPAN * depth + k + half - depth * (k + half >= depth)
            for lane in range(SPAN):
                store(columns, (span * depth + k) * SPAN + lane, peek(rows, at + lane * depth))
