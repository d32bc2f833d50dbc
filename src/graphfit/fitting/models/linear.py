"""Features that are the points themselves, with residuals ``R = L X``."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphfit.core.arrays import Floats, Integers, Reals
from graphfit.fitting.models.monotone import monotone_repair
from graphfit.fitting.solver.candidates import Candidates, Pairs, pair_products
from graphfit.fitting.solver.coordinates import Coordinates, build_coordinates
from graphfit.fitting.solver.grams import Grams, empty_grams, fill_grams
from graphfit.fitting.solver.incidence import Incidence
from graphfit.fitting.solver.interfaces import Deficits, Dual, Outlook
from graphfit.fitting.solver.nearby import search_nearby
from graphfit.fitting.solver.pricing import LISTED, Findings, Prices, inner
from graphfit.kernels.elementwise import add
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.simd import (
    blank_line,
    blank_register,
    lane_count,
    peek,
    register_lanes,
    scaled,
    store,
)
from graphfit.kernels.workers import Workers
from graphfit.search.layout import difference_product, padded, prefetch_row, row_difference
from graphfit.search.neighbours import LEAST_SINGLE_LENGTH, Cloud
from graphfit.search.sampling import Sample
from graphfit.search.sources import Steps

# Gram matrices make a sweep of a wide table cheap, and every change of the candidates dear.
_LEAST_GRAM_COLUMNS: dict[Outlook, float] = {"long": 96, "brief": 256, "growing": math.inf}
_MOST_GRAM_POINTS = 20_000
# In sweeps. Among many columns it finds less, and a scan takes fewer sweeps, so it counts as more.
_NEARBY_COST, _FEW_COLUMNS = 10.0, 16
# Among more columns the pairs that count are spread more widely, so a sample grows by the square.
_SAMPLE_A_SQUARE, _LEAST_SAMPLE, _MOST_SAMPLE = 62, 4000, 250_000
_SCORE_ERROR = 0.25
_SUSPECT = 0.05
_REFLECTION_PASSES = 100


class LinearSpace:
    """A `Space`. With `columns_only`, sweeps go through the columns however many there are."""

    def __init__(
        self, cloud: Cloud, workers: Workers, *, columns_only: bool = False, coarse: bool = False
    ) -> None:
        self._given, self.workers, self.unit = cloud, workers, cloud.unit
        self.cloud = cloud = cloud.coarsened(workers) if coarse else cloud
        self.squared_distances = cloud.squared_distances
        self.coordinates = build_coordinates(cloud)
        resolved = self.squared_distances.min() > LEAST_SINGLE_LENGTH**2
        is_wide = cloud.n_columns >= _LEAST_GRAM_COLUMNS["long"]
        is_small = len(cloud.points) <= _MOST_GRAM_POINTS
        self._uses_grams = is_wide and is_small and resolved and not columns_only
        self.has_rows = not self._uses_grams
        self.nearby_cost = _NEARBY_COST * max(cloud.n_columns / _FEW_COLUMNS, 1) ** 2
        self.sample_size = min(
            max(_SAMPLE_A_SQUARE * cloud.n_columns**2, _LEAST_SAMPLE), _MOST_SAMPLE
        )

    def lengths(self, pairs: Pairs) -> Floats:
        return pair_products(self.cloud.points, self.cloud.points, pairs, self.workers)

    def residuals(self, graph: Incidence, weights: Floats) -> "LinearResiduals":
        points = self.cloud.points
        residuals = self.workers.arena.empty(points.shape, points.dtype)
        work = len(graph.edges) * (points.shape[1] + 8)
        self.workers.split(_apply_laplacian, len(points), work, points, graph, weights, residuals)
        return LinearResiduals(self.cloud, self.workers, self.coordinates.points, graph, residuals)

    def objective(self, graph: Incidence, weights: Floats) -> float:
        if not self.cloud.is_coarse:
            return self.residuals(graph, weights).squared_norm()
        points = np.arange(len(self.cloud.rows), dtype=np.int32)
        steps = Steps(graph.starts, points, graph.others, graph.edges, weights)
        return float(self.cloud.source.squared_sums(steps, self.workers).sum())

    def refine(self) -> None:
        if self.cloud.points.dtype == np.float32:  # the sweeps keep to these points
            self.cloud = self._given
            return
        del self.coordinates  # so that two are never held at once
        if self._given.is_coarse:
            self._given = self._given.in_precision(np.float64, self.workers)
        self.cloud = self._given
        self.coordinates = build_coordinates(self.cloud)

    def tracker(self, candidates: Candidates, outlook: Outlook) -> Coordinates | Grams:
        if not self._uses_grams or self.cloud.n_columns < _LEAST_GRAM_COLUMNS[outlook]:
            return self.coordinates
        points = self.coordinates.points
        incidence = Incidence.of(candidates.pairs, len(points), self.workers)
        if (grams := empty_grams(incidence, points.shape[1])) is None:
            return self.coordinates
        fill_grams(grams, points, incidence, self.workers)
        return grams


@dataclass(frozen=True, eq=False)
class LinearResiduals:
    """`Residuals` in which a pair's product is ``(r_i - r_j) @ (x_i - x_j)``."""

    cloud: Cloud
    workers: Workers
    swept_points: Reals
    graph: Incidence
    rows: Floats

    def products(self, pairs: Pairs) -> Floats:
        return pair_products(self.rows, self.cloud.points, pairs, self.workers)

    def squared_norm(self) -> float:
        return inner(self.rows, self.rows)

    def with_rows(self, rows: Floats) -> "LinearResiduals":
        return replace(self, rows=rows)

    def exported(self) -> Floats:
        return self.cloud.to_input(self.rows, self.workers)

    def reflected(self, dual: Dual) -> "LinearResiduals":
        candidates, levels = dual.candidates, dual.prices.levels
        suspects = np.flatnonzero(
            dual.products < _SUSPECT * (levels[candidates.source] + levels[candidates.target])
        )
        rows = padded(self.rows)
        _reflect(rows, self.cloud.points, candidates, suspects)
        return self.with_rows(rows)

    def raised(self, deficits: Deficits) -> "LinearResiduals":
        return self.with_rows(self.rows + monotone_repair(self.cloud.points, deficits))

    def scan(self, prices: Prices, known: Pairs, sample: Sample | None) -> Findings | None:
        margins = prices.margin * np.abs(prices.multipliers)
        halves = (prices.multipliers + margins) / 2
        cutoffs, excluded = np.zeros(len(halves)), known.excluded(len(halves), self.workers.arena)
        rows = self.rows
        if sample and sample.tilt:
            rows = self.workers.arena.empty(rows.shape, rows.dtype)
            rows[:] = self.rows
            add(rows, self.cloud.points, sample.tilt * prices.curvature, self.workers)
        found, complete = self.cloud.scanner.lowest(
            rows, halves, LISTED, cutoffs, _SCORE_ERROR, excluded, sample
        )
        if not complete:
            return None
        # A list that is full of pairs within the margin hides no violation.
        unlisted = np.maximum(-2 * ((1 + _SCORE_ERROR) * found.scores[:, -1] + margins), 0)
        return Findings(Pairs.listed(found.partners, self.workers.arena), unlisted)

    def nearby(self, prices: Prices, known: Pairs) -> Pairs:
        # The points that the sweeps use are precise enough, and may be half the size.
        rows = self.swept_points, self.rows, prices.multipliers
        return search_nearby(*rows, known, self.graph, self.workers)


@bare_kernel
def _apply_laplacian(
    first: int, last: int, points: Floats, incidence: Incidence, weights: Floats, residuals: Floats
) -> None:
    """Sum ``L @ points`` from differences, so that nothing cancels."""
    if points.shape[1] == register_lanes(points):
        _sum_steps(first, last, points, incidence, weights, residuals, blank_register(points))
    else:
        _sum_steps(first, last, points, incidence, weights, residuals, blank_line(points))


@inlined
def _sum_steps(
    first: int,
    last: int,
    points: Floats,
    incidence: Incidence,
    weights: Floats,
    residuals: Floats,
    zeros: Any,
) -> None:
    width = points.shape[1]
    for i in range(first, last):
        start, stop = peek(incidence.starts, i), peek(incidence.starts, i + 1)
        if width > lane_count(zeros):
            for place in range(stop, peek(incidence.starts, min(i + 2, last))):
                prefetch_row(points, peek(incidence.others, place))
        for k in range(0, width, lane_count(zeros)):
            sums, place = zeros, start
            while place < stop:
                j = peek(incidence.others, place)
                step = row_difference(points, i * width + k, j * width + k, zeros)
                sums = sums + scaled(step, peek(weights, peek(incidence.edges, place)))
                place += 1
            store(residuals, i * width + k, sums)


@bare_kernel
def _reflect(residuals: Floats, points: Floats, candidates: Candidates, suspects: Integers) -> None:
    """Push apart the residuals of each pair whose product is negative."""
    for _ in range(_REFLECTION_PASSES):
        settled = True
        for e in suspects:
            i, j = candidates.source[e], candidates.target[e]
            product = difference_product(residuals, points, i, j)
            if product < 0:
                settled = False
                for k in range(points.shape[1]):
                    # Twice the way to zero: reflections end, where projections only converge.
                    move = -product / candidates.lengths[e] * (points[i, k] - points[j, k])
                    residuals[i, k] += move
                    residuals[j, k] -= move
        if settled:
            break
