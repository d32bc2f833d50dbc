"""Features under the Gaussian kernel, known only through their inner products ``K``.

Residuals are ``R = M F``, where ``M`` is the Laplacian, or ``I - W`` for the non-degree graph. So
``r_i @ f_j`` is ``(M K)_ij``, a short sum of kernel values.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Floats
from graphfit.fitting.models.gaussian_scan import Kernel, exponentiate, scan_kernel
from graphfit.fitting.solver.candidates import Candidates, Pairs, pair_products
from graphfit.fitting.solver.grams import MOST_BYTES, Grams, empty_grams
from graphfit.fitting.solver.incidence import Incidence
from graphfit.fitting.solver.interfaces import Deficits, Dual, Outlook
from graphfit.fitting.solver.pricing import Findings, Prices, inner
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import maximum, peek, store
from graphfit.kernels.workers import Workers
from graphfit.search.layout import difference_product
from graphfit.search.neighbours import Cloud
from graphfit.search.sampling import Sample

# Far pairs have costs that are negative but vanishing. A scan passes over violations below this
# share of a point's level, and the bound allows for them.
_NEGLIGIBLE = 1e-9
_BATCH = 1024  # kernel values that are worked out together
LEAST_VALUE = 1e-15  # of the kernel, where it divides; its square fits in float32


class GaussianSpace:
    """A `Space`, with the Laplacian's residuals. The non-degree graph has a subclass of its own."""

    unit, has_rows = 1.0, False
    nearby_cost, sample_size = math.inf, 0  # it scans all pairs, even for a sample

    def __init__(self, cloud: Cloud, sigma: float, workers: Workers, *, laplacian: bool) -> None:
        self.cloud, self.workers = cloud, workers
        self.kernel = Kernel(0.5 * (cloud.unit / sigma) ** 2, laplacian)
        self.squared_distances = -2 * np.expm1(-self.kernel.rate * cloud.squared_distances)

    def kernel_values(self, pairs: Pairs) -> Floats:
        """The kernel's value for each pair."""
        points = self.cloud.points
        return self.kernel.of(pair_products(points, points, pairs, self.workers))

    def lengths(self, pairs: Pairs) -> Floats:
        return -2 * self.kernel_values(pairs)

    def adjacency(self, graph: Incidence, weights: Floats) -> sparse.csr_array:
        """``W``."""
        shape = (len(self.cloud.points),) * 2
        return sparse.csr_array((weights[graph.edges], graph.others, graph.starts), shape)

    def residuals(self, graph: Incidence, weights: Floats) -> "GaussianResiduals":
        adjacency = self.adjacency(graph, weights)
        laplacian = sparse.diags_array(adjacency.sum(axis=1)) - adjacency
        return GaussianResiduals(self, sparse.csr_array(laplacian))

    def objective(self, graph: Incidence, weights: Floats) -> float:
        return self.residuals(graph, weights).squared_norm()

    def refine(self) -> None:
        pass

    def tracker(self, candidates: Candidates, outlook: Outlook) -> Grams:
        points = self.cloud.points
        incidence = Incidence.of(candidates.pairs, len(points), self.workers)
        grams = empty_grams(incidence, math.inf)
        if grams is None:
            raise ValueError(
                f"The Gaussian graph is so dense that it needs over {MOST_BYTES >> 30} GiB. "
                "Use a larger sigma, or fewer rows."
            )
        most = int(np.diff(incidence.starts).max()) + 1

        def fill(first: int, last: int) -> None:
            _fill_grams(first, last, points, incidence, grams, self.kernel, np.empty(most**2))

        self.workers.split(fill, len(points), (points.shape[1] + 16) * len(grams.entries))
        return grams


@dataclass(frozen=True, eq=False)
class GaussianResiduals:
    """`Residuals` as sparse coefficients."""

    space: GaussianSpace
    mixing: sparse.csr_array  # M
    shift: float = (
        0.0  # a last repair, for a bound only: each residual gains this much of its features
    )

    @cached_property
    def own_products(self) -> Floats:
        """``r_i @ f_i`` for each point."""
        points = np.arange(self.mixing.shape[0], dtype=np.int32)
        return self._cross_products(Pairs(points, points)) / 2

    def products(self, pairs: Pairs) -> Floats:
        return (
            self._offsets[pairs.source] + self._offsets[pairs.target] - self._cross_products(pairs)
        )

    def squared_norm(self) -> float:
        upper = sparse.triu(self.mixing, k=1, format="coo")
        ends = Pairs(upper.row.astype(np.int32), upper.col.astype(np.int32))
        norm = inner(self.mixing.diagonal(), self.own_products)
        norm += inner(upper.data, self._cross_products(ends))
        return norm + self.shift * (
            2 * float(self.own_products.sum()) + self.shift * self.mixing.shape[0]
        )

    def exported(self) -> sparse.csr_array:
        order = np.argsort(self.space.cloud.rows)
        return sparse.csr_array(self.mixing + self.shift * sparse.eye_array(len(order)))[order][
            :, order
        ]

    def reflected(self, dual: Dual) -> "GaussianResiduals":
        return self  # a residual that is not a short sum of features could not be scanned

    def raised(self, deficits: Deficits) -> "GaussianResiduals":
        return replace(self, shift=float((deficits.sizes / deficits.squared_lengths).max()))

    def scan(self, prices: Prices, known: Pairs, sample: Sample | None) -> Findings | None:
        space, cutoffs = self.space, -_NEGLIGIBLE * prices.levels
        terms = self._offsets - prices.multipliers / 2
        excluded = known.excluded(len(cutoffs), space.workers.arena)
        return scan_kernel(
            space.cloud.points, space.kernel, self.mixing, terms, cutoffs, excluded, space.workers
        )

    def nearby(self, prices: Prices, known: Pairs) -> Pairs:
        return Pairs(known.source[:0], known.target[:0])

    @cached_property
    def _offsets(self) -> Floats:
        return self.own_products if self.space.kernel.less_one else np.zeros(self.mixing.shape[0])

    def _cross_products(self, pairs: Pairs) -> Floats:
        """``r_i @ f_j + r_j @ f_i`` for each pair."""
        space, mixing, sums = self.space, self.mixing, np.empty(len(pairs.source))
        rows = Incidence(mixing.indptr.astype(np.int64), *[mixing.indices.astype(np.int32)] * 2)
        work = len(sums) * 20 * (space.cloud.points.shape[1] + 40)
        arguments = space.cloud.points, space.kernel, rows, mixing.data, pairs, sums

        def add_up(start: int, stop: int) -> None:
            _sum_rows(start, stop, *arguments, *np.empty((2, _BATCH + 2 * mixing.shape[0])))

        space.workers.split(add_up, len(sums), work)
        return sums


@bare_kernel
def _sum_rows(
    start: int,
    stop: int,
    points: Floats,
    kernel: Kernel,
    rows: Incidence,
    entries: Floats,
    pairs: Pairs,
    sums: Floats,
    values: Floats,
    factors: Floats,
) -> None:
    """Until a batch of values is ready, `sums` holds the place where each pair's values end."""
    first, count = start, 0
    for last in range(start, stop):
        for end in range(2):
            i, j = peek(pairs.source, last), peek(pairs.target, last)
            i, j = (j, i) if end else (i, j)
            for place in range(peek(rows.starts, i), peek(rows.starts, i + 1)):
                other = peek(rows.others, place)
                store(values, count, difference_product(points, points, other, j))
                store(factors, count, peek(entries, place))
                count += 1
        store(sums, last, count)
        if count >= _BATCH or last == stop - 1:
            exponentiate(values, count, kernel)
            place = 0
            for e in range(first, last + 1):
                total, end = 0.0, int(peek(sums, e))
                while place < end:
                    total, place = total + peek(factors, place) * peek(values, place), place + 1
                store(sums, e, total)
            first, count = last + 1, 0


@bare_kernel
def _fill_grams(
    first: int,
    last: int,
    points: Floats,
    incidence: Incidence,
    grams: Grams,
    kernel: Kernel,
    values: Floats,
) -> None:
    """The products of what each of a point's edges adds to its residual."""
    for i in range(first, last):
        start, corner = incidence.starts[i], grams.corners[i]
        count, width = incidence.starts[i + 1] - start, grams.starts[i + 1] - grams.starts[i]
        # The values from the point to each neighbour, and then among the neighbours.
        place = count
        for a in range(count):
            j = peek(incidence.others, start + a)
            store(values, a, difference_product(points, points, i, j))
            for b in range(a + 1):
                other = peek(incidence.others, start + b)
                store(values, place, difference_product(points, points, j, other))
                place += 1
        exponentiate(values, place, kernel)
        place = count
        for a in range(count):
            for b in range(a + 1):
                value, one, other = peek(values, place), peek(values, a), peek(values, b)
                if kernel.less_one:
                    value -= one + other
                else:
                    value = value / (maximum(one, LEAST_VALUE) * maximum(other, LEAST_VALUE)) - 1
                store(grams.entries, corner + a * width + b, value)
                store(grams.entries, corner + b * width + a, value)
                place += 1
