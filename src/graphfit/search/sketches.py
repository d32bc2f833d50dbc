"""Short stand-ins for the rows of wide tiles, which rule most pairs out at a part of the cost.

A sketch holds a row's leading principal components, and then the length of the rest. By Cauchy and
Schwarz, the product of two sketches is at least that of their rows.
"""

import math
from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers, Singles
from graphfit.kernels.native_threads import serial_blas
from graphfit.kernels.simd import SPAN, aligned_zeros
from graphfit.kernels.workers import Workers
from graphfit.search.tiles import Tiles

# Below this a scan is too quick for sketches to pay.
_LEAST_POINTS = 4000
_SAMPLED_ROWS, _MOST_AXES = 1500, 255
_ROWS_PER_CHUNK = 1024
# In steps. Its square, added to that of the rest's length, covers all rounding in a product.
_PADDING = 1000.0
_MOST_COST = 0.9
_ROUGH_DEVIATIONS = 3.5  # of the cosine between two random directions


class Sketches(NamedTuple):
    """Laid out as the `rows` and `columns` of `Tiles`, which may also stand for themselves."""

    rows: Integers
    columns: Integers
    whole: Integers  # the tiles' rows as int16, (n, halves, width); empty if they are not shortened


class Sketcher:
    """Finds the principal axes of the first tiles that it is given, and keeps to them."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._principal: tuple[Singles, Floats] | None = None

    def sketch(self, tiles: Tiles, rest_cost: float, *, rough: bool) -> Sketches:
        """The sketches that make a scan cheapest, which may be the tiles themselves.

        A scan is taken to cost their length, plus `rest_cost` times the variance left out of them.
        The product of `rough` ones is no bound. It trusts the rests of two rows not to be parallel.
        """
        offsets = tiles.rows.view(np.int16).reshape(len(tiles.rows), 1 + bool(tiles.half), -1)
        n_points, halves, width = offsets.shape
        unshortened = Sketches(tiles.rows, tiles.columns, offsets[:0])
        if not tiles.is_wide or n_points < _LEAST_POINTS:
            return unshortened
        with serial_blas():
            axes, rests = self._principal = self._principal or _principal_axes(offsets[:, -1])
            counts = np.arange(1, len(rests) + 1, 2)  # with the rest's length, they fill words
            costs = counts / width + rest_cost * rests[counts - 1]
            count = int(counts[costs.argmin()])
            if costs.min() > _MOST_COST:
                return unshortened
            trust = min(_ROUGH_DEVIATIONS / math.sqrt(width - count), 1) if rough else 1
            axes = np.ascontiguousarray(axes[:, :count])
            depth = halves * (count + 1) // 2
            rows = aligned_zeros((n_points, depth), np.int32)
            columns = aligned_zeros((n_points // SPAN, depth, SPAN), np.int32)
            sketches = Sketches(rows, columns, offsets)
            starts = range(0, n_points, _ROWS_PER_CHUNK)
            self._workers.run(_fill, [(sketches, axes, trust, start) for start in starts])
        return sketches


def _principal_axes(offsets: Integers) -> tuple[Singles, Floats]:
    """Orthonormal axes, and the share of the variance that is left after each."""
    sample = offsets[:: -(-len(offsets) // _SAMPLED_ROWS)].astype(np.float32) / _PADDING
    count = min(offsets.shape[1] // 2 + 1, _MOST_AXES)
    span = np.linalg.qr(
        (sample.T @ (sample @ sample[:: len(sample) // count or 1][:count].T)).astype(float)
    )[0]
    inside = sample @ span.astype(np.float32)
    variances, turn = np.linalg.eigh((inside.T @ inside).astype(float))
    total = float(np.einsum("ij,ij", sample, sample, dtype=float)) or 1.0
    return (span @ turn[:, ::-1]).astype(np.float32), 1 - np.cumsum(variances[::-1]) / total


def _fill(sketches: Sketches, axes: Singles, trust: float, start: int) -> None:
    chunk = sketches.whole[start : start + _ROWS_PER_CHUNK]
    size, halves, width = chunk.shape
    rows = chunk.reshape(-1, width).astype(np.float32)
    leading = rows @ axes
    squared = np.einsum("ij,ij->i", rows, rows) - np.einsum("ij,ij->i", leading, leading)
    shorts = sketches.rows[start : start + size].view(np.int16).reshape(size * halves, -1)
    shorts[:, :-1] = np.rint(leading)
    shorts[:, -1] = np.ceil(math.sqrt(trust) * np.sqrt(np.maximum(squared, 0) + _PADDING**2))
    swapped = sketches.rows[start : start + size].reshape(size, halves, -1)[:, ::-1]
    vectors = swapped.reshape(size // SPAN, SPAN, -1).transpose(0, 2, 1)
    sketches.columns[start // SPAN :][: len(vectors)] = vectors
