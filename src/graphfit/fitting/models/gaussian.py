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
from graphfit.fitting.models.gaussian_scan import Kernel, scan_kernel
from graphfit.fitting.solver.candidates import Candidates, Incidence, Pairs, pair_products
from graphfit.fitting.solver.grams import MOST_BYTES, Grams, empty_grams
from graphfit.fitting.solver.interfaces import Deficits, Dual, Outlook
from graphfit.fitting.solver.pricing import Findings, Prices, inner
from graphfit.kernels.jit import bare_kernel, inlined
from graphfit.kernels.workers import Workers
from graphfit.search.layout import difference_product
from graphfit.search.neighbours import Cloud
from graphfit.search.sampling import Sample

# Far pairs have costs that are negative but vanishing. A scan passes over violations below this
# share of a point's level, and the bound allows for them.
_NEGLIGIBLE = 1e-9


class GaussianSpace:
    """A `Space`, with the Laplacian's residuals or else the non-degree graph's."""

    unit, has_rows, is_coarse = 1.0, False, False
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
        laplacian = self.kernel.less_one
        return -2 * self.kernel_values(pairs) if laplacian else np.ones(len(pairs.source))

    def residuals(self, graph: Incidence, weights: Floats) -> "GaussianResiduals":
        shape = (len(self.cloud.points),) * 2
        others = graph.others[: len(graph.edges)]
        adjacency = sparse.csr_array((weights[graph.edges], others, graph.starts), shape)
        diagonal = adjacency.sum(axis=1) if self.kernel.less_one else np.ones(shape[0])
        return GaussianResiduals(self, sparse.csr_array(sparse.diags_array(diagonal) - adjacency))

    def objective(self, graph: Incidence, weights: Floats) -> float:
        return self.residuals(graph, weights).squared_norm()

    def refine(self) -> None:
        pass

    def tracker(self, candidates: Candidates, outlook: Outlook) -> Grams:
        points = self.cloud.points
        incidence = Incidence.of(candidates.pairs, len(points))
        grams = empty_grams(incidence, math.inf)
        if grams is None:
            raise ValueError(
                f"The Gaussian graph is so dense that it needs over {MOST_BYTES >> 30} GiB. "
                "Use a larger sigma, or fewer rows."
            )
        work = (points.shape[1] + 16) * len(grams.entries)
        self.workers.split(_fill_grams, len(points), work, points, incidence, grams, self.kernel)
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
        terms, excluded = self._offsets - prices.multipliers / 2, known.excluded(len(cutoffs))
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
        space.workers.split(_sum_rows, len(sums), work, *arguments)
        return sums


@inlined
def _value(kernel: Kernel, squared_distance: float) -> float:
    exponent = -kernel.rate * squared_distance
    return math.expm1(exponent) if kernel.less_one else math.exp(exponent)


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
) -> None:
    for e in range(start, stop):
        sums[e] = 0.0
        for i, j in ((pairs.source[e], pairs.target[e]), (pairs.target[e], pairs.source[e])):
            for place in range(rows.starts[i], rows.starts[i + 1]):
                distance = difference_product(points, points, rows.others[place], j)
                sums[e] += entries[place] * _value(kernel, distance)


@bare_kernel
def _fill_grams(
    first: int, last: int, points: Floats, incidence: Incidence, grams: Grams, kernel: Kernel
) -> None:
    """The products of what each of a point's edges adds to its residual."""
    entries = grams.entries
    for i in range(first, last):
        start, corner, width = (
            incidence.starts[i],
            grams.corners[i],
            grams.starts[i + 1] - grams.starts[i],
        )
        for a in range(incidence.starts[i + 1] - start):
            j = incidence.others[start + a]
            # Under a Laplacian, an edge adds the difference of its ends' features.
            own = (
                _value(kernel, difference_product(points, points, i, j)) if kernel.less_one else 0.0
            )
            entries[corner + a * width + a] = -2 * own if kernel.less_one else 1.0
            for b in range(a):
                value = _value(
                    kernel, difference_product(points, points, j, incidence.others[start + b])
                )
                if kernel.less_one:
                    value += entries[corner + b * width + b] / 2 - own
                entries[corner + a * width + b] = entries[corner + b * width + a] = value
