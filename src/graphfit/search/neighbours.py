"""Points laid out for the kernels, with their nearest neighbours."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.kernels.halves import HALF
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.native_threads import serial_blas
from graphfit.kernels.simd import DOUBLE_LANES
from graphfit.kernels.workers import Workers
from graphfit.search.layout import (
    blank_rows,
    difference_product,
    padded,
    spatial_order,
    squared_norms,
)
from graphfit.search.sampling import Sample
from graphfit.search.scan import PairScanner
from graphfit.search.sources import Source, Steps
from graphfit.search.tiles import CEILING, is_sketched

# The search ranks by float32 distances that are this close, so only near ties can swap.
_RANKING_ERROR = 2.0**-12
_APPROXIMATE = Sample(10_000)
LEAST_SINGLE_LENGTH = 1e-10  # whose products still fit in float32
_LEAST_SPREAD = 1e-140
# Halves move a point by a thousandth of its length, which must be little beside most of its edges.
_RESOLVED_RANK, _LEAST_RESOLVED = 4, 0.02
# Sweeps only add corrections to exact products, so three digits of an edge's direction will do.
_LEAST_SINGLE_RESOLVED = 1e-4
# The pairs of fewer points stay in the cache, and would not repay compiling more kernels.
_LEAST_COARSE_POINTS = 50_000
# Turning the points costs the square of their number for each column.
_MOST_TURNED_POINTS, _LEAST_NARROWING = 2500, 2


@dataclass(frozen=True, eq=False)
class Cloud:
    """Distinct points: centred, scaled to about 1, `padded`, and with near ones in near rows."""

    points: Floats  # or halves or float32, in a coarse cloud
    table: Reals  # the input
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
    def is_coarse(self) -> bool:
        """Whether the points are halves or float32, which are quick but prove nothing."""
        return self.points.dtype != np.float64

    @property
    def source(self) -> Source:
        """The exact points."""
        return Source(self.table, self.rows, self.unit)

    @property
    def suits_halves(self) -> bool:
        """Whether halves would pay, and tell each point from its neighbours."""
        is_wide = is_sketched(len(self.points), self.n_columns)
        return is_wide and self._is_resolved(_RESOLVED_RANK, _LEAST_RESOLVED)

    @property
    def suits_singles(self) -> bool:
        """Whether float32 would be faster, and tell each point from its nearest."""
        return self.n_columns > DOUBLE_LANES and self._is_resolved(0, _LEAST_SINGLE_RESOLVED)

    def _is_resolved(self, rank: int, share: float) -> bool:
        """Whether each point's neighbour of a `rank` is over a `share` of its length away."""
        least = np.maximum(share**2 * squared_norms(self.points), LEAST_SINGLE_LENGTH**2)
        return bool((self.squared_distances[:, rank] > least).all())

    def coarsened(self, workers: Workers) -> "Cloud":
        """The same cloud in the least precision that pays. Float32 is still scanned as float64."""
        if self.is_coarse:
            return self
        if self.suits_halves:
            return self.in_precision(HALF, workers)
        if len(self.points) >= _LEAST_COARSE_POINTS and self.suits_singles:
            return replace(self, points=padded(self.points, np.float32))
        return self

    def in_precision(self, dtype: type[np.generic], workers: Workers) -> "Cloud":
        """The same cloud, laid out again as halves or as float64."""
        points = blank_rows(len(self.rows), self.n_columns, dtype)
        self.source.lay_out(self.columns, self.centre * self.unit, points, workers)
        return replace(self, points=points, scanner=self.scanner.over(points))

    @property
    def height(self) -> float:
        """The length of the constant columns that were left out."""
        return math.hypot(*self.constants)

    def to_input(self, vectors: Floats, workers: Workers) -> Floats:
        """A `padded` vector for each point, in the input's order of rows, columns and units."""
        if self.axes is not None:
            with serial_blas():
                vectors = vectors[:, : self.n_columns] @ self.axes
        places = np.full(len(self.constants), -1)
        places[self.columns] = np.arange(len(self.columns))
        restored = np.empty((len(vectors), len(places)))
        source = Source(np.ascontiguousarray(vectors), np.argsort(self.rows), 1 / self.unit)
        source.lay_out(places, np.zeros(len(places)), restored, workers)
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


def build_cloud(
    table: Reals,
    count: int,
    workers: Workers,
    rows: Integers | None = None,
    *,
    exact: bool = True,
    coarse: bool = False,
    earlier: Cloud | None = None,
) -> Cloud:
    """Lay out distinct `rows`, and find `count` neighbours of each, or all if there are fewer.

    The cloud is `coarse` only if that suits it. An `earlier` cloud of these rows and others spares
    the search for the points that have lost no neighbour.
    """
    table = np.ascontiguousarray(table)
    given = rows = np.arange(len(table)) if rows is None else rows
    lowest, highest = Source(table, rows, 1.0).ranges(workers)
    varying = np.flatnonzero(highest > lowest)
    spread = (highest - lowest).max()
    if spread < _LEAST_SPREAD:
        raise ValueError(
            f"The rows differ by {spread:g} at most, below the limit of {_LEAST_SPREAD:g}. "
            "Rescale the data."
        )
    unit = 2.0 ** int(np.frexp(spread)[1])
    constants = np.where(highest > lowest, 0, lowest) / unit
    sample = table[rows[:: max(1, len(rows) // 255)]][:, varying].astype(float)
    centre = padded(np.median(sample, axis=0)[None])[0]
    n_points, count = len(rows), min(count, len(rows) - 1)
    coarse = coarse and is_sketched(n_points, len(varying))
    laid = blank_rows(n_points, len(varying), HALF if coarse else np.float64)
    Source(table, rows, unit).lay_out(varying, centre, laid, workers)
    rows = rows[spatial_order(laid, workers)]
    Source(table, rows, unit).lay_out(varying, centre, laid, workers)
    scanner = PairScanner(laid, len(varying), workers)
    known = (
        np.full((n_points, 1), -1) if earlier is None else _kept_neighbours(earlier, rows, count)
    )
    is_known = (known >= 0).all(axis=1)
    cutoffs = np.where(is_known, -CEILING, np.inf)
    (neighbours, distances), _ = scanner.lowest(
        laid,
        np.zeros(n_points),
        count,
        cutoffs,
        _RANKING_ERROR,
        sample=None if exact else _APPROXIMATE,
    )
    neighbours, distances = neighbours.copy(), distances.copy()  # they outlive the arena
    neighbours[is_known] = known[is_known]
    cloud = Cloud(
        laid, table, varying, rows, unit, centre / unit, constants, scanner, neighbours, distances
    )
    if not coarse:
        workers.split(_measure, n_points, count * laid.size, laid, neighbours, distances)
        return cloud
    _measure_source(cloud.source, neighbours, distances, workers)
    return cloud if cloud.suits_halves else build_cloud(table, count, workers, given, exact=exact)


def _kept_neighbours(earlier: Cloud, rows: Integers, count: int) -> Integers:
    """The earlier neighbours of these `rows`, as places among them, or -1 if they are gone."""
    places = np.full(len(earlier.table), -1, np.int32)
    places[rows] = np.arange(len(rows))
    places = places[earlier.rows]
    kept = np.empty((len(rows), count), np.int32)
    kept[places[places >= 0]] = places[earlier.neighbours[places >= 0, :count]]
    return kept


def _measure_source(
    source: Source, partners: Integers, distances: Floats, workers: Workers
) -> None:
    """As `_measure`, for a coarse cloud."""
    places = np.arange(partners.size + 1)
    origins = (places[:-1] // partners.shape[1]).astype(np.int32)
    steps = Steps(places, origins, partners.ravel(), np.zeros_like(origins), np.ones(1))
    distances.ravel()[:] = source.squared_sums(steps, workers)
    order = distances.argsort(axis=1, kind="stable")
    for values in (partners, distances):
        values[:] = np.take_along_axis(values, order, axis=1)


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
