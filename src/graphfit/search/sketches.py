"""Short stand-ins for the rows of wide tiles, which rule most pairs out at a part of the cost.

A sketch holds a row's leading principal components, as bytes, and then a length that covers the
rest and the rounding. By Cauchy and Schwarz, the product of two is at least that of their rows.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from graphfit.core.arrays import Floats, Integers, Singles
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.native_threads import serial_blas
from graphfit.kernels.simd import SPAN, peek, store
from graphfit.kernels.workers import Workers
from graphfit.search.tiles import Tiles

_SAMPLED_ROWS, _MOST_AXES = 1500, 256
_ROWS_PER_CHUNK = 1024
# In steps. Its square, added to that of the rest's length, covers the rounding of float32.
_PADDING = 1000.0
_WORD, _MOST_BYTE = 4, 127
_NORM_OVER_ROUNDING = 128  # about; any number gives a bound, and the right one the tightest
# Each of a word's four bytes holds half of the length. They fit if it is about so many units.
_MOST_LENGTH = 230
_UNSIGNED = ~0x7F7F7F7F  # flipping these bits adds 128 to each byte
# The cost of the variance that is left out, and the most that a scan may cost in all. Far pairs
# clear a distance by a wide margin and a reduced cost by a narrow one, unless a few may be missed.
_WIDE_CLEARANCE, _NARROW_CLEARANCE = (1.0, 0.5), (5.0, 0.9)
_ROUGH_DEVIATIONS = 2.5  # of the cosine between two rests


class Sketches(NamedTuple):
    """Laid out as the `rows` of `Tiles`, but in bytes. The tiles may also stand for themselves."""

    rows: Integers
    columns: Integers  # (n / SPAN, depth, SPAN): the rows with their halves swapped
    steps: Singles
    biases: Integers  # of a row's products, since the columns' bytes are unsigned
    is_short: bool

    @classmethod
    def of(cls, tiles: Tiles, workers: Workers) -> "Sketches":
        """The tiles themselves."""
        columns = _columns(tiles.rows, tiles, 0, workers)
        return cls(tiles.rows, columns, tiles.steps, np.empty(0, np.int32), False)


class Sketcher:
    """Finds the principal axes of the first tiles that it is given, and keeps to them."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._principal: tuple[Singles, Floats] | None = None

    def sketch(self, tiles: Tiles, *, rough: bool) -> Sketches:
        """The sketches that make a scan cheapest, which may be the tiles themselves.

        A scan is taken to cost their length, plus a multiple of the variance left out of them.
        The product of `rough` ones is no bound. It trusts the rests of two rows not to be parallel.
        """
        offsets = tiles.rows.view(np.int16).reshape(len(tiles.rows), 1 + bool(tiles.half), -1)
        n_points, halves, width = offsets.shape
        rest_cost, most_cost = _WIDE_CLEARANCE if rough or not tiles.half else _NARROW_CLEARANCE
        with serial_blas():
            axes, rests = self._principal = self._principal or _principal_axes(offsets[:, -1])
            counts = np.arange(_WORD, len(rests) + 1, _WORD)
            costs = counts / width + rest_cost * rests[counts - 1]
            count = int(counts[costs.argmin()])
            if costs.min() > most_cost:
                return Sketches.of(tiles, self._workers)
            cosine = _ROUGH_DEVIATIONS * _cosine(rests[count - 1 :], width - count)
            trust = min(cosine, 1) if rough else 1
            # Turning the axes among themselves makes the components alike in size.
            axes = axes[:, :count] @ _even_turn(count)
            rows = self._workers.arena.empty((n_points, halves * (count // _WORD + 1)), np.int32)
            steps, biases = tiles.steps.copy(), np.empty(n_points, np.int32)
            chunks = [slice(k, k + _ROWS_PER_CHUNK) for k in range(0, n_points, _ROWS_PER_CHUNK)]
            tasks = [(offsets[k], axes, trust, rows[k], steps[k], biases[k]) for k in chunks]
            self._workers.run(_fill, tasks)
        return Sketches(rows, _columns(rows, tiles, _UNSIGNED, self._workers), steps, biases, True)


def _even_turn(count: int) -> Singles:
    """An orthogonal matrix with no large entry: a cosine transform."""
    middles = np.arange(count) + 0.5
    turn = np.cos(np.outer(middles, middles * (np.pi / count))) * math.sqrt(2 / count)
    return turn.astype(np.float32)


def _cosine(rests: Floats, n_columns: int) -> float:
    """The typical cosine between two rests, given the variance left after each further axis."""
    unseen = rests[-1] ** 2 / max(n_columns - len(rests) + 1, 1)
    return math.sqrt(np.square(np.diff(rests)).sum() + unseen) / max(rests[0], 1e-12)


def _principal_axes(offsets: Integers) -> tuple[Singles, Floats]:
    """Orthonormal axes, and the share of the variance that is left after each."""
    sample = offsets[:: -(-len(offsets) // _SAMPLED_ROWS)].astype(np.float32) / _PADDING
    count = min(offsets.shape[1] // 2, _MOST_AXES)
    span = linalg.qr(
        sample.T @ (sample @ sample[:: len(sample) // count or 1][:count].T), mode="economic"
    )[0]
    inside = sample @ span
    variances, turn = np.linalg.eigh(inside.T @ inside)
    total = float(np.einsum("ij,ij", sample, sample, dtype=float)) or 1.0
    return span @ turn[:, ::-1], 1 - np.cumsum(variances[::-1]) / total


def _fill(
    offsets: Integers,
    axes: Singles,
    trust: float,
    sketches: Integers,
    steps: Singles,
    biases: Integers,
) -> None:
    size, halves, width = offsets.shape
    rows = offsets.reshape(-1, width).astype(np.float32)
    leading = (rows @ axes).reshape(size, halves, -1)
    norms = _squares(leading)
    rests = np.maximum(_squares(rows).reshape(size, halves) - norms, 0) + _PADDING**2
    lengths = np.sqrt(rests + 2 * norms / _NORM_OVER_ROUNDING).max(axis=1)
    largest = np.abs(leading).reshape(size, -1).max(axis=1)
    units = np.maximum(largest / _MOST_BYTE, lengths / _MOST_LENGTH)[:, None]
    leading *= 1 / units[:, None]
    rounded = np.rint(leading)
    errors, norms = _squares(leading - rounded), norms / units**2
    rounding = _NORM_OVER_ROUNDING * errors
    rounding += (np.sqrt(norms) + np.sqrt(errors)) ** 2 / _NORM_OVER_ROUNDING
    as_bytes = sketches.view(np.int8).reshape(size, halves, -1)
    as_bytes[..., :-_WORD] = rounded
    as_bytes[..., -_WORD:] = np.ceil(np.sqrt(trust / _WORD * (rests / units**2 + rounding)))[
        ..., None
    ]
    steps *= units[:, 0]
    biases[:] = -128 * as_bytes.sum(axis=(1, 2), dtype=np.int32)


def _squares(vectors: Singles) -> Singles:
    return np.einsum("...j,...j", vectors, vectors)


def _columns(rows: Integers, tiles: Tiles, flipped: int, workers: Workers) -> Integers:
    n_points, depth = rows.shape
    columns = workers.arena.empty((n_points // SPAN, depth, SPAN), np.int32)
    half = depth // 2 if tiles.half else 0
    workers.split(_transpose, len(columns), 4 * rows.size, rows, half, flipped, columns)
    return columns


@bare_kernel
def _transpose(
    first: int, last: int, rows: Integers, half: int, flipped: int, columns: Integers
) -> None:
    depth = rows.shape[1]
    for span in range(first, last):
        for k in range(depth):
            at = span * SPAN * depth + k + half - depth * (k + half >= depth)
            for lane in range(SPAN):
                store(
                    columns,
                    (span * depth + k) * SPAN + lane,
                    peek(rows, at + lane * depth) ^ flipped,
                )
