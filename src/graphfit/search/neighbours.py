"""Points laid out for the kernels, with their nearest neighbours."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.native_threads import serial_blas
from graphfit.kernels.simd import aligned_zeros, peek, store
from graphfit.kernels.workers import Workers
from graphfit.search.layout import difference_product, padded, spatial_order
from graphfit.search.sampling import Sample
from graphfit.search.scan import PairScanner

# The search ranks by float32 distances that are this close, so only near ties can swap.
_RANKING_ERROR = 2.0**-12
_APPROXIMATE = Sample(10_000)
_LEAST_SPREAD = 1e-140
# Turning the points costs the square of their number for each column.
_MOST_TURNED_POINTS, _LEAST_NARROWING = 2500, 2


@dataclass(frozen=True, eq=False)
class Cloud:
    """Distinct points: centred, scaled to about 1, `padded`, and with near ones in near rows."""

    points: Floats
    columns: Integers  # the input's columns that vary, which alone are kept
    rows: Integers  # where each point came from
    unit: float  # one unit of `points` in the caller's units; a power of two, so exact
    centre: Floats  # the point that was moved to the origin, in those units and `padded`
    constants: Floats  # each input column's value in those units if it is constant, or else 0
    scanner: PairScanner
    neighbours: Integers  # (n_points, count), the nearest first
    squared_distances: Floats  # (n_points, count)
    axes: Floats | None = None  # orthonormal rows, if the points are given along these instead

    @property
    def n_columns(self) -> int:
        """The number of columns before padding."""
        return len(self.columns if self.axes is None else self.axes)

    @property
    def height(self) -> float:
        """The length of the constant columns that were left out."""
        return math.hypot(*self.constants)

    def to_input(self, vectors: Floats) -> Floats:
        """A `padded` vector for each point, in the input's order of rows, columns and units."""
        order = np.argsort(self.rows)
        vectors = vectors[order, : self.n_columns]
        vectors *= self.unit
        if self.axes is not None:
            with serial_blas():
                vectors = vectors @ self.axes
        if len(self.columns) == len(self.constants):
            return vectors
        places = np.zeros(len(self.constants), int)
        places[self.columns] = np.arange(len(self.columns))
        restored = vectors.take(places, axis=1)
        restored *= np.isin(np.arange(len(places)), self.columns)
        return restored

    def narrowed(self, workers: Workers) -> "Cloud":
        """The same cloud, turned into the span of its points if that has far fewer dimensions."""
        n_points = len(self.points)
        if n_points > min(_MOST_TURNED_POINTS, self.n_columns / _LEAST_NARROWING - 1):
            return self
        spanning = np.vstack([self.points, self.centre])[:, : self.n_columns]
        with serial_blas():
            axes, turned = linalg.qr(spanning.T, mode="economic", check_finite=False)
        points, centre = padded(turned.T[:-1]), padded(turned.T[-1:])[0]
        scanner = PairScanner(points, len(turned), workers)
        return replace(self, points=points, centre=centre, scanner=scanner, axes=axes.T)


def build_cloud(points: Floats, count: int, workers: Workers, *, exact: bool = True) -> Cloud:
    """Lay out distinct points, and find `count` neighbours of each, or all if there are fewer."""
    points = np.ascontiguousarray(points)
    lowest, highest = points.min(axis=0), points.max(axis=0)
    varying = np.flatnonzero(highest > lowest)
    spread = (highest - lowest).max()
    if spread < _LEAST_SPREAD:
        raise ValueError(
            f"The rows differ by {spread:g} at most, below the limit of {_LEAST_SPREAD:g}. "
            "Rescale the data."
        )
    unit = 2.0 ** int(np.frexp(spread)[1])
    constants = np.where(highest > lowest, 0, lowest) / unit
    centre = padded(np.median(points[:: max(1, len(points) // 255), varying], axis=0)[None])[0]
    laid = aligned_zeros((len(points), len(centre)), np.float64)

    def lay_out(rows: Integers) -> None:
        workers.split(_lay_out, len(rows), 4 * laid.size, points, rows, varying, centre, unit, laid)

    lay_out(np.arange(len(points)))
    lay_out(rows := spatial_order(laid, workers))
    n_points, count = len(laid), min(count, len(laid) - 1)
    scanner = PairScanner(laid, len(varying), workers)
    cutoffs = np.full(n_points, np.inf)
    (neighbours, distances), _ = scanner.lowest(
        laid,
        np.zeros(n_points),
        count,
        cutoffs,
        _RANKING_ERROR,
        sample=None if exact else _APPROXIMATE,
    )
    workers.split(_measure, n_points, count * laid.size, laid, neighbours, distances)
    return Cloud(
        laid, varying, rows, unit, centre / unit, constants, scanner, neighbours, distances
    )


@bare_kernel
def _lay_out(
    first: int,
    last: int,
    points: Floats,
    rows: Integers,
    columns: Integers,
    centre: Floats,
    unit: float,
    laid: Floats,
) -> None:
    for i in range(first, last):
        for k in range(len(columns)):
            value = peek(points, peek(rows, i) * points.shape[1] + peek(columns, k))
            store(laid, i * laid.shape[1] + k, (value - peek(centre, k)) * (1 / unit))


@bare_kernel
def _measure(first: int, last: int, points: Floats, partners: Integers, distances: Floats) -> None:
    """Replace rounded squared distances by exact ones, keeping each row sorted."""
    for i in range(first, last):
        for place in range(partners.shape[1]):
            j = partners[i, place]
            distance = difference_product(points, points, i, j)
            while place and distances[i, place - 1] > distance:
                distances[i, place] = distances[i, place - 1]
                partners[i, place] = partners[i, place - 1]
                place -= 1
            distances[i, place], partners[i, place] = distance, j
