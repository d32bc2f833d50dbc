"""The pairs at each point, listed under both of their ends."""

from typing import NamedTuple

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.fitting.solver.candidates import FAR_AHEAD, Pairs
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import peek, prefetch, prefetch_to_write, store
from graphfit.kernels.workers import Workers


class Incidence(NamedTuple):
    """Each point's candidates: point ``i`` has the places ``starts[i]:starts[i + 1]``."""

    starts: Integers
    others: Integers  # the far end, rising
    edges: Integers  # the index among the candidates

    @classmethod
    def of(
        cls, pairs: Pairs, n_points: int, workers: Workers, weights: Floats | None = None
    ) -> "Incidence":
        """List the pairs under both of their ends: all of them, or those that have `weights`."""
        n_pairs, arena = len(pairs.source), workers.arena
        shares = workers.shares(n_pairs, 8 * n_pairs)
        weights = np.empty(0) if weights is None else weights
        counts, picks = np.zeros((len(shares), n_points), np.int32), arena.empty(n_pairs, np.int32)

        def count(share: tuple[int, int], own: Integers) -> Integers:
            return picks[share[0] : _count_ends(*share, pairs, weights, picks, own)]

        picked, starts = workers.map(count, shares, counts), np.zeros(n_points + 1, np.int64)
        np.cumsum(counts.sum(axis=0, dtype=np.int32), out=starts[1:])
        places = starts[:-1].astype(np.int32)
        for own in counts:  # each share's counts become its first places
            own[:], places = places, places + own
        edges, others = (arena.empty(starts[-1], np.int32) for _ in range(2))
        tasks = [(pairs, *share, others, edges) for share in zip(picked, counts, strict=True)]
        workers.run(_list_both_ends, tasks)
        return cls(starts, others, edges)


@bare_kernel
def _count_ends(
    first: int, last: int, pairs: Pairs, weights: Floats, picks: Integers, counts: Integers
) -> int:
    """Pick from a range of pairs into the same range of `picks`, and return where they end."""
    end = first
    for e in range(first, last):
        store(picks, end, e)
        end += peek(weights, e) > 0 if len(weights) else True
    for k in range(first, end):
        i, j = peek(pairs.source, peek(picks, k)), peek(pairs.target, peek(picks, k))
        store(counts, i, peek(counts, i) + 1)
        store(counts, j, peek(counts, j) + 1)
    return end


@bare_kernel
def _list_both_ends(
    pairs: Pairs, picks: Integers, places: Integers, others: Integers, edges: Integers
) -> None:
    for k in range(len(picks)):
        prefetch(places, peek(pairs.target, peek(picks, min(k + 2 * FAR_AHEAD, len(picks) - 1))))
        soon = peek(places, peek(pairs.target, peek(picks, min(k + FAR_AHEAD, len(picks) - 1))))
        prefetch_to_write(others, soon)
        prefetch_to_write(edges, soon)
        e = peek(picks, k)
        i, j = peek(pairs.source, e), peek(pairs.target, e)
        one, other = peek(places, i), peek(places, j)
        store(others, one, j)
        store(others, other, i)
        store(edges, one, e)
        store(edges, other, e)
        store(places, i, one + 1)
        store(places, j, other + 1)
