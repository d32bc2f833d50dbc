"""The scan: each point's lowest-scoring partners, over one triangle of all pairs.

Points fall into a power of two of blocks, and round ``r`` pairs each block ``a`` with ``a ^ r``.
The tasks of a round share no point, and the result does not depend on their order.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from graphfit.core.arrays import Floats
from graphfit.kernels.halves import HALF
from graphfit.kernels.simd import aligned_zeros
from graphfit.kernels.workers import Workers
from graphfit.search.cluster import Cluster
from graphfit.search.layout import block_bounds, padded
from graphfit.search.lists import Excluded, Lists, Lowest
from graphfit.search.sampling import Filter, Sample
from graphfit.search.scoring import Query, score_tiles
from graphfit.search.sketches import Sketcher, Sketches
from graphfit.search.tiles import CEILING, WIDE, is_sketched, most_blocks, pack

_LEAST_THREADED_WORK = 1e8
_MOST_TASK_WORK = 1e9
# What a rough scan of wide rows misses depends on the order of its tasks, so that is fixed.
_SAMPLE_THREADS = 8
_ROUGH_LEEWAY, _ROUGH_HANDICAP = 0.02, 1.4
# Halves prove nothing, and their rows are so long that rounding stays far below its worst case.
_COARSE_ERROR = 0.25


class PairScanner:
    """Scans `padded` points `v` of magnitude about 1 or less, in `spatial_order`."""

    def __init__(
        self, v: Floats, n_columns: int, workers: Workers, sketcher: Sketcher | None = None
    ) -> None:
        self._v, self._n_columns, self._workers = v, n_columns, workers
        self._sketcher = sketcher or Sketcher(workers)
        self._cluster = None if workers.client is None else Cluster(v, n_columns, workers)

    def over(self, v: Floats) -> "PairScanner":
        """A scanner of the same points in another precision."""
        return PairScanner(v, self._n_columns, self._workers, self._sketcher)

    def lowest(
        self,
        u: Floats,
        z: Floats,
        count: int,
        cutoffs: Floats,
        accuracy: float,
        excluded: Excluded | None = None,
        sample: Sample | None = None,
    ) -> tuple[Lowest, bool]:
        """Find the `count` lowest ``(u_i - u_j) @ (v_i - v_j) - z_i - z_j`` below each cutoff.

        The relative error of a score is at most `accuracy`, unless the points are halves. The
        second result is False if time ran out, in which case only pairs of near rows were scored.
        A `sample` may also miss a few of its pairs, and is scanned on this machine unless it is
        infinite.
        """
        if u.dtype != self._v.dtype:
            u = padded(u[:, : self._n_columns])
        none, arena = np.empty(0, np.int32), self._workers.arena
        excluded = excluded or Excluded.of(none, none, len(z), arena)
        query = Query(u, self._v, z, accuracy, excluded, _ROUGH_LEEWAY if sample else 0.0)
        if self._v.dtype == HALF:
            query = query._replace(accuracy=_COARSE_ERROR, leeway=_COARSE_ERROR)
        found = Lists.below(cutoffs, count, arena)
        if self._cluster is None or (sample and sample.size < np.inf):
            is_rough = sample is not None and self._n_columns >= WIDE
            if is_rough and sample and sample.size == np.inf:  # a proof will find what it misses
                query = query._replace(handicap=_ROUGH_HANDICAP)
            n_threads = _SAMPLE_THREADS if is_rough else self._workers.count
            n_blocks = self._count_blocks(query, n_threads, sample)
            is_complete = self.scan_rounds(query, found, n_blocks, range(n_blocks), sample)
        else:
            # The first round is scanned here, so that every worker starts from tight thresholds.
            n_blocks = self._count_blocks(query, self._cluster.n_threads)
            self.scan_rounds(query, found, n_blocks, [0])
            is_complete = self._cluster.scan(_scan_remotely, query, found, n_blocks)
        return found.read(self._workers), is_complete

    def scan_rounds(
        self,
        query: Query,
        found: Lists,
        n_blocks: int,
        rounds: Iterable[int],
        sample: Sample | None = None,
    ) -> bool:
        """Add the pairs of some rounds to `found`. Return False if time ran out."""
        n_points, tiles = (
            len(self._v),
            pack(query.u, query.v, query.z, self._n_columns, self._workers),
        )
        wanted, is_rough = Filter.of(sample, tiles), sample is not None and not query.same
        if is_sketched(n_points, self._n_columns):
            sketches = self._sketcher.sketch(tiles, rough=is_rough)
        else:
            sketches = Sketches.of(tiles, self._workers)
        thresholds = aligned_zeros(tiles.own.shape, np.float32)
        thresholds[:n_points] = np.minimum(found.thresholds(), CEILING)
        thresholds[n_points:] = -CEILING
        cuts = np.searchsorted(tiles.bounds, block_bounds(n_points, n_blocks))
        blocks = list(pairwise(cuts.tolist()))
        for distance in rounds:
            if distance and self._workers.out_of_time:
                return False
            tasks = [
                (blocks[a], blocks[a ^ distance], tiles, sketches, wanted, query, found, thresholds)
                for a in range(n_blocks)
                if a <= a ^ distance
            ]
            self._workers.run(score_tiles, tasks)
        return True

    def _depth(self, query: Query) -> int:
        return self._n_columns * (1 if query.same else 2)

    def _count_blocks(self, query: Query, n_threads: int, sample: Sample | None = None) -> int:
        """Enough blocks for the threads, and for each task to be quick."""
        partners = min(len(self._v), 2 * sample.size) if sample else len(self._v)
        work = len(self._v) * partners * (self._depth(query) + 8)
        threaded = min(4 * n_threads, work / _LEAST_THREADED_WORK)
        wanted = max(np.sqrt(work / _MOST_TASK_WORK), threaded, 1)
        return min(1 << int(np.ceil(np.log2(wanted))), most_blocks(len(self._v), self._n_columns))


def _scan_remotely(
    query: Query, n_columns: int, found: Lists, n_blocks: int, rounds: Iterable[int]
) -> None:
    with Workers(1) as workers:
        PairScanner(query.v, n_columns, workers).scan_rounds(query, found, n_blocks, rounds)
